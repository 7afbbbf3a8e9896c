"""Who is in each photograph and how old they are, from a table if there is one."""

import tempfile
from collections import defaultdict
from pathlib import Path, PurePosixPath

import pandas as pd

from explorer.core.errors import ExplorerError
from explorer.core.files import check_size
from explorer.core.identifiers import canonical, check_distinct
from explorer.core.tables import LARGEST_LIST, MISSING, Layout, find_header, numbers, read_parts, refuse_any
from explorer.core.text import UNDECODED
from explorer.photos.files import File
from explorer.photos.names import GENDERS, Label, label_by_scheme, labels_from_names

TABLES = (".csv", ".tsv")
HEADINGS = {
    "file": ("file", "file_name", "filename", "path", "image", "photo", "photograph"),
    "person": ("person", "identity", "subject", "person_id", "subject_id", "name", "id"),
    "age": ("age", "years", "age_years"),
    "gender": ("gender", "sex"),
}
OLDEST = 120
# The table that `leakage` writes has a subject and a photograph too, but labels nothing.
LEAKAGE_COLUMN = "real_share_closer"


def _columns(names: list[str]) -> dict[str, int]:
    found = {key: [names.index(each) for each in known if each in names] for key, known in HEADINGS.items()}
    return {key: places[0] for key, places in found.items() if places}


def _header(path: Path) -> Layout | None:
    return find_header(path, lambda names: {"file", "person"} <= set(_columns(names)) and LEAKAGE_COLUMN not in names)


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
        refuse_any(path, rows[key] == "", f"the {key} is empty.")
    ages = numbers(path, "the age", rows["age"].infer_objects()) if "age" in rows else pd.Series(MISSING, rows.index)
    is_given = ages > MISSING
    refuse_any(path, is_given & ~ages.between(0, OLDEST), lambda line: f"an age of {ages[line]:g} is not in years.")
    genders = rows["gender"].astype(str).str.lower() if "gender" in rows else pd.Series("", rows.index)
    is_unknown = ~genders.isin([*GENDERS, ""])
    refuse_any(path, is_unknown, lambda line: f"the gender should be female, male or empty, not {genders[line]!r}.")
    return rows.assign(age=ages.where(is_given), gender=genders)


def _path(name: str) -> str:
    """The same however a system spelt it."""
    return str(PurePosixPath(canonical(name).replace("\\", "/")))


def _endings(name: str) -> list[str]:
    """In any letter case, and the whole path first."""
    parts = _path(name).casefold().split("/")
    return ["/".join(parts[first:]) for first in range(len(parts))]


def labels_from_table(path: Path, names: list[str]) -> tuple[dict[str, Label], list[str]]:
    """The labels of those `names` that it lists, and the files that it lists in vain."""
    whole, ending_in = defaultdict(list), defaultdict(list)
    for name in names:
        whole[_path(name).casefold()].append(name)
        for ending in _endings(name):
            ending_in[ending].append(name)
    labels: dict[str, Label] = {}
    missing = []
    rows: list = list(_rows(path).itertuples())
    for row in rows:
        # A table's paths may begin below the photographs' top folder, or above it.
        written, *shorter = _endings(row.file)
        found = next(filter(None, [whole.get(written), ending_in.get(written), *map(whole.get, shorter)]), [])
        found = [name for name in found if _path(name) == _path(row.file)] or found
        if len(found) > 1:
            raise ExplorerError(f"{path}, line {row.Index}: {row.file} could be {found[0]} or {found[1]}.")
        if not found and UNDECODED.search(row.file):
            raise ExplorerError(f"{path}, line {row.Index}: {row.file} is not Unicode. Save the table as CSV UTF-8.")
        if not found:
            missing.append(row.file)
            continue
        named = label_by_scheme(PurePosixPath(found[0]))
        age = named and named.age if pd.isna(row.age) else row.age
        label = Label(canonical(row.person), age, GENDERS.get(row.gender))
        if labels.setdefault(found[0], label) != label:
            raise ExplorerError(f"{path}, line {row.Index}: {row.file} is listed twice, with different labels.")
    if not labels:
        raise ExplorerError(f"None of the files in {path} is among the photographs. The first is {missing[0]}.")
    check_distinct((label.person for label in labels.values()), str(path))
    return labels, missing


def labels_among(files: list[File], names: list[str]) -> tuple[dict[str, Label], list[str], str]:
    """From a table that lies with the photographs, whose name comes last; or else from their names."""
    with tempfile.TemporaryDirectory() as folder:
        tables = {}
        for number, file in enumerate(file for file in files if file.name.lower().endswith(TABLES)):
            (copy := Path(folder, str(number))).write_bytes(file.read())
            if _header(copy):
                tables[file.name] = copy
        if len(tables) > 1:
            raise ExplorerError(f"Both {' and '.join(list(tables)[:2])} label the photographs. Name one with --labels.")
        for name, copy in tables.items():
            try:
                return *labels_from_table(copy, names), name
            except ExplorerError as error:
                raise ExplorerError(str(error).replace(str(copy), name)) from None
    return dict(zip(names, labels_from_names(names), strict=True)), [], ""
