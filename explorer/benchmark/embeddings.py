"""Embeds an export's pictures, once for each picture and recogniser."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

import numpy as np
import pandas as pd

from explorer import pictures
from explorer.benchmark.cohort import Cohort
from explorer.benchmark.systems import Cosines, unit_length
from explorer.dataset.folder import LANDMARK_COLUMNS, DataSetFolder
from explorer.errors import ExplorerError
from explorer.files import cached_arrays
from explorer.models.alignment import align
from explorer.models.recognizer import Recognizer
from explorer.models.runtime import parallel_map
from explorer.progress import Progress, tracked

PICTURE_COLUMNS = ["file_name", "sha256", *LANDMARK_COLUMNS]


@dataclass(frozen=True)
class Function:
    """A recogniser of your own. `embed` takes RGB bytes and returns an embedding, or None where it finds no face.

    It is given the 112 px ArcFace crop if `aligned`, and else the whole picture.
    """

    embed: Callable[[np.ndarray], Any]
    name: str = ""
    aligned: bool = True


class Shelf:
    """Every picture's embedding, in a scratch file, so that only one age is in memory at a time.

    A picture that is never given one counts as a failure.
    """

    def __init__(self, cohort: Cohort, file: IO[bytes], name: str) -> None:
        self._cohort, self._file, self._name, self._size = cohort, file, name, 0
        self.lengths = np.zeros(len(cohort.ages) * cohort.an_age, np.float32)

    def put(self, first: int, embeddings: np.ndarray) -> None:
        """[pictures, size], for the pictures numbered from `first`."""
        self._size = self._size or embeddings.shape[-1]
        if embeddings.shape[1:] != (self._size,) or self._size < 2:
            raise ExplorerError(
                f"{self._name} gave an embedding of shape {embeddings.shape[1:]} for {self._cohort.file_name(first)}. "
                "Each should be one row of numbers, and all of one length."
            )
        self.lengths[first : first + len(embeddings)] = np.linalg.norm(embeddings, axis=1)
        self._file.seek(first * self._size * np.float32().nbytes)
        self._file.write(embeddings.astype(np.float32).tobytes())

    def at_age(self, age: int) -> Cosines:
        embeddings = np.zeros((self._cohort.an_age, self._size), np.float32)
        self._file.seek(age * embeddings.nbytes)
        self._file.readinto(embeddings)  # type: ignore[attr-defined]
        return Cosines(embeddings)


def _read_pictures(folder: DataSetFolder, rows: pd.DataFrame, aligned: bool = True) -> Iterator[np.ndarray]:
    """The files themselves are read, so that the benchmark scores exactly what was exported."""
    for name, digest, landmarks in zip(
        rows["file_name"], rows["sha256"], rows[LANDMARK_COLUMNS].to_numpy(), strict=True
    ):
        path = folder.path / name
        content = path.read_bytes() if path.exists() else b""
        if hashlib.sha256(content).hexdigest() != digest:
            raise ExplorerError(f"{path} is missing or has changed. Build again to restore it.")
        image = pictures.decode(content)
        yield align(image, landmarks.reshape(5, 2)) if aligned else image.copy()


def _features(folder: DataSetFolder, recognizer: Recognizer, rows: pd.DataFrame) -> np.ndarray:
    def embed_all() -> dict[str, list[np.ndarray]]:
        return {"embeddings": list(map(recognizer.features, _read_pictures(folder, rows)))}

    return cached_arrays(folder.embeddings_file(recognizer.fingerprint, rows["sha256"].tolist()), embed_all)[
        "embeddings"
    ]


def embed_pictures(folder: DataSetFolder, recognizer: Recognizer, rows: pd.DataFrame) -> np.ndarray:
    """[rows, size] unit embeddings for some rows of the metadata."""
    return unit_length(_features(folder, recognizer, rows))


def _shards(folder: DataSetFolder, cohort: Cohort) -> Iterator[tuple[int, pd.DataFrame]]:
    """The rows of each subject at each age, with the number of their first picture."""
    for part in folder.metadata_parts(["age_group", "subject", *PICTURE_COLUMNS]):
        starts = part.iloc[:: cohort.pictures]
        for index, first in enumerate(map(cohort.first_picture, starts["age_group"], starts["subject"])):
            yield first, part.iloc[index * cohort.pictures : (index + 1) * cohort.pictures]


def shelve(
    folder: DataSetFolder, cohort: Cohort, model: Recognizer | Function, shelf: Shelf, progress: Progress
) -> None:
    track = partial(
        tracked, stage=f"Embedding with {model.name}", total=len(cohort.ages) * cohort.size, progress=progress
    )
    if isinstance(model, Recognizer):
        embedded = parallel_map(lambda shard: (shard[0], _features(folder, model, shard[1])), _shards(folder, cohort))
        for first, embeddings in track(embedded):
            shelf.put(first, embeddings)
        return
    # A function has no hash to be cached by, and may not be safe to call from other threads.
    for first, rows in track(_shards(folder, cohort)):
        for number, image in enumerate(_read_pictures(folder, rows, model.aligned), first):
            if (embedding := model.embed(image)) is not None:
                shelf.put(number, np.asarray(embedding, np.float32).squeeze()[None])
