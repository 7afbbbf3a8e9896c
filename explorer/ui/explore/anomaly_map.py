"""The anomaly map: unedited faces, and a data set's subjects at each age, on the first two principal components."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from explorer.core.groups import COLOURS, display_name
from explorer.dataset.candidates import stored_candidate
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.review.pictures import planned_references
from explorer.dataset.review.queue import reviewable
from explorer.editing.editor import Editor
from explorer.editing.population import Population
from explorer.ui.charts import BAD, GREY
from explorer.ui.messages import in_app_terms

CROWD = 300
# A browser draws a few thousand dots at ease.
MOST_SUBJECTS = 600


class Dot(NamedTuple):
    x: float
    y: float
    caption: str
    seed: int
    subject: str = ""
    age_group: str = ""
    is_anomaly: bool = False


def _subjects_dots(population: Population, folder: DataSetFolder, subjects: pd.DataFrame) -> Iterator[Dot]:
    repairs = folder.reviews.current().repairs
    for subject, seed, race, gender in subjects[["subject", "seed", "race", "gender"]].itertuples(index=False):
        flags = stored_candidate(folder, subject).flags
        for age, planned in zip(folder.recipe.age_groups, planned_references(folder, subject), strict=True):
            repair = repairs.get(subject, {}).get(age)
            x, y = population.on_map(repair.latents[0] if repair else planned).tolist()
            reasons = [in_app_terms(flag.sentence) for flag in flags if flag.age_group == age]
            caption = " ".join([f"{subject}: {display_name(race)} {gender}, age {display_name(age)}.", *reasons])
            yield Dot(x, y, caption, seed, subject, age, bool(reasons))


def _trace(name: str, dots: list[Dot], **marker: object) -> go.Scatter:
    x, y = np.reshape([dot[:2] for dot in dots], (-1, 2)).round(3).T.tolist()
    data = [dot._asdict() for dot in dots]
    return go.Scatter(x=x, y=y, name=name, mode="markers", marker=marker, customdata=data, hoverinfo="none")


def anomaly_map(editor: Editor, folder: DataSetFolder | None) -> tuple[go.Figure, str]:
    """Also a sentence on what it leaves out. The script draws an edit's path in the last two shapes."""
    population, left_out = editor.space.population, ""
    places = population.on_map(editor.latents(range(CROWD))).tolist()
    traces = [_trace("Unedited", [Dot(x, y, f"Person {seed}", seed) for seed, (x, y) in enumerate(places)], color=GREY)]
    if folder:
        subjects = reviewable(folder).sort_values("anomaly_score", ascending=False)
        if len(subjects) > MOST_SUBJECTS:
            left_out = f"It shows the {MOST_SUBJECTS} most anomalous of {len(subjects):,} subjects."
        dots = list(_subjects_dots(population, folder, subjects[:MOST_SUBJECTS]))
        size = 7 if len(dots) < 600 else 4
        for age in folder.recipe.age_groups:
            sound = [dot for dot in dots if dot.age_group == age and not dot.is_anomaly]
            look = {"color": COLOURS.get(age), "size": size, "line": {"color": GREY, "width": 1}}
            traces.append(_trace(display_name(age), sound, **look))
        cross = {"symbol": "x-thin", "size": 8, "line": {"color": "#e6194b", "width": 2}}
        traces.append(_trace("Anomaly", [dot for dot in dots if dot.is_anomaly], **cross))
    figure, limit = go.Figure(traces), population.map_limit
    reach = max(limit, *(abs(value) for trace in traces for value in (*trace.x, *trace.y))) + 0.2
    figure.add_shape(
        type="circle", x0=-limit, y0=-limit, x1=limit, y1=limit, line={"color": BAD, "dash": "dash", "width": 1}
    )
    figure.add_shape(type="path", path="M0,0", line={"color": "#6366f1", "width": 3})
    end = {"xsizemode": "pixel", "ysizemode": "pixel", "xanchor": 0, "yanchor": 0, "x0": -6, "y0": -6, "x1": 6, "y1": 6}
    figure.add_shape(type="circle", fillcolor="#6366f1", line={"color": "white", "width": 1.5}, **end)
    return figure.update_shapes(opacity=1).update_layout(
        xaxis={"title": "Component 1", "range": [-reach, reach], "constrain": "domain"},
        yaxis={"title": "Component 2", "range": [-reach, reach], "scaleanchor": "x", "constrain": "domain"},
        legend={"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "itemsizing": "constant"}
        | {"xref": "container", "x": 0, "font_size": 10},
        showlegend=True,
        dragmode="lasso",
        hovermode="closest",
    ), left_out
