"""95% intervals that take the subject, and not the comparison, as the unit of evidence.

A rate's lower limit is binomial, for the effective number of independent comparisons that leaving out
one subject at a time gives. Its upper limit is the highest mean that the subjects' own rates allow by
their empirical likelihood, which no further error can lower.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from explorer.evaluation.metrics import EVIDENCE, OperatingPoint

UPPER = 0.975
# Hard subjects, or look-alike pairs, are rare and easily missed. So the upper limit allows for one more than
# was seen: as bad as the worst, and failing at least this share of its comparisons, or all where there are few.
HARD, FEW = 0.5, 6
UNBOUNDED = (-math.inf, math.inf)
ENDS = ("", "_low", "_high")


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    influence: np.ndarray
    """How far leaving out each subject moves the value. Two estimates' correlation follows from it."""


UNKNOWN = Estimate(math.nan, math.nan, math.nan, np.empty(0))


def columns(estimates: dict[str, Estimate]) -> dict[str, float]:
    return {name + end: value for name, each in estimates.items() for end, value in zip(ENDS, each[:3], strict=True)}


@dataclass(frozen=True)
class Tally:
    """For each subject, the sum of something over the comparisons that it is in, and their number."""

    sums: np.ndarray
    counts: np.ndarray
    sides: int = 1
    """2 where each comparison is counted for both of its subjects."""
    pairs: int | None = None
    """How many pairs of subjects were compared."""

    @cached_property
    def total(self) -> float:
        return float(self.counts.sum() / self.sides)

    @cached_property
    def value(self) -> float:
        return float(self.sums.sum() / self.sides / self.total) if self.total else math.nan

    @cached_property
    def subjects(self) -> int:
        return int(np.count_nonzero(self.counts))

    @cached_property
    def influence(self) -> np.ndarray:
        """NaN where one subject is in every comparison, so that nothing is left without it."""
        if self.counts.max() >= self.total:
            return np.full(len(self.counts), np.nan, np.float32)
        moved = (self.sums - self.value * self.counts) / (self.total - self.counts)
        return (moved * math.sqrt(1 - 1 / self.subjects)).astype(np.float32)

    @cached_property
    def highest(self) -> float:
        """The upper limit of a rate of errors."""
        errors = self.value * self.total
        if not errors < self.total:
            return 1.0 if self.total else math.nan
        shares = self.sums[self.counts > 0] * (self.subjects / self.counts.sum())
        units = self.pairs or self.subjects
        hard = min(1, max(HARD, FEW / units) * self.subjects / (self.sides * units))
        shares = np.append(shares, max(shares.max(), self.value + hard * (1 - self.value)))
        by_subject = _highest_mean(shares, (self.sides * ndtri(UPPER)) ** 2 / 2 / len(shares))
        return float(np.clip(by_subject, betaincinv(errors + 1, self.total - errors, UPPER), 1))


def _highest_mean(values: np.ndarray, budget: float) -> float:
    """Of any weighting whose mean log-likelihood is within `budget` of the even one's.

    It is the least, over every λ above the values, of λ − exp(−budget) × the geometric mean of (λ − values).
    """
    top, steps = values.max(), 2**16
    below = 1 - values / top

    def gaps(step: int) -> np.ndarray:
        return below + math.exp(40 * step / steps - 30)

    def shrunk_mean(gap: np.ndarray) -> float:
        return math.exp(np.log(gap).sum() / len(gap) - budget)

    def is_rising(step: int) -> bool:
        gap = gaps(step)
        return shrunk_mean(gap) * (1 / gap).sum() < len(gap)

    gap = gaps(bisect_left(range(steps), True, key=is_rising))
    return float(top * (1 + gap.min() - shrunk_mean(gap)))


def _spread(influence: np.ndarray, subjects: int) -> tuple[float, float]:
    """The variance, and how much wider an interval must be because few subjects account for it."""
    squares = influence.astype(float) ** 2
    if not (variance := float(squares.sum())) > 0:
        return variance, 1
    freedom = min(2 * variance**2 / (squares**2).sum(), max(subjects - 1, 1))
    return variance, float(stdtrit(freedom, UPPER) / ndtri(UPPER))


