"""A data set's folder: where everything lies, who may write to it, and what state it is in."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from explorer.dataset.recipe import Recipe, load_recipe
from explorer.dataset.reviews import ACCEPT, Review, Reviews
from explorer.editor import Rig
from explorer.errors import ExplorerError
from explorer.files import (
    check_unused,
    listed_results,
    locked,
    read_versioned_json,
    sha256,
    write_file,
    write_versioned_json,
)
from explorer.groups import GENDERS, RACES
from explorer.models.generator import DEFAULT_GENERATOR

FORMAT = 1
MANIFEST = "face-explorer.json"
KEPT, ANOMALY, DUPLICATE, REJECTED, SURPLUS = "kept", "anomaly", "duplicate", "rejected", "surplus"
STATUS_NAMES = {
    "too_young": "Under 20",
    "other_gender": "Other gender",
    "covered": "Covered or cluttered",
    "low_quality": "Low quality",
    ANOMALY: "Anomaly",
    DUPLICATE: "Duplicate",
    REJECTED: "Rejected",
    SURPLUS: "Cell was full",
    KEPT: "Kept",
}
LANDMARK_COLUMNS = [
    f"{point}_{axis}" for point in ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth") for axis in "xy"
]
# Labels and readings share their categories, so that they can be compared whichever of them occur.
REPEATED_TEXT: dict[str, Any] = dict.fromkeys(("subject", "age_group", "variation", "missed"), "category")
REPEATED_TEXT |= dict.fromkeys(("race", "measured_race"), pd.CategoricalDtype(RACES))
REPEATED_TEXT |= dict.fromkeys(("gender", "measured_gender"), pd.CategoricalDtype(GENDERS))
SUBJECTS_A_PART = 250


def image_name(group: str, subject: str, file: str) -> str:
    return f"images/{group}/{subject}/{file}"


class DataSetFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.work = self.path / ".work"
        # Kept out of the export proper, because it holds paths on this machine.
        self.recognizers_file = self.work / "recognizers.json"
        self._rig_file = self.work / "generator.json"
        self.recipe_file = self.path / "recipe.toml"
        self.metadata_file = self.path / "metadata.csv"
        self.subjects_file = self.path / "subjects.csv"
        self.card_file = self.path / "README.md"
        self.croissant_file = self.path / "croissant.json"
        self.set_aside = self.path / ".set-aside"
        self.results = self.path / "benchmark"
        self.metrics_file = self.results / "metrics.csv"
        self.report_file = self.results / "report.html"
        self.reviews = Reviews(self.path / "review.sqlite")
        self._last_checked: tuple = ()

    def candidate_file(self, subject: str) -> Path:
        return self.work / "candidates" / f"{subject}.npz"

    def candidate_array(self, subject: str, name: str) -> np.ndarray:
        with np.load(self.candidate_file(subject)) as arrays:
            return arrays[name]

    def embeddings_file(self, recognizer_sha256: str, picture_hashes: Iterable[str]) -> Path:
        key = hashlib.sha256("".join(picture_hashes).encode()).hexdigest()[:24]
        return self.work / "embeddings" / recognizer_sha256[:16] / f"{key}.npz"

    def latents_file(self, subject: str) -> Path:
        return self.path / "latents" / f"{subject}.npy"

    def image_names(self, subject: str, group: str) -> list[str]:
        return [image_name(group, subject, name + each.suffix) for name, each in self.recipe.pictures.items()]

    @property
    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

    @property
    def manifest(self) -> dict[str, Any]:
        if not self.exists:
            raise ExplorerError(f"{self.path} is not a Face Explorer data set: it has no {MANIFEST}.")
        return read_versioned_json(self.path / MANIFEST, FORMAT)

    def update_manifest(self, **fields: Any) -> None:
        write_versioned_json(self.path / MANIFEST, self.manifest | fields, FORMAT)

    @cached_property
    def recipe(self) -> Recipe:
        """From the manifest, so that an edited `recipe.toml` cannot mix into finished work."""
        return Recipe(**self.manifest["recipe"])

    def recipe_or_default(self) -> Recipe:
        return self.recipe if self.exists else Recipe()

    def check_recipe(self, recipe: Recipe) -> None:
        """Refuses to mix another recipe into the data set that is here."""
        if not self.exists:
            return
        if changed := recipe.differences(self.recipe):
            raise ExplorerError(
                f"{self.path} holds a data set whose recipe differs in {', '.join(changed)}. Choose a new folder."
            )
        if self.recipe_file.exists() and (changed := load_recipe(self.recipe_file).differences(self.recipe)):
            raise ExplorerError(
                f"{self.recipe_file} was edited ({', '.join(changed)}) after this data set was begun. "
                "Give it to --recipe with a new folder, or remove it to have the original back."
            )

    def check_free(self) -> None:
        """Refuses a folder that holds anything but a data set."""
        if not self.exists:
            check_unused(self.path)

    def locked(self) -> AbstractContextManager[None]:
        self.check_free()
        return locked(self.path, "build or benchmark")

    def begin(self, recipe: Recipe, models: dict[str, str], generator: str) -> None:
        """Starts a data set, or checks that it is the one already here."""
        if not self.exists:
            manifest = {"synthetic": True, "recipe": recipe.model_dump(exclude_none=True), "models": models}
            write_versioned_json(self.path / MANIFEST, manifest | {"generator": generator, "exported": None}, FORMAT)
        self.check_recipe(recipe)
        if changed := [name for name, digest in self.manifest["models"].items() if models.get(name) != digest]:
            raise ExplorerError(f"{self.path} was begun with a different {', '.join(changed)}. Choose a new folder.")
        if not self.recipe_file.exists():
            write_file(self.recipe_file, recipe.to_toml())

    @property
    def generator_name(self) -> str:
        return self.manifest.get("generator", DEFAULT_GENERATOR)

    def remember(self, rig: Rig) -> None:
        write_versioned_json(self._rig_file, {"generator": rig.generator, "boundaries": rig.boundaries}, FORMAT)

    def completed(self, rig: Rig) -> Rig:
        """With the generator and boundaries of the last build, where none are named."""
        last = read_versioned_json(self._rig_file, FORMAT) if self._rig_file.exists() else {}
        return rig._replace(**{name: getattr(rig, name) or value for name, value in last.items()})

    def candidates(self) -> pd.DataFrame:
        """The last plan's table."""
        if not self.subjects_file.exists():
            raise ExplorerError(f"The subjects of {self.path} have not been chosen yet. Build or plan it first.")
        return pd.read_csv(self.subjects_file, keep_default_na=False)

    def sampled(self) -> pd.DataFrame:
        """How many of the last plan's screened seeds were predicted to be of each race and gender."""
        return pd.DataFrame(self.manifest["sampled"], columns=["race", "gender", "count"])

    def export_problem(self) -> str | None:
        """Why the export cannot be used as it stands, if it cannot."""
        exported = self.manifest["exported"]
        if exported is None or not self.metadata_file.exists():
            return f"{self.path} is not finished. Build it again to resume."
        if any(
            (exported.get(name) or None) != (part or None)
            for name, part in self.binding(self.reviews.current()).items()
        ):
            return f"The review of {self.path} has changed since it was exported. Build it again to apply it."
        return None

    def results_problem(self) -> str | None:
        unscored = f"{self.path} has no benchmark yet. Build it again to resume."
        return self.export_problem() or (None if self.metrics_file.exists() else unscored)

    def result_files(self) -> list[Path]:
        """Those that the last benchmark wrote, and not any that a person put beside them."""
        names = self.manifest.get("results", [self.metrics_file.name, "det.csv", self.report_file.name])
        return listed_results(self.results, names)

    def remove_results(self) -> None:
        """The metrics go first, because they stand for the whole."""
        for path in (self.metrics_file, *self.result_files()):
            path.unlink(missing_ok=True)

    @property
    def has_images(self) -> bool:
        return (self.path / "images").is_dir()

    @property
    def can_be_reviewed(self) -> bool:
        return self.subjects_file.exists() and self.work.exists()

    def exported_names(self) -> list[str]:
        """The paths inside it of all but the hidden working files. As text, which is far quicker than `Path`."""
        found: list[str] = []
        for place, folders, files in os.walk(self.path):
            folders[:] = (name for name in folders if name[0] != ".")
            inner = "".join(f"{part}/" for part in Path(place).relative_to(self.path).parts)
            found += (inner + name for name in files if name[0] != "." and os.path.isfile(f"{place}/{name}"))  # noqa: PTH113
        return sorted(found)

    def binding(self, review: Review) -> dict[str, Any]:
        """The parts of a review that can change the export: accepting an unflagged subject changes nothing."""
        candidates = self.candidates()
        unflagged = set(candidates.loc[candidates["reasons"] == "", "subject"])
        decisions = {
            name: each for name, each in review.decisions.items() if not (each == ACCEPT and name in unflagged)
        }
        return {"decisions": decisions, "corrections": review.corrections, "invited": review.invited}

    def _checked_metadata(self) -> Path:
        if problem := self.export_problem():
            raise ExplorerError(problem)
        status, expected = self.metadata_file.stat(), self.manifest["exported"]["metadata_sha256"]
        state = (expected, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if state != self._last_checked and sha256(self.metadata_file) != expected:
            raise ExplorerError(f"{self.metadata_file} has changed since it was exported. Build again to restore it.")
        self._last_checked = state
        return self.metadata_file

    def metadata(self, columns: list[str] | None = None) -> pd.DataFrame:
        """Text that repeats is held once, so some `columns` of millions of rows take little memory."""
        return pd.read_csv(self._checked_metadata(), usecols=columns, dtype=REPEATED_TEXT)

    def metadata_parts(self, columns: list[str] | None, subjects: int | None = None) -> Iterator[pd.DataFrame]:
        """So many `subjects`' rows at a time, or a few hundred's."""
        rows = (subjects or SUBJECTS_A_PART) * self.recipe.image_count // self.recipe.subjects
        with pd.read_csv(self._checked_metadata(), usecols=columns, chunksize=rows) as parts:
            yield from parts

    def subjects(self) -> pd.DataFrame:
        """A row for each exported subject, in the export's order."""
        parts = self.metadata_parts(["subject", "seed", "race", "gender"])
        return pd.concat((part.drop_duplicates("subject") for part in parts), ignore_index=True)
