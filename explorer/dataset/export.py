"""Writes a plan's pictures and tables, and takes away what an earlier plan left."""

import contextlib
import csv
import itertools
import sys

from explorer.core.files import PARTIAL_SUFFIX, array_bytes, atomic_path, sha256, write_file
from explorer.core.progress import Progress, tracked
from explorer.dataset.candidates import is_subject_name
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import review_in_export
from explorer.dataset.plan import Plan
from explorer.dataset.rendering import render_shard
from explorer.dataset.review.records import Review
from explorer.dataset.verification import latents_checksum, strays
from explorer.dataset.workers import Workers


def save_plan(folder: DataSetFolder, plan: Plan) -> None:
    """Records the plan. Results that it outdates go first, so that none is ever read as current."""
    table = plan.candidates.to_csv(index=False, lineterminator="\n")
    if not folder.subjects_file.exists() or folder.subjects_file.read_bytes() != table.encode():
        folder.update_manifest(exported=None)
        folder.remove_results()
        for path in (folder.metadata_file, folder.card_file, folder.croissant_file):
            path.unlink(missing_ok=True)
    write_file(folder.subjects_file, table)
    folder.update_manifest(sampled=[[*cell, count] for cell, count in sorted(plan.sampled.items())])


def _remove_dropped(folder: DataSetFolder, kept: set[str]) -> None:
    """Only files that a build writes are removed; anything a person put beside them stays."""
    for partial in folder.path.rglob(f".{'[0-9a-f]' * 32}{PARTIAL_SUFFIX}"):
        partial.unlink()
    for group in folder.recipe.age_groups:
        for place in folder.path.glob(f"images/{group}/*"):
            if is_subject_name(place.name) and place.name not in kept:
                for name in folder.image_names(place.name, group):
                    (folder.path / name).unlink(missing_ok=True)
                folder.latents_file(place.name).unlink(missing_ok=True)
                with contextlib.suppress(OSError):
                    place.rmdir()


def _set_strays_aside(folder: DataSetFolder, kept: set[str]) -> None:
    """Readers of the folder would take them for its pictures. They may be someone's, so none is removed."""
    for name in strays(folder, kept):
        places = (folder.set_aside / str(number) / name for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        place.parent.mkdir(parents=True, exist_ok=True)
        (folder.path / name).rename(place)
        print(f"{name} is not part of the data set, and was moved to {place}", file=sys.stderr)


def export(folder: DataSetFolder, workers: Workers, plan: Plan, review: Review, progress: Progress) -> None:
    subjects: list = plan.subjects.sort_values("subject").to_dict("records")
    _remove_dropped(folder, set(plan.subjects["subject"]))
    _set_strays_aside(folder, set(plan.subjects["subject"]))
    shards = [(subject, group) for subject in subjects for group in folder.recipe.age_groups]
    rendered = workers.map(lambda shard: render_shard(folder, workers, review, *shard), shards)
    with (
        atomic_path(folder.metadata_file) as partial,
        partial.open("w", encoding="utf-8", newline="") as file,
    ):
        for index, rows in enumerate(tracked(rendered, "Rendering", len(shards), progress)):
            header = [list(rows[0])] if index == 0 else []
            csv.writer(file, lineterminator="\n").writerows([*header, *(row.values() for row in rows)])
    for name in plan.subjects["subject"]:
        latents = folder.candidate_array(name, "latents")
        for group, repair in review.repairs.get(name, {}).items():
            latents[folder.recipe.age_groups.index(group)] = repair.latents
        write_file(folder.latents_file(name), array_bytes(latents))
    exported = review_in_export(folder, review) | {"metadata_sha256": sha256(folder.metadata_file)}
    exported["latents_sha256"] = latents_checksum(folder, list(plan.subjects["subject"]))
    if (folder.manifest["exported"] or {}).get("metadata_sha256") != exported["metadata_sha256"]:
        folder.remove_results()
    folder.update_manifest(exported=exported)
