"""A data set's folder: where everything lies, and who may write to it."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from explorer.core.errors import ExplorerError
from explorer.core.files import locked
from explorer.core.output_folder import OutputFolder
from explorer.dataset.recipe import Recipe
from explorer.dataset.review.records import Reviews
from explorer.evaluation.cohorts.pairs import PROTOCOLS

MANIFEST = "face-explorer.json"


def image_name(group: str, subject: str, file: str) -> str:
    return f"images/{group}/{subject}/{file}"


class DataSetFolder(OutputFolder):
    last_result = "metrics.csv"

    def __init__(self, path: str | Path) -> None:
        super().__init__(path, MANIFEST, "benchmark")
        # Kept out of the export proper, because it holds paths on this machine.
        self.recognizers_file = self.work / "recognizers.json"
        self.config_file = self.work / "generator.json"
        self.recipe_file = self.path / "recipe.toml"
        self.metadata_file = self.path / "metadata.csv"
        self.subjects_file = self.path / "subjects.csv"
        self.card_file = self.path / "README.md"
        self.croissant_file = self.path / "croissant.json"
        self.metrics_file = self.results / self.last_result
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

    def read_picture(self, name: str, checksum: str) -> bytes:
        path = self.path / name
        if not path.is_file() or hashlib.sha256(content := path.read_bytes()).hexdigest() != checksum:
            raise ExplorerError(f"{path} is missing or has changed. Build again to restore it.")
        return content

    @property
    def manifest(self) -> dict[str, Any]:
        if not self.exists:
            raise ExplorerError(f"{self.path} is not a Face Explorer data set: it has no {MANIFEST}.")
        return super().manifest

    @cached_property
    def recipe(self) -> Recipe:
        """From the manifest, so that an edited `recipe.toml` cannot mix into finished work."""
        return Recipe(**self.manifest["recipe"])

    def recipe_or_default(self) -> Recipe:
        return self.recipe if self.exists else Recipe()

    def locked(self) -> AbstractContextManager[object]:
        self.check_free()
        return locked(self.path, "build or benchmark")

    @property
    def calibrated_by(self) -> dict[str, str]:
        """The recognisers that helped to make its people as varied as real ones: their names, by hash."""
        return self.manifest.get("calibrated_by", {})

    @property
    def generator_name(self) -> str:
        return self.manifest["generator"]

    @property
    def pairs(self) -> str | None:
        """Its choice of non-mated pairs, which version 0.2.2 kept only in the last column of the metrics."""
        if self.exists and (stored := self.manifest.get("pairs")):
            return stored
        metrics = self.metrics_file.read_bytes().strip() if self.metrics_file.is_file() else b""
        return next((each for each in PROTOCOLS if metrics.endswith(each.encode())), None)

    def remove_results(self) -> None:
        if pairs := self.pairs:
            self.update_manifest(pairs=pairs)
        super().remove_results()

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
