"""Time and memory of all but the networks' work, in a build of any size.

Sampling, duplicate checks, tables, the card, the comparisons and the report are the product's own.
Rendering and embedding, whose cost for each picture does not grow, are replaced by stand-ins that
copy a real subject's rows and give random embeddings. No picture is written.
"""

import json
import resource
import tempfile
import time
import zlib
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
import typer
from sklearn.preprocessing import normalize

from explorer import api
from explorer.dataset.balancing import Cell
from explorer.dataset.candidates import Candidate, as_stored, subject_name
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import exported_subjects
from explorer.evaluation.report.writing import THUMBNAIL
from explorer.models.recognition.recognizer import BUILT_IN, BUILT_IN_SIZE


def embeddings_of(name: str, pictures: int, size: int) -> np.ndarray:
    """Close to each other, and near enough to strangers' for the scores to spread as real ones do."""
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    person = rng.normal(size=size) + np.eye(size)[0] * rng.uniform(0, size**0.5)
    return normalize(person + 0.5 * rng.normal(size=(pictures, size))).astype(np.float32)


class Stages:
    """Prints each stage's time, up to the start of the next, and the peak memory by then."""

    def __init__(self) -> None:
        self._stage, self._began = "Loading", time.perf_counter()

    def __call__(self, stage: str, done: int = 0, total: int = 0) -> None:
        if stage != self._stage:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
            print(f"{self._stage}: {time.perf_counter() - self._began:.0f} s, peak {peak:.2f} GB", flush=True)
            self._stage, self._began = stage, time.perf_counter()


def main(model: Path, subjects: int = 1652, embedding_size: int = 512) -> None:
    """`model` is a finished data set, whose recipe and first subject are copied."""
    real = DataSetFolder(model)
    recipe, first = real.recipe.changed(subjects=subjects), exported_subjects(real)["subject"][0]
    latents = real.candidate_array(first, "latents")
    rows = {
        group: json.loads((real.work / "shards" / f"{first}-{group}.json").read_bytes()) for group in recipe.age_groups
    }

    def evaluate(editor: object, recipe: object, seed: int, cell: Cell, *others: object) -> dict[str, Any]:
        candidate = Candidate(subject_name(seed), seed, *cell, cell.race, 0.0, "", 0.0, [])
        embedding = embeddings_of(candidate.subject, 1, BUILT_IN_SIZE)[0]
        return as_stored(candidate, latents=latents, embedding=embedding)

    def render_shard(folder: DataSetFolder, workers: object, review: object, subject: dict, group: str) -> list[dict]:
        labels = {name: subject[name] for name in ("subject", "seed", "race", "gender")}
        names = folder.image_names(subject["subject"], group)
        return [row | labels | {"file_name": name} for row, name in zip(rows[group], names, strict=True)]

    def embed(folder: object, recognizer: object, shard: pd.DataFrame) -> np.ndarray:
        return embeddings_of(shard["file_name"].iloc[0], len(shard), embedding_size)

    def picture(folder: object, file_name: str) -> np.ndarray:
        return np.zeros((THUMBNAIL, THUMBNAIL, 3), np.uint8)

    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("explorer.dataset.candidates._evaluate", evaluate),
        mock.patch("explorer.dataset.export.render_shard", render_shard),
        mock.patch("explorer.studies.children.scorers.cached_embeddings", embed),
        mock.patch("explorer.studies.children.report._picture", picture),
        mock.patch("explorer.studies.children.study.check_room"),
    ):
        stages = Stages()
        metrics = api.build(folder, recipe, [BUILT_IN], stages)
        stages("Done")
    print(f"{recipe.image_count:,} images, {metrics['non_mated_count'].max():,} non-mated scores")


if __name__ == "__main__":
    typer.run(main)
