"""A system at one threshold for every age, gender and race: the tables that data sets and photographs share."""

import math
from collections.abc import Sequence

import numpy as np

from explorer.core.groups import POOLED
from explorer.evaluation.cross_age import CrossAge, cross_age_rows, enrolment_rows
from explorer.evaluation.differences import add_differences
from explorer.evaluation.estimates import Evaluation
from explorer.evaluation.fairness import fairness
from explorer.evaluation.groups import Group, Subset
from explorer.evaluation.intervals import Tally, columns
from explorer.evaluation.metrics import FNMRS, subjects_needed, with_failures
from explorer.evaluation.outcomes import Counts, Outcomes
from explorer.evaluation.regressions import Rates, Verdict, compare
from explorer.evaluation.search import Galleries, Searches, search_figures
from explorer.evaluation.systems import System


class GroupedEvaluation(Evaluation):
    """`rates` are what a regression is looked for in, and `verdict` is the outcome against the first system."""

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.rates: Rates = {}
        self.verdict: Verdict | None = None

    def add_group(self, group: Group, counts: Counts, failures: Tally, a_pair: float, pairs: str) -> None:
        """Two of its subjects have `a_pair` non-mated comparisons, by the protocol `pairs`."""
        row = self.measure(group, counts, failures)
        scored_share = 1 - row["non_mated_failed"] / max(row["non_mated_count"], 1) or 1
        for name, target in FNMRS.items():
            needed = math.ceil(
                subjects_needed(target, a_pair * scored_share) * len(failures.counts) / failures.subjects
            )
            row[f"subjects_needed_{target}"] = math.nan if name in self.own_thresholds[group] else needed
        self.add("metrics", row, {"subjects": failures.subjects, "pairs": pairs})
        for name, threshold in self.thresholds.items():
            rates = counts.rates(threshold)
            self.add("deployment", {"set_at": name, "threshold": threshold}, group._asdict(), columns(rates))
            if name == self.set_at:
                self.estimates[group] |= rates

    def add_between_groups(self, age: str, first: Subset, second: Subset, non_mated: Outcomes) -> None:
        cells = first._asdict() | {f"other_{name}": value for name, value in second._asdict().items()}
        where = {"set_at": self.set_at, "age_group": age}
        self.add("between_groups", where, cells, columns(non_mated.rates(self.threshold)))

    def add_fairness(self) -> None:
        groups: list[Group] = list(self.estimates)
        comparisons = [("age_group", POOLED, [each for each in groups if each[1:] == Subset() and each[0] != POOLED])]
        for age in dict.fromkeys(group.age_group for group in groups):
            for split in Subset._fields:
                within = [group for group in groups if group.age_group == age and getattr(group, split) != POOLED]
                comparisons.append((split, age, within))
        rows = {(row["set_at"], *map(row.get, Group._fields)): row for row in self.tables["deployment"]}
        names = ("fmr", "fnmr", "far", "frr")
        for point in self.thresholds:
            for split, age, groups in (each for each in comparisons if len(each[2]) > 1):
                fmr, fnmr, far, frr = np.array([[rows[point, *each][name] for each in groups] for name in names])
                counted = {with_failures(name): value for name, value in fairness(far, frr).items()}
                labels = {"set_at": point, "between": split, "age_group": age}
                self.add("fairness", labels, fairness(fmr, fnmr), counted)

    def add_cross_age(self, outcomes: CrossAge) -> None:
        for row in cross_age_rows(outcomes, self.threshold, self.system.bounds):
            self.add("cross_age", row)
        for row in enrolment_rows(outcomes, self.threshold):
            self.add("enrolment", row)

    def add_search(self, age: str, found: Galleries, subsets: dict[Subset, np.ndarray]) -> None:
        """A gallery holds everyone of the age, and a group's figures are those of its own members' searches."""

        def add(table: str, subset: Subset, size: int, is_extrapolated: bool, searches: Searches) -> None:
            if len((own := searches.where(subsets[subset][searches.searcher])).searcher):
                labels = Group(age, *subset)._asdict() | {"gallery_size": size, "extrapolated": is_extrapolated}
                self.add(table, labels, search_figures(own, len(subsets[subset]), self.threshold))

        for subset in subsets:
            for size, searches in found.by_size.items():
                add("search", subset, size, size > found.enrolled, searches)
        if found.predicted and max(found.by_size) > found.enrolled:
            add("search_check", Subset(), found.enrolled, False, found.by_size[found.enrolled])
            add("search_check", Subset(), found.enrolled, True, found.predicted)


def compare_systems(evaluations: Sequence[GroupedEvaluation]) -> None:
    """Each with those before it; and for regressions, with the first."""
    add_differences(evaluations)
    baseline, *others = evaluations
    for evaluation in others:
        evaluation.verdict = compare(baseline.rates, evaluation.rates)
        for row in evaluation.verdict.groups.to_dict("records"):
            evaluation.add("regressions", {"baseline": baseline.system.name}, row)
