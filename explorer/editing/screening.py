"""Predicts, with no rendering, which seeds could be adult subjects of a cell."""

from collections.abc import Iterable

import numpy as np

from explorer.core.groups import CELLS, RACES
from explorer.editing.space import TRUNCATION, LatentSpace
from explorer.models.analysis.attributes import ADULT_TRAIT, MALE, RACE, age_of, occlusion
from explorer.models.generators.generator import Generator

# Each cell has a range of seeds of its own, whose noise is shifted to where the generator draws that cell.
FIRST_CELL_SEED, SEEDS_A_CELL = 2**31, 2**26
# The regressor errs by a few years, and the oldest faces are too far from any child.
LIKELY_ADULT = (25, 58)
# An adult with a childlike head leaves no room for a teenager.
GROWN = 0.15
# Before truncation. The children of a more remote adult mostly end where the generator draws poorly.
NEAR = 1.03
# How much further from the mean spreading may take a face.
SPREAD = 0.2
CLEAR_GENDER = 1.0
# In logits, over the next likeliest race.
CLEAR_RACE = 0.2
# Occlusions turn to smears on the way to childhood.
LIKELY_BARE = 0.5
# No edit takes a full beard, heavy make-up or baldness wholly off a child.
STRONG_TRAIT = 4.0


def cell_seeds(cell: int, count: int, rng: np.random.Generator) -> np.ndarray:
    return FIRST_CELL_SEED + cell * SEEDS_A_CELL + rng.integers(SEEDS_A_CELL, size=count)


def people_of(
    space: LatentSpace, generator: Generator, seeds: Iterable[int], truncation: float = TRUNCATION
) -> np.ndarray:
    """The latents of the people whom the seeds stand for."""
    noise = generator.noise(seeds := list(seeds))
    if space.noise_shifts is not None:
        cells = (np.array(seeds, np.int64) - FIRST_CELL_SEED) // SEEDS_A_CELL
        is_shifted = (cells >= 0) & (cells < len(CELLS))
        noise[is_shifted] += space.noise_shifts[cells[is_shifted]]
    return space.people(generator.mapped(noise), truncation)


def margins(space: LatentSpace, people: np.ndarray, cell: int, truncation: float = TRUNCATION) -> np.ndarray:
    """By how much each passes the screen that it comes nearest to failing, roughly in standard deviations."""
    predicted, (race, gender) = space.regressor(people), CELLS[cell]
    ages, races, own = age_of(predicted), predicted[:, RACE], RACES.index(race)
    each = (
        np.minimum(ages - LIKELY_ADULT[0], LIKELY_ADULT[1] - ages) / 12,
        (LIKELY_BARE - occlusion(predicted).max(1)) / 0.5,
        (STRONG_TRAIT - predicted[:, ADULT_TRAIT].max(1)) / 1.5,
        (GROWN - space.growth(people)) / 0.4,
        (NEAR * truncation + SPREAD - space.population.remoteness(people)) / 0.1,
        (predicted[:, MALE] * (1 if gender == "male" else -1) - CLEAR_GENDER) / 4,
        (races[:, own] - np.delete(races, own, 1).max(1) - CLEAR_RACE) / 1.5,
    )
    return np.min(each, axis=0)
