"""Draws seeds and deals them to the cells, by the regressor's predictions and with no rendering."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np

from explorer.core.errors import ExplorerError
from explorer.core.files import cached_arrays
from explorer.core.groups import CELLS, GENDERS, RACES
from explorer.core.parallel import parallel_map
from explorer.dataset.balancing import Cell
from explorer.dataset.recipe import Recipe
from explorer.editing.editor import Editor
from explorer.editing.screening import (
    CLEAR_GENDER,
    FIRST_CELL_SEED,
    GROWN,
    LIKELY_ADULT,
    LIKELY_BARE,
    NEAR,
    cell_seeds,
    margins,
    people_of,
)
from explorer.models.analysis.attributes import MALE, age_of, occlusion, race_chances

# The cells' own seeds, and those that the shipped models were trained on, lie above this.
SEED_RANGE = FIRST_CELL_SEED
DEALT_A_BLOCK = 4
# Few enough for their latents to stay in a core's cache.
SCREENED_AT_ONCE = 200
LIKELY_OF_RACE = 0.8
FEWEST_PASSING, PROMISING_SHARE = 7, 1 / 3
MOST_EMPTY_BLOCKS = 50


def seed_latents(editor: Editor, recipe: Recipe, seeds: Iterable[int]) -> np.ndarray:
    """The published method only truncates."""
    if recipe.is_published_method:
        return editor.latents(seeds, recipe.truncation)
    return people_of(editor.space, editor.generator, seeds, recipe.truncation)


def deal(predicted: np.ndarray, cells: list[Cell]) -> dict[Cell, list[int]]:
    """Rows for each cell: in drawn order those who already belong, then the nearest of the rest."""
    ages, chances = age_of(predicted), race_chances(predicted)
    free = (ages >= LIKELY_ADULT[0]) & (ages <= LIKELY_ADULT[1]) & (occlusion(predicted).max(1) < LIKELY_BARE)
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


def _block(dealt: list[tuple[int, int]], predicted: np.ndarray) -> dict[str, np.ndarray]:
    """Rows of (cell, seed), and the count of all its seeds by race and gender."""
    counts = np.zeros((len(RACES), len(GENDERS)), int)
    np.add.at(counts, (race_chances(predicted).argmax(1), 1 * (predicted[:, MALE] > 0)), 1)
    return {"dealt": np.array(dealt, np.int64), "counts": counts}


class Sampler:
    """An endless queue of seeds for each cell. The queues depend on the recipe alone, not on the
    order in which they are drawn from, so replacing one subject leaves the others as they were."""

    def __init__(
        self, recipe: Recipe, editor: Editor, cells: list[Cell], saved: Path | None = None, taken: Iterable[int] = ()
    ) -> None:
        """With `saved`, a folder for this recipe alone, no seed is screened twice. No `taken` seed is dealt."""
        self._recipe, self._editor, self._cells, self._saved = recipe, editor, cells, saved
        self._queues: dict[Cell, deque[int]] = defaultdict(deque)
        self._dealt = set(taken)
        self._blocks = Counter[tuple[int, ...]]()
        self.sampled: Counter[Cell] = Counter()
        """The predicted cell of every seed looked at, before any filter or balancing."""

    def _screen(self, seeds: np.ndarray) -> np.ndarray:
        parts = np.split(seeds, range(SCREENED_AT_ONCE, len(seeds), SCREENED_AT_ONCE))
        return np.concatenate(list(parallel_map(partial(seed_latents, self._editor, self._recipe), parts)))

    def _shared_block(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """The published method: every cell takes a few of the same seeds, of whatever race they are."""
        space = self._editor.space
        seeds = rng.integers(SEED_RANGE, size=DEALT_A_BLOCK * len(CELLS) * self._recipe.screening)
        predicted = space.regressor(latents := self._screen(seeds))
        is_near = space.population.remoteness(latents) < NEAR * self._recipe.truncation
        usable = is_near & (space.growth(latents) < GROWN)
        hands = deal(predicted[usable], self._cells).values()
        return _block([(cell, seed) for cell, rows in enumerate(hands) for seed in seeds[usable][rows]], predicted)

    def _own_block(self, cell: Cell, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Of the cell's own seeds, those that pass its screens, or else the nearest; and of them the least typical."""
        space, number = self._editor.space, CELLS.index(cell)
        seeds = cell_seeds(number, 2 * SCREENED_AT_ONCE, rng)
        found = margins(space, latents := self._screen(seeds), number, self._recipe.truncation)
        rows = np.flatnonzero(found >= min(0, np.sort(found)[-FEWEST_PASSING]))
        if space.embedding_regressor and space.distinctiveness:
            typicality = space.embedding_regressor(latents[rows]) @ space.distinctiveness.centres[number]
            rows = rows[typicality <= np.quantile(typicality, PROMISING_SHARE)]
        passed = seeds[rows]
        return _block([(self._cells.index(cell), seed) for seed in passed], space.regressor(latents))

    def _draw_block(self, cell: Cell) -> None:
        is_shared = self._recipe.is_published_method or self._editor.space.noise_shifts is None
        source = () if is_shared else (CELLS.index(cell),)
        numbers = (self._blocks[source], *source)
        rng = np.random.default_rng([self._recipe.seed, *numbers])
        draw = partial(self._shared_block, rng) if is_shared else partial(self._own_block, cell, rng)
        block = cached_arrays(self._saved / f"{'-'.join(map(str, numbers))}.npz", draw) if self._saved else draw()
        self._blocks[source] += 1
        for race, gender in np.argwhere(block["counts"]):
            self.sampled[Cell(RACES[race], GENDERS[gender])] += int(block["counts"][race, gender])
        for place, seed in block["dealt"].tolist():
            if seed not in self._dealt:
                self._dealt.add(seed)
                self._queues[self._cells[place]].append(seed)

    def next_seed(self, cell: Cell) -> int:
        for _ in range(MOST_EMPTY_BLOCKS):
            if self._queues[cell]:
                return self._queues[cell].popleft()
            self._draw_block(cell)
        raise ExplorerError(
            f"No {cell.gender} adults were found for {cell.race}. Raise the truncation, or leave that race out."
        )
