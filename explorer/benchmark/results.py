"""Scores an export with each recogniser, by age, by age and gender, and by age and race."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from explorer.benchmark.embeddings import PICTURE_COLUMNS, embed_pictures
from explorer.benchmark.metrics import det_points, summarise
from explorer.benchmark.pairs import Subset, as_scores, count_scores
from explorer.dataset.folder import DataSetFolder
from explorer.groups import POOLED
from explorer.models.recognizer import Recognizer
from explorer.models.runtime import parallel_map
from explorer.progress import Progress, tracked


class Results(NamedTuple):
    metrics: pd.DataFrame
    curves: pd.DataFrame

    @classmethod
    def read(cls, folder: DataSetFolder) -> "Results":
        return cls(
            *(pd.read_csv(path, converters={"recognizer": str}) for path in (folder.metrics_file, folder.curves_file))
        )


def _shards(folder: DataSetFolder) -> Iterator[pd.DataFrame]:
    """The rows of each subject at each age: all of one age before any of the next."""
    pictures = len(folder.recipe.pictures)
    for group in folder.recipe.age_groups:
        for part in folder.metadata_parts(["age_group", *PICTURE_COLUMNS]):
            rows = part[part["age_group"] == group]
            yield from (rows.iloc[first : first + pictures] for first in range(0, len(rows), pictures))


def _counts_by_age(
    folder: DataSetFolder, recognizer: Recognizer, progress: Progress
) -> Iterator[tuple[str, dict[Subset, np.ndarray]]]:
    groups, subjects = folder.recipe.age_groups, folder.subjects()
    embedded = parallel_map(partial(embed_pictures, folder, recognizer), _shards(folder))
    embedded = tracked(embedded, f"Scoring with {recognizer.name}", len(groups) * len(subjects), progress)
    pooled: dict[Subset, np.ndarray] = {}
    for index, embeddings in enumerate(embedded):
        if index == 0:
            of_age = np.empty((len(subjects), *embeddings.shape), np.float32)
        age, row = divmod(index, len(subjects))
        of_age[row] = embeddings
        if row == len(subjects) - 1:
            counts = count_scores(of_age, subjects)
            pooled = {subset: values + pooled.get(subset, 0) for subset, values in counts.items()}
            yield groups[age], counts
    yield POOLED, pooled


def score_export(folder: DataSetFolder, recognizers: list[Recognizer], progress: Progress) -> Results:
    rows, curves = [], [pd.DataFrame(columns=["recognizer", "age_group", "gender", "race", "fmr", "fnmr"])]
    for recognizer in recognizers:
        for group, counts in _counts_by_age(folder, recognizer, progress):
            for gender, race in sorted(counts, key=lambda subset: subset[::-1]):
                scores = as_scores(counts[gender, race])
                names = {"recognizer": recognizer.name, "age_group": group, "gender": gender, "race": race}
                rows.append(names | summarise(scores) | {"recognizer_sha256": recognizer.sha256})
                if scores.has_both:
                    fmr, fnmr = det_points(scores)
                    curves.append(pd.DataFrame(names | {"fmr": fmr, "fnmr": fnmr}))
    return Results(pd.DataFrame(rows), pd.concat(curves))
