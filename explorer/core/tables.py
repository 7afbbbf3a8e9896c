"""Reads large tables as people and spreadsheets save them, and names the line of whatever is wrong."""

import csv
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from explorer.core.errors import ExplorerError
from explorer.core.text import open_text

MISSING = -np.inf
LARGEST_FILE = 4_000_000_000
# Of tables that people type, or that have a row for each photograph.
LARGEST_LIST = 50_000_000
HEADER_WITHIN, LONGEST_LINE = 20, 200_000
CELLS_AT_ONCE = 2_000_000
FAILURE_WORDS = ("", "nan", "-nan", "-inf", "na", "n/a", "#n/a", "none", "null", "fail", "failed", "fte", "fta")


class Layout(NamedTuple):
    skipped: int
    """The lines above the first row."""
    separator: str
    names: list[str]


def first_lines(path: Path) -> list[str]:
    with open_text(path, LARGEST_FILE) as text:
        return [text.readline(LONGEST_LINE).rstrip("\n") for _ in range(HEADER_WITHIN)]


def find_header(path: Path, is_header: Callable[[list[str]], bool]) -> Layout | None:
    """Title rows may stand above it. Names are given in lower case, with underscores between their words."""
    for number, line in enumerate(first_lines(path), 1):
        for separator in ",;\t| ":
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), [])
            if is_header(names := [re.sub(r"[\s-]+", "_", name.strip().lower()) for name in cells]):
                return Layout(number, separator, names)
    return None


def refuse_any(path: Path, wrong: pd.Series, complaint: Callable[[int], str]) -> None:
    """`wrong` is indexed by line."""
    if wrong.any():
        line = int(wrong.idxmax())
        raise ExplorerError(f"{path}, line {line}: {complaint(line)}")


def read_parts(path: Path, layout: Layout, text: list[int], numeric: list[int]) -> Iterator[pd.DataFrame]:
    """Rows indexed by line, without those that are blank in all these columns. `text` columns are categories."""
    spare = len(layout.names)
    types = {
        column: object if column in (*text, spare) else "S1" for column in range(spare + 1) if column not in numeric
    }
    with open_text(path, LARGEST_FILE) as file, warnings.catch_warnings():
        # A long first row is cut short with a warning, but then fills the spare column.
        warnings.simplefilter("ignore", pd.errors.ParserWarning)
        for _ in range(layout.skipped):
            file.readline(LONGEST_LINE)
        try:
            parts = pd.read_csv(
                file, sep=layout.separator, names=range(spare + 1), index_col=False, dtype=types,
                keep_default_na=False, na_values={column: [""] for column in numeric}, skip_blank_lines=False,
                skipinitialspace=True, low_memory=False, chunksize=CELLS_AT_ONCE // spare + 1,
            )  # fmt: skip
            for part in parts:
                part.index += layout.skipped + 1
                for column in (*text, spare):
                    part[column] = _stripped(part[column])
                refuse_any(path, part[spare] != "", lambda _: "the rows have different lengths.")
                is_blank = part[numeric].isna().all(axis=1) & (part[text] == "").all(axis=1)
                yield part.loc[~is_blank, text + numeric]
        except pd.errors.ParserError as error:
            raise ExplorerError(f"{path} has rows of different lengths, or an unclosed quote.") from error


def _stripped(column: pd.Series) -> pd.Categorical:
    """The parser's own categories would turn a name such as 007 into a number."""
    codes, written = pd.factorize(column)
    places, names = pd.factorize(written.astype(str).str.strip())
    return pd.Categorical.from_codes(places[codes], names)


def numbers(path: Path, name: str, written: pd.Series) -> pd.Series:
    """`MISSING` where a cell is empty or says that there is no value."""
    values, said = written, written
    if written.dtype.kind not in "fiu":
        said = written.astype(str).fillna("").str.strip()
        has_comma, is_grouped = said.str.contains(","), said.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}(\.\d*)?")
        if is_grouped.equals(has_comma) and said[~has_comma].str.fullmatch(r"-?(\d{3}|\d*\.\d+)").any():
            refuse_any(
                path,
                has_comma,
                lambda line: f"the comma in {said[line]} may mark thousands. Save numbers without that.",
            )
        plain = said.str.lower().str.replace(",", ".").str.replace("−", "-")
        is_failure = plain.isin(FAILURE_WORDS)
        values = pd.to_numeric(plain.mask(is_failure), errors="coerce")
        values = values.mask(values.isna() & ~is_failure, np.inf)
    values = values.astype(float).fillna(MISSING)
    refuse_any(path, values == np.inf, lambda line: f"{name} should be a number, not {str(said[line])!r}.")
    return values
