"""How many subjects each cell of race and gender gets."""

from collections import Counter
from typing import NamedTuple

from explorer.core.groups import GENDERS
from explorer.dataset.recipe import Recipe


class Cell(NamedTuple):
    race: str
    gender: str


def quotas(recipe: Recipe) -> dict[Cell, int]:
    """Exactly `recipe.subjects` in all. Each place goes to the race furthest below its share, and
    within it to the scarcer gender, so equal shares leave cells, races and genders within one."""
    total_share = sum(recipe.races.values())
    cells = {Cell(race, gender): 0 for race in recipe.races for gender in GENDERS}
    placed: Counter[str] = Counter()
    for count in range(1, recipe.subjects + 1):
        race = min(recipe.races, key=lambda race: placed[race] - count * recipe.races[race] / total_share)
        gender = min(GENDERS, key=lambda gender: (cells[Cell(race, gender)], placed[gender]))
        cells[Cell(race, gender)] += 1
        placed.update([race, gender])
    return cells


def balance_note(recipe: Recipe) -> str:
    counts = quotas(recipe).values()
    fewest, most = min(counts), max(counts)
    if fewest == most:
        return (
            f"Each of the {len(counts)} cells of race and gender has exactly {most} of the {recipe.subjects} subjects."
        )
    if len(set(recipe.races.values())) > 1:
        return f"The races follow the recipe's shares, so a cell of race and gender has {fewest} to {most} subjects."
    return (
        f"{recipe.subjects} subjects do not divide into {len(counts)} cells of race and gender, so a cell "
        f"has {fewest} or {most}. A multiple of {len(counts)} is exactly even."
    )
