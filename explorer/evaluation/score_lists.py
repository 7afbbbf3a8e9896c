"""Finds where the scores stand in a file that has no named columns, such as bob's and PyEER's."""

import re
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from explorer.core.errors import ExplorerError
from explorer.core.tables import FAILURE_WORDS, LONGEST_LINE, SPACES, Layout, cells, first_lines, refuse_any

SAMPLE_LINES = 200
SCORE = re.compile(r"[-−+]?(\d*[.,]?\d+\.?(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
HEADING = re.compile(r"(score|similarity|distance|count|^x|\W\Wx)s?\W*$", re.IGNORECASE)
# A spreadsheet's errors begin as comments do.
COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")
NO_TITLE = re.compile(r"^[-\d\s.,;]+$|[\s,;]-?\d*[.,]\d+\s*$|\de[-+]\d")
# Fewer numbers on a line may as well be ids, or the scores of several systems.
FEWEST_A_LINE = 5
# Too few lines to tell what a column holds.
FEW_LINES = 8
SUMMARY = r"(mean|average|median|total|sum|count|std|eer|threshold)[:=]?"
ONE_A_LINE = "Save one score on each line, and nothing else."


class Opening(NamedTuple):
    """The first lines of such a file."""

    path: Path
    separator: str
    rows: pd.DataFrame
    """Cells as written, indexed by line."""
    heading: str
    """The word that stands above the last column, if any."""

    @property
    def is_numbered(self) -> bool:
        """Whether it begins as pandas heads unnamed columns, with 0, 1, 2 and so on."""
        first = [cell for cell in self.rows.iloc[0] if cell]
        return not self.heading and first == list(map(str, range(len(first))))

    def layout(self, names: list[str]) -> Layout:
        return Layout(self.rows.index[0] - 1, self.separator, names, is_bare=True)

    def without_numbering(self, is_other_numbered: bool = False) -> "Opening":
        """Such a header could be a score of 0, unless something else gives it away."""
        if not self.is_numbered or len(self.rows) == 1:
            return self
        first, rest = self.rows.iloc[0], self.rows.iloc[1:]
        stands_out = not rest.iloc[:, -1].str.fullmatch(r"-?\d+").any()
        if (first == "").any() or (stands_out and (is_other_numbered or len(first) > 1)):
            return self._replace(rows=rest)
        if stands_out or is_other_numbered:
            raise ExplorerError(
                f"{self.path}, line {first.name}: {first.iloc[-1]} may be a score or the header that pandas writes. "
                f"Delete the line, or write the score as {first.iloc[-1]}.0."
            )
        return self


def _separator(lines: list[str]) -> str | None:
    """Whichever leaves a score at the end of a line."""
    # An index before whole scores looks like decimal commas.
    starts = [line.partition(",")[0] for line in lines[1:]]
    counts_up = len(starts) > 2 and any(starts == [str(at + first) for at in range(len(starts))] for first in range(3))
    for line in lines[1:] + lines[:1]:
        is_decimal = re.search(r"(^|\s)[-−+]?\d+,\d+([eE]\S+)?\s*$", line) and not counts_up
        for separator in [each for each in ";," if each in line and not (each == "," and is_decimal)] + [SPACES]:
            if SCORE.fullmatch(["", *filter(None, cells(line, separator))][-1]):
                return separator
    return None


def read_opening(path: Path) -> Opening | None:
    """Nothing unless the first line below any comments and heading ends in a score."""
    lines = pd.Series(first_lines(path, SAMPLE_LINES), range(1, SAMPLE_LINES + 1), object)
    lines = lines[lines.str.contains(r"[^\s,;]") & ~lines.str.match(COMMENT)]
    heading = ""
    for number, line in lines.iloc[:FEW_LINES].items():
        if found := HEADING.search(line):
            heading, lines = found[1].lower(), lines.loc[number:].iloc[1:]
        if found or NO_TITLE.search(line):
            break
    if (separator := _separator(lines.tolist())) is None:
        return None
    too_long = f"it has more than the limit of {LONGEST_LINE:,} characters. {ONE_A_LINE}"
    refuse_any(path, lines.str.len() >= LONGEST_LINE, too_long)
    columns = list(zip_longest(*(cells(line, separator) for line in lines), fillvalue=""))
    rows = pd.DataFrame(np.array(columns, object).T, lines.index, dtype=object)
    last = ["", *filter(None, rows.iloc[0])][-1]
    if not (heading or SCORE.fullmatch(last) or last.lower() in FAILURE_WORDS):
        return None
    # The width is that of the first lines, so that a longer footer is refused at its own line.
    width = (rows.iloc[:FEW_LINES] != "").any().to_numpy().nonzero()[0].max(initial=0) + 1
    return Opening(path, separator, rows.iloc[:, :width], heading)


def _resembles_last(values: pd.DataFrame) -> pd.Series:
    """The columns that have the quartiles of the last, as far as chance allows, and are sorted only if it is."""
    quartiles, last = values.quantile([0.25, 0.5, 0.75]), values.columns[-1]
    leeway = values[last].std() * (0.5 + 6 / len(values) ** 0.5)
    is_sorted = ~(values.diff() < 0).any()
    is_alike = (quartiles.sub(quartiles[last], axis=0).abs() <= leeway).all() & (is_sorted <= is_sorted[last])
    return is_alike | (len(values) < FEW_LINES)


def scores_a_line(opening: Opening) -> int:
    """How many of the last columns are scores. Those before them are ids, which may be numbers too."""
    written = opening.rows.to_numpy().ravel()
    found = pd.to_numeric(pd.Series(written).str.replace(",", ".").str.replace("−", "-"), errors="coerce").to_numpy()
    values = pd.DataFrame(np.where(np.isfinite(found), found, np.nan).reshape(opening.rows.shape))
    is_numeric, has_fractions = values.notna().any(), (values % 1 > 0).any()
    if values.shape[1] == 1:
        return 1
    if opening.separator == SPACES and is_numeric.sum() < FEWEST_A_LINE:
        is_short = (opening.rows.iloc[:, -1] == "") & (values % 1 > 0).any(axis=1).to_numpy()
        refuse_any(opening.path, is_short, f"the rows have different lengths. {ONE_A_LINE}")
    is_whole = not has_fractions.iloc[-1]
    is_kin = is_numeric & (has_fractions != is_whole)
    count, is_alike = int(is_kin.sum()), _resembles_last(values) & is_numeric
    if count >= FEWEST_A_LINE + is_whole:
        if is_kin.iloc[-count:].all() and is_alike.equals(is_kin):
            return count
    elif opening.heading or not ((is_kin & is_alike).iloc[:-1].any() or (is_whole and has_fractions.any())):
        return 1
    raise ExplorerError(
        f"{opening.path}, line {opening.rows.index[0]}: it is unclear which of the numbers on a line are scores. "
        + ONE_A_LINE
    )


def without_summary(path: Path, part: pd.DataFrame) -> pd.DataFrame:
    if "enrol" in part:
        is_summary = part["enrol"].iloc[-FEW_LINES:].astype(str).str.fullmatch(SUMMARY, case=False)
        refuse_any(path, is_summary, "this is a summary and not a comparison. Delete the line.")
    return part


def check_uncounted(path: Path, scores: pd.Series) -> None:
    """Some programs write how many scores there are, above or below them."""
    if len(scores) > FEW_LINES and (scores >= (len(scores) - 1) / 2).sum() == 1:
        refuse_any(path, scores.iloc[[0, -1]] == len(scores) - 1, "this is the number of scores. Delete the line.")


def check_not_histogram(path: Path, scores: pd.Series, highest_mated: float) -> None:
    """A histogram's counts are about as many as the scale has steps, and each is close to the one before."""
    if not FEW_LINES <= len(np.trim_zeros(scores.to_numpy(), "b")) <= 20 * highest_mated:
        return
    if scores.min() < 0 or (scores % 1).any() or scores.is_monotonic_increasing:
        return
    ranks = scores.rank().to_numpy() - (len(scores) + 1) / 2
    if ranks[1:] @ ranks[:-1] / (ranks @ ranks) > min(0.4, 3 / len(scores) ** 0.5):
        raise ExplorerError(
            f"{path} looks like a histogram, in which each line counts the next whole score from 0. "
            "Add a first line that says count to each file that is one, or score if this one is not."
        )
