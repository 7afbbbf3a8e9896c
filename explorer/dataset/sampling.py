"""Draws seeds and deals them to the cells, by the probe's predictions and with no rendering."""

from collections import Counter, defaultdict, deque

import numpy as np

from explorer.dataset.balancing import Cell
from explorer.dataset.recipe import Recipe
from explorer.editor import Editor
from explorer.errors import ExplorerError
from explorer.groups import GENDERS, RACES
from explorer.readings import MALE, age_of, coverage, race_chances

# The shipped models were trained on seeds above this.
SEED_RANGE = 2**31
DEALT_A_BLOCK = 4
# The probe errs by a few years, and the oldest faces are too far from any child.
LIKELY_ADULT = (27, 55)
# An adult with a childlike head leaves no room for a teenager.
GROWN = 0.05
# Before truncation. The children of a more remote adult mostly end where the generator draws poorly.
NEAR = 1.03
CLEAR_GENDER = 2.0
# Coverings turn to smears on the way to childhood.
LIKELY_BARE = 0.35
LIKELY_OF_RACE = 0.95
MOST_EMPTY_BLOCKS = 50


def deal(predicted: np.ndarray, cells: list[Cell]) -> dict[Cell, list[int]]:
    """Rows for each cell: in drawn order those who already belong, then the nearest of the rest,
    whose race will be edited."""
    ages, chances = age_of(predicted), race_chances(predicted)
    free = (ages >= LIKELY_ADULT[0]) & (ages <= LIKELY_ADULT[1]) & (coverage(predicted).max(1) < LIKELY_BARE)
    dealt: dict[Cell, list[int]] = {cell: [] for cell in cells}
    for least_chance in (LIKELY_OF_RACE, 0):
        for cell, rows in dealt.items():
            chance = chances[:, RACES.index(cell.race)]
            of_gender = predicted[:, MALE] * (1 if cell.gender == "male" else -1) > CLEAR_GENDER
            eligible = np.flatnonzero(free & of_gender & (chance >= least_chance))
            ranked = eligible[np.argsort(-np.minimum(chance[eligible], LIKELY_OF_RACE), kind="stable")]
            rows += ranked[: DEALT_A_BLOCK - len(rows)].tolist()
            free[rows] = False
    return dealt


class Sampler:
    """An endless queue of seeds for each cell. The queues depend on the recipe alone, not on the
    order in which they are drawn from, so replacing one subject leaves the others as they were."""

    def __init__(self, recipe: Recipe, editor: Editor, cells: list[Cell]) -> None:
        self._recipe, self._editor, self._cells = recipe, editor, cells
        self._queues: dict[Cell, deque[int]] = defaultdict(deque)
        self._dealt: set[int] = set()
        self._blocks = 0
        self.sampled: Counter[Cell] = Counter()
        """The predicted cell of every seed looked at, before any filter or balancing."""

    def _draw_block(self) -> None:
        count = DEALT_A_BLOCK * len(RACES) * len(GENDERS) * self._recipe.screening
        seeds = np.random.default_rng([self._recipe.seed, self._blocks]).integers(SEED_RANGE, size=count)
        self._blocks += 1
        space = self._editor.space
        latents = space.population.truncate(self._editor.generator.latents(seeds), self._recipe.truncation)
        predicted = space.probe(latents)
        usable = (space.growth(latents) < GROWN) & (
            space.population.remoteness(latents) < NEAR * self._recipe.truncation
        )
        races, males = race_chances(predicted).argmax(1), predicted[:, MALE] > 0
        self.sampled.update(Cell(RACES[race], GENDERS[int(male)]) for race, male in zip(races, males, strict=True))
        for cell, rows in deal(predicted[usable], self._cells).items():
            for seed in seeds[usable][rows].tolist():
                if seed not in self._dealt:
                    self._dealt.add(seed)
                    self._queues[cell].append(seed)

    def next_seed(self, cell: Cell) -> int:
        for _ in range(MOST_EMPTY_BLOCKS):
            if self._queues[cell]:
                return self._queues[cell].popleft()
            self._draw_block()
        raise ExplorerError(
            f"No {cell.gender} adults were found for {cell.race}. Raise the recipe's screening or truncation."
        )
