"""Fits an aligned crop to the size, layout, number type and batch that a recogniser's graph declares."""

from contextlib import suppress

import cv2
import numpy as np

from explorer.models.analysis.alignment import CROP_SIZE
from explorer.models.recognition.preprocessing import Preprocessing
from explorer.models.runtime import Network, ov

CONTRACT = "one input, a batch of colour faces, and an embedding as its first output"
SHORTEST_EMBEDDING = 32


def trial_pictures() -> list[np.ndarray]:
    """Crops that differ in both pattern and colour."""
    rng, tints = np.random.default_rng(0), ((0.8, 0.5, 0.2), (0.2, 0.8, 0.5), (0.5, 0.2, 0.8))
    blocks = (rng.random((side, side, 3)) < tint for side, tint in zip((4, 14, 56), tints, strict=True))
    return [np.kron(each, np.full((CROP_SIZE // len(each),) * 2 + (1,), 255, np.uint8)) for each in blocks]


class EmbeddingNetwork:
    """A graph that does not keep to `CONTRACT` raises ValueError or RuntimeError."""

    def __init__(self, graph: ov.Model, parallel: bool) -> None:
        (port,) = graph.inputs
        self.input_type = port.element_type
        self.takes_integers = self.input_type.is_integral()
        batch, *sides = (side.get_length() if side.is_static else None for side in port.partial_shape)
        self._channels_last = sides[-1:] == [3]
        height, width = self._size = [side or CROP_SIZE for side in (sides[:-1] if self._channels_last else sides[1:])]
        if not 0 < width <= height:
            raise ValueError(sides)
        if not self.input_type == graph.output(0).element_type == ov.Type.f32:
            in_floats = ov.preprocess.PrePostProcessor(graph)
            for end in (in_floats.input(), in_floats.output(0)):
                end.tensor().set_element_type(ov.Type.f32)
            graph = in_floats.build()
        trial = self._input(trial_pictures()[0], Preprocessing(scale="0..255" if self.takes_integers else "-1..1"))

        def compiled(count: int) -> tuple[Network, int, np.ndarray]:
            graph.reshape([count, *trial.shape[1:]])
            network = Network(graph, parallel=parallel)
            rows = network(trial.repeat(count, 0))
            embedding = (rows[0] if count > 1 else rows).squeeze()
            if embedding.ndim != 1 or embedding.size < SHORTEST_EMBEDDING or rows.size != count * embedding.size:
                raise ValueError(rows.shape)
            return network, count, embedding

        self._network, self._batch, embedding = compiled(batch or 1)
        if self._batch > 1:
            # A fixed batch is filled with copies, unless the graph gives the same for one picture alone.
            with suppress(RuntimeError, ValueError):
                network, _, alone = compiled(1)
                if np.linalg.norm(alone - embedding) < 1e-4 * np.linalg.norm(embedding):
                    self._network, self._batch = network, 1

    def _input(self, crop: np.ndarray, preprocessing: Preprocessing) -> np.ndarray:
        height, width = self._size
        if height != CROP_SIZE:
            crop = cv2.resize(crop, (height, height))
        # The 112×96 template of SphereFace is the middle of ArcFace's.
        x = preprocessing.apply(crop[:, (height - width) // 2 :][:, :width])
        return (x.transpose(1, 2, 0) if self._channels_last else x)[None]

    def __call__(self, crop: np.ndarray, preprocessing: Preprocessing) -> np.ndarray:
        return self._network(self._input(crop, preprocessing).repeat(self._batch, 0)).reshape(self._batch, -1)[0]
