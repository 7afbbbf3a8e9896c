"""A report's tables and figures, and the files that a paper needs of them."""

import base64
from collections.abc import Callable
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from explorer.core.progress import Progress, tracked
from explorer.evaluation.report import canvas, tables


class Table(NamedTuple):
    name: str
    caption: str
    rows: pd.DataFrame
    folded: bool = False


class Plot(NamedTuple):
    name: str
    caption: str
    draw: Callable[[], Figure]


Item = Table | Plot


def paper_files(items: list[Item], progress: Progress) -> tuple[dict[str, bytes | str], dict[str, str]]:
    """PDF figures and LaTeX tables by their paths, and each figure as an address for the page."""
    files: dict[str, bytes | str] = {}
    images, plots = {}, [item for item in items if isinstance(item, Plot)]
    with canvas.styled():
        for plot in tracked(plots, "Drawing the figures", len(plots), progress):
            svg, files[f"paper/{plot.name}.pdf"] = canvas.saved(plot.draw())
            images[plot.name] = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    files |= {
        f"paper/{item.name}.tex": tables.latex(item.rows, item.caption) for item in items if isinstance(item, Table)
    }
    return files, images
