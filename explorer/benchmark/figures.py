"""The benchmark's tables and DET curves, for the report and the app alike."""

from typing import Literal

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from scipy.special import ndtri

from explorer.benchmark.metrics import TARGET_FMRS
from explorer.groups import AGE_GROUPS, GENDERS, POOLED, RACES, display_name

Split = Literal["age_group", "gender", "race"]
# Ages run from dark to light; genders and races take Okabe and Ito's colour-blind-safe hues.
COLOURS = dict(
    zip(
        (*AGE_GROUPS, *GENDERS, *RACES),
        (
            *("#46327e", "#365c8d", "#21918c", "#5ec962", "#e0a800", "#e4572e"),
            *("#cc79a7", "#0072b2"),
            *("#e69f00", "#0072b2", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"),
        ),
        strict=True,
    )
)
TICKS = np.array([1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.05, 0.2, 0.5])


def rows_for(frame: pd.DataFrame, split: Split) -> pd.DataFrame:
    """The rows that are split by age and by `split`, and pooled otherwise."""
    return frame[
        ((frame["gender"] != POOLED) == (split == "gender")) & ((frame["race"] != POOLED) == (split == "race"))
    ]


def _shown(values: pd.Series, form: str, missing: str = "–") -> pd.Series:
    return values.map(lambda value: missing if pd.isna(value) else format(value, form))


def metrics_table(metrics: pd.DataFrame, split: Split) -> pd.DataFrame:
    """As text, with rates in percent."""
    rows = rows_for(metrics, split)
    table = pd.DataFrame({"Recogniser": rows["recognizer"], "Age": rows["age_group"].map(display_name)})
    if split != "age_group":
        table[split.title()] = rows[split].map(display_name)
    for title, kind in (("Mated", "mated"), ("Non-mated", "non_mated")):
        table[f"{title} μ ± σ"] = _shown(rows[f"{kind}_mean"], ".3f") + " ± " + _shown(rows[f"{kind}_std"], ".3f")
    table["EER %"] = _shown(rows["eer"] * 100, ".3f")
    table["d′"] = _shown(rows["d_prime"], ".2f")
    for target in reversed(TARGET_FMRS):
        rates = rows[f"fnmr_at_fmr_{target}"].astype(float) * 100
        table[f"FNMR % at FMR {float(target) * 100:g}%"] = _shown(rates, ".2f", "unsupported")
    table["Mated / non-mated"] = _shown(rows["mated_count"], ",") + " / " + _shown(rows["non_mated_count"], ",")
    return table


def _axis(title: str, rates: pd.Series) -> tuple[float, dict]:
    """A normal-deviate axis has no zero, so zero is drawn just below the least rate seen."""
    zero = float(np.min(rates[rates > 0].to_numpy(float), initial=1e-3)) / 4
    ticks = [tick for tick in TICKS if tick > 2.5 * zero]
    return zero, {
        "title": title,
        "range": [ndtri(zero) - 0.05, 0],
        "tickvals": ndtri([zero, *ticks]).tolist(),
        "ticktext": ["0", *(f"{tick * 100:g}%" for tick in ticks)],
        "zeroline": False,
    }


def det_figure(curves: pd.DataFrame, recognizer: str, split: Split, age_group: str = POOLED) -> go.Figure:
    rows = rows_for(curves[curves["recognizer"] == recognizer], split)
    rows = rows[rows["age_group"] != POOLED] if split == "age_group" else rows[rows["age_group"] == age_group]
    (x_zero, x_axis), (y_zero, y_axis) = (
        _axis("False match rate", rows["fmr"]),
        _axis("False non-match rate", rows["fnmr"]),
    )
    figure = go.Figure()
    for name, curve in rows.groupby(split, sort=False):
        rates = curve[["fmr", "fnmr"]].to_numpy(float)
        x, y = ndtri(rates.clip([x_zero, y_zero], 0.999)).T.round(3).tolist()
        figure.add_scatter(
            x=x,
            y=y,
            customdata=rates.tolist(),
            name=display_name(str(name)) + (" (no errors)" if (rates == 0).all(axis=1).any() else ""),
            mode="lines",
            line={"color": COLOURS.get(str(name))},
            hovertemplate="FMR %{customdata[0]:.3%}<br>FNMR %{customdata[1]:.3%}",
        )
    ages = "" if split == "age_group" else ", all ages" if age_group == POOLED else f", age {display_name(age_group)}"
    return figure.update_layout(
        title={"text": f"{recognizer}: DET by {split.removesuffix('_group')}{ages}", "font": {"size": 15}},
        xaxis=x_axis,
        yaxis=y_axis,
        template="plotly_white",
        showlegend=True,
        height=420,
        margin={"l": 60, "r": 10, "t": 45, "b": 50},
    )
