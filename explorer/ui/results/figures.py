"""The Results tab's charts. Each cell or bar carries the `Pick` that a click on it makes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from pydantic import BaseModel

from explorer.core.groups import POOLED, display_name
from explorer.evaluation.cross_age import youngest_first
from explorer.evaluation.groups import Group, Subset
from explorer.evaluation.metrics import Scores
from explorer.evaluation.report.verdicts import group_in_words
from explorer.ui.charts import BAD

# As in the release gate, a failed comparison counts as a refusal of a true match, and not as a stranger kept out.
RATES = {True: "frr", False: "fmr"}
ERRORS = {True: "False non-matches", False: "False matches"}
LEVELS = [(0, "rgba(217,72,15,0.04)"), (1, "rgba(217,72,15,0.75)")]
CHANGES = [(0, "rgba(0,114,178,0.7)"), (0.5, "rgba(128,128,128,0.06)"), (1, "rgba(217,72,15,0.7)")]
# In percent. A smaller error or change than this never gets the strongest colour.
LEAST_SCALE = 1
BINS = 60


class Pick(BaseModel):
    """Some pairs of one group: its errors, or else those `between` two scores."""

    mated: bool = False
    group: Group = Group(POOLED)
    probe_age_group: str | None = None
    between: tuple[float, float] | None = None


class AtThreshold(NamedTuple):
    distributions: Mapping[Group, Scores]
    threshold: float

    def counts(self, group: Group, mated: bool) -> tuple[int, int]:
        """The errors, and the comparisons."""
        scores = self.distributions[group]
        if mated:
            return int(scores.mated.under(self.threshold)), scores.mated.count
        return int(scores.scored.false_matches(self.threshold)), scores.scored.non_mated.count

    def percent(self, group: Group, mated: bool) -> float:
        errors, count = self.counts(group, mated)
        return 100 * errors / count if count else np.nan


def subset_title(subset: Subset) -> str:
    return next((display_name(label) for label in subset if label != POOLED), "All")


def _age_title(age: str) -> str:
    return "All ages" if age == POOLED else display_name(age)


def _short(percent: float, sign: str = "") -> str:
    if np.isnan(percent):
        return "–"
    if 0 < abs(percent) < 0.005:
        return "≈0"
    return "0" if not percent else f"{percent:{sign}.{0 if abs(percent) >= 10 else 1 if abs(percent) >= 1 else 2}f}"


def _heat_map(
    title: str, cells: pd.DataFrame, rows: list[str], columns: list[str], is_change: bool = False
) -> go.Figure:
    """`cells` go row by row, each with its `value`, `text`, `hover` and `pick`."""
    grids = {name: cells[name].to_numpy(object).reshape(len(rows), -1).tolist() for name in cells}
    most = np.fmax(cells["value"].abs().max(), LEAST_SCALE)
    heat = go.Heatmap(
        z=grids["value"],
        x=columns,
        y=rows,
        text=grids["text"],
        texttemplate="%{text}",
        textfont={"size": 11},
        hovertext=grids["hover"],
        hoverinfo="text",
        customdata=grids["pick"],
        colorscale=CHANGES if is_change else LEVELS,
        zmin=-most if is_change else 0,
        zmax=most,
        showscale=False,
        xgap=2,
        ygap=2,
    )
    axis = {"type": "category", "fixedrange": True, "showgrid": False}
    return go.Figure(
        heat,
        {
            "title": title,
            "xaxis": axis | {"tickangle": 0, "tickfont_size": 9 if len(columns) > 6 else 11},
            "yaxis": axis | {"autorange": "reversed"},
        },
    )


def errors_by_group(new: AtThreshold, old: AtThreshold | None, subsets: Sequence[Subset], mated: bool) -> go.Figure:
    """With an `old` system, each cell also has the change from it, and is coloured by that."""
    ages, cells = list(dict.fromkeys(group.age_group for group in new.distributions)), []
    for group in (Group(age, *subset) for age in ages for subset in subsets):
        value = new.percent(group, mated)
        hover = "{}<br>{:,} of {:,} pairs".format(group_in_words(group._asdict()), *new.counts(group, mated))
        cell = {"value": value, "text": _short(value), "hover": hover}
        if old:
            change = value - (before := old.percent(group, mated))
            text = f"{_short(value)}<br><sup>({_short(change, '+')})</sup>" if abs(change) > 0 else _short(value)
            cell = {"value": change, "text": text, "hover": f"{hover}<br>The baseline: {_short(before)}%"}
        cells.append(cell | {"pick": Pick(mated=mated, group=group).model_dump_json()})
    title = f"{ERRORS[mated]}, %" + (" (change)" if old else "")
    columns = [subset_title(subset).replace(" ", "<br>") for subset in subsets]
    return _heat_map(title, pd.DataFrame(cells), list(map(_age_title, ages)), columns, old is not None)


def across_ages(table: pd.DataFrame) -> go.Figure:
    """A score file may lack the pairs between two ages."""
    ages, cells = youngest_first(set(table["enrol_age_group"])), []
    rates = 100 * table.set_index(["enrol_age_group", "probe_age_group"])[["frr", "frr_low", "frr_high"]]
    for (enrolled, probed), value, low, high in rates.reindex(pd.MultiIndex.from_product([ages, ages])).itertuples():
        pick = Pick(mated=True, group=Group(enrolled), probe_age_group=probed).model_dump_json()
        hover = f"95% interval {_short(low)} to {_short(high)}"
        cells.append({"value": value, "text": _short(value), "hover": hover, "pick": pick})
    titles = list(map(display_name, ages))
    figure = _heat_map("Refused years later, %", pd.DataFrame(cells), titles, titles)
    return figure.update_layout(xaxis_title="Age in the probe", yaxis_title="Enrolled at")


def score_range(distributions: Mapping[Group, Scores]) -> tuple[float, float]:
    """A little wider than everyone's scores."""
    scores = distributions[Group(POOLED)]
    values = np.concatenate([scores.mated.values, scores.non_mated.values])
    margin = 0.01 * np.ptp(values) or 1
    return float(values.min() - margin), float(values.max() + margin)


