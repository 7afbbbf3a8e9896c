"""What the positions of the Explore tab's controls ask of a face."""

from collections.abc import Mapping

import numpy as np

from explorer.editing.settings import RANGES, Settings
from explorer.editing.targets import measured

SLIDERS = {
    "age": ("Age (years)", 1),
    "yaw": ("Yaw (degrees)", 1),
    "pitch": ("Pitch (degrees)", 1),
    "smile": ("Sad to smile", 0.05),
    "light": ("Light, left to right", 0.05),
}
# Name, title, step, lowest and highest, for the templates.
SLIDER_ROWS = [(name, *SLIDERS[name], *RANGES[name][:2]) for name in SLIDERS]


def resting_positions(attributes: np.ndarray) -> dict[str, float]:
    """Where the sliders stand for an unedited face. A slider that is back there asks for nothing."""
    positions = {}
    for name, value in measured(attributes).items():
        step = SLIDERS[name][1]
        positions[name] = round(float(np.clip(round(value / step) * step, RANGES[name].low, RANGES[name].high)), 2)
    return positions


def settings_at(attributes: np.ndarray, race: str, positions: Mapping[str, float]) -> Settings:
    """`attributes` are the unedited face's, and `positions` has those sliders that were touched."""
    moved: dict = {
        name: positions[name]
        for name, rest in resting_positions(attributes).items()
        if positions.get(name, rest) != rest
    }
    return Settings(race=race or None, race_amount=positions.get("race_amount", 1), **moved)
