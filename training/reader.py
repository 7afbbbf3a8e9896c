"""A large frozen backbone with small heads for age, gender and race, fitted to the photographs.

One teaches the meter and another judges the edits.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from tqdm import tqdm

from explorer.files import cached_arrays
from explorer.models.alignment import TEMPLATE, similarity_transform, warp
from training.faces import landmarks_of, read_rgb
from training.networks import as_batch

# Brows to chin, in the aligned crop. FairFace and UTKFace show no more than this, so heads fitted
# to a wider view misread a face whose hair and background they can see.
WINDOW_CORNER, WINDOW_SIZE = (16, 32), 80
BATCH = 16
CHUNK = 800
FAIRFACE_A_RACE = {(0, 19): 650, (20, 100): 1250}
UTKFACE_A_RACE = {(1, 3): 150, (4, 7): 200, (8, 12): 250, (13, 17): 250, (18, 24): 120, (25, 40): 120, (41, 100): 120}


def window(image: np.ndarray, landmarks: np.ndarray, side: int) -> np.ndarray:
    return warp(image, similarity_transform(landmarks, (TEMPLATE - WINDOW_CORNER) * side / WINDOW_SIZE), side)


def even_photographs(work: Path) -> pd.DataFrame:
    """Even across races and ages, as far as the sets allow."""
    faces = pd.read_parquet(work / "faces-photographs.parquet").sample(frac=1, random_state=0)
    return pd.concat(
        faces[(faces["source"] == source) & faces["youngest"].between(*ages)].groupby("race", dropna=False).head(count)
        for source, counts in (("fairface", FAIRFACE_A_RACE), ("utkface", UTKFACE_A_RACE))
        for ages, count in counts.items()
    )


class Reader:
    """`backbone` takes pictures of `side` pixels in −1..1. Its work is kept in `work / name`."""

    def __init__(self, work: Path, name: str, backbone: Callable[[Tensor], Tensor], side: int) -> None:
        self._work, self.folder, self._backbone, self._side = work, work / name, backbone, side

    @torch.no_grad()
    def features(self, faces: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        """Of (picture, landmarks) pairs."""
        windows = (window(*face, self._side) for face in faces)
        batches = iter(lambda: list(islice(windows, BATCH)), [])
        return np.concatenate([self._backbone(as_batch(batch)).numpy() for batch in batches])

    def table_features(self, faces: pd.DataFrame, name: str) -> np.ndarray:
        """Saved in chunks, so that a stopped run resumes."""

        def chunk(first: int) -> np.ndarray:
            part = faces.iloc[first : first + CHUNK]
            pairs = zip(map(read_rgb, part["path"]), landmarks_of(part), strict=True)
            return cached_arrays(self.folder / f"{name}-{first}.npz", lambda: {"x": self.features(pairs)})["x"]

        return np.concatenate([chunk(first) for first in tqdm(range(0, len(faces), CHUNK), name)])
