"""95% intervals that take the subject, and not the comparison, as the unit of evidence.

A rate's variance comes from leaving out one subject at a time. It is turned into an effective number
of independent comparisons, from which a binomial interval follows, so the interval stays inside 0..1
and does not vanish when no error was seen.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from explorer.evaluation.metrics import EVIDENCE, OperatingPoint

UPPER = 0.975
# Hard subjects are rare and easily missed, so the upper limit allows for one more than was seen: as
# bad as the worst, and failing at least this share of its comparisons.
HARD_SUBJECT = 0.25


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    influence: np.ndarray
    """How far leaving out each subject moves the value. Two estimates' correlation follows from it."""

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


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


def _spread(influence: np.ndarray, subjects: int) -> tuple[float, float]:
    """The variance, and how much wider an interval must be because few subjects account for it."""
    squares = influence.astype(float) ** 2
    if not (variance := float(squares.sum())) > 0:
        return variance, 1
    freedom = min(2 * variance**2 / (squares**2).sum(), max(subjects - 1, 1))
    return variance, float(stdtrit(freedom, UPPER) / ndtri(UPPER))


def _proportion(value: float, influence: np.ndarray, tally: Tally) -> Estimate:
    variance, widening = _spread(influence, tally.subjects)
    if math.isnan(variance):
        return Estimate(value, math.nan, math.nan, influence)
    # At worst, all comparisons of one subject, or of one pair, err together.
    size, unseen = float(tally.pairs or tally.subjects), 1.0
    if variance > 1e-24 and 0 < value < 1:
        plain = min(value * (1 - value) / variance, tally.total)
        unseen = max(1, plain * max(float(influence.max()), HARD_SUBJECT / size))
        size = max(plain / widening**2, min(plain, size))
    errors = value * size
    low = betaincinv(errors, size - errors + 1, 1 - UPPER) if value > 0 else 0
    high = betaincinv(errors + unseen, size - errors, UPPER) if value < 1 else 1
    return Estimate(value, float(low), float(high), influence)


def rate(errors: Tally) -> Estimate:
    return _proportion(errors.value, errors.influence, errors)


def rate_at(point: OperatingPoint, false_non_matches: Tally, false_matches: Tally) -> Estimate:
    """An EER, or an FNMR at a target FMR, whose threshold came from the same subjects."""
    influence = point.by_fnmr * false_non_matches.influence + point.by_fmr * false_matches.influence
    found = _proportion(point.value, influence, false_non_matches)
    if point.target_fmr is None or not false_matches.pairs or math.isnan(found.high):
        return found
    least_shown = EVIDENCE / false_matches.pairs
    highest_fmr = max(rate(false_matches).high, least_shown)
    if point.target_fmr**2 / highest_fmr >= least_shown:
        return found
    # The true threshold may lie beyond what so few pairs can show, where no variance reaches. It is found
    # by giving the seen threshold the highest FMR that it may have, and the non-mated scores a normal tail.
    reach = (point.threshold - point.non_mated_mean) * ndtri(point.target_fmr) / ndtri(min(highest_fmr, 0.49))
    by_threshold = point.mated.under(point.non_mated_mean + reach) / point.mated.count - point.value
    by_mated = rate(false_non_matches).high - point.value
    return found._replace(high=float(np.clip(point.value + math.hypot(by_threshold, by_mated), found.high, 1)))


def symmetric(value: float, influence: np.ndarray, subjects: int) -> Estimate:
    variance, widening = _spread(influence, subjects)
    margin = float(ndtri(UPPER)) * widening * math.sqrt(variance)
    return Estimate(value, value - margin, value + margin, influence)


def mean(scores: Tally) -> Estimate:
    return symmetric(scores.value, scores.influence, scores.subjects)


def weighted_sum(estimates: Sequence[Estimate], weights: Sequence[float]) -> Estimate:
    """Each limit is recovered from the terms' own limits and their correlation (Zou and Donner's method)."""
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