def score_histograms(system: AtThreshold, group: Group) -> go.Figure:
    """On a log scale, so that the tails show. The threshold is one of the bars' edges, and the line can be dragged."""
    low, high = score_range(system.distributions)
    width, scores, bars = (high - low) / BINS, system.distributions[group], []
    edges = np.arange(BINS + 2) * width + low + (system.threshold - low) % width - width
    edges[np.isclose(edges, system.threshold, rtol=0, atol=width / 100)] = system.threshold
    for mated, kind, axis in ((True, scores.mated, "y2"), (False, scores.non_mated, "y")):
        ends = zip(edges[:-1], np.nextafter(edges[1:], -np.inf), strict=True)
        bar: dict[str, Any] = {"x": (edges[:-1] + width / 2).tolist(), "y": np.diff(kind.under(edges)).tolist()}
        bar["customdata"] = [Pick(mated=mated, group=group, between=each).model_dump_json() for each in ends]
        bar["marker_color"] = np.where((edges[:-1] < system.threshold) == mated, BAD, "#8b93c9").tolist()
        bars.append(go.Bar(**bar, yaxis=axis, hovertemplate="%{y:,} pairs<extra></extra>"))
    most = np.log10(max(10, *(count for each in bars for count in each.y)))
    counts = {"type": "log", "fixedrange": True, "dtick": 1 + most // 3, "range": [-0.6, most + 0.1]}
    figure = go.Figure(bars).update_layout(
        title=f"Scores of {group_in_words(group._asdict())}",
        xaxis={"title": "Score. Drag the line to move the threshold", "range": [low, high], "fixedrange": True},
        yaxis=counts | {"domain": [0, 0.48], "title": "Non-mated"},
        yaxis2=counts | {"domain": [0.52, 1], "title": "Mated"},
        showlegend=False,
        hovermode="x",
        bargap=0.1,
    )
    place = {"x0": system.threshold, "x1": system.threshold, "y0": 0, "y1": 1, "yref": "paper"}
    return figure.add_shape(type="line", line={"color": "#6366f1", "width": 5}, opacity=0.8, **place)
