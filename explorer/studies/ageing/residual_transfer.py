"""Changes a photograph as its generated reconstruction changed, keeping the detail that the generator missed."""

import cv2
import numpy as np

from explorer.core.pictures import resized
from explorer.models import store
from explorer.models.analysis.alignment import PORTRAIT_SIZE, network_input
from explorer.models.analysis.encoder import SIDE
from explorer.models.runtime import Network, read_graph
from explorer.studies.ageing.registration import face_mask, flow_between, moved, registered

RESIDUAL_TRANSFER = "residual-transfer.onnx"
FACE, SURROUND = face_mask(PORTRAIT_SIZE, 0.3, 0.96), face_mask(PORTRAIT_SIZE, 0.5, 1.2)
# The network averages over where a change might lie, which weakens it.
BOOST = 0.45
# The share of the face's fine features that come from the reconstruction. It is the same at every age, so the control
# shows what it costs.
REDRAWN = 0.46
# All of a large change of shape, bent onto another face, distorts it.
RESHAPED = 0.6
# Blurs, in pixels.
FEATURES, WRINKLE_BANDS, TEXTURE_REACH = (0.6, 4), (1, 2.5), 4
WRINKLE_DEPTH, EDGE = 1.1, 3
# The spread between the channels of pale skin. A photograph with less gains less colour, and a grey one none.
COLOURFUL = 12


def _blurred(image: np.ndarray, blur: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), blur)


def _brightness(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image.astype(np.float32), cv2.COLOR_RGB2GRAY)


def _tone(brightness: np.ndarray) -> tuple[float, float]:
    """The face's mean and contrast."""
    inside = brightness[FACE == 1]
    return float(inside.mean()), max(float(inside.std()), 1)


def _features(own: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    fine, coarse = FEATURES
    return REDRAWN * FACE * (_blurred(drawn - _blurred(drawn, coarse), fine) - own + _blurred(own, coarse))


def _wrinkles(own: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Texture that the reconstruction gained is copied, as sharp as the photograph. What it lost is removed."""
    layers = np.dstack([own, before, after])
    bands = -np.diff([layers, *(_blurred(layers, blur) for blur in WRINKLE_BANDS)], axis=0)
    total = np.zeros_like(own)
    for band in bands:
        _, had, has = cv2.split(_blurred(band**2, TEXTURE_REACH) + 0.05)
        sharpness = min(1, np.sqrt((band[..., 0] ** 2 * FACE).sum() / (had * FACE).sum()))
        # Eyes, lips and glasses have strong edges of their own, which a copy would double.
        skin = FACE / (1 + had / (EDGE * np.median(had[FACE == 1])))
        gained, kept = np.sqrt(1 - np.minimum(had / has, 1)), np.sqrt(np.minimum(has / had, 1))
        total += skin * (WRINKLE_DEPTH * sharpness * gained * band[..., 2] - (1 - kept) * band[..., 0])
    return total


class ResidualTransfer:
    def __init__(self, parallel: bool = False, precision: str = "f32") -> None:
        graph = read_graph(store.shipped("assets") / RESIDUAL_TRANSFER)
        graph.reshape([1, 9, SIDE, SIDE])
        self._network = Network(graph, precision, parallel)

    def __call__(
        self, portrait: np.ndarray, reconstruction: np.ndarray, changed: np.ndarray, is_first: bool
    ) -> np.ndarray:
        """Tone and hair come from the network, fine lines from the reconstruction. Then the face changes shape."""
        pictures = portrait, *registered(portrait, reconstruction, changed)
        small = np.dstack([resized(image, SIDE) for image in pictures])
        gain = resized(127.5 * self._network(network_input(small[None]))[0].transpose(1, 2, 0), PORTRAIT_SIZE)
        original, before, after = map(_brightness, pictures)
        (level, contrast), lift = _tone(original), _brightness(gain)
        tint = min(1, float(portrait[FACE == 1][::7].std(1).mean()) / COLOURFUL) * (gain - lift[..., None])

        brightness = original + lift * (1 + BOOST * FACE)
        scale = float(np.clip(contrast / _tone(before)[1], 0.5, 1.3))
        brightness += _features(brightness, after * scale)
        if not is_first:
            # That portrait has been redrawn already, so it gains only the change.
            brightness -= _features(original, before * scale)
        brightness += _wrinkles(brightness, before, after)
        # The generator's old people are paler and flatter lit, which is no part of ageing.
        new_level, new_contrast = _tone(brightness)
        stretch = min(contrast / new_contrast, 1.6)
        brightness += SURROUND * ((brightness - new_level) * (stretch - 1) + level - new_level)
        picture = (portrait + tint + (brightness - original + 0.5)[..., None]).clip(0, 255).astype(np.uint8)
        return moved(picture, RESHAPED * flow_between(changed, reconstruction))
