"""Evaluates systems on photographs, of which each person may have any number, at any ages, with or without labels."""

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from explorer.core.groups import ADULT, POOLED
from explorer.core.progress import Progress, tracked
from explorer.evaluation.comparisons import Comparisons
from explorer.evaluation.cross_age import youngest_first
from explorer.evaluation.deployment import GroupedEvaluation, compare_systems
from explorer.evaluation.distribution import FAILED
from explorer.evaluation.estimates import share_operating_point
from explorer.evaluation.groups import Group, Subset, subsets_of
from explorer.evaluation.intervals import Tally
from explorer.evaluation.metrics import TARGET_FMRS, comparisons_needed
from explorer.evaluation.photograph_pairs import different_people, same_person
from explorer.evaluation.search import galleries
from explorer.evaluation.systems import Cosines, System, pair_cosines

PROTOCOL = "photographs"
MOST_PROBES, WORST_AN_AGE = 20, 3
NO_PAIRS = np.empty((2, 0), int)


class Photographs:
    """`table` is indexed from 0, and has each one's `file`, `person`, `age`, `age_group`, `gender` and `race`."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table, (self.people, names) = table, pd.factorize(table["person"])
        self.size, self.both_ways = len(names), same_person(table)
        self.ages = youngest_first(set(table["age_group"].dropna()))[::-1]
        # The younger is enrolled.
        rank = table["age"].rank(method="first", na_option="bottom").to_numpy()
        self.mated = self.both_ways[:, np.less(*rank[self.both_ways])]
        self.cells = sorted(map(Subset._make, table[list(Subset._fields)].dropna().value_counts().index), key=_by_race)
        self.subsets = subsets_of(table)
        self.groups = self._of_two_people(self.subsets)
        self.cell_groups = self._of_two_people({cell: cell.holds(table) for cell in self.cells})
        adults = self.groups.get(Group(ADULT), np.zeros(len(table), bool))
        has_adults = different_people(table[adults]).shape[1] >= comparisons_needed(TARGET_FMRS[-1])
        self.baseline = Group(ADULT if has_adults else POOLED)
        """Whom the threshold is set on."""

    def _of_two_people(self, subsets: dict[Subset, np.ndarray]) -> dict[Group, np.ndarray]:
        """Which photographs each group has, for those that have at least two people."""
        at_age = {age: (self.table["age_group"] == age).to_numpy() | (age == POOLED) for age in (*self.ages, POOLED)}
        groups = {Group(age, *subset): at_age[age] & held for age in at_age for subset, held in subsets.items()}
        return {group: members for group, members in groups.items() if len(set(self.people[members])) > 1}

    def pairs(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.mated[:, members[self.mated].all(axis=0)], different_people(self.table[members])

    def tally(self, counted: np.ndarray, members: np.ndarray) -> Tally:
        return Tally(np.bincount(self.people, counted & members), np.bincount(self.people, members))

    def gallery(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each person's first photograph, and their others. Someone who has only one searches with that."""
        rows = self.table[members].sort_values("age", kind="stable")
        owner, turn = pd.factorize(rows["person"])[0], rows.groupby("person").cumcount().to_numpy()
        grid = np.full((owner.max() + 1, max(min(turn.max(), MOST_PROBES), 1) + 1), -1)
        grid[owner[turn <= MOST_PROBES], turn[turn <= MOST_PROBES]] = rows.index[turn <= MOST_PROBES]
        grid[:, 1] = np.where(grid[:, 1] < 0, grid[:, 0], grid[:, 1])
        return grid[:, 0], grid[:, 1:]


def _by_race(cell: Subset) -> tuple[str, str]:
    return cell.race, cell.gender


