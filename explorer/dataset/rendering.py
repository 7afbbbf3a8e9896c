"""Renders one subject at one age: the unit of work that a build saves and resumes."""

import hashlib
import json
from typing import Any

import numpy as np

from explorer.core import pictures
from explorer.core.files import sha256, write_arrays, write_file
from explorer.dataset.candidates import asked_settings, planned_cell
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import LANDMARK_COLUMNS
from explorer.dataset.recipe import Recipe
from explorer.dataset.review.records import Repair, Review
from explorer.dataset.variations import REFERENCE
from explorer.dataset.workers import Workers
from explorer.editing.editor import Editor
from explorer.editing.settings import NUMERIC, Settings
from explorer.editing.targets import misses
from explorer.models.analysis.alignment import align
from explorer.models.analysis.attributes import describe
from explorer.models.recognition.recognizer import built_in_sha256

SUBJECT_COLUMNS = ("original_race", "race_shift")


def _saved_rows(folder: DataSetFolder, shard: str) -> list[dict[str, Any]] | None:
    """The rows of an earlier run, if every picture is still as it was written."""
    try:
        rows = json.loads((folder.work / "shards" / f"{shard}.json").read_bytes())
        return rows if all(sha256(folder.path / row["file_name"]) == row["sha256"] for row in rows) else None
    except (FileNotFoundError, ValueError):
        return None


def _render(
    editor: Editor, recipe: Recipe, latents: np.ndarray, settings: list[Settings]
) -> tuple[list[bytes], list[dict[str, Any]], list[np.ndarray]]:
    """The files of the reference and its probes, what was asked and measured of each, and the built-in
    recogniser's embeddings, which come with the quality."""
    distinct, places = np.unique(latents, axis=0, return_inverse=True)
    renders = editor.generator.render_many(distinct, recipe.size)
    files, shots = [], []
    for variation, place in zip(recipe.pictures.values(), places, strict=True):
        image = variation.degrade(renders[place])
        files.append(pictures.encode(image, variation.jpeg))
        saved = image if variation.jpeg is None else pictures.decode(files[-1])
        shots.append(editor.analyzer.measure(saved, variation.framing(recipe.size)))

    rows, embeddings = [], []
    described = describe(np.stack([shot.attributes for shot in shots]))
    measures: list = described.round(3).add_prefix("measured_").to_dict("records")
    for asked, shot, measured in zip(settings, shots, measures, strict=True):
        row = {f"asked_{setting}": asked.asked.get(setting) for setting in NUMERIC} | measured
        # Aligned by the landmarks as they are recorded, as the benchmark would align the file.
        landmarks = shot.landmarks.round(2)
        quality, embedding = editor.quality.assess(align(shot.image, landmarks))
        row |= {"quality": round(quality, 3), "missed": " ".join(misses(shot.attributes, asked))}
        rows.append(row | dict(zip(LANDMARK_COLUMNS, landmarks.ravel().tolist(), strict=True)))
        embeddings.append(embedding)
    return files, rows, embeddings


def _write_shard(
    folder: DataSetFolder, workers: Workers, subject: dict[str, Any], group: str, repair: Repair | None
) -> list[dict[str, Any]]:
    recipe, name = folder.recipe, subject["subject"]
    shard = f"{name}-{group}" + (f"-{repair.digest}" if repair else "")
    if (rows := _saved_rows(folder, shard)) is not None:
        return rows

    latents = repair.latents if repair else folder.candidate_array(name, "latents")[recipe.age_groups.index(group)]
    settings = asked_settings(recipe, group, planned_cell(folder, name).race, repair.asked if repair else {})
    files, measures, embeddings = workers.run(
        _render, recipe, latents, list(settings.values()), purpose=recipe.rendering
    )
    rows = []
    for variation, file_name, content, measured in zip(
        recipe.pictures, folder.image_names(name, group), files, measures, strict=True
    ):
        write_file(folder.path / file_name, content)
        row = {"file_name": file_name, "subject": name, "seed": subject["seed"], "age_group": group}
        row |= {"variation": variation, "race": subject["race"], "gender": subject["gender"]} | measured
        row |= {column: subject[column] for column in SUBJECT_COLUMNS}
        rows.append(row | {"synthetic": True, "sha256": hashlib.sha256(content).hexdigest()})
    cached = folder.embeddings_file(built_in_sha256(), [row["sha256"] for row in rows])
    write_arrays(cached, embeddings=embeddings)
    write_file(folder.work / "shards" / f"{shard}.json", json.dumps(rows))
    return rows


def render_shard(
    folder: DataSetFolder, workers: Workers, review: Review, subject: dict[str, Any], group: str
) -> list[dict[str, Any]]:
    """Writes the reference and its probes, and returns their rows of `metadata.csv`."""
    repair = review.repairs.get(subject["subject"], {}).get(group)
    repaired, labels = set(repair.asked if repair else ()), {name: subject[name] for name in ("race", "gender")}
    return [
        row | labels | {"repaired": bool(repaired & {REFERENCE, row["variation"]})}
        for row in _write_shard(folder, workers, subject, group, repair)
    ]
