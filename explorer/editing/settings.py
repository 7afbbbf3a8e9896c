"""What a user can ask of a face. A setting left out stays as the face has it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from explorer.core.errors import ExplorerError, check_choice
from explorer.core.groups import RACES
from explorer.editing.sliders import FURTHEST, Slider

Method = Literal["solved", "conditioned", "straight"]


class Range(NamedTuple):
    low: float
    high: float
    unit: str = ""


NUMERIC = ("age", "yaw", "pitch", "smile", "light")
RANGES = {
    "age": Range(1, 80, " years"),
    "race_amount": Range(0, 1),
    "yaw": Range(-40, 40, " degrees"),
    "pitch": Range(-20, 20, " degrees"),
    "smile": Range(-1, 1),
    "light": Range(-1, 1),
}


@dataclass(frozen=True)
class Settings:
    """Positive yaw turns the nose to image-left, positive pitch looks up, a smile of −1 is sad,
    and positive light brightens image-right. `race_amount` is how far to go towards `race`.

    Each of `sliders` moves the face by its amount, and is then held there while the other settings are reached.
    Each number of `occasion` is another day, with its own background, clothes and hair."""

    age: float | None = None
    race: str | None = None
    race_amount: float = 1.0
    yaw: float | None = None
    pitch: float | None = None
    smile: float | None = None
    light: float | None = None
    sliders: Mapping[Slider, float] = field(default_factory=dict, hash=False)
    occasion: int | None = None

    def __post_init__(self) -> None:
        if self.race is not None:
            check_choice("race", self.race, RACES)
        for name, (low, high, unit) in RANGES.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise ExplorerError(
                    f"The {name.replace('_', ' ')} must be between {low} and {high}{unit}, not {value:g}."
                )
        for slider, amount in self.sliders.items():
            if not abs(amount) <= FURTHEST:
                raise ExplorerError(f"The {slider.name} must be between -{FURTHEST} and {FURTHEST}, not {amount:g}.")

    @property
    def slides(self) -> bool:
        return any(self.sliders.values())

    @property
    def changes_race(self) -> bool:
        return self.race is not None and self.race_amount > 0

    @property
    def asked(self) -> dict[str, Any]:
        """The numeric settings that are not left out."""
        return {name: float(value) for name in NUMERIC if (value := getattr(self, name)) is not None}

    @property
    def is_empty(self) -> bool:
        """Sliders aside."""
        return not self.changes_race and not self.asked and self.occasion is None


NEUTRAL = Settings(yaw=0, pitch=0, smile=0, light=0)
