"""Renders training faces and labels them with the teachers: each person plain, then varied."""

from pathlib import Path

import numpy as np
import pandas as pd
import typer
from sklearn.linear_model import Ridge
from tqdm import tqdm

from explorer.models.generators.mobile_generator import MobileGenerator
from training.faces import saved_face
from training.teachers import Teachers

FIRST_SEED = 3_100_000_000
# How far a varied face is pushed, in standard deviations of each label.
PUSHES = {"yaw": 1.3, "pitch": 1.5, "happy": 1.0, "sad": 2.0, "light": 1.5}


def labelled(work: Path, teachers: Teachers, name: str, seeds: range, latents: np.ndarray) -> pd.DataFrame:
    table = work / f"faces-generated-{name}.parquet"
    if table.exists():
        return pd.read_parquet(table)
    generator, rows = MobileGenerator(), []
    for seed, w in zip(tqdm(seeds, mininterval=20), latents, strict=True):
        image = generator.render(w)
        if (landmarks := teachers.landmarks(image)) is not None:
            labels = teachers.pose_and_expression(image) | {"light": teachers.light(image) if seed % 2 else np.nan}
            path = work / "generated" / f"{seed}-{name}.jpg"
            rows.append(saved_face(path, image, landmarks, source="generated", seed=seed, **labels))
    faces = pd.DataFrame(rows)
    faces.to_parquet(table)
    return faces


def main(work: Path, teachers: Path, people: int = 3500) -> None:
    rng, labellers = np.random.default_rng(0), Teachers(teachers)
    seeds = range(FIRST_SEED, FIRST_SEED + people)
    latents = MobileGenerator().latents(seeds)
    centre = latents.mean(0)
    latents = centre + rng.uniform(0.6, 1, (people, 1)) * (latents - centre)
    plain = labelled(work, labellers, "plain", seeds, latents)

    varied = latents.copy()
    for label, push in PUSHES.items():
        known = plain.dropna(subset=label)
        regressor = Ridge(alpha=30).fit(latents[known["seed"] - FIRST_SEED], known[label])
        direction = np.cov(latents.T) @ regressor.coef_
        direction /= np.sqrt(direction @ regressor.coef_)
        varied += rng.normal(0, push, (people, 1)) * (rng.random((people, 1)) < 0.6) * direction
    labelled(work, labellers, "varied", seeds, varied)


if __name__ == "__main__":
    typer.run(main)
