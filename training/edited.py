"""Renders the kind of faces that edits make, children and the rare races above all, for the labelling model."""

from pathlib import Path

import numpy as np
import pandas as pd
import typer
from tqdm import tqdm

from explorer.core.parallel import parallel_map
from explorer.editing.editor import Editor
from explorer.editing.solver import Walk
from explorer.editing.targets import target_for
from explorer.editing.training.boundaries import random_settings, rare_faces
from training.faces import saved_face
from training.teachers import Teachers

FIRST_SEED = 3_400_000_000
CHUNK = 800
SCREENED_A_FACE = 20
EDITED_SHARE = 0.75
# So that the attribute estimator also meets heads that are too young or too old for their skin.
GROWTH_JITTER = 0.15


def chunk_latents(editor: Editor, number: int) -> np.ndarray:
    space, rng = editor.space, np.random.default_rng(number)
    first = FIRST_SEED + number * CHUNK * SCREENED_A_FACE
    pool = editor.generator.latents(range(first, first + CHUNK * SCREENED_A_FACE))
    pool = space.population.truncate(pool, 0.8)
    plain, rest = np.split(pool, [CHUNK // 4])
    latents = np.concatenate([plain, rest[rare_faces(space.regressor(rest), CHUNK - len(plain))]])
    for row in np.flatnonzero(rng.random(CHUNK) < EDITED_SHARE):
        attributes = space.regressor(latents[row])
        target = target_for(space, latents[row], attributes, random_settings(rng))
        target = target._replace(growth=target.growth + rng.normal(0, GROWTH_JITTER))
        latents[row] = Walk(space, latents[row], target).advance(attributes)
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
