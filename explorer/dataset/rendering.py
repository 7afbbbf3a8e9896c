"""Renders one subject at one age: the unit of work that a build saves and resumes."""

import dataclasses
import hashlib
import json
from typing import Any

import numpy as np
import pandas as pd

from explorer import pictures
from explorer.dataset.candidates import reference_settings
from explorer.dataset.folder import LANDMARK_COLUMNS, DataSetFolder
from explorer.editor import Editor
from explorer.files import sha256, write_file
from explorer.latent.settings import NUMERIC
from explorer.latent.targets import misses
from explorer.readings import describe

SUBJECT_COLUMNS = ("original_race", "race_shift")


def _saved_rows(folder: DataSetFolder, shard: str) -> list[dict[str, Any]] | None:
    """The rows of an earlier run, if every picture is still as it was written."""
    try:
        rows = json.loads((folder.work / "shards" / f"{shard}.json").read_bytes())
        return rows if all(sha256(folder.path / row["file_name"]) == row["sha256"] for row in rows) else None
    except (FileNotFoundError, ValueError):
        return None


def render_shard(folder: DataSetFolder, editor: Editor, subject: dict[str, Any], group: str) -> pd.DataFrame:
    """Writes the reference and its probes, and returns their rows of `metadata.csv`."""
    recipe, name = folder.recipe, subject["subject"]
    if (rows := _saved_rows(folder, f"{name}-{group}")) is not None:
        return pd.DataFrame(rows)

    latents = folder.candidate_array(name, "latents")[recipe.age_groups.index(group)]
    reference = reference_settings(group, subject["race"])
    renders: dict[bytes, np.ndarray] = {}
    rows = []
    for (variation_name, variation), w, file_name in zip(
        recipe.pictures.items(), latents, folder.image_names(name, group), strict=True
    ):
        if w.tobytes() not in renders:
            renders[w.tobytes()] = editor.generator.render(w, recipe.size)
        image = variation.degrade(renders[w.tobytes()])
        content = pictures.encode(image, variation.jpeg)
        write_file(folder.path / file_name, content)
        shot = editor.camera.measure(image if variation.jpeg is None else pictures.decode(content))

        row = {"file_name": file_name, "subject": name, "seed": subject["seed"], "age_group": group}
        row |= {"variation": variation_name, "race": subject["race"], "gender": subject["gender"]}
        asked = dataclasses.replace(reference, **variation.settings().asked)
        row |= {f"asked_{setting}": asked.asked.get(setting) for setting in NUMERIC}
        row |= describe(shot.reading).round(3).add_prefix("measured_").to_dict("records")[0]
        row["quality"] = round(editor.quality.assess(shot.crop)[0], 3)
        row["missed"] = " ".join(misses(shot.reading, asked))
        row |= {column: subject[column] for column in SUBJECT_COLUMNS}
        row |= dict(zip(LANDMARK_COLUMNS, shot.landmarks.ravel().round(2).tolist(), strict=True))
        rows.append(row | {"synthetic": True, "sha256": hashlib.sha256(content).hexdigest()})
    write_file(folder.work / "shards" / f"{name}-{group}.json", json.dumps(rows))
    return pd.DataFrame(rows)
