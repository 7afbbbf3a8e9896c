"""The one reader of a user's photographs and their labels. Every file is used, or named with a reason."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from explorer.core.errors import ExplorerError
from explorer.core.files import user_path
from explorer.photos.files import File, files_in, unusable
from explorer.photos.labels import TABLES, labels_among, labels_from_table
from explorer.photos.names import Label, loose_among
from explorer.photos.reading import why_no_picture

STUDY_MANIFEST = "ageing.json"


class Entry(NamedTuple):
    name: str
    read: Callable[[], bytes]
    """Raises the reason where the file cannot be used."""
    label: Label
    race: str | None = None


def is_table(source: Path) -> bool:
    return source.suffix.lower() in TABLES and source.is_file()


def _without_studies(files: list[File]) -> tuple[list[File], dict[str, str]]:
    """An ageing study's folder holds edited copies of the photographs."""
    tops = tuple(file.name[: -len(STUDY_MANIFEST)] for file in files if f"/{file.name}".endswith(f"/{STUDY_MANIFEST}"))
    problems = {top or "./": f"{top or './'} holds an ageing study, whose pictures are edited." for top in tops}
    return [file for file in files if not file.name.startswith(tops)], problems


@contextmanager
def photographs(
    source: Path, labels_file: str | Path | None = None, for_groups: bool = False, skip_loose: bool = False
) -> Iterator[list[Entry]]:
    """`source` is a folder, a zip, or a table that lies above the files that it lists.

    A table that is read only `for_groups` may give bands of ages, and need not name people.
    A picture that lies beside the people's folders may show any of them, so pairs are safer with `skip_loose`.
    """
    source, table = user_path(source), user_path(labels_file) if labels_file else None
    if is_table(source):
        source, table = source.parent, table or source
    with files_in(source) as everything:
        files, problems = _without_studies(everything)
        problems |= {file.name: reason for file in files if (reason := why_no_picture(file))}
        if skip_loose and not table and not any(name.lower().endswith(TABLES) for name in problems):
            loose = loose_among([file.name for file in files if file.name not in problems])
            problems |= {name: f"{name} is in no person's folder, so it is unclear whom it shows." for name in loose}
        pictures = {file.name: file.read for file in files if file.name not in problems}
        if not pictures:
            raise ExplorerError(f"{source} holds no pictures. {next(iter(problems.values()))}")
        if table:
            labels, missing = labels_from_table(table, list(pictures), for_groups)
            used = next((name for name in problems if (source / name).absolute() == table.absolute()), "")
        else:
            labels, missing, used = labels_among(files, list(pictures), for_groups)
        for name in problems:
            if name.lower().endswith(TABLES):
                problems[name] = f"{name} was not used. Labels come from one table, with the columns file and person."
        problems.pop(used, None)
        problems = {name: f"{name} is in the table, but not among the photographs." for name in missing} | problems
        problems |= {name: f"{name} is not in the table." for name in pictures if name not in labels}
        reads = pictures | {name: unusable(name, problem).read for name, problem in problems.items()}
        yield [Entry(name, read, labels.get(name, Label(name))) for name, read in reads.items()]
