"""One system's scores of a cohort, kept at hand to answer one question after another."""

import numpy as np
import pandas as pd

from explorer.core.errors import check_choice
from explorer.core.groups import POOLED
from explorer.core.parallel import parallel_map
from explorer.core.progress import silent
from explorer.evaluation.cohorts.benchmark import CohortEvaluation
from explorer.evaluation.cohorts.counting import as_scores, block_scores, count_by_score, mated_across
from explorer.evaluation.cohorts.pair_lists import named_pairs
from explorer.evaluation.cohorts.pairs import Block, Pairs
from explorer.evaluation.cross_age import cross_age_rows
from explorer.evaluation.distribution import FAILED
from explorer.evaluation.estimates import share_operating_point
from explorer.evaluation.groups import Group, Subset
from explorer.evaluation.intervals import columns
from explorer.evaluation.metrics import Scores
from explorer.evaluation.systems import AtAge, System

Found = tuple[np.ndarray, np.ndarray]
"""Pictures [2, pairs], and their scores."""


def _highest(keys: np.ndarray, most: int) -> np.ndarray:
    """The places of the highest that are not −∞."""
    places = np.argpartition(keys, -most)[-most:] if len(keys) > most else np.arange(len(keys))
    return places[keys[places] > FAILED]


class Scored:
    """Wherever no threshold is given, it is `threshold`: the one that a report sets on the adults, as `set_at` says."""

    def __init__(self, system: System, at_age: AtAge, pairs: Pairs) -> None:
        self._evaluation = evaluation = CohortEvaluation(system, at_age, pairs, silent)
        evaluation.set_on_adults()
        share_operating_point([evaluation])
        self.name, self.threshold, self.set_at = system.name, evaluation.threshold, evaluation.set_at
        self._at_age, self._pairs, self._cohort = at_age, pairs, pairs.cohort
        self.system = system

    def distributions(self) -> dict[Group, Scores]:
        """Each group's scores, from which its errors at any threshold follow at once."""
        found, pooled = {}, 0
        for index, age in enumerate(self._cohort.ages):
            counts = count_by_score(self._pairs, scorer := self._at_age(index))
            found[age], pooled = [as_scores(scorer.values, each) for each in counts], pooled + counts
        found[POOLED] = [as_scores(scorer.values, each) for each in pooled]  # type: ignore[attr-defined]
        subsets = self._cohort.subsets
        return {Group(age, *subset): each for age in found for subset, each in zip(subsets, found[age], strict=True)}

    def errors(self, threshold: float | None = None) -> pd.DataFrame:
        """Each group's error rates and their intervals, as in `deployment.csv`."""
        at = self.threshold if threshold is None else threshold
        return pd.DataFrame(
            {"threshold": at} | Group(age, *subset)._asdict() | columns(counts.counts(subset).rates(at))
            for age, counts in self._evaluation.counted(lambda _: [at])
            for subset in self._cohort.subsets
        )

    def cross_age(self, threshold: float | None = None) -> pd.DataFrame:
        """As in `cross_age.csv`."""
        at = self.threshold if threshold is None else threshold
        return pd.DataFrame(cross_age_rows(self._evaluation.across_ages(), at, self._evaluation.system.bounds))

    def pairs(
        self,
        mated: bool,
        age_group: str = POOLED,
        gender: str = POOLED,
        race: str = POOLED,
        *,
        probe_age_group: str | None = None,
        between: tuple[float, float] = (-np.inf, np.inf),
        most: int = 24,
    ) -> pd.DataFrame:
        """A group's worst scored pairs, of those `between` two scores: the lowest mated or the highest non-mated.

        Mated pairs may have their probes at another age.
        """
        ages, subset = self._cohort.ages, Subset(gender, race)
        check_choice("age group", age_group, [*ages, POOLED])
        check_choice("age group for the probes", probe_age_group or age_group, [*ages * mated, age_group])
        check_choice("group", "/".join(subset), ["/".join(each) for each in self._cohort.cells_in])
        members, tables = self._cohort.members(subset), []
        across = mated_across(self._pairs, self._at_age) if mated else {}
        for age in ages if age_group == POOLED else [age_group]:
            probed = probe_age_group or age
            if mated:
                numbers, scores = self._mated(across.get((age, probed)), members, between, most)
            else:
                numbers, scores = self._non_mated(ages.index(age), members, between, most)
            table = named_pairs(self._cohort, numbers, ages.index(age), ages.index(probed))
            tables.append(table.assign(age_group=age, probe_age_group=probed, score=scores))
        return pd.concat(tables).sort_values("score", ascending=mated, kind="stable", ignore_index=True)[:most]

    def _mated(self, scores: np.ndarray | None, members: np.ndarray, between: tuple[float, float], most: int) -> Found:
        numbers = np.reshape(np.broadcast_arrays(*self._pairs.mated()), (2, -1))
        scores = np.full(numbers.shape[1], FAILED) if scores is None else scores.ravel()
        is_wanted = members[numbers[0] // self._cohort.pictures] & (scores > FAILED)
        places = _highest(np.where(is_wanted & (scores >= between[0]) & (scores <= between[1]), -scores, FAILED), most)
        return numbers[:, places], scores[places]

    def _non_mated(self, age: int, members: np.ndarray, between: tuple[float, float], most: int) -> Found:
        scorer = self._at_age(age)

        def highest(block: Block) -> Found:
            scores = scorer.values[scorer.levels(block_scores(scorer, block))]
            places = _highest(np.where((scores >= between[0]) & (scores <= between[1]), scores, FAILED).ravel(), most)
            place, row, column = np.unravel_index(places, scores.shape)
            return np.stack([block.enrol[place, row], block.probe[place, column]]), scores.ravel()[places]

        blocks = (each for each in self._pairs.non_mated() if members[each.rows.start] and members[each.columns.start])
        numbers, scores = map(np.hstack, zip(*parallel_map(highest, blocks), strict=True))
        return numbers[:, places := _highest(scores, most)], scores[places]
