"""Follows the same non-mated pairs through the ages."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from explorer.evaluation import intervals
from explorer.evaluation.cohorts.pairs import Pairs
from explorer.evaluation.distribution import FAILED
from explorer.evaluation.systems import Scorer

MOST_SUBJECTS = 600
# The mean of a cell's only pair would leave nothing of its score.
FEWEST_A_CELL = 3


class PairCorrelations:
    """One pair of pictures for every two subjects of a cell, among some who are spread evenly over the cells.

    Sharing a race and gender makes a pair alike at every age, so each score is taken from its cell's mean.
    """

    def __init__(self, pairs: Pairs) -> None:
        self._count = min(pairs.cohort.size, MOST_SUBJECTS)
        chosen = np.arange(self._count) * pairs.cohort.size // self._count
        self._pictures, cells = pairs.sample(chosen), pairs.cohort.cell_of[chosen]
        is_kept = (cells[:, None] == cells) & (np.bincount(cells)[cells] >= FEWEST_A_CELL)
        self._subjects = np.array(np.nonzero(np.triu(is_kept, 1)))
        self._cells = cells[self._subjects[0]]
        self.scores = pd.DataFrame()

    def add(self, age: str, scorer: Scorer) -> None:
        scores = scorer.scores(*self._pictures)[0, *self._subjects]
        scored = pd.Series(np.where(scores > FAILED, scores, np.nan))
        self.scores[age] = scored - scored.groupby(self._cells).transform("mean")

    def correlations(self) -> Iterator[dict]:
        for older, younger in combinations(self.scores, 2):
            both = self.scores[[older, younger]].dropna()
            if not (both.std() > 0).all():
                continue
            x, y = ((both - both.mean()) / both.std(ddof=0)).to_numpy(float).T
            # Each pair's first-order effect on Pearson's r, about r itself, so that their mean is r.
            effects = x * y - np.mean(x * y) * ((x**2 + y**2) / 2 - 1)
            subjects = self._subjects[:, both.index].ravel()
            sums, counts = (np.bincount(subjects, weights, self._count) for weights in (np.tile(effects, 2), None))
            found = intervals.mean(intervals.Tally(sums, counts, 2), (-1, 1))
            yield {"age_group": older, "other_age_group": younger} | intervals.columns({"correlation": found})
