"""Renders a latent and measures the picture."""

from typing import NamedTuple

import numpy as np

from explorer.models.alignment import align
from explorer.models.generator import Generator
from explorer.models.locator import Locator
from explorer.models.meter import Meter


class Shot(NamedTuple):
    image: np.ndarray
    landmarks: np.ndarray
    crop: np.ndarray
    reading: np.ndarray


class Camera:
    def __init__(self, parallel: bool = False, precision: str | None = None) -> None:
        self.generator = Generator(parallel, precision)
        self._locator, self._meter = Locator(parallel), Meter(parallel)

    def measure(self, image: np.ndarray) -> Shot:
        """`image` is in the generator's frame, at any size."""
        landmarks = self._locator.in_generated(image)
        crop = align(image, landmarks)
        return Shot(image, landmarks, crop, self._meter.read(crop))

    def draft(self, w: np.ndarray) -> Shot:
        return self.measure(self.generator.draft(w))

    def exact(self, w: np.ndarray, size: int = 256) -> Shot:
        return self.measure(self.generator.render(w, size))
