"""The benchmark's tables as text, with rates in percent and their intervals in brackets."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from explorer.core import templating
from explorer.core.groups import POOLED, display_name
from explorer.evaluation.metrics import EER, FNMRS

SPLITS = {"age_group": "age", "gender": "age and gender", "race": "age and race"}
RATE_TITLES = {EER: "EER %"} | {
    name: f"FNMR % at FMR {float(target) * 100:g}%" for name, target in reversed(FNMRS.items())
}
FAIRNESS_TITLES = {
    "fdr": "FDR",
    "inequity_rate": "Inequity rate",
    "garbe": "GARBE",
    "fmr_worst_over_geometric_mean": "FMR, worst over geometric mean",
    "fnmr_worst_over_geometric_mean": "FNMR, worst over geometric mean",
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
    """The rows that are split by age and by `split`, and pooled otherwise."""
    return frame[
        ((frame["gender"] != POOLED) == (split == "gender")) & ((frame["race"] != POOLED) == (split == "race"))
    ]


def shown(values: pd.Series, form: str, missing: str = "–") -> list[str]:
    return [missing if pd.isna(value) else format(value, form).replace("-", "−") for value in values]


def moments(rows: pd.DataFrame, kind: str) -> list[str]:
    parts = zip(shown(rows[f"{kind}_mean"], ".3f"), shown(rows[f"{kind}_std"], ".3f"), strict=True)
    return ["–" if mean == "–" else f"{mean} ± {std}" for mean, std in parts]


def with_interval(value: float, low: float, high: float, unit: str = "") -> str:
    """In percent, to two digits of the interval's width, or as many more as a rare error needs to show."""
    if np.isnan(value):
        return "–"
    sizes = [size * 100 for size in ((high - low) / 10, value * (low >= 0)) if size > 0]
    decimals = int(np.clip(-np.floor(np.log10(min(sizes, default=1))), 1, 6))
    rounded, *limits = (f"{rate * 100:z.{decimals}f}".replace("-", "−") for rate in (value, low, high))
    return f"{rounded}{unit} ({'no interval' if np.isnan(low) else ' to '.join(limits)})"


def with_intervals(rows: pd.DataFrame, name: str) -> list[str]:
    return [with_interval(*row) for row in rows[[name, f"{name}_low", f"{name}_high"]].to_numpy(float)]


def _labels(rows: pd.DataFrame, split: str) -> pd.DataFrame:
    table = pd.DataFrame({"Recogniser": rows["recognizer"], "Age": rows["age_group"].map(display_name)})
    return table if split == "age_group" else table.assign(**{split.title(): rows[split].map(display_name)})


def side_by_side(rows: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """In their own order, but with every system's row for a group together."""
    return rows.iloc[np.argsort(rows.groupby(list(columns), sort=False).ngroup().to_numpy(), kind="stable")]


def metrics_table(metrics: pd.DataFrame, split: str) -> pd.DataFrame:
    rows = side_by_side(rows_for(metrics, split), "age_group", "gender", "race")
    table = _labels(rows, split)
    for title, kind in (("Mated", "mated"), ("Non-mated", "non_mated")):
        table[f"{title} μ ± σ"] = moments(rows, kind)
    table["d′"] = shown(rows["d_prime"], ".2f")
    for name, title in RATE_TITLES.items():
        table[title] = with_intervals(rows, name)
        if name in FNMRS:
            needed = rows[f"subjects_needed_{FNMRS[name]}"]
            table.loc[needed.notna(), title] = [f"too few: needs {count:,.0f} subjects" for count in needed.dropna()]
    return table


def deployment_table(deployment: pd.DataFrame, split: str) -> pd.DataFrame:
    rows = side_by_side(rows_for(deployment, split), "age_group", "gender", "race")
    return _labels(rows, split).assign(**{"FMR %": with_intervals(rows, "fmr"), "FNMR %": with_intervals(rows, "fnmr")})


def failures_table(metrics: pd.DataFrame, split: str) -> pd.DataFrame:
    rows = rows_for(metrics, split)
    table = _labels(rows, split).assign(**{"Failed pictures": shown(rows["failed_pictures"], ",")})
    table["As %"] = with_intervals(rows, "failure_rate")
    for title, kind in (("Mated", "mated"), ("Non-mated", "non_mated")):
        counts = zip(shown(rows[f"{kind}_failed"], ","), shown(rows[f"{kind}_count"], ","), strict=True)
        table[f"{title} comparisons failed"] = list(map(" of ".join, counts))
    return table


def fairness_table(fairness: pd.DataFrame) -> pd.DataFrame:
    rows = side_by_side(fairness, "between", "age_group")
    table = _labels(rows, "age_group")
    table.insert(1, "Between", rows["between"].str.removesuffix("_group") + "s")
    return table.assign(**{title: shown(rows[name], ".3f", "undefined") for name, title in FAIRNESS_TITLES.items()})


def differences_table(differences: pd.DataFrame, between: str) -> pd.DataFrame:
    """In percentage points. A star marks an interval that excludes zero."""
    titles = {name: title.replace(" %", "") for name, title in list(RATE_TITLES.items())[:3]}
    titles |= {"fmr": "Deployed FMR", "fnmr": "Deployed FNMR"}
    rows = rows_for(differences[(differences["between"] == between) & differences["figure"].isin(titles)], between)
    is_clear = (rows["difference_low"] > 0) | (rows["difference_high"] < 0)
    cells = [text + "*" * clear for text, clear in zip(with_intervals(rows, "difference"), is_clear, strict=True)]
    labels = _labels(rows, between if between in SPLITS else "age_group")
    labels["Minus"] = rows["minus"] if between == "recognizer" else rows["minus"].map(display_name)
    table = labels.assign(figure=rows["figure"], cell=cells).pivot_table(
        "cell", list(labels), "figure", "first", sort=False
    )
    return table[[name for name in titles if name in table]].rename(columns=titles).fillna("–").reset_index()


def variations_table(variations: pd.DataFrame) -> pd.DataFrame:
    rows = side_by_side(variations[variations["age_group"] == POOLED], "variation")
    table = pd.DataFrame({"Recogniser": rows["recognizer"], "Variation": rows["variation"]})
    return table.assign(**{"Mated mean": shown(rows["mated_mean"], ".3f"), "FNMR %": with_intervals(rows, "fnmr")})


def latex(table: pd.DataFrame, caption: str) -> str:
    """Every name in a table is already limited to letters, digits and a few marks."""

    def line(cells: Iterable) -> str:
        return re.sub("|".join(map(re.escape, LATEX)), lambda found: LATEX[found[0]], " & ".join(map(str, cells)))

    rows = list(map(line, table.itertuples(index=False)))
    return templating.render(
        "evaluation/report/table.tex", caption=line([caption]), columns=table.shape[1], header=line(table), rows=rows
    )
