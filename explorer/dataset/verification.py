"""Checks an export against its own records."""

import hashlib
from collections import Counter
from functools import lru_cache
from pathlib import Path

from explorer.core.errors import ExplorerError, explained_os_errors
from explorer.core.files import LITTER, files_under, sha256
from explorer.core.parallel import parallel_map
from explorer.core.progress import Progress, silent, tracked
from explorer.dataset.balancing import quotas
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import exported_subjects, metadata_parts


def _fault(folder: DataSetFolder, name: str, checksum: str | None) -> list[str]:
    if not (path := folder.path / name).is_file():
        return [f"{name} is missing."]
    return [f"{name} has changed."] if checksum and sha256(path) != checksum else []


def _spoilt_images(folder: DataSetFolder, progress: Progress) -> list[str]:
    a_subject = folder.recipe.image_count // folder.recipe.subjects
    parts = (part.to_numpy() for part in metadata_parts(folder, ["file_name", "sha256"]))
    subjects = (rows[first : first + a_subject] for rows in parts for first in range(0, len(rows), a_subject))
    found = parallel_map(lambda rows: [text for row in rows for text in _fault(folder, *row)], subjects)
    return [text for texts in tracked(found, "Checking images", folder.recipe.subjects, progress) for text in texts]


def strays(folder: DataSetFolder, subjects: set[str]) -> list[Path]:
    """Files among the images that are not the data set's, named from its top."""
    # A folder's files come together, so its names are made once.
    image_names = lru_cache(1)(folder.image_names)

    def belongs(name: Path) -> bool:
        subject, group = name.parent.name, name.parent.parent.name
        is_shard = subject in subjects and group in folder.recipe.age_groups
        return name.name in LITTER or (is_shard and name.as_posix() in image_names(subject, group))

    present = (path.relative_to(folder.path) for path in files_under(folder.path / "images"))
    return sorted(name for name in present if not belongs(name))


def latents_checksum(folder: DataSetFolder, subjects: list[str]) -> str:
    return hashlib.sha256("".join(sha256(folder.latents_file(name)) for name in sorted(subjects)).encode()).hexdigest()


def _other_files(folder: DataSetFolder, subjects: list[str]) -> list[str]:
    names = [folder.card_file, folder.recipe_file, folder.croissant_file, *map(folder.latents_file, subjects)]
    problems = [text for path in names for text in _fault(folder, path.relative_to(folder.path).as_posix(), None)]
    if not problems and folder.manifest["exported"]["latents_sha256"] != latents_checksum(folder, subjects):
        problems.append("A file in latents/ has changed.")
    for path, checksum in (folder.result_files() or {folder.metrics_file: None}).items():
        problems += _fault(folder, path.relative_to(folder.path).as_posix(), checksum)
    return problems


@explained_os_errors()
def verify(folder: str | Path, progress: Progress = silent) -> list[str]:
    """A sentence for each thing that is wrong with an export; none if it is whole."""
    data_set = DataSetFolder(folder)
    wanted = Counter(quotas(data_set.recipe))
    try:
        subjects = exported_subjects(data_set)
        problems = _spoilt_images(data_set, progress)
    except ExplorerError as error:
        return [str(error)]
    names = list(subjects["subject"])
    problems += [f"{stray.as_posix()} is not part of the data set." for stray in strays(data_set, set(names))]
    if Counter(zip(subjects["race"], subjects["gender"], strict=True)) != wanted:
        problems.append("The subjects are not balanced as the recipe asks.")
    return problems + _other_files(data_set, names)
