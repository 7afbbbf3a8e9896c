"""The groups of subjects that figures are given for."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from explorer.core.groups import GENDERS, POOLED, RACES


class Subset(NamedTuple):
    gender: str = POOLED
    race: str = POOLED

    def holds(self, subjects: pd.DataFrame) -> np.ndarray:
        return np.all([(subjects[name] == label) | (label == POOLED) for name, label in self._asdict().items()], axis=0)


class Group(NamedTuple):
    age_group: str
    gender: str = POOLED
    race: str = POOLED


def subsets_of(subjects: pd.DataFrame) -> dict[Subset, np.ndarray]:
    """Everyone, then each gender and each race that occurs, with whether each subject belongs to it."""
    races = dict.fromkeys([*RACES, *sorted(set(subjects["race"].dropna()))])
    subsets = [Subset(), *map(Subset, GENDERS), *(Subset(race=race) for race in races)]
    return {subset: members for subset in subsets if (members := subset.holds(subjects)).any()}
