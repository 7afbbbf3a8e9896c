"""The faces' labels in the attribute estimator's channels, and the losses for age, gender and race."""

import numpy as np
import pandas as pd
from torch import Tensor
from torch.nn import functional

from explorer.core.groups import RACES
from explorer.models.analysis.attributes import LEARNT_CHANNELS, MALE, RACE, ROOT_AGE

# DPR's left-right harmonic at a light of 1: clearly lit from one side.
HARMONIC_AT_FULL_LIGHT = 0.25
# UTKFace has no label for these two, and files many of their faces under White.
UTK_WHITE = ("white", "middle_eastern", "latino_hispanic")


def targets_of(faces: pd.DataFrame) -> np.ndarray:
    """A row a face in the attribute estimator's channels, NaN where unknown. Race channels mark possible races."""
    targets = faces.reindex(columns=list(LEARNT_CHANNELS))
    targets["light"] /= HARMONIC_AT_FULL_LIGHT
    targets["male"] = faces["gender"].map({"female": 0.0, "male": 1.0})
    loosely_white = (faces["source"] == "utkface") & (faces["race"] == "white")
    for race in RACES:
        possible = (faces["race"] == race) | (loosely_white & (race in UTK_WHITE))
        targets[race] = possible.astype(float).where(faces["race"].notna())
    return targets.to_numpy(np.float32)


def age_bands_of(faces: pd.DataFrame) -> np.ndarray:
    """The lowest and highest root age that each face's label allows."""
    return np.sqrt(faces[["youngest", "oldest"]].to_numpy(np.float32))


def demographic_losses(found: Tensor, wanted: Tensor, bands: Tensor) -> dict[str, Tensor]:
    known, wanted = ~wanted.isnan(), wanted.nan_to_num()
    aged, bands = ~bands[:, 0].isnan(), bands.nan_to_num()
    age = found[:, ROOT_AGE]
    outside = (age - age.detach().clamp(bands[:, 0], bands[:, 1])).abs()
    log_races = found[:, RACE].log_softmax(1)
    possible = (log_races - 30 * (1 - wanted[:, RACE])).logsumexp(1)
    gender = functional.binary_cross_entropy_with_logits(found[:, MALE], wanted[:, MALE], reduction="none")
    return {
        "age": ((outside + 0.25 * (age - bands.mean(1)).abs()) * aged).mean(),
        "gender": 1.5 * (gender * known[:, MALE]).mean(),
        "race": ((-0.97 * possible - 0.03 * log_races.mean(1)) * known[:, RACE.start]).mean(),
    }
