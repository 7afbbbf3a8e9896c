"""Everything that is measured of one system, as rows of tables."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from explorer.core.errors import ExplorerError
from explorer.core.groups import ADULT, POOLED
from explorer.core.progress import Progress, tracked
from explorer.evaluation import intervals
from explorer.evaluation.fairness import fairness
from explorer.evaluation.intervals import Estimate
from explorer.evaluation.metrics import (
    EER,
    FNMRS,
    RATES,
    OperatingPoint,
    Scores,
    det_points,
    operating_points,
    subjects_needed,
    summarise,
)
from explorer.evaluation.systems import System
from explorer.studies.children import examples
from explorer.studies.children.cohort import Subset
from explorer.studies.children.correlations import PairCorrelations
from explorer.studies.children.counting import BySubject, as_scores, count_by_score, count_by_subject
from explorer.studies.children.pairs import Pairs

MEANS = ("mated_mean", "non_mated_mean")
# The deployment view shows the first of these that the adults support.
PREFERRED_POINTS = ("fnmr_at_fmr_0.001", "fnmr_at_fmr_0.01", EER)
DENSITY_BINS = 60


class Group(NamedTuple):
    age_group: str
    gender: str = POOLED
    race: str = POOLED

    @property
    def subset(self) -> Subset:
        return Subset(self.gender, self.race)


class Evaluation:
    """`tables` holds rows by the table's name, and `estimates` each group's figures that have an interval."""

    def __init__(self, system: System, pairs: Pairs, progress: Progress) -> None:
        self.system, self._pairs, self._cohort = system, pairs, pairs.cohort
        self.tables: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self.estimates: dict[Group, dict[str, Estimate]] = {}
        self.correlations = PairCorrelations(pairs)
        self._summaries: dict[Group, dict[str, Any]] = {}
        self._points: dict[Group, dict[str, OperatingPoint]] = {}

        self._count_by_score(progress)
        self.thresholds = {name: point.threshold for name, point in self._points[Group(ADULT)].items()}
        self.shown_point = next(name for name in PREFERRED_POINTS if name in self.thresholds)
        self._count_by_subject(progress)
        self._add_fairness()
        for row in self.correlations.correlations():
            self._add("correlations", row)

    def _add(self, table: str, *parts: dict[str, Any]) -> None:
        self.tables[table].append(
            {"recognizer": self.system.name} | {name: part[name] for part in parts for name in part}
        )

    def _ages(self, stage: str, progress: Progress) -> Iterator[tuple[int, str]]:
        return tracked(enumerate(self._cohort.ages), f"{stage} {self.system.name}", len(self._cohort.ages), progress)

    def _count_by_score(self, progress: Progress) -> None:
        pooled: Any = 0
        for index, age in self._ages("Scoring with", progress):
            scorer = self.system.at_age(index)
            if age == ADULT and scorer.failed.all():
                raise ExplorerError(f"{self.system.name} failed on every picture of an adult.")
            values, counts = scorer.values, count_by_score(self._pairs, scorer)
            self.correlations.add(age, scorer)
            del scorer
            self._describe(age, values, counts)
            pooled += counts
        self._describe(POOLED, values, pooled)

    def _describe(self, age: str, values: np.ndarray, counts: np.ndarray) -> None:
        for subset, of_subset in zip(self._cohort.subsets, counts, strict=True):
            group, scores = Group(age, *subset), as_scores(values, of_subset)
            self._points[group] = operating_points(scores)
            self._summaries[group] = summarise(scores) | {
                "recognizer_sha256": self.system.sha256,
                "mated_failed": scores.mated.failed,
                "non_mated_failed": scores.non_mated.failed,
            }
            if scores.has_both:
                self._add("det", group._asdict(), dict(zip(("fmr", "fnmr"), det_points(scores), strict=True)))
            self._add_densities(group, scores)

    def _add_densities(self, group: Group, scores: Scores) -> None:
        for kind, side in (("mated", scores.mated), ("non_mated", scores.non_mated)):
            if len(side.values) > 1:
                scored = side.count - side.failed
                bins = min(DENSITY_BINS, math.ceil(2 * scored ** (1 / 3)))
                density, edges = np.histogram(side.values, bins, weights=np.diff(side.ranks), density=True)
                self._add(
                    "distributions",
                    group._asdict(),
                    {"kind": kind, "score": (edges[1:] + edges[:-1]) / 2, "density": density},
                )

    def _count_by_subject(self, progress: Progress) -> None:
        pooled, pictured = None, list[examples.Example]()
        for index, age in self._ages("Intervals for", progress):
            of_age = (points for group, points in self._points.items() if group.age_group in (age, POOLED))
            thresholds = {
                *self.thresholds.values(),
                *(point.threshold for points in of_age for point in points.values()),
            }
            counts, closest = count_by_subject(self._pairs, self.system.at_age(index), thresholds)
            self._estimate(age, counts)
            alike = examples.highest_non_mated(self._cohort, index, closest)
            pictured += [*alike, *examples.lowest_mated(self._cohort, index, counts.mated[:, 0])]
            pooled = counts if pooled is None else pooled + counts
        assert pooled is not None
        self._estimate(POOLED, pooled)
        # The closest two of the youngest.
        pictured += examples.through_the_ages(self._cohort, self.system, alike[0]) if alike else []
        for example in pictured:
            self._add("examples", example.row(self._cohort, self.thresholds[self.shown_point]))

    def _estimate(self, age: str, counts: BySubject) -> None:
        for subset in self._cohort.subsets:
            self._add_metrics(Group(age, *subset), counts)
            self._add_deployment(Group(age, *subset), counts)
        threshold = self.thresholds[self.shown_point]
        where = {"set_at": self.shown_point, "age_group": age}
        for first, second in combinations_with_replacement(self._cohort.cells, 2):
            cells = first._asdict() | {f"other_{name}": value for name, value in second._asdict().items()}
            self._add(
                "between_groups",
                where,
                cells,
                intervals.rate(counts.false_matches(threshold, first, second)).columns("fmr"),
            )
        for probe, name in enumerate(self._cohort.variations[1:]):
            only = slice(probe, probe + 1)
            mean = intervals.mean(counts.mated_scores(Subset(), only)).columns("mated_mean")
            fnmr = intervals.rate(counts.false_non_matches(threshold, Subset(), only)).columns("fnmr")
            self._add("variations", where, {"variation": name}, mean, fnmr)

    def _add_metrics(self, group: Group, counts: BySubject) -> None:
        subset, points = group.subset, self._points[group]
        tallies = counts.mated_scores(subset), counts.non_mated_scores(subset)
        found = self.estimates[group] = dict(zip(MEANS, map(intervals.mean, tallies), strict=True))
        found |= {name: counts.estimate(point, subset) for name, point in points.items()}

        row = group._asdict() | self._summaries[group]
        for name in (*MEANS, *RATES):
            row[f"{name}_low"], row[f"{name}_high"] = found[name][1:3] if name in found else (math.nan, math.nan)
        failures = counts.failures(subset)
        a_pair = self._pairs.a_pair * counts.mated.shape[1]
        for name, target in FNMRS.items():
            needed = math.ceil(subjects_needed(target, a_pair) * self._cohort.size / failures.subjects)
            row[f"subjects_needed_{target}"] = math.nan if name in points else needed
        row |= {"subjects": failures.subjects, "failed_pictures": int(failures.sums.sum())}
        self._add("metrics", row, intervals.rate(failures).columns("failure_rate"), {"pairs": self._pairs.protocol})

    def _add_deployment(self, group: Group, counts: BySubject) -> None:
        for name, threshold in self.thresholds.items():
            fmr = intervals.rate(counts.false_matches(threshold, group.subset, group.subset))
            fnmr = intervals.rate(counts.false_non_matches(threshold, group.subset))
            self._add(
                "deployment",
                {"set_at": name, "threshold": threshold},
                group._asdict(),
                fmr.columns("fmr"),
                fnmr.columns("fnmr"),
            )
            if name == self.shown_point:
                self.estimates[group] |= {"fmr": fmr, "fnmr": fnmr}

    def _add_fairness(self) -> None:
        cohort = self._cohort
        comparisons = [("age_group", POOLED, list(map(Group, cohort.ages)))]
        for age in (*cohort.ages, POOLED):
            comparisons.append(("gender", age, [Group(age, gender) for gender in cohort.genders]))
            comparisons.append(("race", age, [Group(age, race=race) for race in cohort.races]))
        rates = {
            (row["set_at"], *map(row.get, Group._fields)): (row["fmr"], row["fnmr"])
            for row in self.tables["deployment"]
        }
        for point in self.thresholds:
            for split, age, groups in comparisons:
                if len(groups) > 1:
                    indices = fairness(*np.array([rates[point, *group] for group in groups]).T)
                    self._add("fairness", {"set_at": point, "between": split, "age_group": age}, indices)
