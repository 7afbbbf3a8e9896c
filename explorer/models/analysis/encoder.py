"""Reads a portrait into a code, from which each generator's `Readout` gives a latent."""

import numpy as np

from explorer.core.pictures import resized
from explorer.models import store
from explorer.models.analysis.alignment import network_input
from explorer.models.runtime import Network, read_graph

ENCODER, SIDE = "encoder.onnx", 128


class Encoder:
    def __init__(self, parallel: bool = False, precision: str = "f32") -> None:
        graph = read_graph(store.shipped("assets") / ENCODER)
        graph.reshape([1, 3, SIDE, SIDE])
        self._network = Network(graph, precision, parallel)

    def __call__(self, portrait: np.ndarray) -> np.ndarray:
        return self._network(network_input(resized(portrait, SIDE)[None]))[0]
