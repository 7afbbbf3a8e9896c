"""What the meter says about a face, as a vector and in users' units.

No channel of the vector saturates, so a latent can be steered by it: the square root of age,
logits for `male`, the races, `happy` and `sad`, degrees, light, the skin's CIELAB colour, and how
much redder the lips are. A face that is to be edited also has the lookout's evidence for each covering,
which is 0 on a typical face.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, logit, softmax

from explorer.groups import RACES

LEARNT_CHANNELS = ("root_age", "male", *RACES, "yaw", "pitch", "happy", "sad", "light")
# The evidence at which each is plain to see.
COVERINGS = {"glasses": 3.0, "hat": 3.0, "hand": 1.5, "fringe": 4.0, "bystander": 1.4}
CHANNELS = (*LEARNT_CHANNELS, "skin_l", "skin_a", "skin_b", "lip_red", *COVERINGS)
ROOT_AGE, MALE, YAW, PITCH, HAPPY, SAD, LIGHT = (CHANNELS.index(name) for name in LEARNT_CHANNELS if name not in RACES)
RACE = slice(CHANNELS.index(RACES[0]), CHANNELS.index(RACES[-1]) + 1)
COVERING = slice(len(CHANNELS) - len(COVERINGS), len(CHANNELS))
SKIN = slice(CHANNELS.index("skin_l"), CHANNELS.index("skin_b") + 1)
LIP_RED = CHANNELS.index("lip_red")
MIRROR_SIGNS = np.array([-1 if name in ("yaw", "light") else 1 for name in LEARNT_CHANNELS], np.float32)
# The chance of `sad` on a neutral face, and on the saddest hundredth of generated faces.
SAD_AT_REST, SAD_AT_MOST = 0.1, 0.45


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
    return readings[..., COVERING] / list(COVERINGS.values())


def demographics_of(readings: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "age": age_of(readings),
        "gender": np.where(readings[:, MALE] > 0, "male", "female"),
        "race": np.array(RACES)[readings[:, RACE].argmax(1)],
    }


def describe(readings: np.ndarray) -> pd.DataFrame:
    """A row for each reading."""
    readings = np.atleast_2d(readings).astype(np.float64)
    return pd.DataFrame(
        demographics_of(readings)
        | {
            "race_confidence": race_chances(readings).max(1),
            "yaw": readings[:, YAW],
            "pitch": readings[:, PITCH],
            "smile": smile_of(readings),
            "light": readings[:, LIGHT],
        }
    )
