"""The columns of a score file that sort its comparisons into groups, such as an age, a race or a camera."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from explorer.core.errors import ExplorerError, check_choice
from explorer.core.tables import Layout, cells, first_lines

OWN_COLUMNS = ("score", "mated", "enrol", "probe", "enrol_subject", "probe_subject")
SIDES = ("enrol_", "bio_ref_", "reference_", "ref_"), ("probe_",)
# Of a column that is found unasked, and of one that is named.
MOST_FOUND, MOST_NAMED = 30, 200
SAMPLE_LINES = 200


def _stem(name: str, prefixes: Sequence[str]) -> str:
    return next((name.removeprefix(prefix) for prefix in prefixes if name.startswith(prefix)), "")


def _by_title(names: list[str]) -> dict[str, list[str]]:
    """Columns such as `enrol_race` and `probe_race` go together, as `race`."""
    enrolled, probed = ({_stem(name, prefixes): name for name in names} for prefixes in SIDES)
    found = {
        stem: [name, probed[stem]] for stem, name in enrolled.items() if stem in probed and stem not in ("", *names)
    }
    paired = {name for pair in found.values() for name in pair}
    return found | {name: [name] for name in names if name not in paired}


class GroupColumns:
    """Those that are named in `by`, or else any that has a few values. `unused` are the file's other columns."""

    def __init__(self, by: Sequence[str] = ()) -> None:
        self._by = [re.sub(r"[\s-]+", "_", name.strip().lower()) for name in by]
        self._columns: dict[str, list[str]] = {}
        self.unused: list[str] = []

    def choose(self, path: Path, layout: Layout) -> list[int]:
        """The places of those to read."""
        names = [name for name in layout.names if name and name not in OWN_COLUMNS and layout.names.count(name) == 1]
        self._columns = _by_title(names)
        if self._by and names:
            known = self._columns | {name: [name] for name in names}
            for name in self._by:
                check_choice("column", name, known)
            self._columns = {name: known[name] for name in self._by}
        elif names:
            lines = first_lines(path, layout.skipped + SAMPLE_LINES)[layout.skipped :]
            sample = zip_longest(*(cells(line, layout.separator) for line in lines), fillvalue="")
            varied = {
                name for name, values in zip(layout.names, sample, strict=False) if len({*values} - {""}) > MOST_FOUND
            }
            self.unused = [title for title, own in self._columns.items() if varied.intersection(own)]
            self._columns = {title: own for title, own in self._columns.items() if title not in self.unused}
        return sorted({layout.names.index(name) for own in self._columns.values() for name in own})

    def take(self, path: Path, table: pd.DataFrame) -> dict[str, dict[str, np.ndarray]]:
        """Each group's rows, by column and value. The columns leave the table."""
        if self._by and not self._columns:
            raise ExplorerError(f"{path} has no further columns to group its scores by.")
        found, mated = {}, table["mated"].to_numpy()
        for title, own in self._columns.items():
            first, second = table[own[0]].cat, table[own[-1]].cat
            # As everywhere, both sides of a comparison are of the group.
            is_same = first.categories.get_indexer(second.categories)[second.codes] == first.codes
            codes = np.where(is_same, first.codes, -1)
            values = sorted((str(first.categories[code]), code) for code in np.unique(codes[is_same]))
            if len(values) > MOST_NAMED and self._by:
                raise ExplorerError(f"The column {title} of {path} has more than the limit of {MOST_NAMED} values.")
            # One that only says again which are mated is no group.
            is_group = 1 < len(values) <= min(MOST_FOUND, len(table) / 2) and set(codes[mated]) & set(codes[~mated]) - {
                -1
            }
            if self._by or is_group:
                found[title] = {value or "(empty)": np.flatnonzero(codes == code) for value, code in values}
            elif len(values) > 1:
                self.unused.append(title)
        for name in set(table) - set(OWN_COLUMNS):
            del table[name]
        return found
