"""An adult's age from the meter's reading of their portrait. The meter takes older people for younger than they are."""

import numpy as np

from explorer.readings import age_of

# Ages, and the mean reading at each. `python -m training.age_scale` prints those from 20 to 80.
READINGS = {0: 0, 20: 19.9, 30: 27.5, 40: 35.7, 50: 43.6, 60: 51.2, 70: 57.3, 80: 66.4, 120: 100}


def apparent_age(reading: np.ndarray) -> float:
    return float(np.interp(age_of(reading), list(READINGS.values()), list(READINGS)))