def _proportion(value: float, influence: np.ndarray, tally: Tally, high: float) -> Estimate:
    variance, widening = _spread(influence, tally.subjects)
    if math.isnan(variance):
        return Estimate(value, math.nan, math.nan, influence)
    # At worst, all comparisons of one subject, or of one pair, err together.
    size = float(tally.pairs or tally.subjects)
    if variance > 1e-24 and 0 < value < 1:
        plain = min(value * (1 - value) / variance, tally.total)
        size = max(plain / widening**2, min(plain, size))
    low = betaincinv(value * size, size - value * size + 1, 1 - UPPER) if value > 0 else 0
    return Estimate(value, float(low), min(high, 1.0), influence)


def rate(errors: Tally) -> Estimate:
    return _proportion(errors.value, errors.influence, errors, errors.highest)


def _added_by_threshold(point: OperatingPoint, target_fmr: float, matched: Tally) -> float:
    """How much higher the FNMR may be at the threshold that truly gives the target FMR."""
    # The curve is nearly straight against the logarithm of the FMR.
    added = point.by_fmr * matched.value * math.log(matched.highest / matched.value) if matched.value else 0
    least_shown = EVIDENCE / (matched.pairs or 1)
    highest_fmr = max(matched.highest, least_shown)
    if target_fmr**2 / highest_fmr >= least_shown:
        return added
    # The true threshold may lie beyond what so few pairs can show, where no slope reaches. It is found
    # by giving the seen threshold the highest FMR that it may have, and the non-mated scores a normal tail.
    reach = (point.threshold - point.non_mated_mean) * ndtri(target_fmr) / ndtri(min(highest_fmr, 0.49))
    return max(added, point.mated.under(point.non_mated_mean + reach) / point.mated.count - point.value)


def rate_at(point: OperatingPoint, missed: Tally, matched: Tally) -> Estimate:
    """An EER, or an FNMR at a target FMR, whose threshold came from the same subjects."""
    if point.target_fmr is None:
        high = (missed.highest + matched.highest) / 2
    else:
        by_threshold = _added_by_threshold(point, point.target_fmr, matched)
        high = point.value + math.hypot(missed.highest - missed.value, by_threshold)
    return _proportion(point.value, point.by_fnmr * missed.influence + point.by_fmr * matched.influence, missed, high)


def mean(scores: Tally, bounds: tuple[float, float] = UNBOUNDED) -> Estimate:
    variance, widening = _spread(scores.influence, scores.subjects)
    margin = float(ndtri(UPPER)) * widening * math.sqrt(variance)
    value, low, high = np.clip(scores.value + np.array([0, -margin, margin]), *bounds).tolist()
    return Estimate(value, low, high, scores.influence)


def weighted_sum(estimates: Sequence[Estimate], weights: Sequence[float]) -> Estimate:
    """Each limit is recovered from the terms' own limits and their correlation (Zou and Donner's method).

    So it stays inside the range of the sum wherever the terms stay inside theirs.
    """
    signed = np.array(weights)[:, None]
    terms = signed * np.array([estimate[:3] for estimate in estimates])
    influences = signed * np.array([estimate.influence for estimate in estimates], float)
    directions = influences / np.maximum(np.linalg.norm(influences, axis=1, keepdims=True), 1e-30)
    correlations = directions @ directions.T
    np.fill_diagonal(correlations, 1)
    below, above = (
        math.sqrt(abs(margins @ correlations @ margins))
        for margins in (terms[:, 0] - terms[:, 1:].min(axis=1), terms[:, 1:].max(axis=1) - terms[:, 0])
    )
    value = float(terms[:, 0].sum())
    return Estimate(value, value - below, value + above, influences.sum(axis=0))


def difference(first: Estimate, second: Estimate) -> Estimate:
    return weighted_sum([first, second], [1, -1])
