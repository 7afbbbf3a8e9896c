"""Finds where in the generator's input noise each cell's adults lie, by the cross-entropy method.

The rarest cells pass the screens once in 100,000 seeds or less. Drawing around their place gives much the same faces as
screening that many, and the mapping network still makes each latent, so nobody is edited from another race.
"""

import numpy as np

from explorer.core.groups import CELLS
from explorer.core.parallel import parallel_map
from explorer.editing.screening import margins
from explorer.editing.space import LatentSpace
from explorer.editing.training.spreading import in_parts
from explorer.models.generators.generator import Generator

# A longer shift would pass more seeds, but make a cell's faces more alike.
ENOUGH_PASSING = 0.05
ELITE, MOST_ROUNDS, A_ROUND = 0.1, 12, 1500


def fit_noise_shifts(space: LatentSpace, generator: Generator, noise: np.ndarray) -> np.ndarray:
    """[cells, noise size]. Only directions that change an attribute are used, so that no identity is favoured."""
    people = in_parts(lambda part: space.people(generator.mapped(part)), noise)
    screened = np.column_stack([space.regressor(people), space.growth(people)])
    directions = np.linalg.qr(noise.T @ (screened - screened.mean(0)))[0]

    def shift_of(cell: int) -> np.ndarray:
        rng, shift = np.random.default_rng(cell), np.zeros(noise.shape[1])
        for _ in range(MOST_ROUNDS):
            drawn = noise[rng.choice(len(noise), A_ROUND, replace=False)] + shift
            found = margins(space, space.people(generator.mapped(drawn)), cell)
            if np.mean(found > 0) >= ENOUGH_PASSING:
                break
            elite = drawn[found >= np.quantile(found, 1 - ELITE)].mean(0)
            shift = (shift + directions @ (directions.T @ elite)) / 2
        return shift

    return np.array(list(parallel_map(shift_of, range(len(CELLS)))), np.float32)
