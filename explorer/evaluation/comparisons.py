"""Comparisons that are all in memory, as a score file's are, and their intervals."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from explorer.evaluation.intervals import Estimate, Tally, rate_at
from explorer.evaluation.metrics import Scores, operating_points


@dataclass(frozen=True)
class Comparisons:
    mated: np.ndarray
    non_mated: np.ndarray
    mated_subjects: np.ndarray
    """Each mated comparison's subject, numbered from 0."""
    non_mated_subjects: np.ndarray
    """[2, comparisons]."""
    numbered: int = 0
    """How many subjects there are, where some are in no comparison."""

    @cached_property
    def _numbered(self) -> int:
        return self.numbered or int(max(self.mated_subjects.max(), self.non_mated_subjects.max())) + 1

    def among(self, mated: np.ndarray, non_mated: np.ndarray) -> "Comparisons":
        subjects = (self.mated_subjects[mated], self.non_mated_subjects[:, non_mated])
        return Comparisons(self.mated[mated], self.non_mated[non_mated], *subjects, self._numbered)

    def _by_subject(self, subjects: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(subjects.ravel(), weights, self._numbered)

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

    def sums(self) -> tuple[Tally, Tally]:
        """Of the mated and the non-mated scores."""
        non_mated = self._by_subject(self.non_mated_subjects, np.tile(self.non_mated, 2))
        return Tally(self._by_subject(self.mated_subjects, self.mated), self._counts[0]), Tally(
            non_mated, self._counts[1], 2
        )

    def estimates(self, scores: Scores) -> dict[str, Estimate]:
        points = operating_points(scores)
        return {name: rate_at(point, *self.errors_at(point.threshold)) for name, point in points.items()}
