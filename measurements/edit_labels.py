"""Are the references' labels true? The grading model grades every age of every planned subject."""

from pathlib import Path

import numpy as np
import pandas as pd

from explorer.core import pictures
from explorer.core.groups import ADULT, AGE_GROUPS, age_span
from explorer.core.parallel import parallel_map
from explorer.dataset.balancing import Cell
from explorer.dataset.candidates import evaluate
from explorer.dataset.recipe import Recipe
from explorer.dataset.workers import Workers
from explorer.models.recognition.recognizer import BUILT_IN_SIZE
from measurements.graders import Graders

SHEET_SUBJECTS = 24


def references(workers: Workers, recipe: Recipe, subjects: pd.DataFrame, saved: Path) -> list[np.ndarray]:
    """Each subject's picture in each age group, in order, as the plan keeps them for review."""

    def strip(subject: dict) -> list[np.ndarray]:
        cell = Cell(subject["race"], subject["gender"])
        _, arrays = evaluate(
            workers, recipe, subject["seed"], cell, np.zeros((0, BUILT_IN_SIZE)), saved / f"{subject['subject']}.npz"
        )
        return np.hsplit(pictures.decode(arrays["strip"].tobytes()), len(recipe.age_groups))

    return [image for images in parallel_map(strip, subjects.to_dict("records")) for image in images]


def write_sheets(images: list[np.ndarray], folder: Path) -> None:
    """Two subjects a row."""
    folder.mkdir(parents=True, exist_ok=True)
    a_row, a_sheet = 2 * len(AGE_GROUPS), SHEET_SUBJECTS * len(AGE_GROUPS)
    for number, first in enumerate(range(0, len(images), a_sheet)):
        rows = [images[start : start + a_row] for start in range(first, min(first + a_sheet, len(images)), a_row)]
        (folder / f"{number:02}.png").write_bytes(pictures.encode(pictures.contact_sheet(rows)))


def graded_references(graders: Graders, images: list[np.ndarray], subjects: pd.DataFrame) -> pd.DataFrame:
    labels = subjects[["subject", "race", "gender"]].merge(pd.Series(AGE_GROUPS, name="group"), how="cross")
    return graders.grade(images, light=True).join(labels.add_prefix("asked_"))


def print_labels(graded: pd.DataFrame, real_recall: dict[str, float]) -> None:
    race, group = graded["asked_race"], graded["asked_group"]
    youngest, oldest = np.transpose(group.map(age_span).tolist())
    near = graded["age"].between(youngest - 2, np.where(group == ADULT, np.inf, oldest + 2))
    print("Age within two years of the group:", near.groupby(race).mean().round(3).to_dict())
    print("  by group:", near.groupby(group, sort=False).mean().round(3).to_dict())
    print("Median age:", graded["age"].groupby(group, sort=False).median().round(1).to_dict())
    agreement = (graded["race"] == race).groupby([group, race], sort=False).mean().unstack() / pd.Series(real_recall)
    print("Race agreement over the grading model's recall on photographs:", agreement.round(2).to_string(), sep="\n")
    same_gender = (graded["gender"] == graded["asked_gender"]).groupby(group, sort=False).mean()
    print("Gender agreement:", same_gender.round(2).to_dict())
    off_frontal = graded[["yaw", "pitch"]].abs().max(axis=1)
    print(f"Within 4° of frontal: {(off_frontal <= 4).mean():.1%}; median {off_frontal.median():.1f}°")
    print("Median size of", graded[["happy", "sad", "light"]].abs().median().round(2).to_dict())
