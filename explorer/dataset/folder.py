"""A data set's folder: where everything lies, and who may write to it."""

import hashlib
import itertools
import os
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from explorer.core.errors import ExplorerError
from explorer.core.files import (
    check_unused,
    listed_results,
    locked,
    read_versioned_json,
    user_path,
    write_versioned_json,
)
from explorer.dataset.recipe import Recipe
from explorer.dataset.review.records import Reviews

FORMAT = 1
MANIFEST = "face-explorer.json"


def image_name(group: str, subject: str, file: str) -> str:
    return f"images/{group}/{subject}/{file}"


class DataSetFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = user_path(path)
        self.work = self.path / ".work"
        # Kept out of the export proper, because it holds paths on this machine.
        self.recognizers_file = self.work / "recognizers.json"
        self.config_file = self.work / "generator.json"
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

    def check_free(self) -> None:
        """Refuses a folder that holds anything but a data set."""
        if not self.exists:
            check_unused(self.path)

    def locked(self) -> AbstractContextManager[None]:
        self.check_free()
        return locked(self.path, "build or benchmark")

    @property
    def generator_name(self) -> str:
        return self.manifest["generator"]

    def result_files(self) -> list[Path]:
        """Those that the last benchmark wrote, and not any that a person put beside them."""
        return listed_results(self.results, self.manifest.get("results", [self.metrics_file.name]))

    def remove_results(self) -> None:
        """The metrics go first, because they stand for the whole."""
        for path in (self.metrics_file, *self.result_files()):
            path.unlink(missing_ok=True)

    def put_aside(self, path: Path, why: str) -> None:
        """For a file that is in a build's way and may be someone's work."""
        name = path.relative_to(self.path)
        places = (self.set_aside / str(number) / name for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        place.parent.mkdir(parents=True, exist_ok=True)
        path.rename(place)
        print(f"{name} {why}, and was moved to {place}", file=sys.stderr)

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
