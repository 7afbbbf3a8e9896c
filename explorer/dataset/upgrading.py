"""Carries the subjects and the review of an earlier release's data set into one that this release can build."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from explorer.core import pictures
from explorer.core.errors import ExplorerError, explained_os_errors
from explorer.core.files import write_arrays
from explorer.core.progress import Progress, silent, tracked
from explorer.dataset import building
from explorer.dataset.candidates import PREVIEW_QUALITY, Candidate, as_stored, stored_candidate
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.subjects import ANOMALY, KEPT, REJECTED, SURPLUS, read_candidates
from explorer.dataset.workers import Workers
from explorer.editing.editor import Editor
from explorer.models.generators.config import GeneratorConfig


def _carry(old: DataSetFolder, new: DataSetFolder, editor: Editor, row: dict) -> None:
    name, status = row["subject"], row["status"]
    fields = {key: value for key, value in row.items() if key not in ("status", "reasons")}
    if status in (KEPT, ANOMALY, REJECTED, SURPLUS) and old.candidate_file(name).exists():
        candidate, latents = stored_candidate(old, name), old.candidate_array(name, "latents")
    elif status == KEPT:
        # A copy without the working files, such as the app's zip, has the latents of its subjects alone.
        candidate, latents = Candidate(**fields, filtered="", flags=[]), np.load(old.latents_file(name))
    else:
        write_arrays(new.candidate_file(name), **as_stored(Candidate(**fields, filtered=status, flags=[])))
        return
    adult, children = editor.face_at(latents[0, 0]), editor.generator.render_many(latents[1:, 0])
    strip = pictures.encode(pictures.contact_sheet([[adult.shot.image, *children]]), PREVIEW_QUALITY)
    arrays = {"latents": latents, "embedding": adult.embedding, "strip": np.frombuffer(strip, np.uint8)}
    write_arrays(new.candidate_file(name), **as_stored(candidate, **arrays))


@explained_os_errors()
def upgrade(
    folder: str | Path,
    output: str | Path,
    progress: Progress = silent,
    *,
    generator: str | Path | None = None,
    boundaries: str | Path | None = None,
) -> pd.DataFrame:
    """Plan a data set in `output` with the subjects and the review of the one in `folder`, which is only read.

    Returns every candidate with its `status`. `build` then exports it.
    """
    old, new = DataSetFolder(folder), DataSetFolder(output)
    candidates = read_candidates(old)
    carried = {"subjects": candidates["subject"].tolist(), "sampled": old.manifest["sampled"]}
    if new.path.resolve().is_relative_to(old.path.resolve()) or (new.exists and new.manifest.get("carried") != carried):
        raise ExplorerError(f"{new.path} is, or lies in, a data set already. Choose a new folder.")
    workers = Workers(building.remembered_config(old, GeneratorConfig(generator, boundaries)))
    if (editor := workers.editor()).generator.sha256 != old.manifest["models"]["generator"]:
        raise ExplorerError(f"{old.path} was drawn by {old.generator_name}. Name that generator with --generator.")
    with new.locked():
        building.begin(new, old.recipe, editor, carried=carried, calibrated_by=old.calibrated_by, pairs=old.pairs)
        rows = candidates.to_dict("records")
        carrying = workers.map(partial(_carry, old, new, editor), rows)
        list(tracked(carrying, "Carrying subjects over", len(rows), progress))
        if old.reviews.path.exists() and not new.reviews.path.exists():
            shutil.copyfile(old.reviews.path, new.reviews.path)
    return building.plan(new.path, progress=progress)
