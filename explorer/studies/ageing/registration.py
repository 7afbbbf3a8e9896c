"""Bends one portrait so that its features lie on another's."""

import functools

import cv2
import numpy as np

from explorer.core.pictures import resized
from explorer.models.analysis.encoder import SIDE

# The centre and half-axes of the face, as (y, x) and as shares of the frame.
FACE_CENTRE, FACE_AXES = (0.57, 0.5), (0.36, 0.3)
# In pixels of a `SIDE` px picture.
STIFFNESS, FURTHEST = 5, 4


@functools.cache
def face_mask(side: int, softness: float, scale: float = 1) -> np.ndarray:
    y, x = ((np.linspace(0, 1, side) - centre) / axis for centre, axis in zip(FACE_CENTRE, FACE_AXES, strict=True))
    return ((scale - np.hypot(y[:, None], x)) / softness).clip(0, 1).astype(np.float32)


FACE = face_mask(SIDE, 0.2)


def flow_between(fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """For each pixel of `fixed`, how far away the same part of `moving` is. It is worked out at `SIDE` px."""
    greys = [cv2.cvtColor(resized(image, SIDE), cv2.COLOR_RGB2GRAY).astype(np.float32) for image in (fixed, moving)]
    edges = [grey - cv2.GaussianBlur(grey, (0, 0), 4) for grey in greys]
    evened = [(128 + 40 * each / each[FACE > 0].std().clip(1)).clip(0, 255).astype(np.uint8) for each in edges]
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(*evened, None)  # type: ignore[call-overload]
    # Only where both have features is the flow known. Spread from there, it bends the face without swirling it.
    trust = (np.abs(edges[0] * moved(edges[1], flow)) * FACE + 1e-3)[..., None]
    spread = cv2.GaussianBlur(np.dstack([flow.clip(-FURTHEST, FURTHEST) * trust, trust]), (0, 0), STIFFNESS)
    return spread[..., :2] / (spread[..., 2:] + 0.1 * trust.mean())


def moved(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    side = len(image)
    grid = np.indices((side, side), np.float32)[::-1].transpose(1, 2, 0)
    places = cv2.resize(flow, (side, side)) * (side / len(flow)) + grid
    return cv2.remap(image, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def registered(
    photograph: np.ndarray, reconstruction: np.ndarray, changed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The two generated pictures, bent so that their eyes, nose and mouth lie on the photograph's."""
    onto = flow_between(photograph, reconstruction)
    return moved(reconstruction, onto), moved(changed, onto + moved(flow_between(reconstruction, changed), onto))
