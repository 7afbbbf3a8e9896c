"""What the meter says about a face, as a vector and in users' units.

No channel of the vector saturates, so a latent can be steered by it: the square root of age,
logits for `male`, the races, `happy` and `sad`, degrees, light, the evidence for each covering (0 on
a typical face), the skin's CIELAB colour, and how much redder the lips are.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, logit, softmax

from explorer.groups import RACES

COVERINGS = ("glasses", "hat", "hand")
LEARNT_CHANNELS = ("root_age", "male", *RACES, "yaw", "pitch", "happy", "sad", "light", *COVERINGS)
CHANNELS = (*LEARNT_CHANNELS, "skin_l", "skin_a", "skin_b", "lip_red")
ROOT_AGE, MALE, YAW, PITCH, HAPPY, SAD, LIGHT = (
    CHANNELS.index(name) for name in LEARNT_CHANNELS if name not in RACES + COVERINGS
)
RACE = slice(CHANNELS.index(RACES[0]), CHANNELS.index(RACES[-1]) + 1)
COVERING = slice(CHANNELS.index(COVERINGS[0]), CHANNELS.index(COVERINGS[-1]) + 1)
SKIN = slice(CHANNELS.index("skin_l"), CHANNELS.index("skin_b") + 1)
LIP_RED = CHANNELS.index("lip_red")
MIRROR_SIGNS = np.array([-1 if name in ("yaw", "light") else 1 for name in LEARNT_CHANNELS], np.float32)
# The chance of `sad` on a neutral face, and on the saddest hundredth of generated faces.
SAD_AT_REST, SAD_AT_MOST = 0.1, 0.45
# The evidence at which each covering is plain to see.
COVERED = np.array([3.0, 3.0, 2.0])


def age_of(readings: np.ndarray) -> np.ndarray:
    return np.maximum(readings[..., ROOT_AGE], 0) ** 2


def smile_of(readings: np.ndarray) -> np.ndarray:
    sadness = (expit(readings[..., SAD]) - SAD_AT_REST) / (SAD_AT_MOST - SAD_AT_REST)
    return expit(readings[..., HAPPY]) - np.clip(sadness, 0, 1)


def expression_logits(smile: float) -> np.ndarray:
    """The `happy` and `sad` channels that read as `smile`."""
    happy = np.interp(smile, [-1, 0, 0.1, 1], [0.01, 0.03, 0.1, 0.98])
    return logit([happy, np.interp(smile, [-1, 0, 1], [SAD_AT_MOST, SAD_AT_REST, 0.003])])


def race_chances(readings: np.ndarray) -> np.ndarray:
    return softmax(readings[..., RACE], axis=-1)


def coverage(readings: np.ndarray) -> np.ndarray:
    """For each covering: 0 on a typical face, and above 1 where it is there."""
    return readings[..., COVERING] / COVERED


def describe(readings: np.ndarray) -> pd.DataFrame:
    """A row for each reading."""
    readings = np.atleast_2d(readings).astype(np.float64)
    races = race_chances(readings)
    return pd.DataFrame(
        {
            "age": age_of(readings),
            "gender": np.where(readings[:, MALE] > 0, "male", "female"),
            "race": np.array(RACES)[races.argmax(1)],
            "race_confidence": races.max(1),
            "yaw": readings[:, YAW],
            "pitch": readings[:, PITCH],
            "smile": smile_of(readings),
            "light": readings[:, LIGHT],
        }
    )
