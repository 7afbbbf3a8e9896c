"""Draws seeds and deals them to the cells, by the regressor's predictions and with no rendering."""

from collections import Counter, defaultdict, deque
from pathlib import Path

import numpy as np

from explorer.core.errors import ExplorerError
from explorer.core.files import cached_arrays
from explorer.core.groups import GENDERS, RACES
from explorer.core.parallel import parallel_map
from explorer.dataset.balancing import Cell
from explorer.dataset.recipe import Recipe
from explorer.editing.editor import Editor
from explorer.models.analysis.attributes import MALE, age_of, occlusion, race_chances

# The shipped models were trained on seeds above this.
SEED_RANGE = 2**31
DEALT_A_BLOCK = 4
# Few enough for their latents to stay in a core's cache.
SCREENED_AT_ONCE = 200
# The regressor errs by a few years, and the oldest faces are too far from any child.
LIKELY_ADULT = (27, 55)
# An adult with a childlike head leaves no room for a teenager.
GROWN = 0.05
# Before truncation. The children of a more remote adult mostly end where the generator draws poorly.
NEAR = 1.03
CLEAR_GENDER = 2.0
# Occlusions turn to smears on the way to childhood.
LIKELY_BARE = 0.35
LIKELY_OF_RACE = 0.95
MOST_EMPTY_BLOCKS = 50


def deal(predicted: np.ndarray, cells: list[Cell]) -> dict[Cell, list[int]]:
    """Rows for each cell: in drawn order those who already belong, then the nearest of the rest,
    whose race will be edited."""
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


class Sampler:
    """An endless queue of seeds for each cell. The queues depend on the recipe alone, not on the
    order in which they are drawn from, so replacing one subject leaves the others as they were."""

    def __init__(self, recipe: Recipe, editor: Editor, cells: list[Cell], saved: Path | None = None) -> None:
        """With `saved`, a folder for this recipe alone, no seed is screened twice."""
        self._recipe, self._editor, self._cells, self._saved = recipe, editor, cells, saved
        self._queues: dict[Cell, deque[int]] = defaultdict(deque)
        self._dealt: set[int] = set()
        self._blocks = 0
        self.sampled: Counter[Cell] = Counter()
        """The predicted cell of every seed looked at, before any filter or balancing."""

    def _screen(self, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The predicted readings, and which of the seeds could be subjects."""
        space, truncation = self._editor.space, self._recipe.truncation
        latents = space.population.truncate(self._editor.generator.latents(seeds), truncation)
        is_near = space.population.remoteness(latents) < NEAR * truncation
        return space.regressor(latents), (space.growth(latents) < GROWN) & is_near

    def _deal_block(self) -> dict[str, np.ndarray]:
        """Rows of (cell, seed), and the count of all its seeds by race and gender."""
        count = DEALT_A_BLOCK * len(RACES) * len(GENDERS) * self._recipe.screening
        seeds = np.random.default_rng([self._recipe.seed, self._blocks]).integers(SEED_RANGE, size=count)
        parts = parallel_map(self._screen, np.split(seeds, range(SCREENED_AT_ONCE, count, SCREENED_AT_ONCE)))
        predicted, usable = map(np.concatenate, zip(*parts, strict=True))
        counts = np.zeros((len(RACES), len(GENDERS)), int)
        np.add.at(counts, (race_chances(predicted).argmax(1), 1 * (predicted[:, MALE] > 0)), 1)
        hands = deal(predicted[usable], self._cells).values()
        dealt = [(cell, seed) for cell, rows in enumerate(hands) for seed in seeds[usable][rows]]
        return {"dealt": np.array(dealt, np.int64), "counts": counts}

    def _draw_block(self) -> None:
        saved = self._saved and self._saved / f"{self._blocks}.npz"
        block = cached_arrays(saved, self._deal_block) if saved else self._deal_block()
        self._blocks += 1
        for race, gender in np.argwhere(block["counts"]):
            self.sampled[Cell(RACES[race], GENDERS[gender])] += int(block["counts"][race, gender])
        for cell, seed in block["dealt"].tolist():
            if seed not in self._dealt:
                self._dealt.add(seed)
                self._queues[self._cells[cell]].append(seed)

    def put_first(self, cells: dict[int, Cell]) -> None:
        """Seeds that a person chose, the newest ahead. It comes before any is drawn."""
        for seed, cell in cells.items():
            self._dealt.add(seed)
            self._queues[cell].appendleft(seed)

    def next_seed(self, cell: Cell) -> int:
        for _ in range(MOST_EMPTY_BLOCKS):
            if self._queues[cell]:
                return self._queues[cell].popleft()
            self._draw_block()
        raise ExplorerError(
            f"No {cell.gender} adults were found for {cell.race}. Raise the recipe's screening or truncation."
        )
