"""Reads age, gender, race, pose, expression, light and skin colour from an aligned face."""

import cv2
import numpy as np

from explorer.models import store
from explorer.models.analysis.alignment import CROP_SIZE, network_input
from explorer.models.analysis.attributes import MIRROR_SIGNS, RACE
from explorer.models.runtime import Network, read_graph

# The nose and inner cheeks, which stay in view when the head turns and which no beard covers.
SKIN_PATCH = np.s_[60:78, 38:74]
MOUTH_PATCH = np.s_[87:102, 45:67]


def colours(crop: np.ndarray) -> np.ndarray:
    """The skin's L*, a* and b*, and by how much the lips' a* is higher."""
    skin, mouth = (
        cv2.cvtColor(crop[patch].astype(np.float32) / 255, cv2.COLOR_RGB2Lab) for patch in (SKIN_PATCH, MOUTH_PATCH)
    )
    tone = np.median(skin, axis=(0, 1))
    return np.append(tone, np.quantile(mouth[..., 1], 0.85) - tone[1])


class AttributeEstimator:
    def __init__(self, parallel: bool = False, precision: str = "f32") -> None:
        graph = read_graph(store.shipped("assets") / "attribute-estimator.onnx")
        graph.reshape([2, 3, CROP_SIZE, CROP_SIZE])
        self._network = Network(graph, precision, parallel)

    def read(self, crop: np.ndarray) -> np.ndarray:
        """The mean of the crop's attributes and its mirror image's, so that neither side is favoured."""
        plain, mirrored = self._network(network_input(np.stack([crop, crop[:, ::-1]])))
        attributes = (plain + mirrored * MIRROR_SIGNS) / 2
        attributes[RACE] -= attributes[RACE].mean()
        return np.concatenate([attributes, colours(crop)])
