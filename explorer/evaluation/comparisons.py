"""Comparisons that are all in memory, as those of a score file or of photographs are."""

from typing import NamedTuple

import numpy as np

from explorer.evaluation.distribution import FAILED
from explorer.evaluation.metrics import Scores
from explorer.evaluation.outcomes import Counts, Outcomes


class Comparisons(NamedTuple):
    mated: np.ndarray
    non_mated: np.ndarray
    mated_subjects: np.ndarray
    """Each mated comparison's subject, numbered from 0."""
    non_mated_subjects: np.ndarray
    """[2, comparisons]."""
    subjects: int

    def among(self, members: np.ndarray) -> "Comparisons":
        """Those whose subjects are all `members`."""
        mated, non_mated = members[self.mated_subjects], members[self.non_mated_subjects].all(axis=0)
        subjects = (self.mated_subjects[mated], self.non_mated_subjects[:, non_mated])
        return Comparisons(self.mated[mated], self.non_mated[non_mated], *subjects, self.subjects)

    def scores(self) -> Scores:
        return Scores.of(self.mated, self.non_mated)

    def _outcomes(self, scores: np.ndarray, owners: np.ndarray, pairs: int | None = None) -> Outcomes:
        def count(where: np.ndarray) -> np.ndarray:
            return np.bincount(owners.compress(where, axis=1).ravel(), minlength=self.subjects)

        is_mated, is_scored = len(owners) == 1, scores > FAILED
        attempted = np.bincount(owners.ravel(), minlength=self.subjects)
        return Outcomes(
            attempted,
            attempted - count(~is_scored),
            lambda: np.bincount(owners.ravel(), np.tile(np.where(is_scored, scores, 0), len(owners)), self.subjects),
            lambda threshold: count(is_scored & (scores < threshold) if is_mated else scores >= threshold),
            pairs,
        )

    def counts(self, pairs: int | None = None) -> Counts:
        """The non-mated comparisons come from at most so many independent `pairs`."""
        mated = self._outcomes(self.mated, self.mated_subjects[None])
        return Counts(mated, self._outcomes(self.non_mated, self.non_mated_subjects, pairs or len(self.non_mated)))
