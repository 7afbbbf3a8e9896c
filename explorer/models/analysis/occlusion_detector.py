"""Looks at a whole generated picture for what the generator draws badly: glasses, hats, hands,
hair over the eyes and bystanders; and for the traits that a child must not inherit from its adult.
Most of these lie outside the crop that the attribute estimator reads."""

import numpy as np

from explorer.core.pictures import resized
from explorer.models import store
from explorer.models.analysis.alignment import network_input
from explorer.models.runtime import Network, read_graph

VIEW_SIZE = 128


class OcclusionDetector:
    def __init__(self, parallel: bool = False, precision: str = "f32") -> None:
        self._network = Network(read_graph(store.shipped("assets") / "occlusion-detector.onnx"), precision, parallel)

    def read(self, image: np.ndarray) -> np.ndarray:
        """The evidence for each of `attributes.OCCLUSIONS` and `attributes.ADULT_TRAITS`."""
        return self._network(network_input(resized(image, VIEW_SIZE)[None]))[0]
