"""Which photographs are compared, and which of their pictures stand for each interval."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from explorer.evaluation.photograph_pairs import different_people, same_person
from explorer.studies.ageing.folder import AGES, CONTROL, ORIGINAL, PICTURES
from explorer.studies.ageing.portraits import AGED

DECADE = 10
SYNTHETIC, REAL = "synthetic", "real"


class Series(NamedTuple):
    """One curve. Pairs are [2, comparisons] of photographs: the enrolled original, then the probe."""

    ageing: str
    """`original`, `control`, `synthetic` or `real`."""
    years: int
    picture: np.ndarray
    """For each photograph, which of its `PICTURES` is the probe."""
    has: np.ndarray
    """Which photographs have such a picture."""
    mated_pairs: np.ndarray
    non_mated_pairs: np.ndarray


def decades(years: np.ndarray) -> np.ndarray:
    return DECADE * np.floor(years / DECADE + 0.5).astype(int)


def all_series(photographs: pd.DataFrame) -> Iterator[Series]:
    """`photographs` is indexed from 0."""
    is_aged = (photographs["status"] == AGED).to_numpy()
    ages = photographs["age"].to_numpy(float)
    labelled = np.where(photographs["age_from"] == "label", ages, np.nan)
    mated_pairs, non_mated_pairs = same_person(photographs[is_aged]), different_people(photographs[is_aged])
    # Two photographs that are decades apart already would add their own years to those being tested.
    mated_pairs = mated_pairs[:, ~(np.abs(labelled[mated_pairs[1]] - labelled[mated_pairs[0]]) > DECADE)]
    for name in (ORIGINAL, CONTROL):
        yield Series(name, 0, np.full(len(ages), PICTURES.index(name)), is_aged, mated_pairs, non_mated_pairs)

    intervals = decades(np.subtract(AGES, np.nan_to_num(ages)[:, None]))
    for years in np.unique(intervals[is_aged]).tolist():
        has, picture = (intervals == years).any(1), len(PICTURES) - len(AGES) + (intervals == years).argmax(1)
        pairs = (each[:, has[each[1]]] for each in (mated_pairs, non_mated_pairs))
        yield Series(SYNTHETIC, years, picture, has & is_aged, *pairs)

    has_label = np.isfinite(labelled)
    real = same_person(photographs[has_label])
    real = real[:, is_aged[real[0]] & (labelled[real[1]] >= labelled[real[0]])]
    gaps = decades(labelled[real[1]] - labelled[real[0]])
    for years in np.unique(gaps).tolist() if gaps.any() else ():
        yield Series(REAL, years, np.zeros(len(ages), int), has_label, real[:, gaps == years], non_mated_pairs[:, :0])
