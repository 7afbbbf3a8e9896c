"""Follows a curved path through W to target attributes."""

import numpy as np

from explorer.core.errors import ExplorerError
from explorer.core.groups import RACES
from explorer.editing.occasions import SCENE_SLACK, scene_of
from explorer.editing.settings import Settings
from explorer.editing.space import LatentSpace
from explorer.editing.straight import BOUNDARY_CHANNELS
from explorer.editing.targets import Target, target_for
from explorer.models.analysis.attributes import ROOT_AGE

# In standard deviations of the population. The regressor's slope holds for about one stride.
STRIDE, SHORTEST_STRIDE = 0.4, 0.025
LONGEST_PATH = 9.0
MOST_STRIDES = 30
# Closing the whole measured gap at once overshoots where the regressor's slope is too shallow.
TRUST = 0.8
# Young adults all read much the same age, however near they are to childhood, and faces far from a
# race all read alike for it. There the regressor has no slope to follow, so boundaries lend this share of theirs.
BOUNDARY_SHARES = {"age": 0.35} | dict.fromkeys(RACES, 0.6)
AGE_TRUST = (0.15, 1.5)
HELD_SLACK = 0.02
# How far a unit embedding may move for the same cost as one standard deviation in W.
IDENTITY_SLACK = 0.04


def _linear_channels(space: LatentSpace, start: np.ndarray, settings: Settings) -> tuple[np.ndarray, ...]:
    """The slopes, wanted values and slack of the held sliders and of the occasion's scene."""
    held = np.array([slider.vectors[0] for slider in settings.sliders], np.float32).reshape(-1, len(start))
    parts = [(held, held @ start, np.full(len(held), HELD_SLACK))]
    if settings.occasion is not None:
        if (slopes := space.scene_slopes) is None:
            raise ExplorerError("These boundaries are too old to draw another occasion. Run train-boundaries again.")
        scene = slopes @ space.population.mean + scene_of(start, settings.occasion)
        parts.append((slopes, scene, np.full(len(slopes), SCENE_SLACK)))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def freedom_keeping_identity(space: LatentSpace, w: np.ndarray) -> np.ndarray:
    """The population's freedom, less the moves that would change this face's embedding."""
    freedom = space.population.freedom
    if not space.embedding_regressor:
        return freedom
    slopes = space.embedding_regressor.jacobian(w)
    moves = slopes @ freedom
    give = IDENTITY_SLACK**2 * np.eye(len(slopes), dtype=np.float32)
    return freedom - moves.T @ np.linalg.solve(moves @ slopes.T + give, moves)


class Walk:
    """Each stride is the likeliest move, under the population's `freedom`, that the regressor says
    closes the gap to the target. The regressor is then consulted afresh, so the path bends."""

    def __init__(
        self,
        space: LatentSpace,
        start: np.ndarray,
        target: Target,
        settings: Settings | None = None,
        freedom: np.ndarray | None = None,
    ) -> None:
        """`settings` brings the sliders to hold, and the occasion."""
        self._regressor = space.regressor
        self._freedom = space.population.freedom if freedom is None else freedom
        self._lent = [BOUNDARY_CHANNELS[name] for name in BOUNDARY_SHARES]
        self._shares = np.array(list(BOUNDARY_SHARES.values()))
        self._lent_slopes = np.stack(
            [space.boundaries[name].slope * space.boundaries[name].normal for name in BOUNDARY_SHARES]
        )
        self._growth = space.growth
        self._linear, wanted, slack = _linear_channels(space, start, settings or Settings())
        # The walk's channels are the attributes, and then growth and the linear ones, which need no picture.
        self._wanted = np.hstack([target.attributes, target.growth, wanted])
        self._give = np.hstack([target.slack, target.growth_slack, slack]) ** 2
        # The force already spent on each channel; remembering it keeps slack channels slack.
        self._force = np.zeros(len(self._wanted))
        self._length = 0.0
        self._ages: list[tuple[float, float]] = []
        self.path = [start]

    def _predict(self, w: np.ndarray) -> np.ndarray:
        attributes = self._regressor(w)
        attributes[self._lent] += self._shares * (self._lent_slopes @ w - attributes[self._lent])
        return np.hstack([attributes, self._growth(w), self._linear @ w])

    def _slopes(self, w: np.ndarray) -> np.ndarray:
        slopes = self._regressor.jacobian(w)
        slopes[self._lent] += self._shares[:, None] * (self._lent_slopes - slopes[self._lent])
        return np.vstack([slopes, self._growth.slope, self._linear])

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
        travelled = STRIDE
        for _ in range(MOST_STRIDES):
            if travelled >= STRIDE:
                slopes, travelled = self._slopes(w), 0.0
                moves = slopes @ self._freedom
                coupling = moves @ slopes.T
            force = np.linalg.solve(coupling + np.diag(give), goal - self._predict(w) - give * self._force)
            length = np.sqrt(force @ coupling @ force)
            stride = min(length, STRIDE, LONGEST_PATH - self._length)
            if stride < SHORTEST_STRIDE:
                break
            force *= stride / length
            w = w + force.astype(np.float32) @ moves
            self._force += force
            self._length, travelled = self._length + stride, travelled + stride
            self.path.append(w)
        return w


def predicted_edit(space: LatentSpace, w: np.ndarray, settings: Settings) -> np.ndarray:
    """The end of an edit for which no picture at all is rendered."""
    attributes = space.regressor(w)
    return Walk(space, w, target_for(space, w, attributes, settings)).advance(attributes)
