"""Warps a face onto the ArcFace template, or into the generator's frame, from its five landmarks."""

import cv2
import numpy as np

CROP_SIZE, PORTRAIT_SIZE = 112, 256
FADE = 24
# The part of a crop from the brows to the mouth.
INNER_FACE = np.s_[38:104, 23:89]
# Eyes, nose and mouth corners as (x, y), image-left first.
TEMPLATE = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)


def similarity_transform(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The 2×3 rotation, scale and shift that best takes `source` points to `target` points."""
    start, end = source @ [1, 1j], target @ [1, 1j]
    centred = start - start.mean()
    turn = np.vdot(centred, end - end.mean()) / np.vdot(centred, centred)
    shift = end.mean() - turn * start.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def transform_points(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ matrix[:, :2].T + matrix[:, 2]


def warp(image: np.ndarray, matrix: np.ndarray, size: int, repeat_edges: bool = False) -> np.ndarray:
    """A square cut from `image` by `matrix`, black where it overhangs unless the edges are repeated."""
    # Bilinear sampling skips pixels when it shrinks by more than half.
    while np.hypot(*matrix[0, :2]) < 0.5 and min(image.shape[:2]) > 1:
        image = cv2.pyrDown(image)
        matrix = matrix * [2, 2, 1]
    if repeat_edges:
        return cv2.warpAffine(image, matrix, (size, size), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return cv2.warpAffine(image, matrix, (size, size), flags=cv2.INTER_LINEAR)


def portrait_transform(landmarks: np.ndarray, size: int = PORTRAIT_SIZE) -> np.ndarray:
    """FFHQ's alignment, from the eyes and the mouth. Points are complex numbers, x + iy."""
    left_eye, right_eye, _, *corners = landmarks @ [1, 1j]
    across, down = right_eye - left_eye, np.mean(corners) - (left_eye + right_eye) / 2
    half_side = across - 1j * down
    half_side *= max(2 * abs(across), 1.8 * abs(down)) / abs(half_side)
    edges = (left_eye + right_eye) / 2 + 0.1 * down + np.array([-half_side, half_side])
    return similarity_transform(np.column_stack([edges.real, edges.imag]), np.array([[0, 0.5], [1, 0.5]]) * size)


def portrait(image: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The head as the generator frames it, at 256 px. Beyond the picture's edges it fades to grey."""
    matrix = portrait_transform(landmarks)
    is_outside = warp(np.ones(image.shape[:2], np.uint8), matrix, PORTRAIT_SIZE) == 0
    fade = np.minimum(cv2.distanceTransform(is_outside.view(np.uint8), cv2.DIST_L2, 3) / FADE, 1)[..., None]
    return (warp(image, matrix, PORTRAIT_SIZE, repeat_edges=True) * (1 - fade) + 128 * fade).astype(np.uint8)


def align(image: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The 112×112 crop that recognisers and the attribute estimator read."""
    return warp(image, similarity_transform(landmarks, TEMPLATE), CROP_SIZE)


def network_input(crops: np.ndarray) -> np.ndarray:
    """[N, H, W, 3] RGB bytes as float32 [N, 3, H, W] in −1..1."""
    return np.ascontiguousarray(crops.transpose(0, 3, 1, 2), np.float32) / 127.5 - 1
