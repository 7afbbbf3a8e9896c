"""Comparisons that are all in memory, as a score file's are, and their intervals."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from explorer.benchmark.intervals import Estimate, Tally, rate_at
from explorer.benchmark.metrics import Scores, operating_points


@dataclass(frozen=True)
class Comparisons:
    mated: np.ndarray
    non_mated: np.ndarray
    mated_subjects: np.ndarray
    """Each mated comparison's subject, numbered from 0."""
    non_mated_subjects: np.ndarray
    """[2, comparisons]."""

    @cached_property
    def _numbered(self) -> int:
        return int(max(self.mated_subjects.max(), self.non_mated_subjects.max())) + 1

    def _by_subject(self, subjects: np.ndarray) -> np.ndarray:
        return np.bincount(subjects.ravel(), minlength=self._numbered)

    @cached_property
    def _counts(self) -> tuple[np.ndarray, np.ndarray]:
        return self._by_subject(self.mated_subjects), self._by_subject(self.non_mated_subjects)

    @property
    def subjects(self) -> int:
        """Those in a non-mated comparison."""
        return int(np.count_nonzero(self._counts[1]))

    def errors_at(self, threshold: float) -> tuple[Tally, Tally]:
        """False non-matches and false matches."""
        missed = self._by_subject(self.mated_subjects[self.mated < threshold])
        matched = self._by_subject(self.non_mated_subjects.compress(self.non_mated >= threshold, axis=1))
        pairs = min(len(self.non_mated), math.comb(self.subjects, 2))
        return Tally(missed, self._counts[0]), Tally(matched, self._counts[1], 2, pairs)

    def estimates(self, scores: Scores) -> dict[str, Estimate]:
        points = operating_points(scores)
        return {name: rate_at(point, *self.errors_at(point.threshold)) for name, point in points.items()}