class PhotographEvaluation(GroupedEvaluation):
    """`embeddings` has a row for each photograph, of zeros where the system failed."""

    def __init__(self, system: System, embeddings: np.ndarray, photographs: Photographs) -> None:
        super().__init__(system)
        self._scorer, self._embeddings, self._photographs = Cosines(embeddings), embeddings, photographs
        baseline = self._compared(*photographs.pairs(photographs.groups[photographs.baseline]))
        self.set_thresholds(baseline.scores())
        self._baseline = baseline.counts().non_mated

    def _compared(self, mated: np.ndarray, non_mated: np.ndarray) -> Comparisons:
        scorer, people = self._scorer, self._photographs.people
        cosines = (pair_cosines(self._embeddings, self._embeddings, each) for each in (mated, non_mated))
        mated_scores, non_mated_scores = (scorer.values[scorer.levels(each)] for each in cosines)
        return Comparisons(mated_scores, non_mated_scores, people[mated[0]], people[non_mated], self._photographs.size)

    def add_groups(self, progress: Progress) -> None:
        photographs, drift = self._photographs, self.deployed.drift(self._baseline)
        groups = photographs.groups | photographs.cell_groups
        for group, members in tracked(groups.items(), f"Scoring with {self.system.name}", len(groups), progress):
            comparisons = self._compared(*(pairs := photographs.pairs(members)))
            self.rates |= self.deployed.rates(group, counts := comparisons.counts(), drift)
            if group in photographs.cell_groups:
                continue
            self.describe(group, scores := comparisons.scores())
            self.add_curves(group, scores)
            failures = photographs.tally(self._scorer.failed, members)
            self.add_group(group, counts, failures, scores.non_mated.count / math.comb(failures.subjects, 2), PROTOCOL)
            if group[1:] == Subset():
                self._add_cells(group.age_group, comparisons, pairs[1])
                for row in self._examples(comparisons, *pairs):
                    self.add("examples", {"age_group": group.age_group}, row)
        whole = self.summaries[Group(POOLED)]
        self.note_failures(int(self._scorer.failed.sum()), int(whole["mated_failed"] + whole["non_mated_failed"]))
        self.add_fairness()

    def _add_cells(self, age: str, comparisons: Comparisons, pairs: np.ndarray) -> None:
        sides = {cell: cell.holds(self._photographs.table)[pairs] for cell in self._photographs.cells}
        for first, second in combinations_with_replacement(sides, 2):
            between = (sides[first] & sides[second][::-1]).any(axis=0)
            scores, subjects = comparisons.non_mated[between], comparisons.non_mated_subjects[:, between]
            within = comparisons._replace(non_mated=scores, non_mated_subjects=subjects)
            self.add_between_groups(age, first, second, within.counts().non_mated)

    def _examples(self, comparisons: Comparisons, mated: np.ndarray, non_mated: np.ndarray) -> Iterator[dict]:
        kinds = ("highest_non_mated", non_mated, comparisons.non_mated, -1), ("lowest_mated", mated, comparisons[0], 1)
        for kind, pairs, scores, sign in kinds:
            scored = np.flatnonzero(scores > FAILED)
            for place in scored[np.argsort(sign * scores[scored], kind="stable")[:WORST_AN_AGE]]:
                enrol, probe = self._photographs.table["file"][pairs[:, place]]
                named = {"kind": kind, "enrol": enrol, "probe": probe}
                yield named | {"score": scores[place], "matches": bool(scores[place] >= self.threshold)}

    def add_ages(self) -> None:
        photographs, outcomes = self._photographs, {}
        at_age = {age: (photographs.table["age_group"] == age).to_numpy() for age in photographs.ages}
        for enrolled in at_age:
            for probed in at_age:
                pairs = photographs.mated if enrolled == probed else photographs.both_ways
                if (pairs := pairs[:, at_age[enrolled][pairs[0]] & at_age[probed][pairs[1]]]).size:
                    outcomes[enrolled, probed] = self._compared(pairs, NO_PAIRS).counts().mated
        self.add_cross_age(outcomes)

    def search(self, sizes: tuple[int, ...]) -> None:
        photographs = self._photographs
        for group, members in photographs.groups.items():
            if group[1:] == Subset():
                references, probes = photographs.gallery(members)
                subsets = {subset: held[references] for subset, held in photographs.subsets.items()}
                self.add_search(group.age_group, galleries(self._scorer, references, probes, sizes), subsets)


def evaluate(
    embeddings: dict[System, np.ndarray], photographs: Photographs, progress: Progress, gallery_sizes: tuple[int, ...]
) -> list[PhotographEvaluation]:
    evaluations = [PhotographEvaluation(system, each, photographs) for system, each in embeddings.items()]
    share_operating_point(evaluations)
    for evaluation in evaluations:
        evaluation.add_groups(progress)
        evaluation.add_ages()
        evaluation.search(gallery_sizes)
    compare_systems(evaluations)
    return evaluations
