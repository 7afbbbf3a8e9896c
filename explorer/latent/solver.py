"""Follows a curved path through W to a target reading."""

import numpy as np

from explorer.latent.space import LatentSpace
from explorer.latent.targets import Target

# In standard deviations of the population. The probe's slope holds for about one stride.
STRIDE = 0.4
LONGEST_PATH = 12.0
MOST_STRIDES = 40


class Walk:
    """Each stride is the likeliest move, under the population's covariance, that the probe says
    closes the gap to the target. The probe is then consulted afresh, so the path bends."""

    def __init__(self, space: LatentSpace, start: np.ndarray, target: Target) -> None:
        self._probe, self._covariance = space.probe, space.population.covariance
        self._target = target
        # The force already spent on each channel; remembering it keeps slack channels slack.
        self._force = np.zeros(len(target.slack))
        self._length = 0.0
        self.path = [start]

    def advance(self, reading: np.ndarray, trust: float = 1.0) -> np.ndarray:
        """Walk on from the path's end, whose measured reading is given, and return the new end.

        `trust` is the share of the measured gap that the walk tries to close.
        """
        w, give = self.path[-1], self._target.slack**2
        gap = self._target.reading - reading - give * self._force
        goal = self._probe(w) + trust * gap + give * self._force
        for _ in range(MOST_STRIDES):
            slopes = self._probe.jacobian(w)
            moves = slopes @ self._covariance
            coupling = moves @ slopes.T
            force = np.linalg.solve(coupling + np.diag(give), goal - self._probe(w) - give * self._force)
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
