"""Who is in each photograph and how old they are, from a table if there is one."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Hashable
from pathlib import Path, PurePosixPath

import pandas as pd

from explorer.core.errors import ExplorerError
from explorer.core.files import check_size
from explorer.core.groups import ADULT_AGE, POOLED
from explorer.core.identifiers import canonical, check_distinct
from explorer.core.tables import LARGEST_LIST, MISSING, Layout, find_header, numbers, read_parts, refuse_any
from explorer.core.text import UNDECODED
from explorer.photos.files import File
from explorer.photos.names import GENDERS, Label, age_group_between, label_by_scheme, labels_from_names

TABLES = (".csv", ".tsv")
HEADINGS = {
    "file": ("file", "file_name", "filename", "path", "image", "photo", "photograph"),
    "person": ("person", "identity", "subject", "person_id", "subject_id", "name", "id"),
    "age": ("age", "years", "age_years", "age_group"),
    "gender": ("gender", "sex"),
    "race": ("race", "ethnicity"),
}
OLDEST = 120
BAND = r"(?:age_)?(\d+)\s*(?:[-–_]|to)\s*(\d+)|(?:more than|over)\s*(\d+)|(\d+)\s*\+|adult"
RACE_NAMES = {"east_asian": "asian", "southeast_asian": "asian"}
RACE_NAMES |= dict.fromkeys(("latino", "hispanic"), "latino_hispanic")
UNLABELLED = ["", "unknown", "n/a", "na", "nan", "none", "null", "?", "-", POOLED]
MOST_LABELS = 20
# The tables that `leakage` and `measure` write name photographs too, but label nothing.
LEAKAGE_COLUMN, ESTIMATE_COLUMN = "real_share_closer", "race_confidence"


def _columns(names: list[str], for_groups: bool) -> dict[str, int]:
    names = [name * (for_groups or name != "age_group") for name in names]
    found = {key: [names.index(each) for each in known if each in names] for key, known in HEADINGS.items()}
    return {key: places[0] for key, places in found.items() if places}


def _header(path: Path, for_groups: bool) -> Layout | None:
    def is_header(names: list[str]) -> bool:
        found = _columns(names, for_groups)
        has_groups = for_groups and len(found) > 1 and ESTIMATE_COLUMN not in names
        return "file" in found and ("person" in found or has_groups) and LEAKAGE_COLUMN not in names

    return find_header(path, is_header)


def _band(written: object) -> str | None:
    """The age group of a band such as 3-9."""
    if not (match := re.fullmatch(BAND, str(written).strip().lower())):
        return None
    youngest, oldest = int(match[1] or match[3] or match[4] or ADULT_AGE), int(match[2] or OLDEST)
    return age_group_between(youngest, oldest) if youngest < oldest else None


def _races(written: pd.Series) -> pd.Series:
    written = written.astype(str).map(canonical).str.lower()
    races = written.mask(written.isin(UNLABELLED), "").str.replace(r"[\W_]+", "_", regex=True).str.strip("_")
    # A race's name must not read as an age group's.
    return races.replace(RACE_NAMES).str.replace(r"^(?=age_|adult$)", "race_", regex=True)


def _rows(path: Path, for_groups: bool) -> pd.DataFrame:
    """Indexed by line."""
    check_size(path, path.stat().st_size, LARGEST_LIST)
    if (layout := _header(path, for_groups)) is None:
        wanted = (
            "file, and any of person, age, gender and race"
            if for_groups
            else "file and person, and may have age and gender"
        )
        raise ExplorerError(f"{path} needs a header with the columns {wanted}.")
    columns = _columns(layout.names, for_groups)
    text = [place for key, place in columns.items() if key != "age"]
    parts = read_parts(path, layout, text, [columns["age"]] if "age" in columns else [])
    rows = pd.concat([pd.DataFrame(columns=list(columns.values())), *parts])
    rows = rows.rename(columns={place: key for key, place in columns.items()})
    if rows.empty:
        raise ExplorerError(f"{path} lists no photographs.")
    for key in (key for key in ("file", "person") if key in rows):
        refuse_any(path, rows[key] == "", f"the {key} is empty.")
    rows = rows.assign(**{key: "" for key in HEADINGS if key not in rows})
    bands = pd.Series([_band(each) if for_groups else None for each in rows["age"]], rows.index, object)
    ages = numbers(path, "the age", rows["age"].mask(bands.notna()).infer_objects())
    is_given = ages > MISSING
    refuse_any(path, is_given & ~ages.between(0, OLDEST), lambda line: f"an age of {ages[line]:g} is not in years.")
    genders, races = rows["gender"].astype(str).str.lower(), _races(rows["race"])
    is_unknown = ~genders.isin([*GENDERS, ""])
    refuse_any(path, is_unknown, lambda line: f"the gender should be female, male or empty, not {genders[line]!r}.")
    if for_groups and max(races.nunique(), bands.nunique()) > MOST_LABELS:
        raise ExplorerError(f"{path} has more than the limit of {MOST_LABELS} races, or of as many bands of ages.")
    return rows.assign(age=ages.where(is_given), gender=genders, race=races, age_group=bands)


def _path(name: str) -> str:
    """The same however a system spelt it."""
    return str(PurePosixPath(canonical(name).replace("\\", "/")))


def _endings(name: str) -> list[str]:
    """In any letter case, and the whole path first."""
    parts = _path(name).casefold().split("/")
    return ["/".join(parts[first:]) for first in range(len(parts))]


class NameFinder:
    """Tells which of some photographs a table means. Its paths may begin below their top folder, or above it."""

    def __init__(self, names: list[str]) -> None:
        self._whole, self._ending_in = defaultdict(list), defaultdict(list)
        for name in names:
            self._whole[_path(name).casefold()].append(name)
            for ending in _endings(name):
                self._ending_in[ending].append(name)

    def find(self, path: Path, line: Hashable, file: str) -> str | None:
        whole, (written, *shorter) = self._whole, _endings(file)
        found = next(filter(None, [whole.get(written), self._ending_in.get(written), *map(whole.get, shorter)]), [])
        found = [name for name in found if _path(name) == _path(file)] or found
        if len(found) > 1:
            raise ExplorerError(f"{path}, line {line}: {file} could be {found[0]} or {found[1]}.")
        if not found and UNDECODED.search(file):
            raise ExplorerError(f"{path}, line {line}: {file} is not Unicode. Save the table as CSV UTF-8.")
        return found[0] if found else None


def labels_from_table(path: Path, names: list[str], for_groups: bool = False) -> tuple[dict[str, Label], list[str]]:
    """The labels of those `names` that it lists, and the files that it lists in vain."""
    finder, labels, missing, unnamed = NameFinder(names), dict[str, Label](), [], set()
    rows: list = list(_rows(path, for_groups).itertuples())
    for row in rows:
        if (name := finder.find(path, row.Index, row.file)) is None:
            missing.append(row.file)
            continue
        named = label_by_scheme(PurePosixPath(name))
        if not (row.person or named):
            unnamed.add(PurePosixPath(name).parent)
        named = named or Label(name)
        age = row.age if pd.notna(row.age) else None if row.age_group else named.age
        gender, race = GENDERS.get(row.gender, named.gender), row.race or named.race
        label = Label(canonical(row.person) or named.person, age, gender, race, row.age_group)
        if labels.setdefault(name, label) != label:
            raise ExplorerError(f"{path}, line {row.Index}: {row.file} is listed twice, with different labels.")
    if not labels:
        raise ExplorerError(f"None of the files in {path} is among the photographs. The first is {missing[0]}.")
    if len(unnamed) > 1:
        raise ExplorerError(
            f"{path} names no people, and it is unclear whether each folder is one. Add a person column."
        )
    check_distinct((label.person for name, label in labels.items() if label.person != name), str(path))
    return labels, missing


def labels_among(files: list[File], names: list[str], for_groups: bool) -> tuple[dict[str, Label], list[str], str]:
    """From a table that lies with the photographs, whose name comes last; or else from their names."""
    with tempfile.TemporaryDirectory() as folder:
        tables = {}
        for number, file in enumerate(file for file in files if file.name.lower().endswith(TABLES)):
            (copy := Path(folder, str(number))).write_bytes(file.read())
            if _header(copy, for_groups):
                tables[file.name] = copy
        if len(tables) > 1:
            raise ExplorerError(f"Both {' and '.join(list(tables)[:2])} label the photographs. Name one with --labels.")
        for name, copy in tables.items():
            try:
                return *labels_from_table(copy, names, for_groups), name
            except ExplorerError as error:
                raise ExplorerError(str(error).replace(str(copy), name)) from None
    return dict(zip(names, labels_from_names(names), strict=True)), [], ""
