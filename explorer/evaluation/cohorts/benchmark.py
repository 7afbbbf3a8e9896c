"""Evaluates systems on a cohort, one age at a time."""

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from explorer.core.groups import ADULT, POOLED
from explorer.core.progress import Progress, tracked
from explorer.evaluation.cohorts import examples
from explorer.evaluation.cohorts.correlations import PairCorrelations
from explorer.evaluation.cohorts.counting import BySubject, as_scores, count_by_score, count_by_subject
from explorer.evaluation.cohorts.pairs import Pairs
from explorer.evaluation.differences import add_differences
from explorer.evaluation.estimates import Evaluation, share_operating_point
from explorer.evaluation.fairness import fairness
from explorer.evaluation.groups import Group, Subset
from explorer.evaluation.intervals import columns
from explorer.evaluation.metrics import FNMRS, subjects_needed, with_failures
from explorer.evaluation.systems import AtAge, System


class CohortEvaluation(Evaluation):
    def __init__(self, system: System, at_age: AtAge, pairs: Pairs, progress: Progress) -> None:
        super().__init__(system)
        self._at_age, self._pairs, self._cohort, self._progress = at_age, pairs, pairs.cohort, progress
        self.correlations = PairCorrelations(pairs)

    def _ages(self, stage: str) -> Iterator[tuple[int, str]]:
        ages = self._cohort.ages
        return tracked(enumerate(ages), f"{stage} {self.system.name}", len(ages), self._progress)

    def count_by_score(self) -> None:
        pooled: Any = 0
        for index, age in self._ages("Scoring with"):
            scorer = self._at_age(index)
            values, counts = scorer.values, count_by_score(self._pairs, scorer)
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

    def count_by_subject(self) -> None:
        pooled, pictured = None, list[examples.Example]()
        for index, age in self._ages("Intervals for"):
            of_age = (points for group, points in self.points.items() if group.age_group in (age, POOLED))
            thresholds = {point.threshold for points in of_age for point in points.values()}
            thresholds.update(self.thresholds.values())
            counts, closest = count_by_subject(self._pairs, self._at_age(index), thresholds)
            self._measure_age(age, counts)
            alike = examples.highest_non_mated(self._cohort, index, closest)
            pictured += [*alike, *examples.lowest_mated(self._cohort, index, counts.mated[:, 0])]
            pooled = counts if pooled is None else pooled + counts
        assert pooled is not None
        self._measure_age(POOLED, pooled)
        whole = self.summaries[Group(POOLED)]
        self.note_failures(int(pooled.failed.sum()), int(whole["mated_failed"] + whole["non_mated_failed"]))
        # The closest two of the youngest.
        pictured += examples.through_the_ages(self._cohort, self._at_age, alike[0]) if alike else []
        for example in pictured:
            self.add("examples", example.row(self._cohort, self.threshold))
        self._add_fairness()

    def _measure_age(self, age: str, counts: BySubject) -> None:
        for subset in self._cohort.subsets:
            self._measure_group(Group(age, *subset), subset, counts)
        threshold, where = self.threshold, {"set_at": self.set_at, "age_group": age}
        for first, second in combinations_with_replacement(self._cohort.cells, 2):
            cells = first._asdict() | {f"other_{name}": value for name, value in second._asdict().items()}
            self.add("between_groups", where, cells, columns(counts.non_mated(first, second).rates(threshold)))
        for probe, name in enumerate(self._cohort.variations[1:]):
            mated = counts.of_probes(Subset(), slice(probe, probe + 1))
            found = {"mated_mean": mated.mean(self.system.bounds)} | mated.rates(threshold)
            self.add("variations", where, {"variation": name}, columns(found))

    def _measure_group(self, group: Group, subset: Subset, by_subject: BySubject) -> None:
        counts, failures = by_subject.counts(subset), by_subject.failures(subset)
        row, a_pair = self.measure(group, counts, failures), self._pairs.a_pair * by_subject.mated.shape[1]
        scored_share = 1 - row["non_mated_failed"] / max(row["non_mated_count"], 1) or 1
        for name, target in FNMRS.items():
            needed = math.ceil(subjects_needed(target, a_pair * scored_share) * self._cohort.size / failures.subjects)
            row[f"subjects_needed_{target}"] = math.nan if name in self.points[group] else needed
        self.add("metrics", row, {"subjects": failures.subjects, "pairs": self._pairs.protocol})
        for name, threshold in self.thresholds.items():
            rates = counts.rates(threshold)
            self.add("deployment", {"set_at": name, "threshold": threshold}, group._asdict(), columns(rates))
            if name == self.set_at:
                self.estimates[group] |= rates

    def _add_fairness(self) -> None:
        comparisons = [("age_group", POOLED, list(map(Group, self._cohort.ages)))]
        for age in (*self._cohort.ages, POOLED):
            for split in Subset._fields:
                subsets = (each for each in self._cohort.subsets if getattr(each, split) != POOLED)
                comparisons.append((split, age, [Group(age, *subset) for subset in subsets]))
        rows = {(row["set_at"], *map(row.get, Group._fields)): row for row in self.tables["deployment"]}
        names = ("fmr", "fnmr", "far", "frr")
        for point in self.thresholds:
            for split, age, groups in (each for each in comparisons if len(each[2]) > 1):
                fmr, fnmr, far, frr = np.array([[rows[point, *each][name] for each in groups] for name in names])
                counted = {with_failures(name): value for name, value in fairness(far, frr).items()}
                labels = {"set_at": point, "between": split, "age_group": age}
                self.add("fairness", labels, fairness(fmr, fnmr), counted)


def evaluate(systems: dict[System, AtAge], pairs: Pairs, progress: Progress) -> list[CohortEvaluation]:
    evaluations = [CohortEvaluation(system, at_age, pairs, progress) for system, at_age in systems.items()]
    for evaluation in evaluations:
        evaluation.count_by_score()
    share_operating_point(evaluations)
    for evaluation in evaluations:
        evaluation.count_by_subject()
    add_differences(evaluations)
    return evaluations
