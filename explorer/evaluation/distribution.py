"""The scores of one kind, mated or non-mated, in order."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

FAILED = -np.inf
# So many scores stay in the processor's cache while they are read several times.
CHUNK = 32_768


def _scan(scores: np.ndarray, floor: float) -> tuple[np.ndarray, int, float, float]:
    """A copy of the scores from `floor` up; how many did not fail; their mean and deviation."""
    kept, count, mean, squares = [np.empty(0)], 0, 0.0, 0.0
    for first in range(0, len(scores), CHUNK):
        chunk = np.asarray(scores[first : first + CHUNK], float)
        if (total := chunk.sum()) == FAILED:
            chunk = chunk[chunk > FAILED]
            total = chunk.sum()
        if not len(chunk):
            continue
        kept.append(chunk if floor == FAILED else chunk.compress(chunk >= floor))
        centred, shift = chunk - total / len(chunk), total / len(chunk) - mean
        share = len(chunk) / (count + len(chunk))
        squares += np.einsum("i,i", centred, centred) + shift**2 * count * share
        count, mean = count + len(chunk), mean + shift * share
    return np.concatenate(kept), count, *((float(mean), math.sqrt(squares / count)) if count else (math.nan, math.nan))


@dataclass(frozen=True)
class Distribution:
    values: np.ndarray
    """Rising. They may repeat."""
    ranks: np.ndarray
    """How many comparisons come before each value, failed ones included; and last, how many there are."""
    failed: int
    mean: float
    std: float

    @classmethod
    def of(cls, scores: np.ndarray, floor: float = FAILED) -> "Distribution":
        """Scores under `floor` are counted and averaged, but not told apart."""
        values, scored, mean, std = _scan(scores, floor)
        values.sort()
        return cls(values, np.arange(len(scores) - len(values), len(scores) + 1), len(scores) - scored, mean, std)

    @classmethod
    def counted(cls, values: np.ndarray, counts: np.ndarray, failed: int) -> "Distribution":
        values, counts = values[counts > 0], counts[counts > 0]
        mean = std = math.nan
        if len(values):
            mean = float(np.average(values, weights=counts))
            std = math.sqrt(np.average((values - mean) ** 2, weights=counts))
        return cls(values, np.cumulative_sum(counts, include_initial=True) + failed, failed, mean, std)

    @property
    def count(self) -> int:
        return int(self.ranks[-1])

    @property
    def scored(self) -> "Distribution":
        return replace(self, ranks=self.ranks - self.failed, failed=0) if self.failed else self

    def under(self, threshold: Any) -> Any:
        return self.ranks[np.searchsorted(self.values, threshold)]

    def _at(self, places: Any) -> Any:
        """The values, with −∞ before them and +∞ after."""
        inside = self.values.take(places, mode="clip") if len(self.values) else np.nan
        return np.where(places < 0, -np.inf, np.where(places < len(self.values), inside, np.inf))

    def at_rank(self, rank: Any) -> Any:
        """The score that so many others come before."""
        return self._at(np.searchsorted(self.ranks, np.asarray(rank, np.int64), "right") - 1)

    def next_above(self, score: Any) -> Any:
        return self._at(np.searchsorted(self.values, score, "right"))
