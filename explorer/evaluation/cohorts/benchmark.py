"""Evaluates systems on a cohort, one age at a time."""

from collections.abc import Callable, Collection, Iterator
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from explorer.core.groups import ADULT, POOLED
from explorer.core.progress import Progress, tracked
from explorer.evaluation.cohorts import examples
from explorer.evaluation.cohorts.correlations import PairCorrelations
from explorer.evaluation.cohorts.counting import (
    BySubject,
    as_scores,
    count_by_score,
    count_by_subject,
    mated_across,
    mated_outcomes,
)
from explorer.evaluation.cohorts.pairs import Pairs
from explorer.evaluation.cross_age import CrossAge
from explorer.evaluation.deployment import GroupedEvaluation, compare_systems
from explorer.evaluation.estimates import share_operating_point
from explorer.evaluation.groups import Group, Subset
from explorer.evaluation.intervals import columns
from explorer.evaluation.regressions import Verdict, compare
from explorer.evaluation.search import GALLERY_SIZES, Galleries, galleries, pooled_galleries
from explorer.evaluation.systems import AtAge, System


class CohortEvaluation(GroupedEvaluation):
    def __init__(self, system: System, at_age: AtAge, pairs: Pairs, progress: Progress) -> None:
        super().__init__(system)
        self.at_age, self.pairs, self._cohort, self._progress = at_age, pairs, pairs.cohort, progress
        self.correlations = PairCorrelations(pairs)
        self._pictured: list[examples.Example] = []
        self._drift: np.ndarray | float = 0

    def _ages(self, stage: str) -> Iterator[tuple[int, str]]:
        ages = self._cohort.ages
        return tracked(enumerate(ages), f"{stage} {self.system.name}", len(ages), self._progress)

    def set_on_adults(self) -> None:
        """For those who need no whole report."""
        scorer = self.at_age(self._cohort.ages.index(ADULT))
        self.set_thresholds(as_scores(scorer.values, count_by_score(self.pairs, scorer)[0]))

    def count_by_score(self) -> None:
        pooled: Any = 0
        for index, age in self._ages("Scoring with"):
            scorer = self.at_age(index)
            values, counts = scorer.values, count_by_score(self.pairs, scorer)
            self.correlations.add(age, scorer)
            del scorer
            if age == ADULT:
                self.set_thresholds(as_scores(values, counts[0]))
            self._describe(age, values, counts)
            pooled += counts
        self._describe(POOLED, values, pooled)
        for row in self.correlations.correlations():
            self.add("correlations", row)
        if (quality := self.system.quality) is not None:
            names, ages = self._cohort.file_names.to_numpy(), np.repeat(self._cohort.ages, self._cohort.an_age)
            self.add("quality", {"file_name": names, "age_group": ages, "quality": quality})

    def _describe(self, age: str, values: np.ndarray, counts: np.ndarray) -> None:
        for subset, of_subset in zip(self._cohort.subsets, counts, strict=True):
            group, scores = Group(age, *subset), as_scores(values, of_subset)
            self.describe(group, scores)
            self.add_curves(group, scores)

    def counted(self, thresholds: Callable[[str], Collection[float]]) -> Iterator[tuple[str, BySubject]]:
        """Each age, adults first, at its `thresholds`; and then all ages, at those that they share."""
        pooled, self._pictured = None, []
        for index, age in self._ages("Intervals for"):
            counts, closest = count_by_subject(self.pairs, self.at_age(index), set(thresholds(age)))
            self._pictured += examples.highest_non_mated(self._cohort, index, closest)
            self._pictured += examples.lowest_mated(self._cohort, index, counts.mated[:, 0])
            pooled = counts if pooled is None else pooled + counts
            yield age, counts
        assert pooled is not None
        yield POOLED, pooled

    def add_rates(self, age: str, counts: BySubject) -> None:
        """Of every cell too."""
        if age == ADULT:
            self._drift = self.deployed.drift(counts.non_mated(Subset(), Subset()))
        for subset in self._cohort.cells_in:
            self.rates |= self.deployed.rates(Group(age, *subset), counts.counts(subset), self._drift)

    def _thresholds_at(self, age: str) -> list[float]:
        groups = [group for group in self.points if group.age_group in (age, POOLED)]
        found = [point.threshold for group in groups for point in self.points[group].values()]
        found += [threshold for group in groups for threshold in self.own_thresholds[group].values()]
        return [*found, *self.thresholds.values(), *self.deployed]

    def count_by_subject(self, is_compared: bool) -> None:
        for age, counts in self.counted(self._thresholds_at):
            self._measure_age(age, counts)
            if is_compared:
                self.add_rates(age, counts)
        whole = self.summaries[Group(POOLED)]
        self.note_failures(int(counts.failed.sum()), int(whole["mated_failed"] + whole["non_mated_failed"]))
        youngest = len(self._cohort.ages) - 1
        closest = next((each for each in self._pictured if each[:2] == ("highest_non_mated", youngest)), None)
        self._pictured += examples.through_the_ages(self._cohort, self.at_age, closest) if closest else []
        for example in self._pictured:
            self.add("examples", example.row(self._cohort, self.threshold))
        self.add_fairness()

    def _measure_age(self, age: str, counts: BySubject) -> None:
        a_pair = self.pairs.a_pair * counts.mated.shape[1]
        for subset in self._cohort.subsets:
            self.add_group(
                Group(age, *subset), counts.counts(subset), counts.failures(subset), a_pair, self.pairs.protocol
            )
        for first, second in combinations_with_replacement(self._cohort.cells, 2):
            self.add_between_groups(age, first, second, counts.non_mated(first, second))
        for probe, name in enumerate(self._cohort.variations[1:]):
            mated = counts.of_probes(Subset(), slice(probe, probe + 1))
            found = {"mated_mean": mated.mean(self.system.bounds)} | mated.rates(self.threshold)
            self.add("variations", {"set_at": self.set_at, "age_group": age, "variation": name}, columns(found))

    def across_ages(self) -> CrossAge:
        everyone = self._cohort.members(Subset())
        return {
            ages: mated_outcomes(scores, everyone) for ages, scores in mated_across(self.pairs, self.at_age).items()
        }

    def search(self, sizes: tuple[int, ...]) -> None:
        (references, probes), found = self.pairs.mated(), list[Galleries]()
        subsets = {subset: self._cohort.members(subset) for subset in self._cohort.subsets}
        for index, age in self._ages("Searching with"):
            if (scorer := self.at_age(index)).can_search:
                found.append(galleries(scorer, references[:, 0], probes, sizes))
                self.add_search(age, found[-1], subsets)
            del scorer
        if found:
            self.add_search(POOLED, pooled_galleries(found), subsets)


