"""Gives each system its scores of an export's pictures."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from explorer.core import pictures
from explorer.core.errors import ExplorerError, check_choice
from explorer.core.files import cached_arrays
from explorer.core.progress import Progress, tracked
from explorer.dataset.embeddings import PICTURE_COLUMNS, cached_embeddings
from explorer.dataset.folder import DataSetFolder, image_name
from explorer.dataset.metadata import export_problem, exported_subjects, metadata_parts
from explorer.evaluation.cohorts.cohort import Cohort
from explorer.evaluation.cohorts.embedding_files import store_file
from explorer.evaluation.cohorts.embedding_store import EmbeddingStore
from explorer.evaluation.cohorts.pair_lists import read_listed_scores
from explorer.evaluation.cohorts.pairs import PROTOCOLS, STUDY, Pairs
from explorer.evaluation.embedding import embed_faces
from explorer.evaluation.systems import AtAge, EmbeddingFile, ScoreFile, System
from explorer.models.recognition.loading import AnyRecognizer
from explorer.photos.detectors import AnyDetector, landmarks_or_none
from explorer.studies.children.preprocessing import preprocessing_warnings

Shard = tuple[int, pd.DataFrame]
"""The rows of one subject at one age, with the number of their first picture."""


class ScoredFolder(DataSetFolder):
    """A data set whose new embeddings are cached under `scratch`, which may lie elsewhere."""

    def __init__(self, path: str | Path) -> None:
        super().__init__(path)
        self.scratch = self.work

    def embeddings_file(self, recognizer_sha256: str, picture_hashes: Iterable[str]) -> Path:
        own = super().embeddings_file(recognizer_sha256, picture_hashes)
        return own if own.exists() else self.scratch / own.relative_to(self.work)


def finished(path: str | Path) -> ScoredFolder:
    folder = ScoredFolder(path)
    if problem := export_problem(folder):
        raise ExplorerError(problem)
    return folder


def chosen_pairs(folder: DataSetFolder, named: str | None) -> str:
    """The protocol that is named; else the data set's own; else the default."""
    if named is not None:
        check_choice("choice of pairs", named, PROTOCOLS)
    return named or folder.pairs or STUDY


def cohort_of(folder: DataSetFolder) -> Cohort:
    suffixes = {name: variation.suffix for name, variation in folder.recipe.pictures.items()}
    return Cohort(exported_subjects(folder), folder.recipe.age_groups, suffixes, image_name)


def _shards(folder: DataSetFolder, cohort: Cohort) -> Iterator[Shard]:
    for part in metadata_parts(folder, ["age_group", "subject", *PICTURE_COLUMNS]):
        starts = part.iloc[:: cohort.pictures]
        for index, first in enumerate(map(cohort.first_picture, starts["age_group"], starts["subject"])):
            yield first, part.iloc[index * cohort.pictures : (index + 1) * cohort.pictures]


def _images(folder: DataSetFolder, rows: pd.DataFrame) -> Iterator[np.ndarray]:
    return map(pictures.decode, map(folder.read_picture, rows["file_name"], rows["sha256"]))


def detect(folder: DataSetFolder, cohort: Cohort, detector: AnyDetector, progress: Progress) -> np.ndarray:
    """[pictures, 5, 2], with NaN where it finds no face."""

    def of_shard(shard: Shard) -> tuple[int, np.ndarray]:
        def find() -> dict[str, list]:
            found = (landmarks_or_none(detector, image) for image in _images(folder, shard[1]))
            return {"landmarks": [np.full((5, 2), np.nan) if each is None else each for each in found]}

        cache = folder.embeddings_file(detector.sha256, shard[1]["sha256"].tolist())
        return shard[0], np.asarray((cached_arrays(cache, find) if detector.sha256 else find())["landmarks"])

    landmarks = np.empty((len(cohort.ages) * cohort.an_age, 5, 2))
    shards = detector.map(of_shard, _shards(folder, cohort))
    for first, found in tracked(shards, f"Detecting with {detector.name}", len(cohort.ages) * cohort.size, progress):
        landmarks[first : first + len(found)] = found
    return landmarks


def _embed(folder: DataSetFolder, system: System, shard: Shard, landmarks: np.ndarray | None) -> np.ndarray:
    first, rows = shard
    if landmarks is None or system.finds_faces:
        return cached_embeddings(folder, system.source, rows)
    found = landmarks[first : first + len(rows)]
    faces = (None if np.isnan(face[1]).any() else face for face in zip(_images(folder, rows), found, strict=True))
    cache = folder.embeddings_file(system.source.fingerprint, [*rows["sha256"], found.tobytes().hex()])
    return embed_faces(system.source, faces, cache)


@contextmanager
def open_scorers(
    folder: ScoredFolder, pairs: Pairs, systems: list[System], progress: Progress, landmarks: np.ndarray | None = None
) -> Iterator[dict[System, AtAge]]:
    """Faces are aligned by the stored landmarks, unless others were detected."""
    cohort = pairs.cohort

    def at_age(system: System) -> AtAge:
        if isinstance(source := system.source, ScoreFile):
            return read_listed_scores(source, pairs, system.threshold).__getitem__
        store = EmbeddingStore(cohort, stack.enter_context(tempfile.TemporaryFile(dir=place)), system.name)  # noqa: SIM115
        if isinstance(source, EmbeddingFile):
            store_file(source, cohort, store)
            return store.at_age
        shards = source.map(lambda shard: (shard[0], _embed(folder, system, shard, landmarks)), _shards(folder, cohort))
        for first, found in tracked(shards, f"Embedding with {system.name}", len(cohort.ages) * cohort.size, progress):
            if found.any():
                store.put(first, found)
        system.warnings += preprocessing_warnings(folder, source)
        system.quality = store.lengths if getattr(source, "gives_quality", False) else None
        return store.at_age

    with ExitStack() as stack:
        # A CI job's copy of a data set is often read-only.
        if not os.access(place := folder.scratch.parent, os.W_OK):
            place = folder.scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        # Files first, so that a fault in one is named before a model's long work.
        files_first = sorted(systems, key=lambda system: isinstance(system.source, AnyRecognizer))
        opened = {system: at_age(system) for system in files_first}
        yield {system: opened[system] for system in systems}
