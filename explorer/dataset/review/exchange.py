"""Decisions as CSV, for a spreadsheet or for another reviewer's copy of the data set."""

import re
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path

import pandas as pd

from explorer.core.errors import ExplorerError
from explorer.core.files import check_size, table_text
from explorer.core.tables import find_header, read_parts
from explorer.core.text import UNDECODED
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.review.pictures import check_subject
from explorer.dataset.review.records import ENTRY_COLUMNS, LABELS, UNDECIDED, Entry, Review

# A spreadsheet runs a cell that begins so, unless an apostrophe comes first.
FORMULA = r"['\s]*[=+\-@]"
LARGEST_IMPORT = 20_000_000


def as_csv(review: Review) -> bytes:
    """Marked as UTF-8, which Excel does not assume."""
    table = pd.DataFrame(
        [asdict(entry) for entries in review.entries.values() for entry in entries], columns=ENTRY_COLUMNS
    )
    return table_text(table.map(lambda text: re.sub(f"^(?={FORMULA})", "'", text))).encode("utf-8-sig")


def _entry(folder: DataSetFolder, cells: dict[str, str]) -> Entry:
    if any(map(UNDECODED.search, cells.values())):
        raise ExplorerError("Some letters could not be read. Save the file as CSV UTF-8.")
    cells = {name: re.sub(f"^'(?={FORMULA})", "", text) for name, text in cells.items()}
    for name in {"subject", "decision", *LABELS} & set(cells):
        cells[name] = re.sub(r"[\s-]+", "_", cells[name].lower())
    check_subject(folder, cells["subject"])
    return Entry(**cells | {"decision": cells["decision"] or UNDECIDED})


def _is_outdated(entry: Entry, by: Entry) -> bool:
    try:
        return datetime.fromisoformat(entry.time) < datetime.fromisoformat(by.time)
    except (ValueError, TypeError):
        return False


def import_csv(folder: DataSetFolder, path: Path, reviewer: str = "") -> tuple[int, int]:
    """Records the whole file or none of it. Returns how many rows were new, and how many were older than
    what their reviewer has decided since. `reviewer` signs the rows of a file that has no such column."""
    check_size(path, path.stat().st_size, LARGEST_IMPORT)
    layout = find_header(path, lambda names: names.count("subject") == names.count("decision") == 1)
    if layout is None:
        raise ExplorerError(f"{path.name} needs a header row with the columns subject and decision.")
    columns = {layout.names.index(name): name for name in ENTRY_COLUMNS if name in layout.names}
    known = {
        (each.subject, each.reviewer): each for entries in folder.reviews.current().entries.values() for each in entries
    }
    new, outdated = [], 0
    for part in read_parts(path, layout, list(columns), []):
        for line, cells in part.rename(columns=columns).to_dict("index").items():
            try:
                entry = _entry(folder, {"reviewer": reviewer} | cells)
            except ExplorerError as error:
                raise ExplorerError(f"{path.name}, line {line}: {error} Nothing was imported.") from None
            before = known.get((entry.subject, entry.reviewer), Entry(entry.subject, reviewer=entry.reviewer))
            # A column that the file lacks erases nothing.
            merged = replace(before, **{name: getattr(entry, name) for name in cells if name != "time"})
            if merged != before and _is_outdated(entry, before):
                outdated += 1
            elif merged != before:
                new.append(replace(merged, time=entry.time))
    folder.reviews.record(new)
    return len(new), outdated
