"""Synthetic adults, who stand in for photographs."""

from functools import partial

import numpy as np

from explorer.core import pictures
from explorer.core.errors import ExplorerError
from explorer.core.parallel import parallel_map
from explorer.core.progress import Progress, tracked
from explorer.dataset.balancing import Cell, quotas
from explorer.dataset.candidates import filtered_as, subject_name
from explorer.dataset.recipe import Recipe
from explorer.dataset.sampling import Sampler
from explorer.editing.editor import Editor
from explorer.editing.settings import Settings
from explorer.photos.collection import Entry
from explorer.photos.names import Label

SITTINGS = 3
SCREENING = 100
MOST_TRIES = 25


def _sitting(editor: Editor, seed: int, settings: Settings) -> bytes:
    return pictures.encode(editor.edit(editor.original(seed), settings).shot.image)


def synthetic_adults(editor: Editor, people: int, seed: int, ages: tuple[int, int], progress: Progress) -> list[Entry]:
    """Even across race and gender. Each sits for a few portraits, in another pose, mood and light."""
    recipe = Recipe(subjects=people, seed=seed, screening=SCREENING)
    wanted = quotas(recipe)
    sampler, entries = Sampler(recipe, editor, list(wanted)), []
    places = [cell for cell, count in wanted.items() for _ in range(count)]
    chosen: list[tuple[int, Cell]] = []
    for _ in tracked(range(MOST_TRIES), "Choosing adults", MOST_TRIES, progress):
        drawn = [(sampler.next_seed(cell), cell) for cell in places]
        faults = list(parallel_map(lambda each: filtered_as(editor.original(each[0]), each[1]), drawn))
        chosen += [each for each, fault in zip(drawn, faults, strict=True) if not fault]
        places = [cell for (_, cell), fault in zip(drawn, faults, strict=True) if fault]
    if places:
        raise ExplorerError(f"The generator drew too few clear {places[0].gender} adults for {places[0].race}.")
    for person, cell in sorted(chosen):
        rng = np.random.default_rng(person)
        label = Label(subject_name(person), int(rng.integers(*ages, endpoint=True)), cell.gender)
        for sitting in range(1, SITTINGS + 1):
            yaw, pitch, smile, light = rng.uniform((-22, -9, -0.2, -0.8), (22, 9, 0.9, 0.8)).tolist()
            settings = Settings(label.age, cell.race, yaw=yaw, pitch=pitch, smile=smile, light=light)
            read = partial(_sitting, editor, person, settings)
            entries.append(Entry(f"{label.person}-{sitting}", read, label, cell.race))
    return entries
