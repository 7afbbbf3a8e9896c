"""Renders a latent and measures the picture."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from explorer.models.analysis.alignment import align
from explorer.models.analysis.attribute_estimator import AttributeEstimator
from explorer.models.analysis.landmark_detector import LandmarkDetector
from explorer.models.analysis.occlusion_detector import OcclusionDetector
from explorer.models.generators.generator import Generator
from explorer.models.generators.mobile_generator import head_weights

# The shipped files that decide the attributes.
ASSETS = (head_weights("fast").name, "landmark-detector.onnx", "attribute-estimator.onnx", "occlusion-detector.onnx")


class AnalyzedImage(NamedTuple):
    image: np.ndarray
    landmarks: np.ndarray
    crop: np.ndarray
    attributes: np.ndarray


class FaceAnalyzer:
    def __init__(self, generator: Generator) -> None:
        self.generator = generator
        self._landmark_detector = LandmarkDetector(generator.parallel)
        self._estimator = AttributeEstimator(generator.parallel, generator.precision)

    @cached_property
    def _occlusion_detector(self) -> OcclusionDetector:
        return OcclusionDetector(self.generator.parallel, self.generator.precision)

    def measure(self, image: np.ndarray, framing: np.ndarray | None = None) -> AnalyzedImage:
        """`image` is in the generator's frame, at any size, or was taken from there by the transform `framing`."""
        landmarks = self._landmark_detector.in_generated(image, framing)
        crop = align(image, landmarks)
        return AnalyzedImage(image, landmarks, crop, self._estimator.read(crop))

    def measure_with_occlusions(self, image: np.ndarray) -> AnalyzedImage:
        """With all the attributes that edits steer by, occlusions included."""
        shot = self.measure(image)
        return shot._replace(attributes=np.append(shot.attributes, self._occlusion_detector.read(image)))

    def render(self, w: np.ndarray) -> AnalyzedImage:
        return self.measure_with_occlusions(self.generator.render(w))
