"""Renders one subject at one age: the unit of work that a build saves and resumes."""

import dataclasses
import hashlib
import json
from typing import Any

import numpy as np

from explorer import pictures
from explorer.dataset.candidates import reference_settings
from explorer.dataset.folder import LANDMARK_COLUMNS, DataSetFolder
from explorer.dataset.recipe import Recipe
from explorer.dataset.workers import Workers
from explorer.editor import Editor
from explorer.files import sha256, write_arrays, write_file
from explorer.latent.settings import NUMERIC, Settings
from explorer.latent.targets import misses
from explorer.models.alignment import align
from explorer.models.recognizer import built_in_sha256
from explorer.readings import describe

SUBJECT_COLUMNS = ("original_race", "race_shift")


def _saved_rows(folder: DataSetFolder, shard: str) -> list[dict[str, Any]] | None:
    """The rows of an earlier run, if every picture is still as it was written."""
    try:
        rows = json.loads((folder.work / "shards" / f"{shard}.json").read_bytes())
        return rows if all(sha256(folder.path / row["file_name"]) == row["sha256"] for row in rows) else None
    except (FileNotFoundError, ValueError):
        return None


def _render(
    editor: Editor, recipe: Recipe, latents: np.ndarray, reference: Settings
) -> tuple[list[bytes], list[dict[str, Any]], list[np.ndarray]]:
    """The files of the reference and its probes, what was asked and measured of each, and the built-in
    recogniser's embeddings, which come with the quality."""
    distinct, places = np.unique(latents, axis=0, return_inverse=True)
    renders = editor.generator.render_many(distinct, recipe.size)
    files, shots = [], []
    for variation, place in zip(recipe.pictures.values(), places, strict=True):
        image = variation.degrade(renders[place])
        files.append(pictures.encode(image, variation.jpeg))
        shots.append(editor.camera.measure(image if variation.jpeg is None else pictures.decode(files[-1])))

    rows, embeddings = [], []
    measures: list = (
        describe(np.stack([shot.reading for shot in shots])).round(3).add_prefix("measured_").to_dict("records")
    )
    for variation, shot, measured in zip(recipe.pictures.values(), shots, measures, strict=True):
        asked = dataclasses.replace(reference, **variation.settings().asked)
        row = {f"asked_{setting}": asked.asked.get(setting) for setting in NUMERIC} | measured
        # Aligned by the landmarks as they are recorded, as the benchmark would align the file.
        landmarks = shot.landmarks.round(2)
        quality, embedding = editor.quality.assess(align(shot.image, landmarks))
        row |= {"quality": round(quality, 3), "missed": " ".join(misses(shot.reading, asked))}
        rows.append(row | dict(zip(LANDMARK_COLUMNS, landmarks.ravel().tolist(), strict=True)))
        embeddings.append(embedding)
    return files, rows, embeddings


def render_shard(folder: DataSetFolder, workers: Workers, subject: dict[str, Any], group: str) -> list[dict[str, Any]]:
    """Writes the reference and its probes, and returns their rows of `metadata.csv`."""
    recipe, name = folder.recipe, subject["subject"]
    if (rows := _saved_rows(folder, f"{name}-{group}")) is not None:
        return rows

    latents = folder.candidate_array(name, "latents")[recipe.age_groups.index(group)]
    reference = reference_settings(group, subject["race"])
    files, measures, embeddings = workers.run(_render, recipe, latents, reference, purpose=recipe.rendering)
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
    write_file(folder.work / "shards" / f"{name}-{group}.json", json.dumps(rows))
    return rows
