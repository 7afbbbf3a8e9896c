"""`metadata.csv`, and whether the export that it lists is current."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from explorer.core.errors import ExplorerError
from explorer.core.files import sha256
from explorer.core.groups import GENDERS, RACES
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.review.records import ACCEPT, Review
from explorer.dataset.subjects import read_candidates

LANDMARK_COLUMNS = [
    f"{point}_{axis}" for point in ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth") for axis in "xy"
]
# Labels and measured values share their categories, so that they can be compared whichever of them occur.
REPEATED_TEXT: dict[str, Any] = dict.fromkeys(("subject", "age_group", "variation", "missed"), "category")
REPEATED_TEXT |= dict.fromkeys(("race", "measured_race"), pd.CategoricalDtype(RACES))
REPEATED_TEXT |= dict.fromkeys(("gender", "measured_gender"), pd.CategoricalDtype(GENDERS))
SUBJECTS_A_PART = 250


def review_in_export(folder: DataSetFolder, review: Review) -> dict[str, Any]:
    """The parts of a review that can change the export: accepting an unflagged subject changes nothing."""
    candidates = read_candidates(folder)
    unflagged = set(candidates.loc[candidates["reasons"] == "", "subject"])
    decisions = {name: each for name, each in review.decisions.items() if not (each == ACCEPT and name in unflagged)}
    return {"decisions": decisions, "corrections": review.corrections, "invited": review.added}


def export_problem(folder: DataSetFolder) -> str | None:
    """Why the export cannot be used as it stands, if it cannot."""
    exported = folder.manifest["exported"]
    if exported is None or not folder.metadata_file.exists():
        return f"{folder.path} is not finished. Build it again to resume."
    if any(exported[name] != part for name, part in review_in_export(folder, folder.reviews.current()).items()):
        return f"The review of {folder.path} has changed since it was exported. Build it again to apply it."
    return None


def results_problem(folder: DataSetFolder) -> str | None:
    unscored = f"{folder.path} has no benchmark yet. Build it again to resume."
    is_scored = folder.metrics_file.exists() and folder.metrics_file in folder.result_files()
    return export_problem(folder) or (None if is_scored else unscored)


@lru_cache(8)
def _checksum(path: Path, *state: int) -> str:
    return sha256(path)


def _checked_metadata(folder: DataSetFolder) -> Path:
    if problem := export_problem(folder):
        raise ExplorerError(problem)
    status, expected = folder.metadata_file.stat(), folder.manifest["exported"]["metadata_sha256"]
    if _checksum(folder.metadata_file, status.st_size, status.st_mtime_ns, status.st_ctime_ns) != expected:
        raise ExplorerError(f"{folder.metadata_file} has changed since it was exported. Build again to restore it.")
    return folder.metadata_file


def read_metadata(folder: DataSetFolder, columns: list[str] | None = None) -> pd.DataFrame:
    """Text that repeats is held once, so some `columns` of millions of rows take little memory."""
    return pd.read_csv(_checked_metadata(folder), usecols=columns, dtype=REPEATED_TEXT)


def metadata_parts(
    folder: DataSetFolder, columns: list[str] | None, subjects: int | None = None
) -> Iterator[pd.DataFrame]:
    """So many `subjects`' rows at a time, or a few hundred's."""
    rows = (subjects or SUBJECTS_A_PART) * folder.recipe.image_count // folder.recipe.subjects
    with pd.read_csv(_checked_metadata(folder), usecols=columns, chunksize=rows) as parts:
        yield from parts


def exported_subjects(folder: DataSetFolder) -> pd.DataFrame:
    """A row for each exported subject, in the export's order."""
    parts = metadata_parts(folder, ["subject", "seed", "race", "gender"])
    return pd.concat((part.drop_duplicates("subject") for part in parts), ignore_index=True)
