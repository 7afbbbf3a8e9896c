"""Goes through one age's comparisons twice: to count them by score, and then errors by subject."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from explorer.core.parallel import parallel_map
from explorer.evaluation.cohorts.pairs import Block, Pairs
from explorer.evaluation.distribution import FAILED, Distribution
from explorer.evaluation.groups import Subset
from explorer.evaluation.intervals import Tally
from explorer.evaluation.metrics import Scores
from explorer.evaluation.outcomes import Counts, Outcomes
from explorer.evaluation.systems import AtAge, Scorer


def block_scores(scorer: Scorer, block: Block) -> np.ndarray:
    scores = scorer.scores(block.enrol, block.probe)
    if block.unwanted is not None:
        np.copyto(scores, FAILED, where=block.unwanted)
    return scores


def mated_levels(pairs: Pairs, scorer: Scorer) -> np.ndarray:
    """[subjects, probes]."""
    return scorer.levels(scorer.scores(*pairs.mated())[:, 0])


def count_by_score(pairs: Pairs, scorer: Scorer) -> np.ndarray:
    """[subsets, 2, levels]: how many mated and non-mated comparisons gave each of the scorer's values."""
    cohort, levels = pairs.cohort, len(scorer.values)
    holds = np.array([cohort.cells_in[subset] for subset in cohort.subsets])

    def count(block: Block) -> tuple[Block, np.ndarray]:
        return block, np.bincount(scorer.levels(block_scores(scorer, block)).ravel())

    counts = np.zeros((len(holds), 2, levels), np.int64)
    for block, found in parallel_map(count, pairs.non_mated()):
        for subset in np.flatnonzero(holds[:, cohort.cell_of[[block.rows.start, block.columns.start]]].all(axis=1)):
            counts[subset, 1, : len(found)] += found
    mated = mated_levels(pairs, scorer)
    for of_subset, members in zip(counts, holds[:, cohort.cell_of], strict=True):
        of_subset[0] = np.bincount(mated[members].ravel(), minlength=levels)
        # The lowest level has also gathered the blocks' unwanted pairs.
        of_subset[1, 0] = pairs.a_pair * members.sum() * (members.sum() - 1) // 2 - of_subset[1, 1:].sum()
    return counts


def as_scores(values: np.ndarray, counts: np.ndarray) -> Scores:
    return Scores(*(Distribution.counted(values[1:], kind[1:], int(kind[0])) for kind in counts))


def mated_outcomes(scores: np.ndarray, members: np.ndarray) -> Outcomes:
    """`scores` is [subjects, comparisons]."""
    is_scored = members[:, None] & (scores > FAILED)
    return Outcomes(
        members * scores.shape[1],
        is_scored.sum(axis=1),
        lambda: scores.sum(axis=1, where=is_scored),
        lambda threshold: (is_scored & (scores < threshold)).sum(axis=1),
    )


def mated_across(pairs: Pairs, at_age: AtAge) -> dict[tuple[str, str], np.ndarray]:
    """[subjects, probes] by the age of the reference and of the probes, for those that the system has scored."""
    ages, (references, probes), found = pairs.cohort.ages, pairs.mated(), {}
    templates = [at_age(index).templates(references[:, 0]) for index in range(len(ages))]
    for index, probed in enumerate(ages):
        scorer = at_age(index)
        for enrolled, each in zip(ages, templates, strict=True):
            found[enrolled, probed] = scorer.across(each, probes)
        found[probed, probed] = scorer.values[mated_levels(pairs, scorer)]
        del scorer
    return {key: scores for key in product(ages, ages) if (scores := found[key]) is not None}


