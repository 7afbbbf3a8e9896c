"""Copies a finished export into the layouts that training and evaluation code reads."""

import io
import json
import pickle
import tarfile
from pathlib import Path
from typing import Any

import numpy as np

from explorer.core import pictures
from explorer.core.errors import ExplorerError, check_choice, explained_os_errors
from explorer.core.files import atomic_path, check_unused, user_path, write_file
from explorer.core.parallel import parallel_map
from explorer.core.progress import Progress, silent, tracked
from explorer.dataset.card import card_text
from explorer.dataset.embeddings import PICTURE_COLUMNS
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import LANDMARK_COLUMNS, export_problem, metadata_parts, read_metadata
from explorer.models.analysis.alignment import align

SUBJECTS_A_SHARD = 20
# As many as LFW has. InsightFace's reader holds them all in memory, twice.
MATED_PAIRS = 3000
FOLDS = 10


def _webdataset(folder: DataSetFolder, output: Path, progress: Progress) -> None:
    """A sample is its picture and its row. A shard holds whole subjects, so that splitting by shard leaks none."""

    def png(row: dict[str, Any]) -> bytes:
        picture = folder.read_picture(row["file_name"], row["sha256"])
        # Readers want every sample alike, so a JPEG's pixels are stored as a PNG too.
        return picture if row["file_name"].endswith(".png") else pictures.encode(pictures.decode(picture))

    count = -(-folder.recipe.subjects // SUBJECTS_A_SHARD)
    parts = tracked(metadata_parts(folder, None, SUBJECTS_A_SHARD), "Writing shards", count, progress)
    for number, part in enumerate(parts):
        rows = json.loads(part.to_json(orient="records"))
        with atomic_path(output / f"shard-{number:06}.tar") as partial, tarfile.open(partial, "w") as shard:
            for row, picture in zip(rows, parallel_map(png, rows), strict=True):
                for suffix, content in ((".png", picture), (".json", json.dumps(row).encode())):
                    member = tarfile.TarInfo(Path(row["file_name"]).with_suffix(suffix).as_posix())
                    member.size = len(content)
                    shard.addfile(member, io.BytesIO(content))


def _insightface(folder: DataSetFolder, output: Path, progress: Progress) -> None:
    """A file for each age. Mated and non-mated pairs alternate, so that each of its ten folds has both."""
    recipe, rng = folder.recipe, np.random.default_rng(0)
    metadata = read_metadata(folder, ["age_group", *PICTURE_COLUMNS])
    each_has, probes = len(recipe.pictures), len(recipe.variations)
    if 2 * recipe.subjects * probes < FOLDS:
        raise ExplorerError(f"{folder.path} has too few pictures at each age for InsightFace's {FOLDS} folds.")
    subject, probe = np.divmod(np.sort(rng.permutation(recipe.subjects * probes)[:MATED_PAIRS]), probes)
    stranger = (subject + rng.integers(1, recipe.subjects, len(subject))) % recipe.subjects
    chosen = np.column_stack([subject * each_has, subject * each_has + probe + 1] * 2)
    chosen[:, 2] = stranger * each_has
    needed = np.unique(chosen).tolist()

    def crop(row: Any) -> bytes:
        landmarks = np.reshape([row[column] for column in LANDMARK_COLUMNS], (5, 2))
        return pictures.encode(align(pictures.decode(folder.read_picture(row["file_name"], row["sha256"])), landmarks))

    for age in tracked(recipe.age_groups, "Writing pairs", len(recipe.age_groups), progress):
        rows = metadata[metadata["age_group"] == age].iloc[needed].to_dict("records")
        crops = dict(zip(needed, parallel_map(crop, rows), strict=True))
        # The format is a pickle. This one holds lists, bytes and booleans alone.
        pairs = [crops[row] for row in chosen.flat], [True, False] * len(chosen)
        write_file(output / f"{age}.bin", pickle.dumps(pairs, 4))


LAYOUTS = {"webdataset": _webdataset, "insightface": _insightface}


@explained_os_errors()
def convert(folder: str | Path, layout: str, output: str | Path, progress: Progress = silent) -> list[Path]:
    """Write `webdataset` shards or `insightface` verification pairs into a new folder, and return the files."""
    check_choice("layout", layout, LAYOUTS)
    data_set, output = DataSetFolder(folder), user_path(output)
    if problem := export_problem(data_set):
        raise ExplorerError(problem)
    if output.resolve().is_relative_to(data_set.path.resolve()):
        raise ExplorerError(f"{output} is inside the data set, whose readers would then find every picture twice.")
    check_unused(output)
    LAYOUTS[layout](data_set, output, progress)
    write_file(output / data_set.card_file.name, card_text(data_set, layout))
    return sorted(output.glob("*"))
