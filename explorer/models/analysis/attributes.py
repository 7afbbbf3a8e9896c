"""What the attribute estimator says about a face, as a vector and in users' units.

No channel of the vector saturates, so a latent can be steered by it: the square root of age,
logits for `male`, the races, `happy` and `sad`, degrees, light, the skin's CIELAB colour, and how
much redder the lips are. A face that is to be edited also has the occlusion detector's evidence for each occlusion
and adult trait, which is 0 on a typical face.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, logit, softmax

from explorer.core.groups import RACES

LEARNT_CHANNELS = ("root_age", "male", *RACES, "yaw", "pitch", "happy", "sad", "light")
# The evidence at which each is plain to see.
OCCLUSIONS = {"glasses": 3.0, "hat": 3.0, "hand": 1.5, "fringe": 4.0, "bystander": 1.4}
# Likewise, on a child.
ADULT_TRAITS = {"facial_hair": 1.5, "make_up": 2.7, "grey_hair": 2.5, "baldness": 4.5}
CHANNELS = (*LEARNT_CHANNELS, "skin_l", "skin_a", "skin_b", "lip_red", *OCCLUSIONS, *ADULT_TRAITS)
ROOT_AGE, MALE, YAW, PITCH, HAPPY, SAD, LIGHT = (CHANNELS.index(name) for name in LEARNT_CHANNELS if name not in RACES)
RACE = slice(CHANNELS.index(RACES[0]), CHANNELS.index(RACES[-1]) + 1)
ADULT_TRAIT = slice(len(CHANNELS) - len(ADULT_TRAITS), len(CHANNELS))
OCCLUSION = slice(ADULT_TRAIT.start - len(OCCLUSIONS), ADULT_TRAIT.start)
SKIN = slice(CHANNELS.index("skin_l"), CHANNELS.index("skin_b") + 1)
LIP_RED = CHANNELS.index("lip_red")
MIRROR_SIGNS = np.array([-1 if name in ("yaw", "light") else 1 for name in LEARNT_CHANNELS], np.float32)
# The chance of `sad` on a neutral face, and on the saddest hundredth of generated faces.
SAD_AT_REST, SAD_AT_MOST = 0.1, 0.45


def age_of(attributes: np.ndarray) -> np.ndarray:
    return np.maximum(attributes[..., ROOT_AGE], 0) ** 2


def smile_of(attributes: np.ndarray) -> np.ndarray:
    sadness = (expit(attributes[..., SAD]) - SAD_AT_REST) / (SAD_AT_MOST - SAD_AT_REST)
    return expit(attributes[..., HAPPY]) - np.clip(sadness, 0, 1)


def expression_logits(smile: float) -> np.ndarray:
    """The `happy` and `sad` channels that read as `smile`."""
    happy = np.interp(smile, [-1, 0, 0.1, 1], [0.01, 0.03, 0.1, 0.98])
    return logit([happy, np.interp(smile, [-1, 0, 1], [SAD_AT_MOST, SAD_AT_REST, 0.003])])


def race_chances(attributes: np.ndarray) -> np.ndarray:
    return softmax(attributes[..., RACE], axis=-1)


def race_of(attributes: np.ndarray) -> str:
    return RACES[race_chances(attributes).argmax()]


def cell_chances(attributes: np.ndarray) -> np.ndarray:
    """In the order of `groups.CELLS`."""
    genders = expit(attributes[..., MALE, None] * np.array([-1, 1], np.float32))
    return (race_chances(attributes)[..., None] * genders[..., None, :]).reshape(*attributes.shape[:-1], -1)


def occlusion(attributes: np.ndarray) -> np.ndarray:
    """For each occlusion: 0 on a typical face, and above 1 where it is there."""
    return attributes[..., OCCLUSION] / list(OCCLUSIONS.values())


def adult_traits(attributes: np.ndarray) -> np.ndarray:
    """For each trait: above 1 where it is there."""
    return attributes[..., ADULT_TRAIT] / list(ADULT_TRAITS.values())


def demographics_of(attributes: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "age": age_of(attributes),
        "gender": np.where(attributes[:, MALE] > 0, "male", "female"),
        "race": np.array(RACES)[attributes[:, RACE].argmax(1)],
    }


def describe(attributes: np.ndarray) -> pd.DataFrame:
    """A row for each face."""
    attributes = np.atleast_2d(attributes).astype(np.float64)
    return pd.DataFrame(
        demographics_of(attributes)
        | {
            "race_confidence": race_chances(attributes).max(1),
            "yaw": attributes[:, YAW],
            "pitch": attributes[:, PITCH],
            "smile": smile_of(attributes),
            "light": attributes[:, LIGHT],
        }
    )
