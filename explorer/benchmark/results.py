"""Scores an export with each recogniser, by age, by age and gender, and by age and race."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from explorer.benchmark.embeddings import embed_pictures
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


def _counts_by_age(
    folder: DataSetFolder, metadata: pd.DataFrame, recognizer: Recognizer, progress: Progress
) -> Iterator[tuple[str, dict[Subset, np.ndarray]]]:
    groups, subjects = folder.recipe.age_groups, metadata.drop_duplicates("subject")
    places = metadata.groupby(["age_group", "subject"]).indices
    shards = (metadata.iloc[places[group, subject]] for group in groups for subject in subjects["subject"])
    embedded = parallel_map(partial(embed_pictures, folder, recognizer), shards)
    embedded = tracked(embedded, f"Scoring with {recognizer.name}", len(places), progress)
    pooled: dict[Subset, np.ndarray] = {}
    of_age = []
    for index, embeddings in enumerate(embedded):
        of_age.append(embeddings)
        if len(of_age) == len(subjects):
            counts = count_scores(np.stack(of_age), subjects)
            pooled = {subset: values + pooled.get(subset, 0) for subset, values in counts.items()}
            yield groups[index // len(subjects)], counts
            of_age = []
    yield POOLED, pooled


def score_export(folder: DataSetFolder, recognizers: list[Recognizer], progress: Progress) -> Results:
    metadata = folder.metadata()
    rows, curves = [], [pd.DataFrame(columns=["recognizer", "age_group", "gender", "race", "fmr", "fnmr"])]
    for recognizer in recognizers:
        for group, counts in _counts_by_age(folder, metadata, recognizer, progress):
            for gender, race in sorted(counts, key=lambda subset: subset[::-1]):
                scores = as_scores(counts[gender, race])
                names = {"recognizer": recognizer.name, "age_group": group, "gender": gender, "race": race}
                rows.append(names | summarise(scores) | {"recognizer_sha256": recognizer.sha256})
                if scores.has_both:
                    fmr, fnmr = det_points(scores)
                    curves.append(pd.DataFrame(names | {"fmr": fmr, "fnmr": fnmr}))
    return Results(pd.DataFrame(rows), pd.concat(curves))
