"""Looks for real people whom a synthetic subject resembles."""

from typing import NamedTuple

import numpy as np
import pandas as pd

NEAREST = 3
CHUNK = 1000


class Leakage(NamedTuple):
    nearest: pd.DataFrame
    """A row for each subject, age group and one of its closest photographs, closest first."""
    real_nearest: np.ndarray
    """For each photograph, its similarity to the closest photograph of someone else."""
    skipped: list[str]


def nearest_strangers(embeddings: np.ndarray, people: np.ndarray) -> np.ndarray:
    best = []
    for rows in np.split(np.arange(len(people)), range(CHUNK, len(people), CHUNK)):
        best.append(np.where(people[rows, None] == people, -1, embeddings[rows] @ embeddings.T).max(axis=1))
    return np.concatenate(best)


def nearest_photographs(
    references: pd.DataFrame,
    synthetic: np.ndarray,
    files: list[str],
    real: np.ndarray,
    real_nearest: np.ndarray,
) -> pd.DataFrame:
    """`real_share_closer` is the share of photographs that have a closer real stranger."""
    rows = []
    for subject, group, embedding in zip(references["subject"], references["age_group"], synthetic, strict=True):
        similarities = real @ embedding
        for rank, index in enumerate(np.argsort(-similarities)[:NEAREST], 1):
            similarity = float(similarities[index])
            rows.append((subject, group, rank, files[index], similarity, float(np.mean(real_nearest >= similarity))))
    table = pd.DataFrame(
        rows, columns=["subject", "age_group", "rank", "photograph", "similarity", "real_share_closer"]
    )
    return table.sort_values("similarity", ascending=False, ignore_index=True).round(4)
