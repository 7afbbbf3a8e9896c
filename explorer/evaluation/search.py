"""Searching a gallery, as ISO/IEC 19795-1 defines it for one candidate: rank-1, FNIR and FPIR.

Every probe has random galleries of its own, each within the next larger. It is searched for twice: with its subject
enrolled, and with another in their place. So a search is one mated and one non-mated score, as a comparison is.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtri

from explorer.core.errors import ExplorerError
from explorer.core.parallel import parallel_map
from explorer.evaluation import intervals
from explorer.evaluation.comparisons import Comparisons
from explorer.evaluation.distribution import FAILED
from explorer.evaluation.intervals import UNKNOWN, Estimate, Tally, columns
from explorer.evaluation.metrics import point_at, target_threshold
from explorer.evaluation.systems import Scorer

GALLERY_SIZES = (10, 50, 100, 500, 1000, 5000)
LARGEST_GALLERY = 100_000
TARGET_FPIRS = ("0.01", "0.1")
FNIRS = {f"fnir_at_fpir_{target}": target for target in TARGET_FPIRS}
SCORES_AT_ONCE = 1_000_000
# The best stranger's score is followed from a gallery this many times smaller, to see how fast it grows.
SPAN = 4
# How far off that growth may be beyond the measured sizes, as a share of it, apart from sampling error.
DOUBT = 0.25
FEWEST_TO_EXTRAPOLATE = 6


class Searches(NamedTuple):
    """Each array has a value for each search, in galleries of one size."""

    searcher: np.ndarray
    mated: np.ndarray
    """NaN for someone who has no other picture, and so only searches unenrolled."""
    rival: np.ndarray
    """The best stranger's score, when the searcher is enrolled."""
    stranger: np.ndarray
    """The best score, when they are not."""
    candidate: np.ndarray
    """Whose that is."""
    doubt: np.ndarray
    """How far extrapolated scores may be off."""

    def where(self, kept: np.ndarray) -> "Searches":
        return Searches(*(values[kept] for values in self))

    def moved(self, shift: np.ndarray) -> "Searches":
        return self._replace(rival=self.rival + shift, stranger=self.stranger + shift)

    def comparisons(self, subjects: int) -> Comparisons:
        """A search that puts someone else first, or ties, has failed at every threshold."""
        is_enrolled = ~np.isnan(self.mated)
        found = np.where(self.mated > self.rival, self.mated, FAILED)[is_enrolled]
        owners = self.searcher[is_enrolled], np.stack([self.searcher, self.candidate])
        return Comparisons(found, self.stranger, *owners, subjects)


def checked_sizes(sizes: Sequence[int]) -> tuple[int, ...]:
    if wrong := [size for size in sizes if not 2 <= size <= LARGEST_GALLERY]:
        raise ExplorerError(f"A gallery holds from 2 to {LARGEST_GALLERY:,} people, not {wrong[0]:,}.")
    return tuple(map(int, sizes))


def joined(parts: list[Searches]) -> Searches:
    return Searches(*map(np.concatenate, zip(*parts, strict=True)))


