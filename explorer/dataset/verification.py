"""Checks an export against its own records."""

from collections import Counter

from explorer.dataset.balancing import quotas
from explorer.dataset.folder import LITTER, DataSetFolder
from explorer.errors import ExplorerError
from explorer.files import sha256
from explorer.progress import Progress, tracked


def find_problems(folder: DataSetFolder, progress: Progress) -> list[str]:
    """A sentence for each thing that is wrong."""
    recipe = folder.recipe
    try:
        metadata = folder.metadata()
    except ExplorerError as error:
        return [str(error)]

    problems = []
    listed = dict(zip(metadata["file_name"], metadata["sha256"], strict=True))
    for name, digest in tracked(listed.items(), "Checking images", len(listed), progress):
        if not (folder.path / name).is_file():
            problems.append(f"{name} is missing.")
        elif sha256(folder.path / name) != digest:
            problems.append(f"{name} has changed.")
    present = (path for path in folder.path.glob("images/**/*") if path.is_file() and path.name not in LITTER)
    strays = {path.relative_to(folder.path).as_posix() for path in present} - set(listed)
    problems += [f"{name} is not part of the data set. Move it out." for name in sorted(strays)]

    subjects = metadata.drop_duplicates("subject")
    if Counter(zip(subjects["race"], subjects["gender"], strict=True)) != Counter(quotas(recipe)):
        problems.append("The subjects are not balanced as the recipe asks.")
    expected = [folder.card_file, folder.recipe_file, folder.metrics_file, folder.report_file]
    expected += map(folder.latents_file, subjects["subject"])
    return problems + [
        f"{path.relative_to(folder.path).as_posix()} is missing." for path in expected if not path.exists()
    ]