def evaluate(
    systems: dict[System, AtAge], pairs: Pairs, progress: Progress, gallery_sizes: tuple[int, ...] = GALLERY_SIZES
) -> list[CohortEvaluation]:
    evaluations = [CohortEvaluation(system, at_age, pairs, progress) for system, at_age in systems.items()]
    for evaluation in evaluations:
        evaluation.count_by_score()
    share_operating_point(evaluations)
    for evaluation in evaluations:
        evaluation.count_by_subject(len(evaluations) > 1)
        evaluation.add_cross_age(evaluation.across_ages())
        evaluation.search(gallery_sizes)
    compare_systems(evaluations)
    return evaluations


def gate(
    systems: dict[System, AtAge], pairs: Pairs, progress: Progress, tolerance: float
) -> tuple[Verdict, list[CohortEvaluation]]:
    """Of the second system against the first."""
    old, new = evaluations = [CohortEvaluation(system, at_age, pairs, progress) for system, at_age in systems.items()]
    for evaluation in evaluations:
        evaluation.set_on_adults()
    share_operating_point(evaluations)
    for evaluation in evaluations:
        for age, counts in evaluation.counted(lambda _, own=evaluation: own.deployed):  # type: ignore[misc]
            evaluation.add_rates(age, counts)
    return compare(old.rates, new.rates, tolerance), evaluations