def ranked_scores(scorer: Scorer, gallery: np.ndarray, probes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """[probes, gallery], beginning at each probe's own place, so that its gallery of any size is its first columns."""
    scores = scorer.scores(gallery[None], probes[None])[0].T
    return sliding_window_view(np.hstack([scores, scores]), len(gallery), axis=1)[np.arange(len(probes)), places]


def _measured(scorer: Scorer, references: np.ndarray, probes: np.ndarray, sizes: list[int]) -> dict[int, Searches]:
    count = len(references)
    ends = sorted({min(size + more, count) for size in sizes for more in (0, 1)} | {1})

    def parts() -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        rng, height = np.random.default_rng(0), max(SCORES_AT_ONCE // count, 200)
        for column in probes.T:
            order = rng.permutation(count)
            places = np.flatnonzero(column[order] >= 0)
            for first in range(0, len(places), height):
                yield order, column, places[first : first + height]

    def search(part: tuple[np.ndarray, np.ndarray, np.ndarray]) -> list[Searches]:
        order, column, places = part
        searcher, rows = order[places], np.arange(len(places))
        scores = ranked_scores(scorer, references[order], column[searcher], places)
        best, at = {1: np.full(len(rows), FAILED)}, {1: np.ones(len(rows), int)}
        for start, end in pairwise(ends):
            found = start + scores[:, start:end].argmax(axis=1)
            rounded = scorer.values[scorer.levels(scores[rows, found])]
            best[end], at[end] = np.maximum(best[start], rounded), np.where(rounded > best[start], found, at[start])
        mated = np.where(column[searcher] == references[searcher], np.nan, scorer.values[scorer.levels(scores[:, 0])])
        # In the largest gallery, nobody is left to take the searcher's place.
        return [
            Searches(searcher, mated, best[size], best[end], order[(places + at[end]) % count], np.zeros(len(rows)))
            for size, end in ((size, min(size + 1, count)) for size in sizes)
        ]

    return dict(zip(sizes, map(joined, map(list, zip(*parallel_map(search, parts()), strict=True))), strict=True))


def extrapolated(smaller: Searches, larger: Searches, strangers: tuple[int, int, int]) -> Searches:
    """`strangers` is how many an unenrolled search meets in the `smaller` gallery, the `larger`, and the one wanted.

    A search keeps its rank among the others, and its best stranger moves as the largest of so many normal scores
    would. The scale of those is taken from the growth between the two measured galleries.
    """
    is_scored = (smaller.stranger > FAILED) & (larger.stranger > FAILED)
    levels = (larger.stranger[is_scored].argsort(kind="stable").argsort() + 1) / (is_scored.sum() + 1)
    before, now, then = (-ndtri(-np.expm1(np.log(levels) / size)) for size in strangers)
    growth = larger.stranger[is_scored] - smaller.stranger[is_scored]
    owners, shift = larger.searcher[is_scored], np.zeros(len(is_scored))
    if not growth.any():
        return larger
    mean = intervals.mean(Tally(np.bincount(owners, growth), np.bincount(owners)))
    shift[is_scored] = (then - now) * mean.value / (now - before).mean()
    return larger.moved(shift)._replace(doubt=shift * np.fmin(np.hypot(DOUBT, mean.high / mean.value - 1), 1))


class Galleries(NamedTuple):
    by_size: dict[int, Searches]
    enrolled: int
    """The largest size that is measured."""
    predicted: Searches | None
    """That size again, extrapolated from a fraction of it, as a check."""


def galleries(scorer: Scorer, references: np.ndarray, probes: np.ndarray, sizes: tuple[int, ...]) -> Galleries:
    """Each subject has one of the `references`, and a row of `probes`, in which −1 is none."""
    count = len(references)
    steps = [size for size in (count // SPAN**2, count // SPAN) if size]
    found = _measured(scorer, references, probes, sorted({*steps, count, *(size for size in sizes if size < count)}))
    by_size = {size: found[size] for size in sorted({count, *sizes}) if size <= count}
    for size in sorted(size for size in sizes if size > count >= FEWEST_TO_EXTRAPOLATE):
        by_size[size] = extrapolated(found[steps[-1]], found[count], (steps[-1], count - 1, size))
    if len(steps) < 2:
        return Galleries(by_size, count, None)
    return Galleries(by_size, count, extrapolated(found[steps[0]], found[steps[1]], (steps[0], steps[1], count - 1)))


def pooled_galleries(ages: list[Galleries]) -> Galleries:
    """The searches of several ages together, each still in a gallery of its own age."""
    by_size = {size: joined([each.by_size[size] for each in ages]) for size in ages[0].by_size}
    return Galleries(by_size, ages[0].enrolled, None)


def _estimates(comparisons: Comparisons, threshold: float) -> tuple[dict[str, Estimate], dict[str, float]]:
    mated, non_mated = comparisons.counts(pairs=len(np.unique(comparisons.non_mated_subjects[0])))
    scores, missed = comparisons.scores(), intervals.rate(mated.errors(FAILED, True))
    found = {"rank_1": Estimate(1 - missed.value, 1 - missed.high, 1 - missed.low, -missed.influence)}
    for name, outcomes in (("fnir", mated), ("fpir", non_mated)):
        found[name] = intervals.rate(outcomes.errors(threshold, True))
    thresholds = {}
    for name, target in FNIRS.items():
        found[name], at = UNKNOWN, target_threshold(scores, target)
        thresholds[f"threshold_at_fpir_{target}"] = np.nan if at is None else at
        if at is not None and scores.has_both and scores.scored.non_mated.count:
            errors = (outcomes.errors(at, True) for outcomes in (mated, non_mated))
            found[name] = intervals.rate_at(point_at(scores, target, at), *errors)
    return found, thresholds


def search_figures(searches: Searches, subjects: int, threshold: float) -> dict[str, Any]:
    """An extrapolated figure's interval runs from the least that it could be to the most, over the doubt."""
    found, thresholds = _estimates(searches.comparisons(subjects), threshold)
    for sign in (-1, 1) if searches.doubt.any() else ():
        other, _ = _estimates(searches.moved(sign * searches.doubt).comparisons(subjects), threshold)
        for name, each in other.items():
            found[name] = found[name]._replace(
                low=min(found[name].low, each.low), high=max(found[name].high, each.high)
            )
    return columns(found) | {"threshold": threshold} | thresholds | {"searches": len(searches.searcher)}
