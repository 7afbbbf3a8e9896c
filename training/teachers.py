"""The outside models that label training faces and grade the results."""

from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from explorer.models.analysis.alignment import network_input
from explorer.models.runtime import Network, read_graph

DETECTOR_SIDE = 128
DETECTOR_MARGIN = 16


def window(image: np.ndarray, box: tuple[float, float, float, float], size: int) -> np.ndarray:
    left, right, top, bottom = (round(edge * len(image)) for edge in box)
    return cv2.resize(image[top:bottom, left:right], (size, size), interpolation=cv2.INTER_AREA)


class Teachers:
    """Reads the five ONNX files that `docs/training.md` lists from one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.recognizer_path = folder / "arcface-mobilefacenet.onnx"
        self._networks: dict[str, Network] = {}

    def _run(self, name: str, batch: np.ndarray) -> np.ndarray:
        if name not in self._networks:
            self._networks[name] = Network(read_graph(self.folder / f"{name}.onnx"))
        return self._networks[name](batch.astype(np.float32))

    @cached_property
    def _detector(self) -> cv2.FaceDetectorYN:
        side = DETECTOR_SIDE + 2 * DETECTOR_MARGIN
        return cv2.FaceDetectorYN.create(str(self.folder / "detector-yunet.onnx"), "", (side, side), 0.6)

    def landmarks(self, image: np.ndarray) -> np.ndarray | None:
        """YuNet's five points for the most central face of a square RGB picture."""
        small = cv2.resize(image, (DETECTOR_SIDE, DETECTOR_SIDE), interpolation=cv2.INTER_AREA)
        margin = (DETECTOR_MARGIN, DETECTOR_MARGIN)
        _, faces = self._detector.detect(np.pad(small[..., ::-1], (margin, margin, (0, 0))))
        if faces is None:
            return None
        points = faces[:, 4:14].reshape(-1, 5, 2) - DETECTOR_MARGIN
        central = np.linalg.norm(points.mean(1) - DETECTOR_SIDE / 2, axis=1).argmin()
        return (points[central] + 0.5) * len(image) / DETECTOR_SIDE - 0.5

    def embed(self, crops: np.ndarray) -> np.ndarray:
        embeddings = self._run("arcface-mobilefacenet", network_input(crops))
        return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)

    def pose_and_expression(self, image: np.ndarray) -> dict[str, float]:
        """Labels for a face in the generator's frame, with pitch turned so that up is positive."""
        crop = window(image, (0.06, 0.94, 0.12, 1.0), 120)
        yaw, pitch, _ = self._run("pose-3ddfa", crop.transpose(2, 0, 1)[None])[0]
        crop = window(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (0.17, 0.83, 0.25, 0.91), 64)
        happy, sad = self._run("expression-xception", crop[None, None])[0, 3:5]
        return {"yaw": yaw, "pitch": -pitch, "happy": happy, "sad": sad}

    def light(self, image: np.ndarray) -> float:
        """DPR's left-right harmonic; positive brightens image-right."""
        lightness = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2Lab)[..., 0], (512, 512))
        return self._run("light-dpr", lightness[None, None]).ravel()[3]
