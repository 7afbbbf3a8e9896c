"""Finds the one face that a photograph is of, with YuNet or with the built-in landmark detector."""

import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from explorer.core.errors import ExplorerError
from explorer.core.files import sha256
from explorer.core.text import safe_name
from explorer.models import store
from explorer.models.analysis.landmark_detector import LandmarkDetector, spread

YUNET, BUILT_IN = "yunet", "built-in"
# YuNet misses a face that touches the picture's edge.
YUNET_SIDE, YUNET_MARGIN, YUNET_SURE = 256, 32, 0.7
# A face counts for less the further it is from the middle; this is the scale, as a share of the picture.
OFF_CENTRE = 0.25
# A second face this prominent, beside the first, may as well be the person meant.
RIVAL = 0.7
# The certainties that a face needs: to be upright without doubt, to be used at all, and as a lead over other turns.
CERTAIN, PLAUSIBLE, LEAD = 4.5, 0, 1


class Detector(NamedTuple):
    name: str
    source: str
    sha256: str
    faces_in: Callable[[np.ndarray], list[np.ndarray]]
    """Each face's five landmarks."""
    certainty: Callable[[np.ndarray, np.ndarray], float]


def main_face(faces: list[np.ndarray], image: np.ndarray, name: str) -> np.ndarray:
    """Bystanders, who are smaller or nearer the edge, are passed over."""
    if not faces:
        raise ExplorerError(f"No face was found in {name}. It should be a head portrait.")
    offsets = np.array([face.mean(0) for face in faces]) / image.shape[1::-1] - 0.5
    prominence = np.array(list(map(spread, faces))) * np.exp(-((offsets / OFF_CENTRE) ** 2).sum(1) / 2)
    if (rivals := np.count_nonzero(prominence > RIVAL * prominence.max())) > 1:
        raise ExplorerError(f"{name} shows {rivals} faces, and none is clearly the main one. Crop it to one person.")
    return faces[prominence.argmax()]


def upright_face(detector: Detector, image: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The picture, turned upright by quarters, and its main face.

    Both detectors put upright landmarks on many a turned face, whose age is then read wrongly.
    """
    views, certainties = [], []
    for quarters in range(4):
        turned = np.ascontiguousarray(np.rot90(image, quarters))
        views.append((turned, faces := detector.faces_in(turned)))
        certainties.append(max((detector.certainty(turned, face) for face in faces), default=-np.inf))
        if certainties[0] >= CERTAIN:
            break
    best = int(np.argmax(certainties))
    is_clear = certainties[best] >= (CERTAIN if best else PLAUSIBLE)
    is_clear &= sum(each > certainties[best] - LEAD for each in certainties) == 1
    turned, faces = views[best if is_clear else 0]
    landmarks = main_face(faces, turned, name)
    # The certain face may be a bystander's.
    if not is_clear or (len(faces) > 1 and detector.certainty(turned, landmarks) < PLAUSIBLE):
        raise ExplorerError(f"No clear, upright face was found in {name}. If it is turned or tilted, straighten it.")
    return turned, landmarks


class _YuNet:
    def __init__(self, path: Path) -> None:
        self._model, self._threads = np.fromfile(path, np.uint8), threading.local()
        # It warns, at every start, of an option that nothing here sets.
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        try:
            self(np.zeros((YUNET_SIDE, YUNET_SIDE, 3), np.uint8))
        except cv2.error as error:
            raise ExplorerError(f"{path} is damaged, or is not YuNet in ONNX form.") from error

    def __call__(self, image: np.ndarray) -> list[np.ndarray]:
        # A face that fills the whole picture is found only when it is shown smaller.
        return self._at(image, YUNET_SIDE) or self._at(image, YUNET_SIDE // 2)

    def _at(self, image: np.ndarray, longest: int) -> list[np.ndarray]:
        side = YUNET_SIDE + 2 * YUNET_MARGIN
        if not hasattr(self._threads, "network"):
            empty = np.empty(0, np.uint8)
            self._threads.network = cv2.FaceDetectorYN.create("onnx", self._model, empty, (side, side), YUNET_SURE)
        shape = np.maximum(np.multiply(image.shape[1::-1], longest / max(image.shape[:2])).round(), 1).astype(int)
        small = cv2.resize(image, shape.tolist(), interpolation=cv2.INTER_AREA)[..., ::-1]
        margins = [(YUNET_MARGIN, side - YUNET_MARGIN - length) for length in small.shape[:2]]
        _, faces = self._threads.network.detect(np.pad(small, (*margins, (0, 0))))
        points = np.empty((0, 5, 2)) if faces is None else faces[:, 4:14].reshape(-1, 5, 2)
        return list((points - YUNET_MARGIN + 0.5) * image.shape[1::-1] / shape - 0.5)


def load_detector(model: str | Path | None = None) -> Detector:
    """`yunet`, `built-in` or a file of YuNet's. With none, YuNet where it can be downloaded."""
    if model is None:
        try:
            return load_detector(YUNET)
        except store.DownloadError as error:
            print(f"{error} Until then the built-in detector is used.", file=sys.stderr)
            return load_detector(BUILT_IN)
    own = LandmarkDetector(parallel=True)
    if model == BUILT_IN:
        (digest,) = store.asset_hashes("landmark-detector.onnx").values()
        return Detector(BUILT_IN, BUILT_IN, digest, own.in_photograph, own.certainty)
    path, source = store.locate("detector", str(model), (YUNET, BUILT_IN), [".onnx"])
    name = YUNET if source == YUNET else safe_name(path.stem)
    return Detector(name, source, sha256(path), _YuNet(path), own.certainty)
