"""The study's comparisons, counted by score so that memory does not grow with their number."""

from collections import defaultdict
from itertools import product

import numpy as np
import pandas as pd

from explorer.benchmark.metrics import Scores
from explorer.groups import POOLED
from explorer.models.runtime import parallel_map

# Scores are rounded to five decimals.
STEPS = 100_000
# At most this many subjects are compared with as many others at once.
BLOCK = 1000
Subset = tuple[str, str]


def _histogram(similarities: np.ndarray) -> np.ndarray:
    bins = np.rint(np.clip(similarities, -1, 1) * np.float32(STEPS)).astype(np.intp).ravel() + STEPS
    return np.bincount(bins, minlength=2 * STEPS + 1)


def _shared_subsets(first: Subset, second: Subset) -> set[Subset]:
    """Those that hold both of two (gender, race) cells."""
    gender, race = (one if one == other else POOLED for one, other in zip(first, second, strict=True))
    return {(POOLED, POOLED), (gender, POOLED), (POOLED, race)}


def count_scores(embeddings: np.ndarray, subjects: pd.DataFrame) -> dict[Subset, np.ndarray]:
    """For each (gender, race) subset, [2, bins] counts of mated and non-mated scores.

    `embeddings` is one age group's [subjects, pictures, size], the reference first. Mated: the
    reference against its own probes. Non-mated: every picture against one random picture of every
    other subject of the subset. For that, each subject's pictures are shuffled twice, and one's
    first shuffle meets another's second, place by place. The shuffles depend on the seeds alone,
    so every age has the same.
    """
    pictures = embeddings.shape[1]
    in_order = np.tile(np.arange(pictures), (2, 1))
    shuffles = np.stack([np.random.default_rng(seed).permuted(in_order, axis=1) for seed in subjects["seed"]])
    cells: dict = subjects.groupby(["gender", "race"], observed=True).indices
    blocks = [
        (cell, rows[first : first + BLOCK]) for cell, rows in cells.items() for first in range(0, len(rows), BLOCK)
    ]

    def compare(pair: tuple[tuple[Subset, np.ndarray], ...]) -> tuple[set[Subset], np.ndarray]:
        (cell, rows), (other_cell, others) = pair
        counts, a_batch = np.zeros((2, 2 * STEPS + 1), np.int64), max(1, BLOCK**2 // (len(rows) * len(others)))
        for first in range(0, pictures, a_batch):
            places = slice(first, first + a_batch)
            left, right = (
                embeddings[rows, shuffles[rows, 0, places].T],
                embeddings[others, shuffles[others, 1, places].T],
            )
            similarities = left @ right.transpose(0, 2, 1)
            counts[1] += _histogram(similarities[:, ~np.eye(len(rows), dtype=bool)] if rows is others else similarities)
        if rows is others:
            counts[0] = _histogram(embeddings[rows, 1:] @ embeddings[rows, 0, :, None])
        return _shared_subsets(cell, other_cell), counts

    totals: dict[Subset, np.ndarray] = defaultdict(lambda: np.zeros((2, 2 * STEPS + 1), np.int64))
    for subsets, counts in parallel_map(compare, product(blocks, repeat=2)):
        for subset in subsets:
            totals[subset] += counts
    return dict(totals)


def as_scores(counts: np.ndarray) -> Scores:
    used = np.flatnonzero(counts.any(axis=0))
    return Scores((used - STEPS) / STEPS, *counts[:, used])
