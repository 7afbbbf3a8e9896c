"""Reads large tables as people and spreadsheets save them, and names the line of whatever is wrong."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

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
SPACES = r"\s+"
FAILURE_WORDS = ("", "nan", "-nan", "-inf", "na", "n/a", "#n/a", "none", "null", "fail", "failed", "fte", "fta")


class Layout(NamedTuple):
    skipped: int
    """The lines above the first row."""
    separator: str
    names: list[str]
    is_bare: bool = False
    """With no named columns. Such a file may have comment lines anywhere."""


class _Bare(io.TextIOBase):
    """Blanks comment lines, and keeps pandas' lone missing value from passing for a blank one."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def read(self, size: int | None = -1) -> str:
        block = self._file.read(size or -1) + self._file.readline(LONGEST_LINE)
        if "#" in block or '""' in block:
            return re.sub(r'(?m)^""$', "nan", re.sub(r"(?m)^#(?!\S).*", "", block))
        return block


def first_lines(path: Path, count: int = HEADER_WITHIN) -> list[str]:
    with open_text(path, LARGEST_FILE) as text:
        return [text.readline(LONGEST_LINE).rstrip("\n") for _ in range(count)]


def cells(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        line, separator = line.replace("\t", " ").strip(), " "
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
    except csv.Error:
        return []


def find_header(path: Path, is_header: Callable[[list[str]], bool]) -> Layout | None:
    """Title rows may stand above it. Names are given in lower case, with underscores between their words."""
    for number, line in enumerate(first_lines(path), 1):
        for separator in ",;\t| ":
            if is_header(names := [re.sub(r"[\s-]+", "_", name.lower()) for name in cells(line, separator)]):
                return Layout(number, separator, names)
    return None


def refuse_any(path: Path, wrong: pd.Series, complaint: str | Callable[[int], str]) -> None:
    """`wrong` is indexed by line."""
    if wrong.any():
        line = int(wrong.idxmax())
        raise ExplorerError(f"{path}, line {line}: {complaint if isinstance(complaint, str) else complaint(line)}")


def read_parts(
    path: Path, layout: Layout, text: list[int], numeric: list[int], carried: Sequence[int] = ()
) -> Iterator[pd.DataFrame]:
    """Rows indexed by line, without those blank in `text` and `numeric`. `text` and `carried` are categories."""
    spare, needed, text = len(layout.names), text, [*text, *carried]
    types = {column: object if column in (*text, spare) else "S1" for column in {*range(spare + 1)} - {*numeric}}
    with open_text(path, LARGEST_FILE) as file, warnings.catch_warnings():
        # A long first row is cut short with a warning, but then fills the spare column.
        warnings.simplefilter("ignore", pd.errors.ParserWarning)
        for _ in range(layout.skipped):
            file.readline(LONGEST_LINE)
        try:
            parts = pd.read_csv(
                _Bare(file) if layout.is_bare else file, sep=layout.separator, names=range(spare + 1), index_col=False,
                dtype=types, keep_default_na=False, na_values={column: [""] for column in numeric},
                skip_blank_lines=False, skipinitialspace=True, low_memory=False, chunksize=CELLS_AT_ONCE // spare + 1,
            )  # fmt: skip
            for part in parts:
                part.index += layout.skipped + 1
                for column in (*text, spare):
                    part[column] = _stripped(part[column])
                refuse_any(path, part[spare] != "", "the rows have different lengths.")
                is_blank = part[numeric].isna().all(axis=1) & (part[needed] == "").all(axis=1)
                part = part.loc[~is_blank, text + numeric]
                for column in text if is_blank.any() else ():
                    part[column] = part[column].cat.remove_unused_categories()
                yield part
        except pd.errors.ParserError as error:
            line = re.search(r"in line (\d+)", str(error))
            where = f", line {int(line[1]) + layout.skipped}" if line else ""
            raise ExplorerError(f"{path}{where}: the rows have different lengths, or a quote is unclosed.") from error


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
            advice = "may mark thousands. Save numbers without that."
            refuse_any(path, has_comma, lambda _: f"the comma in {said[has_comma].iloc[0]} {advice}")
        plain = said.str.lower().str.replace(",", ".").str.replace("−", "-")
        is_failure = plain.isin(FAILURE_WORDS)
        values = pd.to_numeric(plain.mask(is_failure), errors="coerce")
        values = values.mask(values.isna() & ~is_failure, np.inf)
    values = values.astype(float).fillna(MISSING)
    is_wrong = values == np.inf
    refuse_any(path, is_wrong, lambda _: f"{name} should be a number, not {str(said[is_wrong].iloc[0])!r}.")
    return values
