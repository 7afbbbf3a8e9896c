"""How childlike a latent's head is: 0 for the average adult and 1 for the average small child.

The attribute estimator can be satisfied by a change of skin on a head that is too young or too old. Asking also for
the growth that unedited faces of that age have keeps the solver from making such faces.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

# Quantiles of age: about under 6, and 24 to 50. The attribute estimator is least sure of the faces between.
CHILDREN, ADULTS = 0.05, (0.38, 0.95)
CURVE_AGES = np.array([1, 3, 6, 9, 12, 15, 18, 23])
# The faces within about this many root-years of an age give its growth.
CURVE_WIDTH = 0.2
# A change of this many root-years follows the curve wholly; a smaller one mostly keeps the face's own growth.
WHOLE_CHANGE = 0.7
TIGHT, LOOSE = 0.07, 0.3


@dataclass(frozen=True)
class GrowthAxis:
    slope: np.ndarray
    offset: np.ndarray
    curve: np.ndarray
    """The growth of unedited faces at each of `CURVE_AGES`."""

    def __call__(self, w: np.ndarray) -> np.ndarray:
        return w @ self.slope + self.offset[0]

    def target(self, w: np.ndarray, root_age_now: float, root_age_wanted: float) -> tuple[float, float]:
        """The growth that goes with an edit, and its slack. Growing older as an adult leaves it nearly free."""
        now, age = float(self(w)), root_age_wanted**2
        share = min(1, abs(root_age_wanted - root_age_now) / WHOLE_CHANGE)
        goal = now + share * (float(np.interp(age, CURVE_AGES, self.curve)) - now)
        return goal, LOOSE if share and age >= CURVE_AGES[-1] else TIGHT


def fit_growth(latents: np.ndarray, ages: np.ndarray) -> GrowthAxis:
    from sklearn.linear_model import Ridge

    youngest, low, high = np.quantile(ages, [CHILDREN, *ADULTS])
    children, adults = latents[ages < youngest], latents[(ages > low) & (ages < high)]
    is_child = np.repeat([1.0, 0.0], [len(children), len(adults)])
    weights = np.where(is_child, 1 / is_child.mean(), 1) / 2
    slope = Ridge(30).fit(np.concatenate([children, adults]), is_child, weights).coef_
    slope = slope / ((children.mean(0) - adults.mean(0)) @ slope)
    offset = -adults.mean(0) @ slope
    nearness = softmax(-(((np.sqrt(ages) - np.sqrt(CURVE_AGES)[:, None]) / CURVE_WIDTH) ** 2), axis=1)
    return GrowthAxis(
        *(np.asarray(part, np.float32) for part in (slope, [offset], nearness @ latents @ slope + offset))
    )
