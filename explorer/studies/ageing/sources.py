"""Synthetic adults, who stand in for photographs."""

from functools import partial

import numpy as np
import pandas as pd

from explorer.core import pictures
from explorer.core.errors import ExplorerError
from explorer.core.parallel import parallel_map
from explorer.core.progress import Progress
from explorer.dataset.balancing import Cell, quotas
from explorer.dataset.candidates import screened_face, subject_name
from explorer.dataset.plan import MOST_TRIES_A_PLACE
from explorer.dataset.recipe import Recipe
from explorer.dataset.sampling import Sampler
from explorer.editing.editor import Editor
from explorer.editing.settings import Settings
from explorer.photos.collection import Entry
from explorer.photos.names import Label
from explorer.studies.ageing.folder import ORIGINAL, StudyFolder

SITTINGS = 3


def _sitting(editor: Editor, seed: int, settings: Settings) -> bytes:
    return pictures.encode(editor.edit(editor.original(seed), settings).shot.image)


def synthetic_adults(editor: Editor, people: int, seed: int, ages: tuple[int, int], progress: Progress) -> list[Entry]:
    """Even across race and gender. Each sits for a few portraits, in another pose, mood and light."""
    recipe = Recipe(subjects=people, seed=seed)
    wanted = quotas(recipe)
    sampler, entries = Sampler(recipe, editor, list(wanted)), []
    places = [cell for cell, count in wanted.items() for _ in range(count)]
    chosen: list[tuple[int, Cell]] = []
    for _ in range(MOST_TRIES_A_PLACE):
        drawn = [(sampler.next_seed(cell), cell) for cell in places]
        faults = list(parallel_map(lambda each: screened_face(editor, recipe, *each)[1], drawn))
        chosen += [each for each, fault in zip(drawn, faults, strict=True) if not fault]
        places = [cell for (_, cell), fault in zip(drawn, faults, strict=True) if fault]
        progress("Choosing adults", len(chosen), people)
        if not places:
            break
    else:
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


def stored_adults(folder: StudyFolder, table: pd.DataFrame) -> list[Entry]:
    """Those of a finished study, from their saved portraits. `table` has their rows of `photographs.csv`."""
    rows = table[["file", "pictures", "person", "age", "gender", "race"]].itertuples(index=False)
    return [
        Entry(name, folder.picture(key, ORIGINAL).read_bytes, Label(person, int(age), gender), race)
        for name, key, person, age, gender, race in rows
    ]
