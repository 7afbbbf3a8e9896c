"""How childlike a latent's head is: 0 for the average adult and 1 for the average small child.

The meter reads a toddler's head with an adult's skin as a teenager. Asking for growth as well as
age keeps the solver from making such faces.
"""

from dataclasses import dataclass

import numpy as np

# Quantiles of age: about under 6, and 24 to 50. The meter is least sure of the faces between.
CHILDREN, ADULTS = 0.05, (0.38, 0.95)
# Chosen by eye on contact sheets. A head is nearly grown by 15.
GROWTH_BY_AGE = ((1, 3, 6, 9, 12, 15, 22), (1.15, 0.95, 0.68, 0.48, 0.31, 0.16, 0.0))
# A change of this many root-years follows the curve wholly; a smaller one mostly keeps the face's own growth.
WHOLE_CHANGE = 0.7
TIGHT, LOOSE = 0.02, 0.3


@dataclass(frozen=True)
class GrowthAxis:
    slope: np.ndarray
    offset: np.ndarray

    def __call__(self, w: np.ndarray) -> np.ndarray:
        return w @ self.slope + self.offset[0]


def growth_target(now: float, root_age_now: float, root_age_wanted: float) -> tuple[float, float]:
    """The growth that goes with an edit, and its slack. Growing older as an adult leaves it nearly free."""
    ages, growths = GROWTH_BY_AGE
    share = min(1, abs(root_age_wanted - root_age_now) / WHOLE_CHANGE)
    goal = now + share * (float(np.interp(root_age_wanted**2, ages, growths)) - now)
    return goal, LOOSE if share and root_age_wanted**2 >= ages[-1] else TIGHT


def fit_growth(latents: np.ndarray, ages: np.ndarray) -> GrowthAxis:
    from sklearn.linear_model import Ridge

    youngest, low, high = np.quantile(ages, [CHILDREN, *ADULTS])
    children, adults = latents[ages < youngest], latents[(ages > low) & (ages < high)]
    is_child = np.repeat([1.0, 0.0], [len(children), len(adults)])
    weights = np.where(is_child, 1 / is_child.mean(), 1) / 2
    slope = Ridge(30).fit(np.concatenate([children, adults]), is_child, weights).coef_
    slope = (slope / ((children.mean(0) - adults.mean(0)) @ slope)).astype(np.float32)
    return GrowthAxis(slope, np.array([-adults.mean(0) @ slope], np.float32))
