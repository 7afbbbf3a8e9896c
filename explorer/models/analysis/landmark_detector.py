"""Finds the five landmarks of the face in a head portrait."""

import cv2
import numpy as np

from explorer.models import store
from explorer.models.analysis.alignment import (
    CROP_SIZE,
    TEMPLATE,
    align,
    network_input,
    similarity_transform,
    transform_points,
    warp,
)
from explorer.models.runtime import Network, read_graph

VIEW_SIZE = 64
# Where the landmarks lie in a view that frames the face well, with a margin around the crop.
VIEW_TEMPLATE = (TEMPLATE / CROP_SIZE * 0.9 + 0.05) * VIEW_SIZE
OFFSET_UNIT = 8
# The landmarks of an average generated face, as fractions of the side.
GENERATED_LANDMARKS = np.array([[0.375, 0.476], [0.63, 0.476], [0.502, 0.628], [0.391, 0.731], [0.612, 0.731]])
SEARCH_SCALES = (1.0, 0.66, 0.44, 0.29)
LARGEST_ASPECT = 4
SEARCH_PASSES = 4
SURE = np.log(0.9 / 0.1)
# Two guesses whose centres are fewer spreads apart than this are one face.
APART = 2
# A true view of a face and four rough ones, as turns in radians and shifts in spreads.
TRIAL_TURNS = 0.4 * np.array([[0, 1, -1, 1, -1]]).T
TRIAL_SHIFTS = 0.4 * np.array([[0, 1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]]).T
LOGITS_A_SPREAD = 15
CENTRE, BRIGHT = np.s_[32:104, 24:88], 200


def spread(landmarks: np.ndarray) -> float:
    return float(np.linalg.norm(landmarks - landmarks.mean(0), axis=1).mean())


class LandmarkDetector:
    """A small network that, shown a rough view of a face, says where its landmarks are."""

    def __init__(self, parallel: bool = False) -> None:
        self._network = Network(read_graph(store.shipped("assets") / "landmark-detector.onnx"), parallel=parallel)

    def _refine(self, image: np.ndarray, guesses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Better landmarks for each guess, and the logit that the guess already framed a face."""
        matrices = np.stack([similarity_transform(guess, VIEW_TEMPLATE) for guess in guesses])
        views = np.stack([warp(image, matrix, VIEW_SIZE) for matrix in matrices])
        outputs = self._network(network_input(views))
        in_view = VIEW_TEMPLATE + OFFSET_UNIT * outputs[:, :10].reshape(-1, 5, 2)
        inverses = np.linalg.inv(matrices[:, :, :2]).transpose(0, 2, 1)
        return (in_view - matrices[:, None, :, 2]) @ inverses, outputs[:, 10]

    def in_generated(self, image: np.ndarray, framing: np.ndarray | None = None) -> np.ndarray:
        """[5, 2] landmarks of a generated face, whose place is known beforehand."""
        guesses = transform_points(np.eye(2, 3) if framing is None else framing, GENERATED_LANDMARKS[None] * len(image))
        for _ in range(2):
            guesses, _ = self._refine(image, guesses)
        return guesses[0]

    def certainty(self, image: np.ndarray, landmarks: np.ndarray) -> float:
        """That these are an upright face's landmarks: about 7 if they are, and under 4 if not.

        A face on its side can pass for one in a single view, but rough views of it do not lead back to the landmarks.
        """
        # The network is unsure of a dark face, however it lies.
        brightest = np.quantile(align(image, landmarks)[CENTRE], 0.98)
        image = cv2.convertScaleAbs(image, alpha=BRIGHT / np.clip(brightest, 1, BRIGHT))
        points = landmarks @ [1, 1j]
        trials = (points - points.mean()) * np.exp(1j * TRIAL_TURNS) + points.mean() + TRIAL_SHIFTS * spread(landmarks)
        found, logits = self._refine(image, np.stack([trials.real, trials.imag], -1))
        drift = np.linalg.norm(found[1:] - landmarks, axis=2).mean() / spread(landmarks)
        return float(logits[0] - LOGITS_A_SPREAD * drift)

    def in_photograph(self, image: np.ndarray) -> list[np.ndarray]:
        """Landmarks of each face that fills about a quarter of the shorter side or more.

        Windows are tried from the largest down, until one size past the first that frames a face.
        """
        height, width = image.shape[:2]
        faces: list[np.ndarray] = []
        for side in np.multiply(SEARCH_SCALES, max(min(height, width), max(height, width) / LARGEST_ASPECT)):
            is_last = bool(faces)
            lefts, tops = (
                np.linspace(0, length - side, max(1, 1 + round(2.5 * (length - side) / side)))
                for length in (width, height)
            )
            guesses = np.stack([VIEW_TEMPLATE * side / VIEW_SIZE + [left, top] for left in lefts for top in tops])
            for _ in range(SEARCH_PASSES):
                guesses, logits = self._refine(image, guesses)
            for guess in sorted(guesses[logits > SURE], key=spread, reverse=True):
                if all(np.linalg.norm((guess - face).mean(0)) > APART * spread(face) for face in faces):
                    faces.append(guess)
            if is_last:
                break
        return faces
