"""Decisions as CSV, for a spreadsheet or for another reviewer's copy of the data set."""

import re
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path

import pandas as pd

from explorer.core.errors import ExplorerError
from explorer.core.files import check_size, table_text
from explorer.core.identifiers import ambiguity, canonical, loose_form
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
    if any(UNDECODED.search(text) or "\N{REPLACEMENT CHARACTER}" in text for text in cells.values()):
        raise ExplorerError("Some letters could not be read. Save the file as CSV UTF-8.")
    cells = {name: re.sub(f"^'(?={FORMULA})", "", text) for name, text in cells.items()}
    for name in {"subject", "decision", *LABELS} & set(cells):
        cells[name] = re.sub(r"[\s-]+", "_", cells[name].lower())
    check_subject(folder, cells["subject"])
    return Entry(**cells | {"decision": cells["decision"] or UNDECIDED})


def _spelling(reviewer: str, known: dict[str, list[str]]) -> str:
    """A second spelling would make a second reviewer, who could not take back what the first decided.

    `known` holds the reviewers so far by the loose forms of their names, and gains this one.
    """
    alike = known.setdefault(loose_form(reviewer), [canonical(reviewer)])
    same = [name for name in alike if canonical(name) == canonical(reviewer)]
    if not same:
        raise ExplorerError(f"The reviewers {ambiguity(alike[0], reviewer)}")
    return reviewer if reviewer in same else same[0]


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
    reviewers: dict[str, list[str]] = {}
    for name in sorted({name for _, name in known}):
        reviewers.setdefault(loose_form(name), []).append(name)
    new, in_file, outdated = [], set(), 0
    for part in read_parts(path, layout, list(columns), []):
        for line, cells in part.rename(columns=columns).to_dict("index").items():
            try:
                entry = _entry(folder, {"reviewer": reviewer} | cells)
                key = entry.subject, _spelling(entry.reviewer, reviewers)
                before = known.get(key, Entry(entry.subject, reviewer=key[1]))
                # A column that the file lacks erases nothing.
                merged = replace(before, **{name: getattr(entry, name) for name in {*cells} - {"time", "reviewer"}})
                is_outdated = _is_outdated(entry, before)
                if merged != before and key in in_file and not is_outdated and not _is_outdated(before, entry):
                    raise ExplorerError(f"An earlier row says something else of {entry.subject}. Keep one of them.")
            except ExplorerError as error:
                raise ExplorerError(f"{path.name}, line {line}: {error} Nothing was imported.") from None
            if is_outdated:
                outdated += merged != before
                continue
            in_file.add(key)
            known[key] = replace(merged, time=entry.time)
            if merged != before:
                new.append(known[key])
    folder.reviews.record(new)
    return len(new), outdated
