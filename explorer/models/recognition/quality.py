"""SER-FIQ (Terhörst et al., 2020): a good face's embedding holds steady under dropout."""

import json

import numpy as np
from scipy.special import expit

from explorer.models import store
from explorer.models.analysis.alignment import CROP_SIZE, network_input
from explorer.models.recognition.recognizer import built_in_path
from explorer.models.runtime import Network, read_graph

PASSES = 100
PAIRS = np.triu_indices(PASSES, 1)
DROPOUT = 0.5
FEATURES, LAST_LAYER = "/pool/pool.4/Flatten", ("project.weight.half", "project.bias.half")
CALIBRATION = "quality.json"


class SerFiq:
    """On the built-in recogniser, whichever one is under test, so that a recipe's subjects do not
    depend on that choice. Only the last layer follows the dropout, so only it is repeated.

    Badly blurred faces all get much the same embedding, which is as steady as any good face's. So
    the passes are compared without those `blur_directions`, which are orthonormal rows.
    """

    def __init__(self, blur_directions: np.ndarray, parallel: bool = False) -> None:
        self._blur_directions = blur_directions
        graph = read_graph(built_in_path())
        graph.reshape([1, 3, CROP_SIZE, CROP_SIZE])
        nodes = {node.get_friendly_name(): node for node in graph.get_ordered_ops()}
        graph.add_outputs([nodes[FEATURES].output(0)])
        self._weight, self._bias = (nodes[name].get_data().astype(np.float32) for name in LAST_LAYER)
        self._network = Network(graph, parallel=parallel)
        # Fixed masks, so that a picture always gets the same score.
        kept = np.random.default_rng(0).random((PASSES, self._weight.shape[1])) >= DROPOUT
        self._masks = (kept / (1 - DROPOUT)).astype(np.float32)

    def passes(self, crop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The embeddings with dropout, and the unit embedding without."""
        embedding, features = self._network.outputs(network_input(crop[None]))
        return (self._masks * features) @ self._weight.T + self._bias, embedding[0] / np.linalg.norm(embedding)

    def raw_score(self, crop: np.ndarray) -> tuple[float, np.ndarray]:
        """The paper's score before scaling, and the unit embedding."""
        passes, embedding = self.passes(crop)
        passes -= passes @ self._blur_directions.T @ self._blur_directions
        passes /= np.linalg.norm(passes, axis=1, keepdims=True)
        distances = np.sqrt(np.maximum(2 - 2 * (passes @ passes.T)[PAIRS], 0))
        return float(2 * expit(-distances.mean())), embedding


class Quality(SerFiq):
    """Scaled to 0..1 with constants fitted to this recogniser: see `assets/README.md`."""

    def __init__(self, parallel: bool = False) -> None:
        self._calibration = json.loads((store.shipped("assets") / CALIBRATION).read_bytes())
        super().__init__(np.array(self._calibration["blur_directions"], np.float32), parallel)

    def assess(self, crop: np.ndarray) -> tuple[float, np.ndarray]:
        raw, embedding = self.raw_score(crop)
        return float(expit(self._calibration["steepness"] * (raw - self._calibration["midpoint"]))), embedding
