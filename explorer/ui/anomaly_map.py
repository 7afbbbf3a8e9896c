"""The first two principal components of W, with an edit's path and the limit."""

import numpy as np
import plotly.graph_objects as go

from explorer.latent.population import Population

INK, FAINT, PATH, LIMIT = "#7a8194", "rgba(122, 129, 148, 0.3)", "#4f46e5", "#e4572e"


def anomaly_map(population: Population, path: list[np.ndarray]) -> go.Figure:
    crowd = population.points.astype(float).round(2).T.tolist()
    x, y = population.on_map(np.stack(path)).T.tolist()
    turn = np.linspace(0, 2 * np.pi, 73)
    limit = population.map_limit
    reach = max(limit + 0.6, *np.abs(x + y) + 0.4)
    axis = {
        "range": [-reach, reach],
        "gridcolor": "rgba(122, 129, 148, 0.15)",
        "zeroline": False,
        "constrain": "domain",
    }
    traces = [
        go.Scatter(
            x=crowd[0],
            y=crowd[1],
            name="Unedited faces",
            mode="markers",
            marker={"size": 4, "color": FAINT},
            hoverinfo="skip",
        ),
        go.Scatter(
            x=(limit * np.cos(turn)).tolist(),
            y=(limit * np.sin(turn)).tolist(),
            name="Limit",
            mode="lines",
            line={"color": LIMIT, "dash": "dash"},
            hoverinfo="skip",
        ),
        go.Scatter(x=x, y=y, name="Path", mode="lines", line={"color": PATH, "width": 3}),
        go.Scatter(
            x=x[:1],
            y=y[:1],
            name="Original",
            mode="markers",
            marker={"size": 12, "color": PATH, "symbol": "circle-open"},
        ),
        go.Scatter(x=x[-1:], y=y[-1:], name="Edited", mode="markers", marker={"size": 9, "color": PATH}),
    ]
    layout = {
        "template": "none",
        "title": {"text": "Anomaly map", "x": 0.03, "font": {"size": 15}},
        "xaxis": {"title": "First component (σ)", **axis},
        "yaxis": {"title": "Second component (σ)", "scaleanchor": "x", **axis},
        "legend": {"orientation": "h", "y": -0.2},
        "font": {"color": INK, "size": 11},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "margin": {"l": 45, "r": 10, "t": 40, "b": 40},
        "height": 420,
    }
    return go.Figure(traces, layout)
