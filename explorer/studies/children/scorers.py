"""Gives each system its scores of an export's pictures."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import pandas as pd

from explorer.core.progress import Progress, tracked
from explorer.dataset.embeddings import PICTURE_COLUMNS, cached_embeddings
from explorer.dataset.folder import DataSetFolder, image_name
from explorer.dataset.metadata import exported_subjects, metadata_parts
from explorer.evaluation.cohorts.cohort import Cohort
from explorer.evaluation.cohorts.embedding_files import store_file
from explorer.evaluation.cohorts.embedding_store import EmbeddingStore
from explorer.evaluation.cohorts.pair_lists import read_listed_scores
from explorer.evaluation.cohorts.pairs import Pairs
from explorer.evaluation.systems import AtAge, EmbeddingFile, ScoreFile, System
from explorer.models.recognition.loading import AnyRecognizer
from explorer.studies.children.preprocessing import preprocessing_warnings


def cohort_of(folder: DataSetFolder) -> Cohort:
    suffixes = {name: variation.suffix for name, variation in folder.recipe.pictures.items()}
    return Cohort(exported_subjects(folder), folder.recipe.age_groups, suffixes, image_name)


def _shards(folder: DataSetFolder, cohort: Cohort) -> Iterator[tuple[int, pd.DataFrame]]:
    """The rows of each subject at each age, with the number of their first picture."""
    for part in metadata_parts(folder, ["age_group", "subject", *PICTURE_COLUMNS]):
        starts = part.iloc[:: cohort.pictures]
        for index, first in enumerate(map(cohort.first_picture, starts["age_group"], starts["subject"])):
            yield first, part.iloc[index * cohort.pictures : (index + 1) * cohort.pictures]


def _at_age(folder: DataSetFolder, pairs: Pairs, system: System, stack: ExitStack, progress: Progress) -> AtAge:
    source, cohort = system.source, pairs.cohort
    if isinstance(source, ScoreFile):
        return read_listed_scores(source, pairs).__getitem__
    store = EmbeddingStore(cohort, stack.enter_context(tempfile.TemporaryFile(dir=folder.path)), system.name)  # noqa: SIM115
    if isinstance(source, EmbeddingFile):
        store_file(source, cohort, store)
        return store.at_age
    shards = source.map(lambda shard: (shard[0], cached_embeddings(folder, source, shard[1])), _shards(folder, cohort))
    for first, embeddings in tracked(shards, f"Embedding with {system.name}", len(cohort.ages) * cohort.size, progress):
        if embeddings.any():
            store.put(first, embeddings)
    system.warnings += preprocessing_warnings(folder, source)
    system.quality = store.lengths if getattr(source, "gives_quality", False) else None
    return store.at_age


@contextmanager
def open_scorers(
    folder: DataSetFolder, pairs: Pairs, systems: list[System], progress: Progress
) -> Iterator[dict[System, AtAge]]:
    with ExitStack() as stack:
        # Files first, so that a fault in one is named before a model's long work.
        files_first = sorted(systems, key=lambda system: isinstance(system.source, AnyRecognizer))
        opened = {system: _at_age(folder, pairs, system, stack, progress) for system in files_first}
        yield {system: opened[system] for system in systems}
