"""Which pictures are compared, in blocks, so that memory does not grow with the number of pairs."""

from collections.abc import Callable, Iterator
from itertools import chain, pairwise, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from explorer.core.errors import ExplorerError, check_choice
from explorer.evaluation.cohorts.cohort import Cohort

STUDY, SPARSE, EXHAUSTIVE = "study", "sparse", "exhaustive"
PROTOCOLS = {
    STUDY: "Every image is compared with one random image of every other subject, with the same picks at every age.",
    SPARSE: "One random image of each subject is compared with one of every other, with the same picks at every age.",
    EXHAUSTIVE: "Every image is compared once with every image of every other subject.",
}
# A block has at most this many subjects a side, and about the square of it in scores.
BLOCK = 1000
MOST_LISTED = 20_000_000


class Block(NamedTuple):
    """At each place, each of the `enrol` pictures [places, rows] meets each of the `probe` ones [places, columns]."""

    rows: slice
    columns: slice
    enrol: np.ndarray
    probe: np.ndarray
    unwanted: np.ndarray | None = None
    """[rows, columns], where both are the same subjects."""


class Pairs:
    """One age's comparisons, by the pictures' numbers within it."""

    def __init__(self, cohort: Cohort, protocol: str = STUDY) -> None:
        check_choice("choice of pairs", protocol, PROTOCOLS)
        self.cohort, self.protocol = cohort, protocol
        self._references = np.arange(cohort.size) * cohort.pictures
        # Each subject's pictures are shuffled twice, and one's first shuffle meets another's second. The
        # shuffles depend on the seeds alone, so they outlast a change of the other subjects.
        in_order = np.tile(np.arange(cohort.pictures), (2, 1))
        shuffles = [np.random.default_rng(seed).permuted(in_order, axis=1) for seed in cohort.subjects["seed"]]
        self._picks = np.stack(shuffles, axis=2)
        every = np.indices((cohort.pictures,) * 2).reshape(2, -1, 1)
        every = np.broadcast_to(every, (*every.shape[:2], cohort.size))
        self._places = {STUDY: self._picks, SPARSE: self._picks[:, :1], EXHAUSTIVE: every}[protocol]
        self.a_pair = self._places.shape[1] * (1 if protocol == EXHAUSTIVE else 2)

    @property
    def count(self) -> int:
        """Of both kinds, at all ages."""
        size = self.cohort.size
        return len(self.cohort.ages) * (size * (self.cohort.pictures - 1) + self.a_pair * size * (size - 1) // 2)

    def mated(self) -> tuple[np.ndarray, np.ndarray]:
        """A place for each subject."""
        return self._references[:, None], self._references[:, None] + np.arange(1, self.cohort.pictures)

    def sample(self, subjects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One place. Every protocol holds its pairs above the diagonal."""
        enrol, probe = self._references[subjects] + self._picks[:, :1, subjects]
        return enrol, probe

    def non_mated(self) -> Iterator[Block]:
        """A side of a block never spans two cells."""
        edges = np.searchsorted(self.cohort.cell_of, range(len(self.cohort.cells) + 1)).tolist()
        runs = [
            slice(first, min(first + BLOCK, end))
            for start, end in pairwise(edges)
            for first in range(start, end, BLOCK)
        ]
        for rows, columns in product(runs, repeat=2):
            if self.protocol == EXHAUSTIVE and rows.start > columns.start:
                continue
            height, width = rows.stop - rows.start, columns.stop - columns.start
            pattern = np.tri if self.protocol == EXHAUSTIVE else np.eye
            unwanted = pattern(height, dtype=bool) if rows == columns else None
            at_once = max(1, BLOCK**2 // (height * width))
            for first in range(0, self._places.shape[1], at_once):
                enrol, probe = self._places[:, first : first + at_once]
                enrol, probe = enrol[:, rows] + self._references[rows], probe[:, columns] + self._references[columns]
                yield Block(rows, columns, enrol, probe, unwanted)

    def search_keys(self) -> np.ndarray:
        """Every reference with every probe, as enrol × pictures + probe, rising."""
        references, probes = self.mated()
        return (references * self.cohort.an_age + probes.ravel()).ravel()

    def check_listable(self, more: int = 0) -> None:
        if (count := self.count + more) > MOST_LISTED:
            raise ExplorerError(
                f"That would be {count:,} pairs, and a list may have {MOST_LISTED:,}. "
                + ("Use embeddings instead." if self.protocol == SPARSE else "Use --pairs sparse, or embeddings.")
            )

    def listed(self, score: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None) -> Iterator[pd.DataFrame]:
        """The `enrol` and `probe` picture of each pair, mated ones first, and its `score` if asked."""
        for enrol, probe, unwanted in chain([(*self.mated(), None)], (block[2:] for block in self.non_mated())):
            columns = dict(zip(("enrol", "probe"), np.broadcast_arrays(enrol[:, :, None], probe[:, None]), strict=True))
            columns |= {"score": score(enrol, probe)} if score else {}
            wanted = slice(None) if unwanted is None else ~unwanted
            yield pd.DataFrame({name: values[:, wanted].ravel() for name, values in columns.items()})
