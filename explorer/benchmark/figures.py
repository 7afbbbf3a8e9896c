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


def det_figure(curves: pd.DataFrame, recognizer: str, split: Split, age_group: str = POOLED) -> go.Figure:
    """On normal-deviate axes, where a rate of zero has no place: such points are left out, and a
    curve that has no others says so in the legend."""
    rows = rows_for(curves[curves["recognizer"] == recognizer], split)
    rows = rows[rows["age_group"] != POOLED] if split == "age_group" else rows[rows["age_group"] == age_group]
    figure, lowest = go.Figure(), [1e-3, 1e-3]
    for name, curve in rows.groupby(split, sort=False):
        rates = curve[["fmr", "fnmr"]].to_numpy(float)
        rates = rates[((rates > 0) & (rates < 1)).all(axis=1)]
        lowest = np.vstack([lowest, rates]).min(axis=0)
        figure.add_scatter(
            x=ndtri(rates[:, 0]).tolist() or [None],
            y=ndtri(rates[:, 1]).tolist() or [None],
            customdata=rates.tolist(),
            name=display_name(str(name)) + ("" if len(rates) else " (no errors)"),
            mode="lines" if len(rates) > 3 else "lines+markers",
            line={"color": COLOURS.get(str(name))},
            hovertemplate="FMR %{customdata[0]:.3%}<br>FNMR %{customdata[1]:.3%}",
        )
    ages = "" if split == "age_group" else ", all ages" if age_group == POOLED else f", age {display_name(age_group)}"
    ticks = {
        "tickvals": ndtri(TICKS).tolist(),
        "ticktext": [f"{tick * 100:g}%" for tick in TICKS],
        "zeroline": False,
    }
    return figure.update_layout(
        title={"text": f"{recognizer}: DET by {split.removesuffix('_group')}{ages}", "font": {"size": 15}},
        xaxis={"title": "False match rate", "range": [ndtri(lowest[0] * 0.7), 0], **ticks},
        yaxis={"title": "False non-match rate", "range": [ndtri(lowest[1] * 0.7), 0], **ticks},
        template="plotly_white",
        showlegend=True,
        height=420,
        margin={"l": 60, "r": 10, "t": 45, "b": 50},
    )
