"""What a report is made of: sections of tables and figures."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from explorer.evaluation.report import tables
from explorer.evaluation.results import Results


class Table(NamedTuple):
    name: str
    caption: str
    rows: pd.DataFrame
    folded: bool = False


class Plot(NamedTuple):
    name: str
    caption: str
    draw: Callable[[], Figure]
    on_page: bool = True
    """False for one that the page shows in a form of its own, and that is drawn only for `paper/`."""


Item = Table | Plot


class Section:
    """One that has no items is left out, unless it `has_text`."""

    def __init__(self, title: str, items: Iterable[Item] = (), has_text: bool = False) -> None:
        self.title, self.items = title, list(items)
        self.is_shown = has_text or bool(self.items)


def plot_each(
    name: str, caption: str, rows: pd.DataFrame, draw: Callable[..., Figure], *more: object
) -> Iterator[Plot]:
    """A figure for each system that has rows."""
    for system, own in rows.groupby("recognizer", sort=False) if len(rows) else ():
        yield Plot(f"{name}-{system}", f"{system}: {caption}", partial(draw, own, *more))


def split_tables(
    name: str, caption: str, rows: pd.DataFrame, figures: list[str], splits: dict[str, str]
) -> Iterator[Table]:
    """`splits` have their titles. A table by gender or race is long, and so is folded."""
    for split, title in splits.items():
        if len(own := tables.rows_for(rows, split)):
            table = tables.table(own, figures)
            yield Table("-".join(filter(None, (name, split))), f"{caption} by {title}", table, split in tables.SPLITS)


def failures_section(results: Results, metrics: pd.DataFrame, splits: dict[str, str]) -> Section:
    figures = ["failed_pictures", "failure_rate", "mated_failed", "non_mated_failed"]
    items = split_tables("failures", "Failures", metrics, figures, splits if results.has_failures else {})
    return Section("Failures", items, has_text=True)
