"""The look that all figures share: colours, grids of panels and normal-deviate axes."""

import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from scipy.special import ndtri

STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    # It matches a journal's Times, and is embedded four times as fast as the default.
    "font.family": "STIXGeneral",
    "axes.titlesize": 10,
    # A fixed place spares measuring every label to find one.
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e4e6eb",
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "text.parse_math": False,
    # Publishers refuse Type 3 fonts.
    "pdf.fonttype": 42,
    "svg.hashsalt": "face-explorer",
}
# In inches: a journal's two columns, and one of them.
WIDE, NARROW = 7.0, 3.5
# Each is marked if those before it leave room.
TICKS = np.array([0.01, 1e-4, 1e-3, 0.5, 0.05, 0.2, 1e-6, 1e-5, 0.8, 0.95, 0.002, 0.02])


def panels(
    titles: Sequence[str],
    x_label: str,
    y_label: str,
    height: float = 1.9,
    margins: tuple[float, float, float, float] = (0.6, 0.15, 0.45, 0.55),
    width: float | None = None,
) -> tuple[Figure, list[Axes]]:
    """`margins` are left, right, bottom and top. They are fixed, because a layout engine would double the time."""
    columns = min(3, len(titles))
    rows, (left, right, bottom, top) = math.ceil(len(titles) / columns), margins
    width, height = width or (NARROW if columns == 1 else WIDE), rows * height + bottom + top
    figure = Figure((width, height))
    sides = {"left": left / width, "right": 1 - right / width, "bottom": bottom / height, "top": 1 - top / height}
    grid = figure.add_gridspec(rows, columns, wspace=0.2, hspace=0.3, **sides)
    figure.supxlabel(x_label, x=(sides["left"] + sides["right"]) / 2, y=0.05 / height, size="medium")
    figure.supylabel(y_label, x=0.05 / width, y=(sides["bottom"] + sides["top"]) / 2, size="medium")
    found = [figure.add_subplot(grid[index]) for index in range(len(titles))]
    for axes, title in zip(found, titles, strict=True):
        axes.set_title(title)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_label_coords(0, 0)  # As with the title.
    return figure, found


def add_legend(figure: Figure, drawn: dict[str, Any]) -> None:
    if_narrow = 3 if max(map(len, drawn), default=0) < 12 else 1 + (len(drawn) > 2)
    columns = 6 if figure.get_figwidth() == WIDE else if_narrow
    figure.legend([*drawn.values()], [*drawn], loc="upper center", ncols=columns, columnspacing=1.2, handlelength=1.4)


class Deviates:
    """A normal-deviate axis has no zero, so zero is drawn just below the least rate seen."""

    def __init__(self, rates: Any, highest: float = 0.5) -> None:
        rates = np.asarray(rates, float)
        self._zero, self._highest = float(np.min(rates[rates > 0], initial=1e-2)) / 4, highest

    def __call__(self, rates: Any) -> np.ndarray:
        return ndtri(np.clip(np.asarray(rates, float), self._zero, 0.9999))

    def mark(self, axis: Axis, most: int) -> tuple[float, float]:
        """Sets at most so many ticks, and returns the limits."""
        low, high = self([0, self._highest])
        ticks = [0.0]
        for tick in TICKS[self._highest >= TICKS]:
            if np.abs(self(tick) - self(ticks)).min() > (high - low) / most * (1.5 if tick < 1e-4 else 1):
                ticks.append(tick)
        axis.set_ticks(self(ticks), in_percent(ticks))
        axis.grid()
        return low - 0.08, high


def in_percent(rates: Sequence[float]) -> list[str]:
    return [np.format_float_positional(round(rate * 100, 6), trim="-") for rate in rates]


def saved(figure: Figure, form: str) -> bytes:
    """As `svg` or `pdf`, with no date, so that the same results give the same files."""
    file = io.BytesIO()
    figure.savefig(file, format=form, dpi=200, metadata={"Date" if form == "svg" else "CreationDate": None})
    return file.getvalue()
