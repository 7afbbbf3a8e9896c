"""Renders the kind of faces that edits make, children and the rare races above all, for the labelling model."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from tqdm import tqdm

from explorer.core.groups import CELLS
from explorer.core.parallel import parallel_map
from explorer.editing.editor import Editor
from explorer.editing.screening import cell_seeds, margins, people_of
from explorer.editing.settings import NEUTRAL
from explorer.editing.solver import Walk
from explorer.editing.targets import target_for
from explorer.editing.training.boundaries import random_settings
from training.faces import saved_face
from training.teachers import Teachers

FIRST_SEED = 3_400_000_000
CHUNK, A_CELL = 400, 30
SCREENED_A_FACE = 10
# So that the attribute estimator also meets heads that are too young or too old for their skin.
GROWTH_JITTER = 0.15


def _people(editor: Editor, rng: np.random.Generator) -> np.ndarray:
    """Mostly adults of every cell, as a data set screens them, and some people as they come."""
    people = [editor.latents(FIRST_SEED + rng.integers(10**8, size=CHUNK - len(CELLS) * A_CELL))]
    for cell in range(len(CELLS)):
        drawn = people_of(editor.space, editor.generator, cell_seeds(cell, SCREENED_A_FACE * A_CELL, rng))
        people.append(drawn[np.argsort(-np.minimum(margins(editor.space, drawn, cell), 0), kind="stable")[:A_CELL]])
    return np.concatenate(people)


def chunk_latents(editor: Editor, number: int) -> np.ndarray:
    space, rng = editor.space, np.random.default_rng([FIRST_SEED, number])
    latents = _people(editor, rng)
    for row, w in enumerate(latents):
        settings = (NEUTRAL, replace(NEUTRAL, age=rng.uniform(2, 16)), random_settings(rng))[row % 3]
        attributes = space.regressor(w)
        target = target_for(space, w, attributes, settings)
        if settings.age:
            target = target._replace(growth=target.growth + rng.normal(0, GROWTH_JITTER))
        latents[row] = Walk(space, w, target).advance(attributes)
    return latents


def load_edited(work: Path) -> pd.DataFrame:
    return pd.concat(map(pd.read_parquet, sorted((work / "edited").glob("*.parquet"))), ignore_index=True)


def main(work: Path, teachers: Path, faces: int = 6400) -> None:
    editor, labellers, folder = Editor(parallel=True), Teachers(teachers), work / "edited"

    def labelled(face: tuple[int, np.ndarray]) -> dict:
        number, w = face
        shot = editor.analyzer.render(w)
        labels = labellers.pose_and_expression(shot.image)
        return saved_face(folder / f"{number}.jpg", shot.image, shot.landmarks, source="edited", **labels)

    for chunk in tqdm(range(faces // CHUNK)):
        if not (table := folder / f"{chunk:03}.parquet").exists():
            pd.DataFrame(parallel_map(labelled, enumerate(chunk_latents(editor, chunk), chunk * CHUNK))).to_parquet(
                table
            )


if __name__ == "__main__":
    typer.run(main)
