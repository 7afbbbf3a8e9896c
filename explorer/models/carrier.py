"""Changes a photograph as its generated likeness changed, so that all that the generator missed is kept."""

import cv2
import numpy as np

from explorer.models import store
from explorer.models.alignment import network_input
from explorer.models.encoder import SIDE
from explorer.models.generator import resized
from explorer.models.runtime import Network, read_graph

CARRIER = "carrier.onnx"
# The centre and half-axes of the face, as (y, x) and as shares of the frame.
FACE_CENTRE, FACE_AXES = (0.57, 0.5), (0.36, 0.3)
# In pixels of a `SIDE` px picture.
STIFFNESS, FURTHEST = 5, 4
# In pixels of a portrait.
BAND_BLURS, TEXTURE_REACH = (1, 2.5), 4
WRINKLE_DEPTH, EDGE = 1.0, 3


def face_mask(side: int, softness: float, scale: float = 1) -> np.ndarray:
    y, x = ((np.linspace(0, 1, side) - centre) / axis for centre, axis in zip(FACE_CENTRE, FACE_AXES, strict=True))
    return ((scale - np.hypot(y[:, None], x)) / softness).clip(0, 1).astype(np.float32)


FACE = face_mask(SIDE, 0.2)


def flow_between(fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """For each pixel of `fixed`, how far away the same part of `moving` is. Both are `SIDE` px."""
    greys = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32) for image in (fixed, moving)]
    edges = [grey - cv2.GaussianBlur(grey, (0, 0), 4) for grey in greys]
    evened = [(128 + 40 * each / each[FACE > 0].std().clip(1)).clip(0, 255).astype(np.uint8) for each in edges]
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(*evened, None)  # type: ignore[call-overload]
    # Only where both have features is the flow known. Spread from there, it bends the face without swirling it.
    trust = (np.abs(edges[0] * moved(edges[1], flow)) * FACE + 1e-3)[..., None]
    spread = cv2.GaussianBlur(np.dstack([flow.clip(-FURTHEST, FURTHEST) * trust, trust]), (0, 0), STIFFNESS)
    return spread[..., :2] / (spread[..., 2:] + 0.1 * trust.mean())


def moved(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    side = len(image)
    places = cv2.resize(flow, (side, side)) * (side / len(flow)) + np.indices((side, side), np.float32)[::-1].transpose(
        1, 2, 0
    )
    return cv2.remap(image, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def registered(photograph: np.ndarray, likeness: np.ndarray, changed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two generated pictures, bent so that their eyes, nose and mouth lie on the photograph's."""
    small = [resized(image, SIDE) for image in (photograph, likeness, changed)]
    onto = flow_between(small[0], small[1])
    return moved(likeness, onto), moved(changed, onto + moved(flow_between(small[1], small[2]), onto))


def _bands(image: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(image.astype(np.float32), cv2.COLOR_RGB2GRAY)
    return -np.diff([grey, *(cv2.GaussianBlur(grey, (0, 0), blur) for blur in BAND_BLURS)], axis=0)


def _wrinkles(portrait: np.ndarray, likeness: np.ndarray, changed: np.ndarray) -> np.ndarray:
    """The brightness to add for lines too fine for the network, which could only average over where they might lie.

    Texture that the likeness gained is copied, as sharp as the photograph is. Where it lost some, so does the portrait.
    """
    face, total = face_mask(len(portrait), 0.25, 0.97), np.zeros(portrait.shape[:2], np.float32)
    for own, before, after in zip(*map(_bands, (portrait, likeness, changed)), strict=True):
        had, has = (cv2.GaussianBlur(band**2, (0, 0), TEXTURE_REACH) + 0.05 for band in (before, after))
        sharpness = min(1, np.sqrt((own**2 * face).sum() / (had * face).sum()))
        # Eyes, lips and glasses have strong edges of their own, which a copy would double.
        skin = face / (1 + had / (EDGE * np.median(had[face == 1])))
        gained, kept = np.sqrt(1 - np.minimum(had / has, 1)), np.sqrt(np.minimum(has / had, 1))
        total += skin * (WRINKLE_DEPTH * sharpness * gained * after - (1 - kept) * own)
    return total


class Carrier:
    def __init__(self, parallel: bool = False, precision: str = "f32") -> None:
        graph = read_graph(store.shipped("assets") / CARRIER)
        graph.reshape([1, 9, SIDE, SIDE])
        self._network = Network(graph, precision, parallel)

    def __call__(self, portrait: np.ndarray, likeness: np.ndarray, changed: np.ndarray) -> np.ndarray:
        likeness, changed = registered(portrait, likeness, changed)
        small = np.dstack([resized(image, SIDE) for image in (portrait, likeness, changed)])
        gain = resized(127.5 * self._network(network_input(small[None]))[0].transpose(1, 2, 0), len(portrait))
        gain += _wrinkles(portrait + gain, likeness, changed)[..., None]
        return (portrait + gain + 0.5).clip(0, 255).astype(np.uint8)
