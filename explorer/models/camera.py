"""Renders a latent and measures the picture."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from explorer.models.alignment import align
from explorer.models.generator import Generator
from explorer.models.locator import Locator
from explorer.models.lookout import Lookout
from explorer.models.meter import Meter
from explorer.models.mobile_generator import head_weights

# The shipped files that decide a reading.
ASSETS = (head_weights("fast").name, "locator.onnx", "meter.onnx", "lookout.onnx")


class Shot(NamedTuple):
    image: np.ndarray
    landmarks: np.ndarray
    crop: np.ndarray
    reading: np.ndarray


class Camera:
    def __init__(self, generator: Generator) -> None:
        self.generator = generator
        self._locator, self._meter = Locator(generator.parallel), Meter(generator.parallel, generator.precision)

    @cached_property
    def _lookout(self) -> Lookout:
        return Lookout(self.generator.parallel, self.generator.precision)

    def measure(self, image: np.ndarray) -> Shot:
        """`image` is in the generator's frame, at any size."""
        landmarks = self._locator.in_generated(image)
        crop = align(image, landmarks)
        return Shot(image, landmarks, crop, self._meter.read(crop))

    def measure_wholly(self, image: np.ndarray) -> Shot:
        """With the whole reading that edits steer by, coverings included."""
        shot = self.measure(image)
        return shot._replace(reading=np.append(shot.reading, self._lookout.read(image)))

    def shoot(self, w: np.ndarray) -> Shot:
        return self.measure_wholly(self.generator.render(w))
