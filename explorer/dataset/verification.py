"""Checks an export against its own records."""

from collections import Counter
from functools import lru_cache
from pathlib import Path

from explorer.dataset.balancing import quotas
from explorer.dataset.folder import LITTER, DataSetFolder
from explorer.errors import ExplorerError
from explorer.files import files_under, sha256
from explorer.progress import Progress, tracked


def _spoilt_images(folder: DataSetFolder, progress: Progress) -> list[str]:
    listed = (row for part in folder.metadata_parts(["file_name", "sha256"]) for row in part.itertuples())
    problems = []
    for row in tracked(listed, "Checking images", folder.recipe.image_count, progress):
        if not (path := folder.path / str(row.file_name)).is_file():
            problems.append(f"{row.file_name} is missing.")
        elif sha256(path) != row.sha256:
            problems.append(f"{row.file_name} has changed.")
    return problems


def _strays(folder: DataSetFolder, subjects: set[str]) -> list[str]:
    # A folder's files come together, so its names are made once.
    image_names = lru_cache(1)(folder.image_names)

    def belongs(name: Path) -> bool:
        subject, group = name.parent.name, name.parent.parent.name
        is_shard = subject in subjects and group in folder.recipe.age_groups
        return name.name in LITTER or (is_shard and name.as_posix() in image_names(subject, group))

    present = (path.relative_to(folder.path) for path in files_under(folder.path / "images"))
    return sorted(
        f"{name.as_posix()} is not part of the data set. Move it out." for name in present if not belongs(name)
    )


def find_problems(folder: DataSetFolder, progress: Progress) -> list[str]:
    """A sentence for each thing that is wrong."""
    recipe = folder.recipe
    try:
        subjects = folder.subjects()
        problems = _spoilt_images(folder, progress) + _strays(folder, set(subjects["subject"]))
    except ExplorerError as error:
        return [str(error)]

    if Counter(zip(subjects["race"], subjects["gender"], strict=True)) != Counter(quotas(recipe)):
        problems.append("The subjects are not balanced as the recipe asks.")
    expected = [folder.card_file, folder.recipe_file, *folder.result_files()]
    expected += map(folder.latents_file, subjects["subject"])
    return problems + [
        f"{path.relative_to(folder.path).as_posix()} is missing." for path in expected if not path.exists()
    ]
