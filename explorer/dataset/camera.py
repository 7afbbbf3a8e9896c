"""What a camera does to a picture: its framing, exposure, white balance, noise and losses."""

import zlib

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from explorer.core.pictures import resized

# Less than this leaves a picture as it was, or as good as. The blur's is a sigma in pixels.
LEAST = {"roll": 0.5, "shift_x": 0.005, "shift_y": 0.005, "exposure": 0.05, "white_balance": 0.05, "noise": 0.5}
LEAST_BLUR, LEAST_ZOOM = 0.35, 0.01
GAMMA = 2.2
# In stops for red, green and blue, at a white balance of 1: about indoor lamps through a camera set for daylight.
WARM = np.array([0.45, 0, -0.7])
# The sigma of the blur that hides the streaks beyond a picture's edges, as a share of its side.
MARGIN_BLUR = 0.04


class Camera(BaseModel):
    """`docs/data-sets.md` describes each field."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    roll: float | None = Field(default=None, ge=-30, le=30)
    distance: float | None = Field(default=None, ge=0.75, le=1.5)
    shift_x: float | None = Field(default=None, ge=-0.1, le=0.1)
    shift_y: float | None = Field(default=None, ge=-0.1, le=0.1)
    exposure: float | None = Field(default=None, ge=-3, le=3)
    white_balance: float | None = Field(default=None, ge=-1, le=1)
    blur: float | None = Field(default=None, gt=0, le=16)
    noise: float | None = Field(default=None, gt=0, le=50)
    resolution: int | None = Field(default=None, ge=16, le=1024)
    jpeg: int | None = Field(default=None, ge=1, le=100)

    @property
    def suffix(self) -> str:
        return ".png" if self.jpeg is None else ".jpg"

    def shows_at(self, size: int) -> bool:
        """Whether it changes a picture of this size."""
        return (
            any(abs(getattr(self, name) or 0) >= least for name, least in LEAST.items())
            or abs((self.distance or 1) - 1) >= LEAST_ZOOM
            or (self.blur or 0) * size / 256 >= LEAST_BLUR
            or (self.resolution or size) < size
            or self.jpeg is not None
        )

    def framing(self, size: int) -> np.ndarray:
        """The 2×3 transform from the generator's frame to the picture's."""
        matrix = cv2.getRotationMatrix2D(((size - 1) / 2,) * 2, -(self.roll or 0), 1 / (self.distance or 1))
        matrix[:, 2] += size * np.array([self.shift_x or 0, self.shift_y or 0])
        return matrix

    def _framed(self, image: np.ndarray) -> np.ndarray:
        """The generator draws nothing beyond its frame, so that is filled from its edges, and blurred."""
        matrix, shape, sigma = self.framing(len(image)), image.shape[:2], MARGIN_BLUR * len(image)
        sharp = cv2.warpAffine(image, matrix, shape, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        is_outside = 1 - cv2.warpAffine(np.ones(shape, np.uint8), matrix, shape, flags=cv2.INTER_NEAREST)
        fade = np.minimum(cv2.distanceTransform(is_outside, cv2.DIST_L2, 3) / sigma, 1)
        return cv2.blendLinear(cv2.stackBlur(sharp, (4 * round(sigma) + 1,) * 2), sharp, fade, 1 - fade)

    def degrade(self, image: np.ndarray) -> np.ndarray:
        """All but the JPEG loss, which comes with encoding."""
        if self.roll or self.distance or self.shift_x or self.shift_y:
            image = self._framed(image)
        if self.exposure or self.white_balance:
            gains = 2 ** (((self.exposure or 0) + (self.white_balance or 0) * WARM) / GAMMA)
            image = cv2.transform(image, np.diag(gains))
        if self.blur is not None:
            image = cv2.GaussianBlur(image, (0, 0), self.blur * len(image) / 256)
        if self.noise is not None:
            # Seeded by the picture: it repeats on a rebuild, and no two pictures share their grain.
            grain = np.random.default_rng(zlib.crc32(image.tobytes())).standard_normal(image.shape, np.float32)
            image = cv2.add(image, self.noise * grain, dtype=cv2.CV_8U)
        if self.resolution is not None and self.resolution < len(image):
            image = resized(resized(image, self.resolution), len(image))
        return image
