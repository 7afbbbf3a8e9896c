"""An adult's age from the meter's reading of their portrait. The meter takes older people for younger than they are."""

import numpy as np

from explorer.readings import age_of

# Readings, and the median age of those who give them. `python -m training.age_scale` prints those from 30 to 70.
# Up to 20 the reading stands, so that nobody passes for an adult by this correction.
AGES = {0: 0, 20: 20, 30: 32, 40: 45, 50: 55, 60: 66, 70: 80, 100: 120}


def apparent_age(reading: np.ndarray) -> float:
    return float(np.interp(age_of(reading), list(AGES), list(AGES.values())))
