"""Tables as text, with rates in percent and their intervals in brackets."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from explorer.core import templating
from explorer.core.groups import POOLED, display_name
from explorer.evaluation.groups import Group, Subset
from explorer.evaluation.intervals import ENDS
from explorer.evaluation.metrics import EER, FNMRS, with_failures
from explorer.evaluation.search import FNIRS
from explorer.evaluation.thresholds import THRESHOLD_COLUMNS

SPLITS = Subset._fields
METRICS = ["mated", "non_mated", "d_prime", EER, *reversed(FNMRS)]
LABELS = {"recognizer": "Recogniser", "detector": "Detector", "between": "Between", "age_group": "Age"}
LABELS |= {"enrol_age_group": "Enrolled at", "probe": "Probe", "gender": "Gender", "race": "Race"}
LABELS |= {"variation": "Variation", "minus": "Minus", "error": "Rate", "gallery_size": "Gallery", "faces": "Faces"}
RATE_TITLES = {EER: "EER %", "fmr": "FMR %", "fnmr": "FNMR %", "added_fnmr": "FNMR over the control, points"}
RATE_TITLES |= {name: f"FNMR % at FMR {float(target) * 100:g}%" for name, target in FNMRS.items()}
RATE_TITLES |= {with_failures(name): with_failures(title) for name, title in RATE_TITLES.items()}
RATE_TITLES |= {"failure_rate": "As %", "failure_to_detect": "As %", "rank_1": "Rank-1 %"}
RATE_TITLES |= {"fnir": "FNIR % at the threshold", "fpir": "FPIR % at the threshold"}
RATE_TITLES |= {name: f"FNIR % at FPIR {float(target) * 100:g}%" for name, target in FNIRS.items()}
THRESHOLD_TITLES = {name: f"For FMR {float(FNMRS[point]) * 100:g}%" for point, name in THRESHOLD_COLUMNS.items()}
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
    "threshold": ("Threshold", "{threshold:.4g}"),
    "undetected": ("No face found", "{undetected:,} of {pictures:,}"),
    "old": ("Before", "{old:.2%}"),
    "new": ("After", "{new:.2%}"),
    "people": ("People", "{people:,}"),
    "pictures": ("Pictures", "{pictures:,}"),
    "similarity": ("Cosine to its own original", "{similarity:.3f} ({similarity_low:.3f} to {similarity_high:.3f})"),
    "failed_pictures": ("Failed pictures", "{failed_pictures:,}"),
    "mated_failed": ("Mated comparisons failed", "{mated_failed:,} of {mated_count:,}"),
    "non_mated_failed": ("Non-mated comparisons failed", "{non_mated_failed:,} of {non_mated_count:,}"),
}
# Longer cells are wrapped in LaTeX.
LONGEST_CELL = 60
LATEX = {
    **{sign: f"\\{sign}" for sign in "%_&#$"},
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


def _threshold(row: dict, name: str) -> str:
    value, low, high = (row[name + end] for end in ENDS)
    text = f"{value:.4g} ({'no interval' if np.isnan(low) else f'{low:.3g} to {high:.3g}'})"
    return text.replace("-", "−") if np.isfinite(value) else "–"


def _cell(row: dict, figure: str) -> tuple[str, str]:
    """With its column's title."""
    if figure in INDEX_TITLES:
        return INDEX_TITLES[figure], f"{row[figure]:.3f}".replace("nan", "undefined")
    if title := RATE_TITLES.get(figure) or THRESHOLD_TITLES.get(figure):
        if np.isnan(row[figure]) and (needed := row.get(f"subjects_needed_{figure.split('_')[-1]}", 0)) > 0:
            return title, f"too few: needs {needed:,.0f} subjects"
        return title, _threshold(row, figure) if figure in THRESHOLD_TITLES else with_interval(row, figure)
    if figure == "rise":
        return "Rise, points", with_interval(row, "difference")
    title, form = CELLS[figure]
    text = form.format(**row).replace("-", "−").replace("nan to nan", "no interval")
    return title, "–" if "nan" in text else text


def _labels(rows: pd.DataFrame) -> pd.DataFrame:
    names = [name for name in LABELS if name in rows and not (name in SPLITS and (rows[name] == POOLED).all())]
    spellings: dict[str, Callable] = dict.fromkeys((*Group._fields, "enrol_age_group", "faces"), display_name)
    spellings |= {"error": str.upper, "gallery_size": "{:,}".format}
    labels = pd.DataFrame({LABELS[name]: rows[name].map(spellings.get(name, str)) for name in names})
    if "extrapolated" in rows:
        labels["Gallery"] += rows["extrapolated"].map({True: ", extrapolated", False: ""})
    return labels


def table(rows: pd.DataFrame, figures: list[str]) -> pd.DataFrame:
    """The rows are in their own order, but with every system's row for a group together."""
    labels = _labels(rows).reset_index(drop=True)
    cells = pd.DataFrame([dict(_cell(row, figure) for figure in figures) for row in rows.to_dict("records")])
    groups = labels.groupby([name for name in labels.columns[1:] if name != "Faces"], sort=False).ngroup().to_numpy()
    return labels.join(cells).iloc[np.argsort(groups, kind="stable")]


def cross_age_table(rows: pd.DataFrame, rate: str, ages: list[str]) -> pd.DataFrame:
    """A row for each age at enrolment and a column for each when seen, in the order of `ages`."""
    long = rows.assign(cell=[with_interval(row, rate) for row in rows.to_dict("records")])
    wide = long.pivot(index=["recognizer", "enrol_age_group"], columns="probe_age_group", values="cell")
    order = [(name, age) for age in ages for name in rows["recognizer"].unique() if (name, age) in wide.index]
    wide = wide.loc[order].reindex(columns=ages).fillna("–")
    cells = wide.set_axis([f"Seen at {display_name(age)}" for age in ages], axis=1).reset_index(drop=True)
    return _labels(wide.index.to_frame(index=False)).join(cells)


def enrolment_table(rows: pd.DataFrame) -> pd.DataFrame:
    found = rows.to_dict("records")
    spans = (dict.fromkeys(display_name(row[f"lasts_to{end}"]) for end in ENDS[1:]) for row in found)
    return _labels(rows).assign(
        **{
            "Lasts through": [display_name(row["lasts_to"]) for row in found],
            "The intervals allow": list(map(" to ".join, spans)),
            "Enrol again before": [display_name(row["enrol_again_by"]) or "no need seen" for row in found],
            "Else refused then, %": [with_interval(row, "frr") for row in found],
        }
    )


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


def in_latex(text: object) -> str:
    """Every name in a report is already limited to letters, digits and a few marks."""
    return str(text).translate(str.maketrans(LATEX))


def latex(table: pd.DataFrame, caption: str) -> str:
    header, *rows = (" & ".join(map(in_latex, cells)) for cells in (table, *table.itertuples(index=False)))
    is_long = (table[name].astype(str).str.len().max() > LONGEST_CELL for name in table)
    columns = "".join(r"p{0.3\linewidth}" if each else "l" for each in is_long)
    return templating.render(
        "evaluation/report/table.tex", caption=in_latex(caption), columns=columns, header=header, rows=rows
    )
