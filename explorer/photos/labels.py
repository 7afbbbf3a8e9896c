"""Who is in each photograph and how old they are, from a table, the files' names or their folders."""

import re
import tempfile
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pandas as pd

from explorer.core.errors import ExplorerError
from explorer.core.files import check_size
from explorer.core.tables import LARGEST_LIST, Layout, find_header, numbers, read_parts, refuse_any
from explorer.photos.reading import File

HEADINGS = {
    "file": ("file", "file_name", "filename", "path", "image", "photo", "photograph"),
    "person": ("person", "identity", "subject", "person_id", "subject_id", "name", "id"),
    "age": ("age", "years", "age_years"),
    "gender": ("gender", "sex"),
}
GENDERS = {"f": "female", "female": "female", "woman": "female", "m": "male", "male": "male", "man": "male"}
OLDEST = 120
NAMINGS = (
    r"\d+_(?P<person>[^\W\d_].*)_(?P<age>\d{1,3})_(?P<gender>[mf])",  # AgeDB
    r"(?P<person>\d+)_\d+(?P<gender>[mf])(?P<age>\d{1,3})",  # MORPH-II
    r"(?P<person>\d{3})a(?P<age>\d\d)[a-z]?",  # FG-NET
    r"(?P<age>\d{1,3})_[01]_[0-4]?_\d{15,}.*",  # UTKFace
)
# Cameras number their pictures in the same way as LFW.
LFW = r"(?!(img|image|dsc|photo|pic|picture|scan|frame|face|screenshot)_)(?P<person>[^\W\d_][^\d]*)_0\d{3}"


class Label(NamedTuple):
    person: str
    age: float | None = None
    gender: str | None = None


def _plain(name: str) -> str:
    """The same however a system or a spreadsheet spelt it."""
    return str(PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/"))).casefold()


def _from_name(stem: str) -> dict[str, str]:
    found = (re.fullmatch(naming, stem, re.IGNORECASE) for naming in NAMINGS)
    return next((match.groupdict() for match in found if match), {})


def _age(named: dict[str, str]) -> float | None:
    return float(named["age"]) if "age" in named else None


def labels_from_names(names: list[str]) -> Iterator[Label]:
    """A photograph that nothing ties to another is of a person of its own."""
    paths = [PurePosixPath(unicodedata.normalize("NFC", name)) for name in names]
    shared = len(
        list(takewhile(lambda parts: len(set(parts)) == 1, zip(*(path.parts[:-1] for path in paths), strict=False)))
    )
    for path in paths:
        folders, named = path.parts[shared:-1], _from_name(path.stem)
        lfw = re.fullmatch(LFW, path.stem, re.IGNORECASE)
        if lfw and folders[-1:] in ((), (lfw["person"],)):
            named = lfw.groupdict()
        if not named and len(folders) > 1:
            raise ExplorerError(
                f"{path} lies several folders deep, so it is unclear which one names the person. "
                "Keep one folder for each person, or add a CSV of file, person and age."
            )
        person = named.get("person") or (folders[0] if folders and not named else str(path))
        yield Label(person, _age(named), GENDERS.get(named.get("gender", "").lower()))


def _columns(names: list[str]) -> dict[str, int]:
    found = {key: [names.index(each) for each in known if each in names] for key, known in HEADINGS.items()}
    return {key: places[0] for key, places in found.items() if places}


def _header(path: Path) -> Layout | None:
    return find_header(path, lambda names: {"file", "person"} <= set(_columns(names)))


def _rows(path: Path) -> pd.DataFrame:
    """Indexed by line."""
    check_size(path, path.stat().st_size, LARGEST_LIST)
    if (layout := _header(path)) is None:
        raise ExplorerError(f"{path} needs a header with the columns file and person, and may have age and gender.")
    columns = _columns(layout.names)
    text = [place for key, place in columns.items() if key != "age"]
    parts = read_parts(path, layout, text, [columns["age"]] if "age" in columns else [])
    rows = pd.concat([pd.DataFrame(columns=list(columns.values())), *parts])
    rows = rows.rename(columns={place: key for key, place in columns.items()})
    if rows.empty:
        raise ExplorerError(f"{path} lists no photographs.")
    for key in ("file", "person"):
        refuse_any(path, rows[key] == "", f"the {key} is empty.".format)
    ages = (
        numbers(path, "the age", rows["age"].infer_objects()) if "age" in rows else pd.Series(-float("inf"), rows.index)
    )
    is_given = ages > -float("inf")
    refuse_any(path, is_given & ~ages.between(0, OLDEST), lambda line: f"an age of {ages[line]:g} is not in years.")
    genders = rows["gender"].astype(str).str.lower() if "gender" in rows else pd.Series("", rows.index)
    is_unknown = ~genders.isin([*GENDERS, ""])
    refuse_any(path, is_unknown, lambda line: f"the gender should be female, male or empty, not {genders[line]!r}.")
    return rows.assign(age=ages.where(is_given), gender=genders)


def _endings(name: str) -> list[str]:
    """The whole path first."""
    parts = _plain(name).split("/")
    return ["/".join(parts[first:]) for first in range(len(parts))]


def labels_from_table(path: Path, names: list[str]) -> tuple[dict[str, Label], list[str]]:
    """The labels of those `names` that it lists, and the files that it lists in vain."""
    whole, ending_in = defaultdict(list), defaultdict(list)
    for name in names:
        whole[_plain(name)].append(name)
        for ending in _endings(name):
            ending_in[ending].append(name)
    labels: dict[str, Label] = {}
    spellings: dict[str, str] = {}
    missing = []
    rows: list = list(_rows(path).itertuples())
    for row in rows:
        # A table's paths may begin below the photographs' top folder, or above it.
        written, *shorter = _endings(row.file)
        found = next(filter(None, [whole.get(written), ending_in.get(written), *map(whole.get, shorter)]), [])
        if len(found) > 1:
            raise ExplorerError(f"{path}, line {row.Index}: {row.file} could be {found[0]} or {found[1]}.")
        if not found:
            missing.append(row.file)
            continue
        age = _age(_from_name(PurePosixPath(found[0]).stem)) if pd.isna(row.age) else row.age
        person = " ".join(row.person.split())
        label = Label(spellings.setdefault(_plain(person), person), age, GENDERS.get(row.gender))
        if labels.setdefault(found[0], label) != label:
            raise ExplorerError(f"{path}, line {row.Index}: {row.file} is listed twice, with different labels.")
    if not labels:
        raise ExplorerError(f"None of the files in {path} is among the photographs. The first is {missing[0]}.")
    return labels, missing


def labels_among(files: list[File], names: list[str]) -> tuple[dict[str, Label], list[str]]:
    """From a table that lies with the photographs, if there is one, or else from their names."""
    with tempfile.TemporaryDirectory() as folder:
        tables = {}
        for number, file in enumerate(file for file in files if file.name.lower().endswith((".csv", ".tsv"))):
            (copy := Path(folder, str(number))).write_bytes(file.read())
            if _header(copy):
                tables[file.name] = copy
        if len(tables) > 1:
            raise ExplorerError(f"Both {' and '.join(list(tables)[:2])} label the photographs. Name one with --labels.")
        for name, copy in tables.items():
            try:
                return labels_from_table(copy, names)
            except ExplorerError as error:
                raise ExplorerError(str(error).replace(str(copy), name)) from None
    return dict(zip(names, labels_from_names(names), strict=True)), []
