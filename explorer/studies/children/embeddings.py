"""Embeds an export's pictures, once for each picture and recogniser."""

from collections.abc import Iterator
from typing import IO

import numpy as np
import pandas as pd

from explorer.core.errors import ExplorerError
from explorer.core.progress import Progress, tracked
from explorer.dataset.embeddings import PICTURE_COLUMNS, cached_embeddings
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import metadata_parts
from explorer.evaluation.systems import Cosines
from explorer.models.recognition.function import Function as Function
from explorer.models.recognition.loading import AnyRecognizer
from explorer.studies.children.cohort import Cohort


class EmbeddingStore:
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


def _shards(folder: DataSetFolder, cohort: Cohort) -> Iterator[tuple[int, pd.DataFrame]]:
    """The rows of each subject at each age, with the number of their first picture."""
    for part in metadata_parts(folder, ["age_group", "subject", *PICTURE_COLUMNS]):
        starts = part.iloc[:: cohort.pictures]
        for index, first in enumerate(map(cohort.first_picture, starts["age_group"], starts["subject"])):
            yield first, part.iloc[index * cohort.pictures : (index + 1) * cohort.pictures]


def store_embeddings(
    folder: DataSetFolder, cohort: Cohort, model: AnyRecognizer, store: EmbeddingStore, progress: Progress
) -> None:
    embedded = model.map(lambda shard: (shard[0], cached_embeddings(folder, model, shard[1])), _shards(folder, cohort))
    for first, embeddings in tracked(
        embedded, f"Embedding with {model.name}", len(cohort.ages) * cohort.size, progress
    ):
        if embeddings.any():
            store.put(first, embeddings)
