"""The study's comparisons, counted by score so that memory does not grow with their number."""

from collections import defaultdict

import numpy as np
import pandas as pd

from explorer.benchmark.metrics import Scores
from explorer.groups import POOLED

# Scores are rounded to five decimals.
STEPS = 100_000
Subset = tuple[str, str]


def _bins(similarities: np.ndarray) -> np.ndarray:
    return np.rint(np.clip(similarities, -1, 1).astype(np.float64) * STEPS).astype(np.intp) + STEPS


def count_scores(embeddings: np.ndarray, subjects: pd.DataFrame) -> dict[Subset, np.ndarray]:
    """For each (gender, race) subset, [2, bins] counts of mated and non-mated scores.

    `embeddings` is one age group's [subjects, pictures, size], the reference first. Mated: the
    reference against its own probes. Non-mated: every picture against one random picture of every
    other subject of the subset. The picks depend on the seeds alone, so every age has the same.
    """
    count, pictures, size = embeddings.shape
    genders, races = subjects["gender"].to_numpy(), subjects["race"].to_numpy()
    counts: dict[Subset, np.ndarray] = defaultdict(lambda: np.zeros((2, 2 * STEPS + 1), np.int64))
    for index, seed in enumerate(subjects["seed"]):
        similarities = (embeddings[index] @ embeddings.reshape(-1, size).T).reshape(pictures, count, pictures)
        picks = np.random.default_rng(seed).integers(pictures, size=(pictures, count, 1))
        non_mated = _bins(np.take_along_axis(similarities, picks, axis=2)[..., 0])
        mated = _bins(similarities[0, index, 1:])
        others = np.arange(count) != index
        for subset, members in {
            (POOLED, POOLED): others,
            (genders[index], POOLED): others & (genders == genders[index]),
            (POOLED, races[index]): others & (races == races[index]),
        }.items():
            np.add.at(counts[subset][0], mated, 1)
            np.add.at(counts[subset][1], non_mated[:, members].ravel(), 1)
    return dict(counts)


def as_scores(counts: np.ndarray) -> Scores:
    used = np.flatnonzero(counts.any(axis=0))
    return Scores((used - STEPS) / STEPS, *counts[:, used])