@dataclass(frozen=True)
class BySubject:
    """What each subject's comparisons gave, at one age or several. Non-mated ones are [subjects, the other's cell]."""

    pairs: Pairs
    mated: np.ndarray
    """[subjects, ages, probes]."""
    failed: np.ndarray
    """[subjects, ages, pictures]."""
    matches: dict[float, np.ndarray]
    """At each threshold."""
    sums: np.ndarray
    scored: np.ndarray

    def __add__(self, other: "BySubject") -> "BySubject":
        return BySubject(
            self.pairs,
            np.concatenate([self.mated, other.mated], axis=1),
            np.concatenate([self.failed, other.failed], axis=1),
            {each: counts + other.matches[each] for each, counts in self.matches.items() if each in other.matches},
            self.sums + other.sums,
            self.scored + other.scored,
        )

    def _between(self, by_cell: np.ndarray, first: Subset, second: Subset) -> np.ndarray:
        cohort, totals = self.pairs.cohort, np.zeros(len(by_cell))
        for own, other in {(first, second), (second, first)}:
            totals += cohort.members(own) * by_cell[:, cohort.cells_in[other]].sum(axis=1)
        return totals

    def failures(self, subset: Subset) -> Tally:
        members = self.pairs.cohort.members(subset)
        return Tally(members * self.failed.sum(axis=(1, 2)), members * self.failed[0].size)

    def of_probes(self, subset: Subset, probes: slice = slice(None)) -> Outcomes:
        """The mated comparisons."""
        return mated_outcomes(self.mated[..., probes].reshape(len(self.mated), -1), self.pairs.cohort.members(subset))

    def non_mated(self, first: Subset, second: Subset) -> Outcomes:
        """The two are the same subset, or have no subject in common."""
        ones, others = map(self.pairs.cohort.members, (first, second))
        met = ones * (ones.sum() - 1) if first == second else ones * others.sum() + others * ones.sum()
        return Outcomes(
            met * self.pairs.a_pair * self.mated.shape[1],
            self._between(self.scored, first, second),
            lambda: self._between(self.sums, first, second),
            lambda threshold: self._between(self.matches[threshold], first, second),
            int(met.sum()) // 2,
        )

    def counts(self, subset: Subset) -> Counts:
        return Counts(self.of_probes(subset), self.non_mated(subset, subset))


def count_by_subject(pairs: Pairs, scorer: Scorer, thresholds: Collection[float]) -> tuple[BySubject, pd.DataFrame]:
    """Also the `enrol` and `probe` picture and the `score` of each subject's highest non-mated comparison."""
    cohort, rising = pairs.cohort, sorted(thresholds)
    levels = np.searchsorted(scorer.values, rising)
    passed_at = np.searchsorted(levels, np.arange(len(scorer.values)), "right")
    # A score may be rounded up to a threshold.
    floor, width = scorer.values[levels[0] - 1] if rising else np.inf, len(rising) + 1

    def count(block: Block) -> tuple[Block, list, tuple[np.ndarray, ...]]:
        scores = block_scores(scorer, block)
        places, height, length = scores.shape
        high = np.flatnonzero(scores > scores.dtype.type(floor))
        passed = passed_at[scorer.levels(scores.ravel()[high])]
        lines, columns = np.divmod(high, length)

        place, column = np.divmod(scores.transpose(1, 0, 2).reshape(height, -1).argmax(axis=1), length)
        row = np.arange(height)
        highest = block.enrol[place, row], block.probe[place, column], scores[place, row, column]

        sums, scored = scores.sum(axis=0), np.broadcast_to(places, (height, length))
        if sums.min() == FAILED:
            sums, scored = scores.sum(axis=0, where=scores > FAILED), (scores > FAILED).sum(axis=0)
        sides = []
        for index, size, axis in ((lines % height, height, 1), (columns, length, 0)):
            matches = np.bincount(index * width + passed, minlength=size * width).reshape(size, width)
            sides.append((matches, sums.sum(axis), scored.sum(axis)))
        return block, sides, highest

    shape = (cohort.size, len(cohort.cells))
    totals: tuple[np.ndarray, ...] = np.zeros((*shape, width), np.int32), np.zeros(shape), np.zeros(shape, np.int64)
    closest = np.zeros(cohort.size, int), np.zeros(cohort.size, int), np.full(cohort.size, FAILED)
    for block, sides, highest in parallel_map(count, pairs.non_mated()):
        for own, other, side in zip(block[:2], block[1::-1], sides, strict=True):
            for total, found in zip(totals, side, strict=True):
                total[own, cohort.cell_of[other.start]] += found
        is_higher = highest[2] > closest[2][block.rows]
        for so_far, found in zip(closest, highest, strict=True):
            np.copyto(so_far[block.rows], found, where=is_higher)

    at_least = np.cumsum(totals[0][..., :0:-1], axis=2, dtype=np.int32)[..., ::-1]
    by_subject = BySubject(
        pairs,
        scorer.values[mated_levels(pairs, scorer)][:, None],
        scorer.failed.reshape(cohort.size, 1, -1),
        {threshold: at_least[..., index] for index, threshold in enumerate(rising)},
        *totals[1:],
    )
    return by_subject, pd.DataFrame(dict(zip(("enrol", "probe", "score"), closest, strict=True)))
