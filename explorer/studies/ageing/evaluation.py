"""One recogniser's figures for each interval of years, with 95% intervals by person."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from explorer.core.groups import GENDERS, POOLED, RACES
from explorer.evaluation.comparisons import Comparisons
from explorer.evaluation.intervals import Estimate, Tally, difference, mean, rate
from explorer.evaluation.metrics import EER, Scores, det_points, operating_points, summarise
from explorer.studies.ageing.folder import CONTROL, PICTURES
from explorer.studies.ageing.pairs import SYNTHETIC, Series

# The first that the originals' impostors support sets the threshold.
THRESHOLD_RULES = ("fnmr_at_fmr_0.001", "fnmr_at_fmr_0.01", EER)
EDGES = np.linspace(-1, 1, 81)
AT_ONCE = 4096


@dataclass
class Evaluation:
    recognizer: str
    rule: str
    threshold: float
    tables: dict[str, list[dict[str, Any]]]
    changes: dict[int, dict[str, Estimate]]
    """By years, for everyone: each figure less the control's on the same pairs."""


def _scores(embeddings: np.ndarray, picture: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    enrolled, probes = np.ascontiguousarray(embeddings[:, 0]), embeddings[np.arange(len(picture)), picture]
    parts = np.split(pairs, range(AT_ONCE, pairs.shape[1], AT_ONCE), axis=1)
    return np.concatenate([np.vecdot(enrolled[first], probes[second]) for first, second in parts]).astype(float)


def _groups(photographs: pd.DataFrame) -> Iterator[tuple[dict[str, str], np.ndarray]]:
    everyone = {"gender": POOLED, "race": POOLED}
    yield everyone, np.ones(len(photographs), bool)
    for column, names in (("gender", GENDERS), ("race", RACES)):
        for name in names:
            yield everyone | {column: name}, (photographs[column] == name).to_numpy()


def _estimates(comparisons: Comparisons, threshold: float) -> dict[str, Estimate]:
    missed, matched = comparisons.errors_at(threshold)
    mated, non_mated = comparisons.sums()
    found = {"fnmr": rate(missed), "mated_mean": mean(mated)}
    return found | ({"fmr": rate(matched), "non_mated_mean": mean(non_mated)} if matched.total else {})


def _curves(scores: Scores, comparisons: Comparisons) -> Iterator[tuple[str, pd.DataFrame]]:
    if scores.has_both:
        yield "roc", pd.DataFrame(dict(zip(("fmr", "fnmr"), det_points(scores), strict=True)))
    for kind, values in (("mated", comparisons.mated), ("non_mated", comparisons.non_mated)):
        if len(values):
            density = np.histogram(values.clip(-1, 1), EDGES, density=True)[0]
            yield (
                "distributions",
                pd.DataFrame({"kind": kind, "score": (EDGES[1:] + EDGES[:-1]) / 2, "density": density}),
            )


def evaluate(name: str, embeddings: np.ndarray, photographs: pd.DataFrame, curves: list[Series]) -> Evaluation:
    """`embeddings` is [photographs, pictures, values]. The first of `curves` is the originals'."""
    people = pd.factorize(photographs["person"], use_na_sentinel=False)[0]

    def compared(series: Series, picture: np.ndarray) -> Comparisons:
        mated, non_mated = (
            _scores(embeddings, picture, pairs) for pairs in (series.mated_pairs, series.non_mated_pairs)
        )
        return Comparisons(
            mated, non_mated, people[series.mated_pairs[0]], people[series.non_mated_pairs], people.max() + 1
        )

    originals = compared(curves[0], curves[0].picture)
    points = operating_points(Scores.of(originals.mated, originals.non_mated))
    rule = next(each for each in THRESHOLD_RULES if each in points)
    result = Evaluation(name, rule, points[rule].threshold, defaultdict(list), {})
    for series in curves:
        whole = compared(series, series.picture)
        is_aged = series.ageing == SYNTHETIC
        control = compared(series, np.full(len(people), PICTURES.index(CONTROL))) if is_aged else None
        for group, members in _groups(photographs):
            chosen = (members[series.mated_pairs].all(0), members[series.non_mated_pairs].all(0))
            if not chosen[0].any():
                continue
            comparisons = whole.among(*chosen)
            scores = Scores.of(comparisons.mated, comparisons.non_mated)
            estimates = _estimates(comparisons, result.threshold)
            if control:
                before = _estimates(control.among(*chosen), result.threshold)
                changes = {figure: difference(estimates[figure], before[figure]) for figure in estimates}
                estimates["added_fnmr"] = changes["fnmr"]
            labels: dict[str, Any] = {"recognizer": name, "ageing": series.ageing, "years": series.years}
            row = labels | group | {"people": len(np.unique(comparisons.mated_subjects))} | summarise(scores)
            for figure, estimate in (comparisons.estimates(scores) | estimates).items():
                row |= estimate.columns(figure)
            result.tables["metrics"].append(row | {"threshold": result.threshold})
            if set(group.values()) == {POOLED}:
                for table, rows in _curves(scores, comparisons):
                    result.tables[table] += [labels | each for each in rows.to_dict("records")]
                if control:
                    result.changes[series.years] = changes
    return result


def identity(name: str, similarities: np.ndarray, photographs: pd.DataFrame, curves: list[Series]) -> Iterator[dict]:
    """How like its own original each picture stays. `similarities` is [photographs, pictures]."""
    people = pd.factorize(photographs["person"], use_na_sentinel=False)[0]
    for series in curves:
        if series.ageing in (CONTROL, SYNTHETIC):
            rows = np.flatnonzero(series.has)
            sums = np.bincount(people[rows], similarities[rows, series.picture[rows]])
            found = mean(Tally(sums, np.bincount(people[rows])))
            labels = {"recognizer": name, "ageing": series.ageing, "years": series.years, "pictures": len(rows)}
            yield labels | found.columns("similarity")
