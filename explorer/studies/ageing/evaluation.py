"""Gives the study's pairs and groups to the evaluation, with each interval of years beside the control."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from explorer.core.groups import POOLED
from explorer.core.progress import Progress, tracked
from explorer.evaluation.comparisons import Comparisons
from explorer.evaluation.estimates import Evaluation, share_operating_point
from explorer.evaluation.groups import Subset, subsets_of
from explorer.evaluation.intervals import UNKNOWN, Tally, columns, difference, mean
from explorer.evaluation.systems import COSINES, System, pair_cosines
from explorer.studies.ageing.folder import CONTROL, PICTURES
from explorer.studies.ageing.pairs import SYNTHETIC, Series, all_series

EDGES = np.linspace(-1, 1, 81)
ADDED = ("added_fnmr", "added_frr")


class Interval(NamedTuple):
    ageing: str
    years: int
    gender: str = POOLED
    race: str = POOLED


class AgeingEvaluation(Evaluation):
    """`embeddings` is [photographs, pictures, values], with zeros where a picture was not made or failed.

    An aged group's `added_` estimates are its own less the control's on the same pairs.
    """

    def __init__(self, system: System, embeddings: np.ndarray, photographs: pd.DataFrame) -> None:
        super().__init__(system)
        self._embeddings, self._failed = embeddings, np.asarray(~embeddings.any(axis=2))
        self._people = pd.factorize(photographs["person"], use_na_sentinel=False)[0]
        self._subsets = subsets_of(photographs.drop_duplicates("person"))
        self.similarities = np.vecdot(embeddings, embeddings[:, :1]).clip(*COSINES)
        self.similarities[self._failed | self._failed[:, :1]] = np.nan

    def compared(self, series: Series) -> Comparisons:
        enrolled, people = np.ascontiguousarray(self._embeddings[:, 0]), self._people
        probes = self._embeddings[np.arange(len(people)), series.picture]
        mated, non_mated = (
            pair_cosines(enrolled, probes, each) for each in (series.mated_pairs, series.non_mated_pairs)
        )
        owners = people[series.mated_pairs[0]], people[series.non_mated_pairs]
        return Comparisons(mated, non_mated, *owners, people.max() + 1)

    def _by_person(self, values: np.ndarray, picture: np.ndarray, counted: np.ndarray) -> Tally:
        values = values[np.arange(len(picture)), picture]
        counted = counted & ~np.isnan(values)
        return Tally(np.bincount(self._people, np.where(counted, values, 0)), np.bincount(self._people, counted))

    def add_identity(self, series: Series) -> None:
        """How like its own original each picture stays."""
        tally = self._by_person(self.similarities, series.picture, series.has)
        labels = {"ageing": series.ageing, "years": series.years, "pictures": int(tally.total)}
        self.add("identity", labels, columns({"similarity": mean(tally, COSINES)}))

    def add_metrics(self, series: Series) -> None:
        whole, unaged = self.compared(series), np.full_like(series.picture, PICTURES.index(CONTROL))
        control = self.compared(series._replace(picture=unaged)) if series.ageing == SYNTHETIC else None
        for subset, members in self._subsets.items():
            if not len((comparisons := whole.among(members)).mated):
                continue
            group, scores, counts = Interval(*series[:2], *subset), comparisons.scores(), comparisons.counts()
            self.describe(group, scores)
            if subset == Subset():
                self.add_curves(group, scores, "roc", EDGES)
            failures = self._by_person(self._failed, series.picture, series.has & members[self._people])
            row, found = self.measure(group, counts, failures), self.estimates[group]
            rates = counts.rates(self.threshold)
            found |= rates
            if control:
                before = control.among(members).counts()
                for name, unchanged in (before.means(COSINES) | before.mated.rates(self.threshold)).items():
                    found[f"added_{name}"] = difference(found[name], unchanged)
            self.summaries[group]["people"] = people = int(np.count_nonzero(counts.mated.attempted))
            rates |= {name: found.get(name, UNKNOWN) for name in ADDED}
            self.add("metrics", group._asdict(), {"people": people}, row, columns(rates), {"threshold": self.threshold})

    def add_failures(self, curves: list[Series]) -> None:
        is_used = np.zeros_like(self._failed)
        for series in curves:
            is_used[series.has, series.picture[series.has]] = True
        pooled = (row for group, row in self.summaries.items() if group[2:] == Subset())
        comparisons = sum(row["mated_failed"] + row["non_mated_failed"] for row in pooled)
        self.note_failures(int((self._failed & is_used).sum()), int(comparisons))


def evaluate(evaluations: Sequence[AgeingEvaluation], photographs: pd.DataFrame, progress: Progress) -> None:
    """There are error rates only if the originals give both kinds of pair, on which to set the threshold."""
    originals, *_ = curves = list(all_series(photographs))
    if originals.mated_pairs.size and originals.non_mated_pairs.size:
        for evaluation in evaluations:
            evaluation.set_thresholds(evaluation.compared(originals).scores())
        share_operating_point(evaluations)
    for evaluation in tracked(evaluations, "Scoring", len(evaluations), progress):
        for series in curves:
            if series.ageing in (CONTROL, SYNTHETIC):
                evaluation.add_identity(series)
            if evaluation.set_at:
                evaluation.add_metrics(series)
        evaluation.add_failures(curves)
