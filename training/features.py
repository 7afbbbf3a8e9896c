"""Runs a large frozen backbone over pictures."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import nn
from tqdm import tqdm

from explorer.core.files import cached_arrays
from explorer.core.parallel import parallel_map
from explorer.models import runtime
from explorer.models.analysis.alignment import network_input
from training.faces import landmarks_of, read_rgb

BATCH = 4
CHUNK = 800
View = Callable[[np.ndarray, np.ndarray, int], np.ndarray]


class Features:
    """`backbone` takes `side` px pictures in −1..1. A view makes one from a picture and its landmarks."""

    def __init__(self, backbone: nn.Module, side: int) -> None:
        graph = runtime.convert(backbone, torch.zeros(BATCH, 3, side, side))
        self._network, self._side = runtime.Network(graph, runtime.quickest_precision(), parallel=True), side

    def of(self, faces: Iterator[tuple[np.ndarray, np.ndarray]], view: View) -> np.ndarray:
        def run(batch: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
            views = np.stack([view(*face, self._side) for face in batch])
            return self._network(network_input(np.resize(views, (BATCH, *views.shape[1:]))))[: len(batch)]

        return np.concatenate(list(parallel_map(run, iter(lambda: list(islice(faces, BATCH)), []))))

    def of_table(self, faces: pd.DataFrame, view: View, stem: Path) -> np.ndarray:
        """Saved in chunks beside `stem`, so that a stopped run resumes."""

        def chunk(first: int) -> np.ndarray:
            part = faces.iloc[first : first + CHUNK]
            pairs = zip(map(read_rgb, part["path"]), landmarks_of(part), strict=True)
            return cached_arrays(Path(f"{stem}-{first}.npz"), lambda: {"x": self.of(pairs, view)})["x"]

        return np.concatenate([chunk(first) for first in tqdm(range(0, len(faces), CHUNK), stem.name)])
