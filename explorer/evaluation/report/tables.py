"""Tables as text, with rates in percent and their intervals in brackets."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from explorer.core import templating
from explorer.core.groups import POOLED, display_name
from explorer.evaluation.groups import Group, Subset
from explorer.evaluation.intervals import ENDS
from explorer.evaluation.metrics import EER, FNMRS, with_failures

SPLITS = Subset._fields
METRICS = ["mated", "non_mated", "d_prime", EER, *reversed(FNMRS)]
LABELS = {"recognizer": "Recogniser", "between": "Between", "age_group": "Age", "probe": "Probe"}
LABELS |= {"gender": "Gender", "race": "Race", "variation": "Variation", "minus": "Minus"}
RATE_TITLES = {EER: "EER %", "fmr": "FMR %", "fnmr": "FNMR %", "added_fnmr": "FNMR over the control, points"}
RATE_TITLES |= {name: f"FNMR % at FMR {float(target) * 100:g}%" for name, target in FNMRS.items()}
RATE_TITLES |= {with_failures(name): with_failures(title) for name, title in RATE_TITLES.items()}
RATE_TITLES["failure_rate"] = "As %"
FAIRNESS_TITLES = {
    "fdr": "FDR",
    "inequity_rate": "Inequity rate",
    "garbe": "GARBE",
    "fmr_worst_over_geometric_mean": "FMR, worst over geometric mean",
    "fnmr_worst_over_geometric_mean": "FNMR, worst over geometric mean",
}
INDEX_TITLES = FAIRNESS_TITLES | {
    with_failures(name): f"{with_failures(title)}, with failures" for name, title in FAIRNESS_TITLES.items()
}
# The other figures' titles, and their cells as formats of a row.
CELLS = {
    "mated": ("Mated μ ± σ", "{mated_mean:.3f} ± {mated_std:.3f}"),
    "non_mated": ("Non-mated μ ± σ", "{non_mated_mean:.3f} ± {non_mated_std:.3f}"),
    "mated_mean": ("Mated mean", "{mated_mean:.3f}"),
    "d_prime": ("d′", "{d_prime:.2f}"),
    "people": ("People", "{people:,}"),
    "pictures": ("Pictures", "{pictures:,}"),
    "similarity": ("Cosine to its own original", "{similarity:.3f} ({similarity_low:.3f} to {similarity_high:.3f})"),
    "failed_pictures": ("Failed pictures", "{failed_pictures:,}"),
    "mated_failed": ("Mated comparisons failed", "{mated_failed:,} of {mated_count:,}"),
    "non_mated_failed": ("Non-mated comparisons failed", "{non_mated_failed:,} of {non_mated_count:,}"),
}
LATEX = {
    "%": r"\%",
    "_": r"\_",
    "μ": r"$\mu$",
    "σ": r"$\sigma$",
    "±": r"$\pm$",
    "′": "$'$",
    "–": "--",
    "−": "$-$",
    "*": "$^*$",
}


def rows_for(frame: pd.DataFrame, split: str) -> pd.DataFrame:
    """The rows that are split by `split`, and by no other of gender and race."""
    return frame[
        ((frame["gender"] != POOLED) == (split == "gender")) & ((frame["race"] != POOLED) == (split == "race"))
    ]


def with_interval(row: Any, name: str, unit: str = "") -> str:
    """In percent, to two digits of the interval's width, or as many more as a rare error needs to show."""
    value, low, high = (row[name + end] for end in ENDS)
    if np.isnan(value):
        return "–"
    sizes = [size * 100 for size in ((high - low) / 10, value * (low >= 0)) if size > 0]
    decimals = int(np.clip(-np.floor(np.log10(min(sizes, default=1))), 1, 6))
    rounded, *limits = (f"{rate * 100:z.{decimals}f}".replace("-", "−") for rate in (value, low, high))
    return f"{rounded}{unit} ({'no interval' if np.isnan(low) else ' to '.join(limits)})"


def _cell(row: dict, figure: str) -> tuple[str, str]:
    """With its column's title."""
    if figure in INDEX_TITLES:
        return INDEX_TITLES[figure], f"{row[figure]:.3f}".replace("nan", "undefined")
    if figure in RATE_TITLES:
        needed = row.get(f"subjects_needed_{figure.split('_')[-1]}", 0) if np.isnan(row[figure]) else 0
        return RATE_TITLES[figure], f"too few: needs {needed:,.0f} subjects" if needed else with_interval(row, figure)
    title, form = CELLS[figure]
    text = form.format(**row).replace("-", "−").replace("nan to nan", "no interval")
    return title, "–" if "nan" in text else text


def _labels(rows: pd.DataFrame) -> pd.DataFrame:
    names = [name for name in LABELS if name in rows and not (name in SPLITS and (rows[name] == POOLED).all())]
    return pd.DataFrame(
        {LABELS[name]: rows[name].map(display_name if name in Group._fields else str) for name in names}
    )


def table(rows: pd.DataFrame, figures: list[str]) -> pd.DataFrame:
    """The rows are in their own order, but with every system's row for a group together."""
    labels = _labels(rows).reset_index(drop=True)
    cells = pd.DataFrame([dict(_cell(row, figure) for figure in figures) for row in rows.to_dict("records")])
    groups = labels.groupby(list(labels)[1:], sort=False).ngroup().to_numpy()
    return labels.join(cells).iloc[np.argsort(groups, kind="stable")]


def differences_table(rows: pd.DataFrame, between: str, shown: Callable[[str], str]) -> pd.DataFrame:
    """In percentage points. A star marks an interval that excludes zero."""
    titles = {shown(name): RATE_TITLES[shown(name)].replace(" %", "") for name in METRICS[3:6]}
    titles |= {name: f"Deployed {name.upper()}" for name in ("fmr", shown("fnmr"))}
    rows = rows_for(rows[rows["figure"].isin(titles)], between).drop(columns="between")
    cells = [
        with_interval(row, "difference") + "*" * (row["difference_low"] > 0 or row["difference_high"] < 0)
        for row in rows.to_dict("records")
    ]
    labels = _labels(rows if between == "recognizer" else rows.assign(minus=rows["minus"].map(display_name)))
    long = labels.assign(figure=rows["figure"], cell=cells)
    wide = long.pivot_table("cell", list(labels), "figure", "first", sort=False).rename_axis(columns=None)
    return wide[[name for name in titles if name in wide]].rename(columns=titles).fillna("–").reset_index()


def latex(table: pd.DataFrame, caption: str) -> str:
    """Every name in a table is already limited to letters, digits and a few marks."""

    def line(cells: Iterable) -> str:
        return " & ".join(map(str, cells)).translate(str.maketrans(LATEX))

    rows = list(map(line, table.itertuples(index=False)))
    return templating.render(
        "evaluation/report/table.tex", caption=line([caption]), columns=table.shape[1], header=line(table), rows=rows
    )
