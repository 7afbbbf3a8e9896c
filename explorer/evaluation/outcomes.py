"""What a group's comparisons gave, subject by subject, however they were counted. Every interval starts here."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from explorer.evaluation import intervals
from explorer.evaluation.intervals import Estimate, Tally
from explorer.evaluation.metrics import RATES, OperatingPoint, with_failures


class Outcomes:
    """Of one kind of comparison. Every array has a value for each subject."""

    def __init__(
        self,
        attempted: np.ndarray,
        scored: np.ndarray,
        sums: Callable[[], np.ndarray],
        errors_at: Callable[[float], np.ndarray],
        pairs: int | None = None,
    ) -> None:
        """`sums` and `errors_at` are of the scored comparisons. Only non-mated ones have `pairs` of subjects."""
        self.attempted, self._scored, self._sums, self._pairs = attempted, scored, sums, pairs
        self._scored_errors = cache(lambda threshold: self._tally(errors_at(threshold), scored))

    def _tally(self, sums: np.ndarray, counts: np.ndarray) -> Tally:
        if self._pairs is None:
            return Tally(sums, counts)
        return Tally(sums, counts, 2, min(self._pairs, int(counts.sum()) // 2, math.comb(np.count_nonzero(counts), 2)))

    def errors(self, threshold: float, count_failures: bool = False) -> Tally:
        """A failed comparison is refused, which is an error only if it is mated."""
        errors, failed = self._scored_errors(threshold), self.attempted - self._scored
        if not (count_failures and failed.any()):
            return errors
        return self._tally(errors.sums + failed * (self._pairs is None), self.attempted)

    def rates(self, threshold: float) -> dict[str, Estimate]:
        """FNMR and FRR, or FMR and FAR."""
        name = "fnmr" if self._pairs is None else "fmr"
        return {
            name: intervals.rate(self.errors(threshold)),
            with_failures(name): intervals.rate(self.errors(threshold, True)),
        }

    def mean(self, bounds: tuple[float, float]) -> Estimate:
        return intervals.mean(self._tally(self._sums(), self._scored), bounds)


class Counts(NamedTuple):
    mated: Outcomes
    non_mated: Outcomes

    def means(self, bounds: tuple[float, float]) -> dict[str, Estimate]:
        return {f"{kind}_mean": outcomes.mean(bounds) for kind, outcomes in self._asdict().items()}

    def rates(self, threshold: float) -> dict[str, Estimate]:
        return self.non_mated.rates(threshold) | self.mated.rates(threshold)

    def at_points(self, points: dict[str, OperatingPoint]) -> dict[str, Estimate]:
        return {
            name: intervals.rate_at(point, *(kind.errors(point.threshold, name not in RATES) for kind in self))
            for name, point in points.items()
        }
