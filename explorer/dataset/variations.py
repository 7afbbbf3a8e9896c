"""The probes made from each reference."""

from typing import Annotated

from pydantic import Field, model_validator

from explorer.dataset.camera import Camera
from explorer.editing.settings import Settings
from explorer.editing.sliders import FURTHEST

REFERENCE = "reference"
# Less than this leaves a picture as it was, or as good as: the settings, and a distance in W.
LEAST_SETTINGS = {"yaw": 0.5, "pitch": 0.5, "smile": 0.05, "light": 0.05}
LEAST_SLIDE = 0.05


class Variation(Camera):
    """What differs from the reference: first in the latent, then in the camera."""

    occasion: int | None = Field(default=None, ge=1, le=10**6)
    yaw: float | None = None
    pitch: float | None = None
    smile: float | None = None
    light: float | None = None
    sliders: dict[str, Annotated[float, Field(ge=-FURTHEST, le=FURTHEST)]] | None = None
    """Amounts, by the names of the recipe's sliders."""

    @model_validator(mode="after")
    def _in_range(self) -> "Variation":
        self.settings()
        return self

    def settings(self) -> Settings:
        """`Recipe.settings_of` adds the sliders."""
        return Settings(yaw=self.yaw, pitch=self.pitch, smile=self.smile, light=self.light, occasion=self.occasion)

    def shows_at(self, size: int) -> bool:
        """Whether a picture of this size differs from its reference, where every setting is 0. Sliders aside."""
        is_edited = any(abs(getattr(self, name) or 0) >= least for name, least in LEAST_SETTINGS.items())
        return is_edited or self.occasion is not None or super().shows_at(size)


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


# From a posed portrait to a poor snapshot.
OCCASION_KEYS = "yaw pitch smile light roll distance shift_x shift_y exposure white_balance blur noise jpeg"
OCCASIONS = (
    (4, -3, 0.1, 0.2, 2, 1.0, 0.01, 0.0, 0.1, 0.15, 0.4, 1, 90),
    (-6, 3, 0.3, -0.2, -2, 0.9, -0.02, 0.02, -0.2, -0.2, 0.4, 3, 90),
    (8, 0, 0.0, -0.4, -4, 1.1, 0.03, 0.01, 0.2, 0.3, 0.6, 3, 85),
    (-9, -4, 0.5, 0.3, 3, 0.85, 0.02, -0.02, -0.4, -0.1, 0.8, 4, 80),
    (12, 4, 0.8, 0.0, 5, 1.05, -0.03, 0.02, 0.0, 0.4, 0.8, 3, 75),
    (-14, -1, -0.2, 0.5, -6, 0.95, 0.04, 0.0, 0.3, -0.35, 0.8, 4, 75),
    (15, -7, 0.2, -0.6, -3, 1.15, -0.02, 0.03, -0.6, 0.1, 1.1, 5, 70),
    (-12, 7, 0.9, -0.3, 7, 0.9, -0.04, -0.01, 0.2, 0.25, 1.4, 4, 65),
    (19, 3, 0.0, 0.7, 4, 0.8, 0.0, 0.03, -0.3, -0.45, 1.6, 5, 65),
    (-19, -8, 0.6, -0.5, -5, 1.1, 0.03, 0.02, 0.4, -0.1, 1.5, 5, 60),
    (21, 8, 0.4, 0.4, -8, 1.0, -0.05, -0.02, -0.8, 0.5, 1.9, 6, 55),
    (-22, 4, -0.3, 0.8, 6, 1.2, 0.02, 0.04, -0.1, -0.25, 1.9, 6, 50),
    (24, -10, 0.9, -0.7, 9, 0.9, 0.05, 0.0, 0.5, 0.2, 2.2, 6, 50),
    (-26, 10, 0.1, -0.8, -7, 1.05, -0.03, 0.03, -1.0, -0.5, 2.2, 8, 45),
    (27, -4, -0.4, 0.6, -10, 1.25, 0.04, 0.04, -0.5, 0.35, 2.4, 8, 40),
    (-28, -11, 0.7, 0.5, 8, 0.85, -0.05, 0.01, 0.3, -0.3, 2.8, 9, 35),
    (31, 11, 0.5, -0.9, 11, 1.15, -0.04, 0.02, -1.2, 0.6, 2.8, 9, 35),
    (-32, -13, 0.9, 0.9, -12, 1.3, 0.05, 0.05, -0.7, -0.4, 3.0, 10, 30),
)


def _realistic() -> dict[str, Variation]:
    rows = (dict(zip(OCCASION_KEYS.split(), row, strict=True)) for row in OCCASIONS)
    return {f"day_{n:02}": Variation.model_validate(row | {"occasion": n}) for n, row in enumerate(rows, 1)}


VARIATION_SETS = {"paper": _paper(), "hard": _hard(), "realistic": _realistic()}
