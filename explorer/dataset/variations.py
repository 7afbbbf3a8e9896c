"""The probes made from each reference."""

from typing import Annotated

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from explorer.core.pictures import resized
from explorer.editing.settings import Settings
from explorer.editing.sliders import FURTHEST

REFERENCE = "reference"
# Less than this leaves a picture as it was, or as good as: the settings, a sigma in pixels, and a distance in W.
LEAST_SETTINGS = {"yaw": 0.5, "pitch": 0.5, "smile": 0.05, "light": 0.05}
LEAST_BLUR, LEAST_SLIDE = 0.35, 0.05


class Variation(BaseModel):
    """What differs from the reference: first in the latent, then in the picture."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    yaw: float | None = None
    pitch: float | None = None
    smile: float | None = None
    light: float | None = None
    sliders: dict[str, Annotated[float, Field(ge=-FURTHEST, le=FURTHEST)]] | None = None
    """Amounts, by the names of the recipe's sliders."""
    blur: float | None = Field(default=None, gt=0, le=16)
    """The Gaussian's sigma, in pixels of a 256 px picture."""
    resolution: int | None = Field(default=None, ge=16, le=1024)
    """The picture is shrunk to this side and enlarged again."""
    jpeg: int | None = Field(default=None, ge=1, le=100)

    @model_validator(mode="after")
    def _in_range(self) -> "Variation":
        self.settings()
        return self

    def settings(self) -> Settings:
        """`Recipe.settings_of` adds the sliders."""
        return Settings(yaw=self.yaw, pitch=self.pitch, smile=self.smile, light=self.light)

    @property
    def suffix(self) -> str:
        return ".png" if self.jpeg is None else ".jpg"

    def shows_at(self, size: int) -> bool:
        """Whether a picture of this size differs from its reference, where every setting is 0. Sliders aside."""
        return (
            any(abs(getattr(self, name) or 0) >= least for name, least in LEAST_SETTINGS.items())
            or (self.blur or 0) * size / 256 >= LEAST_BLUR
            or (self.resolution or size) < size
            or self.jpeg is not None
        )

    def degrade(self, image: np.ndarray) -> np.ndarray:
        """Blur and low resolution. JPEG loss comes with encoding."""
        if self.blur is not None:
            image = cv2.GaussianBlur(image, (0, 0), self.blur * len(image) / 256)
        if self.resolution is not None and self.resolution < len(image):
            image = resized(resized(image, self.resolution), len(image))
        return image


def _paper() -> dict[str, Variation]:
    probes: dict[str, Variation] = {}
    for side, sign in (("left", 1), ("right", -1)):
        probes |= {f"yaw_{side}_{degrees}": Variation(yaw=sign * degrees) for degrees in (10, 20)}
    for side, sign in (("up", 1), ("down", -1)):
        probes |= {f"pitch_{side}_{degrees}": Variation(pitch=sign * degrees) for degrees in (5, 10)}
    probes |= {"smile": Variation(smile=0.9), "sad": Variation(smile=-0.6)}
    for side, sign in (("left", -1), ("right", 1)):
        probes |= {
            f"light_{side}_{name}": Variation(light=sign * light) for name, light in (("soft", 0.5), ("strong", 1))
        }
    return probes | {f"jpeg_{quality}": Variation(jpeg=quality) for quality in (75, 50, 25, 10)}


def _hard() -> dict[str, Variation]:
    """Cycles of different lengths, so that no two probes share a combination."""
    yaws, pitches = (-26, 14, -18, 26, -10, 20), (-10, 8, -5, 11, 0)
    smiles, lights = (0.9, -0.4, 0.5, 0.0), (-0.9, 0.6, -0.4, 0.9, 0.0, -0.7, 0.4)
    losses: tuple[dict, ...] = (
        {"blur": 2.0},
        {"resolution": 56},
        {"jpeg": 20},
        {"blur": 1.5, "jpeg": 40},
        {"resolution": 44},
    )
    return {
        f"hard_{n + 1:02}": Variation(
            yaw=yaws[n % 6],
            pitch=pitches[n % 5],
            smile=smiles[n % 4],
            light=lights[n % 7],
            **losses[(n + n // 5) % 5],
        )
        for n in range(18)
    }


VARIATION_SETS = {"paper": _paper(), "hard": _hard()}
