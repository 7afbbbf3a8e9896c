"""Makes a face Black by the difference between the average latents of its own race and of Black people.

The generator's Black faces lie so far from its others that a walk by the regressor's slope only dims the picture. The
other races are reached as well or better by that walk.
"""

from functools import cache

import numpy as np

from explorer.core.groups import CELLS, GENDERS, RACES
from explorer.editing.screening import cell_seeds, people_of
from explorer.editing.space import LatentSpace
from explorer.models.analysis.attributes import MALE, cell_chances, race_chances
from explorer.models.generators.generator import Generator

SHIFTED_RACE = "black"
DRAWN, CLEAREST = 400, 60


class RaceShift:
    def __init__(self, space: LatentSpace, generator: Generator) -> None:
        self._space, self._generator = space, generator
        self._average = cache(self._average_of)

    def _average_of(self, race: str, gender: str) -> np.ndarray:
        cell = CELLS.index((race, gender))
        people = people_of(self._space, self._generator, cell_seeds(cell, DRAWN, np.random.default_rng(0)))
        return people[np.argsort(-cell_chances(self._space.regressor(people))[:, cell])[:CLEAREST]].mean(0)

    def towards(self, race: str | None, attributes: np.ndarray) -> np.ndarray | None:
        """None for a face that is at least half as likely to be of that race as of any other."""
        if race != SHIFTED_RACE or self._space.noise_shifts is None:
            return None
        chances, gender = race_chances(attributes), GENDERS[int(attributes[MALE] > 0)]
        if (share := 1 - 2 * chances[RACES.index(race)] / chances.max()) <= 0:
            return None
        own = chances @ np.array([self._average(each, gender) for each in RACES])
        return (share * (self._average(race, gender) - own)).astype(np.float32)
