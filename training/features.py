"""Runs a large frozen backbone over pictures."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import nn
from tqdm import tqdm

from explorer.files import cached_arrays
from explorer.models.runtime import has_bf16
from training.faces import landmarks_of, read_rgb
from training.networks import as_batch

BATCH = 16
CHUNK = 800


class Features:
    """`view` turns a picture and its landmarks into what `backbone` sees, which is scaled to −1..1."""

    def __init__(self, backbone: nn.Module, view: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
        self._precision = torch.bfloat16 if has_bf16() else torch.float32
        self._backbone, self._view = backbone.eval().requires_grad_(False).to(self._precision), view

    def of(self, faces: Iterator[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        views = (self._view(*face) for face in faces)
        batches = map(as_batch, iter(lambda: list(islice(views, BATCH)), []))
        return np.concatenate([self._backbone(batch.to(self._precision)).float().numpy() for batch in batches])

    def of_table(self, faces: pd.DataFrame, stem: Path) -> np.ndarray:
        """Saved in chunks beside `stem`, so that a stopped run resumes."""

        def chunk(first: int) -> np.ndarray:
            part = faces.iloc[first : first + CHUNK]
            pairs = zip(map(read_rgb, part["path"]), landmarks_of(part), strict=True)
            return cached_arrays(Path(f"{stem}-{first}.npz"), lambda: {"x": self.of(pairs)})["x"]

        return np.concatenate([chunk(first) for first in tqdm(range(0, len(faces), CHUNK), stem.name)])
