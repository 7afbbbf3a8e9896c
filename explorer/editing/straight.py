"""The published edits: one fixed step along each boundary's normal, with no feedback."""

from collections.abc import Iterable

import numpy as np

from explorer.core.groups import RACES
from explorer.editing.boundaries import Boundary, condition, edit, neutralise
from explorer.editing.settings import Settings
from explorer.editing.sliders import Slider
from explorer.models.analysis.attributes import HAPPY, LIGHT, MALE, PITCH, RACE, ROOT_AGE, SAD, YAW

BOUNDARY_CHANNELS = {
    "age": ROOT_AGE,
    "yaw": YAW,
    "pitch": PITCH,
    "happy": HAPPY,
    "sad": SAD,
    "illumination": LIGHT,
    "gender": MALE,
} | {race: RACE.start + index for index, race in enumerate(RACES)}
CONDITIONS = ("age", "gender", "yaw", "pitch")


def direction(boundaries: dict[str, Boundary], name: str, conditioned: bool, held: Iterable[Slider] = ()) -> np.ndarray:
    """Scaled so that a step of one changes the boundary's attribute by one, on average."""
    boundary = boundaries[name]
    others = [boundaries[other].normal for other in CONDITIONS if conditioned and other != name]
    others += [slider.vectors[0] for slider in held]
    normal = condition(boundary.normal, *others) if others else boundary.normal
    return normal / (boundary.slope * (normal @ boundary.normal))


def straight_path(
    boundaries: dict[str, Boundary],
    start: np.ndarray,
    change: np.ndarray,
    settings: Settings,
    conditioned: bool,
) -> list[np.ndarray]:
    """A point after each setting. `change` is the target attributes less the measured ones."""
    steps = {
        "age": settings.age,
        "yaw": settings.yaw,
        "pitch": settings.pitch,
        "illumination": settings.light,
    }
    if settings.smile is not None:
        steps["happy"] = settings.smile
        steps["sad"] = settings.smile if settings.smile < 0 else None
    if settings.race is not None:
        steps[settings.race] = settings.race_amount
    path = [start]
    for name, asked in steps.items():
        if name in ("yaw", "pitch") and asked == 0 and not settings.sliders:
            path.append(neutralise(path[-1], boundaries[name]))
        elif asked is not None:
            step = float(change[BOUNDARY_CHANNELS[name]])
            path.append(edit(path[-1], direction(boundaries, name, conditioned, settings.sliders), step))
    return path
