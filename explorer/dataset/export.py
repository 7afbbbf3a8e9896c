"""Writes a plan's pictures and tables, and takes away what an earlier plan left."""

import contextlib
import csv
import hashlib

from explorer.core.files import PARTIAL_SUFFIX, array_bytes, atomic_path, sha256, write_file
from explorer.core.progress import Progress, tracked
from explorer.dataset.candidates import is_subject_name
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import review_in_export
from explorer.dataset.plan import Plan
from explorer.dataset.rendering import render_shard
from explorer.dataset.review.records import Review
from explorer.dataset.subjects import plan_checksum, table_bytes
from explorer.dataset.verification import latents_checksum, strays
from explorer.dataset.workers import Workers


def save_plan(folder: DataSetFolder, plan: Plan) -> None:
    """Records the plan. Results that it outdates go first, so that none is ever read as current."""
    table, manifest = table_bytes(plan.candidates), folder.manifest
    checksum = hashlib.sha256(table).hexdigest()
    is_new = checksum != plan_checksum(folder)
    own = {folder.subjects_file: [checksum, manifest.get("subjects_sha256")]}
    if manifest["exported"]:
        own[folder.metadata_file] = [manifest["exported"]["metadata_sha256"]]
    for path, checksums in own.items():
        if path.exists() and sha256(path) not in checksums:
            folder.put_aside(path, "may hold changes of yours")
    if is_new:
        folder.update_manifest(exported=None)
        folder.remove_results()
        folder.metadata_file.unlink(missing_ok=True)
    write_file(folder.subjects_file, table)
    sampled = [[*cell, count] for cell, count in sorted(plan.sampled.items())]
    folder.update_manifest(sampled=sampled, subjects_sha256=checksum)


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


def export(folder: DataSetFolder, workers: Workers, plan: Plan, review: Review, progress: Progress) -> None:
    subjects: list = plan.subjects.sort_values("subject").to_dict("records")
    names = list(plan.subjects["subject"])
    _remove_dropped(folder, set(names))
    for stray in strays(folder, set(names)):
        # Readers of the folder would take it for one of the pictures.
        folder.put_aside(folder.path / stray, "is not part of the data set")
    shards = [(subject, group) for subject in subjects for group in folder.recipe.age_groups]
    rendered = workers.map(lambda shard: render_shard(folder, workers, review, *shard), shards)
    with atomic_path(folder.metadata_file) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        for index, rows in enumerate(tracked(rendered, "Rendering", len(shards), progress)):
            header = [list(rows[0])] if index == 0 else []
            csv.writer(file, lineterminator="\n").writerows([*header, *(row.values() for row in rows)])
    for name in names:
        latents = folder.candidate_array(name, "latents")
        for group, repair in review.repairs.get(name, {}).items():
            latents[folder.recipe.age_groups.index(group)] = repair.latents
        write_file(folder.latents_file(name), array_bytes(latents))
    exported = review_in_export(folder, review) | {"metadata_sha256": sha256(folder.metadata_file)}
    exported["latents_sha256"] = latents_checksum(folder, names)
    if (folder.manifest["exported"] or {}).get("metadata_sha256") != exported["metadata_sha256"]:
        folder.remove_results()
    folder.update_manifest(exported=exported)
