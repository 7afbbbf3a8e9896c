"""Plotly's charts, with its script served from the installed package. Gradio's own plot reports no click or lasso."""

import json
from importlib.resources import files
from typing import Any

import gradio as gr
import plotly.graph_objects as go
from starlette.responses import FileResponse
from starlette.routing import Route

from explorer.ui.endpoints import endpoint

BAD, GREY, GRID = "#d9480f", "rgba(128,128,128,0.45)", "rgba(128,128,128,0.18)"
CLEAR = "rgba(0,0,0,0)"
# The page's own colours show through, so one look suits light and dark.
AXIS = {"gridcolor": GRID, "zerolinecolor": GREY, "automargin": True, "title": {"standoff": 8}, "ticks": ""}
LOOK = go.layout.Template(
    layout={
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": CLEAR,
        "font": {"family": "system-ui, sans-serif", "size": 11},
        "margin": {"l": 0, "r": 4, "t": 24, "b": 0},
        "modebar": {"bgcolor": CLEAR, "color": "#888", "activecolor": "#6366f1"},
        "title": {
            "x": 0,
            "xanchor": "left",
            "y": 1,
            "yanchor": "top",
            "pad": {"t": 5},
            "font": {"size": 13, "weight": 600},
        },
        "xaxis": AXIS,
        "yaxis": AXIS,
    }
)


def as_json(figure: go.Figure) -> dict[str, Any]:
    return json.loads(figure.update_layout(template=LOOK).to_json())


def chart(elem_id: str) -> gr.HTML:
    """Its value is a figure `as_json`. A `click` has the point's `pick`, and a `release` the dragged line's `x`."""
    mount = "mountChart(element, trigger, props, watch)"
    return gr.HTML(html_template=" ", js_on_load=mount, apply_default_css=False, min_width=280, elem_id=elem_id)


def chart_routes() -> list[Route]:
    script = str(files("plotly") / "package_data" / "plotly.min.js")
    headers = {"Cache-Control": "private, max-age=86400"}
    return [endpoint("GET", "/plotly.js", lambda request, body: FileResponse(script, headers=headers))]
