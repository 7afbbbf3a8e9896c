"""Follows a curved path through W to target attributes."""

from collections.abc import Iterable

import numpy as np

from explorer.core.groups import RACES
from explorer.editing.settings import Settings
from explorer.editing.sliders import Slider
from explorer.editing.space import LatentSpace
from explorer.editing.straight import BOUNDARY_CHANNELS
from explorer.editing.targets import Target, target_for
from explorer.models.analysis.attributes import ROOT_AGE

# In standard deviations of the population. The regressor's slope holds for about one stride.
STRIDE = 0.4
LONGEST_PATH = 9.0
MOST_STRIDES = 30
# Closing the whole measured gap at once overshoots where the regressor's slope is too shallow.
TRUST = 0.8
# Young adults all read much the same age, however near they are to childhood, and faces far from a
# race all read alike for it. There the regressor has no slope to follow, so boundaries lend this share of theirs.
BOUNDARY_SHARES = {"age": 0.35} | dict.fromkeys(RACES, 0.6)
AGE_TRUST = (0.15, 1.5)
HELD_SLACK = 0.02


class Walk:
    """Each stride is the likeliest move, under the population's `freedom`, that the regressor says
    closes the gap to the target. The regressor is then consulted afresh, so the path bends."""

    def __init__(self, space: LatentSpace, start: np.ndarray, target: Target, held: Iterable[Slider] = ()) -> None:
        self._regressor, self._freedom = space.regressor, space.population.freedom
        self._lent = [BOUNDARY_CHANNELS[name] for name in BOUNDARY_SHARES]
        self._shares = np.array(list(BOUNDARY_SHARES.values()))
        self._lent_slopes = np.stack(
            [space.boundaries[name].slope * space.boundaries[name].normal for name in BOUNDARY_SHARES]
        )
        self._growth = space.growth
        self._held = np.array([slider.vectors[0] for slider in held], np.float32).reshape(-1, len(start))
        # The walk's channels are the attributes, and then growth and the held boundaries, which need no picture.
        self._wanted = np.hstack([target.attributes, target.growth, self._held @ start])
        self._give = np.hstack([target.slack, target.growth_slack, [HELD_SLACK] * len(self._held)]) ** 2
        # The force already spent on each channel; remembering it keeps slack channels slack.
        self._force = np.zeros(len(self._wanted))
        self._length = 0.0
        self._ages: list[tuple[float, float]] = []
        self.path = [start]

    def _predict(self, w: np.ndarray) -> np.ndarray:
        attributes = self._regressor(w)
        attributes[self._lent] += self._shares * (self._lent_slopes @ w - attributes[self._lent])
        return np.hstack([attributes, self._growth(w), self._held @ w])

    def _slopes(self, w: np.ndarray) -> np.ndarray:
        slopes = self._regressor.jacobian(w)
        slopes[self._lent] += self._shares[:, None] * (self._lent_slopes - slopes[self._lent])
        return np.vstack([slopes, self._growth.slope, self._held])

    def _trust(self) -> np.ndarray:
        """The share of each measured gap to close. A face falls from adult to child over a short
        stretch, so age goes by the secant to the nearest estimate on the target's other side."""
        trust = np.full(len(self._force), TRUST if len(self._ages) > 1 else 1.0)
        *earlier, (predicted, measured) = self._ages
        wanted = self._wanted[ROOT_AGE]
        beyond = [pair for pair in earlier if (pair[1] - wanted) * (measured - wanted) < 0]
        if earlier and (other := (beyond or earlier)[-1])[1] != measured:
            secant = (predicted - other[0]) / (measured - other[1])
            trust[ROOT_AGE] = np.clip(secant, *AGE_TRUST) if secant > 0 else TRUST
        return trust

    def advance(self, attributes: np.ndarray) -> np.ndarray:
        """Walk on from the path's end, whose measured attributes are given, and return the new end."""
        w, give = self.path[-1], self._give
        predicted = self._predict(w)
        self._ages.append((predicted[ROOT_AGE], attributes[ROOT_AGE]))
        gap = self._wanted - np.append(attributes, predicted[len(attributes) :]) - give * self._force
        goal = predicted + self._trust() * gap + give * self._force
        for _ in range(MOST_STRIDES):
            slopes = self._slopes(w)
            moves = slopes @ self._freedom
            coupling = moves @ slopes.T
            force = np.linalg.solve(coupling + np.diag(give), goal - self._predict(w) - give * self._force)
            length = np.sqrt(force @ coupling @ force)
            stride = min(length, STRIDE, LONGEST_PATH - self._length)
            if stride < 0.01:
                break
            force *= stride / length
            w = w + force.astype(np.float32) @ moves
            self._force += force
            self._length += stride
            self.path.append(w)
        return w


def predicted_edit(space: LatentSpace, w: np.ndarray, settings: Settings) -> np.ndarray:
    """The end of an edit for which no picture at all is rendered."""
    attributes = space.regressor(w)
    return Walk(space, w, target_for(space, w, attributes, settings)).advance(attributes)
