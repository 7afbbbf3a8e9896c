"""The figures of every report. Each takes rows of the results, and draws a line for each value of `lines`."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from explorer.core.groups import COLOURS, display_name
from explorer.evaluation.groups import Group
from explorer.evaluation.intervals import ENDS
from explorer.evaluation.report.canvas import WIDE, Deviates, add_legend, in_percent, panels
from explorer.evaluation.report.tables import RATE_TITLES, SPLITS

SCATTERED = 1500
QUALITY_BINS = 40
STAGE_COLOURS = ("#b8bcc6", "#365c8d")
# Unlike those of the races and ages, beside which a user's own labels stand.
OTHER_COLOURS = ("#1f2430", "#c0392b", "#8c6d31", "#7b6fd0", "#8a8f9c", "#17becf", "#bcbd22")
RATE_NAMES = {"fmr": "False match rate", "fnmr": "False non-match rate"}


def lines_of(rows: pd.DataFrame, lines: str) -> Iterator[tuple[str, Any, pd.DataFrame]]:
    """Each one's name, colour and rows. The rows may bring their own `colour`."""
    for index, (name, line) in enumerate(rows.groupby(lines, sort=False)):
        shade = (
            line["colour"].iloc[0]
            if "colour" in line
            else COLOURS.get(str(name), OTHER_COLOURS[index % len(OTHER_COLOURS)])
        )
        yield display_name(str(name)) if lines in Group._fields else str(name), shade, line


def _curves(rows: pd.DataFrame, lines: str, x_label: str, y_label: str, draw: Callable[..., list]) -> Figure:
    """In one panel; or, with a line for each gender or race, in one for each age."""
    if lines in SPLITS:
        parts = {f"Age {display_name(str(age))}": part for age, part in rows.groupby("age_group", sort=False)}
        figure, found = panels(list(parts), x_label, y_label)
    else:
        parts, legend = {"": rows}, 0.7 if rows[lines].nunique() > 6 else 0.55
        figure, found = panels([""], x_label, y_label, height=2.5, margins=(0.6, 0.15, 0.45, legend))
    drawn = {}
    for axes, part in zip(found, parts.values(), strict=True):
        for name, shade, line in lines_of(part, lines):
            drawn[name] = draw(axes, line, shade)[-1]
    add_legend(figure, drawn)
    return figure


def det(rows: pd.DataFrame, lines: str, shown: Callable[[str], str]) -> Figure:
    x, y = (Deviates(rows[shown(rate)]) for rate in RATE_NAMES)

    def draw(axes: Axes, line: pd.DataFrame, shade: Any) -> list:
        return axes.plot(x(line[shown("fmr")]), y(line[shown("fnmr")]), color=shade)

    figure = _curves(rows, lines, shown("False match rate, %"), shown("False non-match rate, %"), draw)
    for axes in figure.axes:
        axes.set(xlim=x.mark(axes.xaxis, 10 if len(figure.axes) == 1 else 7), ylim=y.mark(axes.yaxis, 11))
    return figure


def roc(rows: pd.DataFrame, lines: str, shown: Callable[[str], str]) -> Figure:
    def draw(axes: Axes, line: pd.DataFrame, shade: Any) -> list:
        return axes.plot(100 * line[shown("fmr")], 100 * (1 - line[shown("fnmr")]), color=shade)

    figure = _curves(rows[rows["fmr"] > 0], lines, shown("False match rate, %"), shown("100 − FNMR, %"), draw)
    for axes in figure.axes:
        axes.set(xscale="log", ylim=(None, 100.5))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        axes.grid()
    return figure


def distributions(rows: pd.DataFrame, lines: str) -> Figure:
    def draw(axes: Axes, line: pd.DataFrame, shade: Any) -> list:
        return [
            axes.plot(curve["score"], curve["density"], "--" if kind == "mated" else "-", color=shade)[0]
            for kind, curve in line.groupby("kind")
        ]

    figure = _curves(
        rows, lines, "Score: non-mated solid" + ", mated dashed" * ("mated" in set(rows["kind"])), "Density", draw
    )
    low, high = rows.loc[rows["density"] > 0, "score"].agg(["min", "max"])
    for axes in figure.axes:
        axes.set(yticks=[], ylim=(0, None), xlim=(low - (high - low) / 20, high + (high - low) / 20))
        axes.xaxis.set_major_locator(MaxNLocator(4))
    return figure


def _error_bars(axes: Axes, rows: pd.DataFrame, rate: str, lines: str, scale: Callable[[Any], Any]) -> dict[str, Any]:
    """Against the age group, or else the years."""
    if "age_group" in rows:
        places, ages = pd.factorize(rows["age_group"])
        axes.set_xticks(range(len(ages)), list(map(display_name, ages)), size=min(9.5, 57 / len(ages)))
        rows, step = rows.assign(years=places), 0.08
    else:
        step = 0.6
    drawn, middle = {}, (rows[lines].nunique() - 1) / 2
    for index, (name, shade, line) in enumerate(lines_of(rows, lines)):
        x, (value, low, high) = line["years"] + (index - middle) * step, (scale(line[rate + end]) for end in ENDS)
        (drawn[name],) = axes.plot(x, value, "o-", color=shade, markersize=3, linewidth=0.8)
        axes.vlines(x, low, high, shade, linewidth=0.8)
    return drawn


def rates(rows: pd.DataFrame, rate: str, lines: str) -> Figure:
    x_label = "Age" if "age_group" in rows else "Years after enrolment"
    figure, (axes,) = panels([""], x_label, f"{RATE_TITLES[rate]}, with 95% intervals", height=2.5)
    add_legend(figure, _error_bars(axes, rows, rate, lines, lambda rates: 100 * rates))
    axes.set_ylim(0)
    axes.yaxis.grid()
    return figure


def both_rates(rows: pd.DataFrame, lines: str, shown: Callable[[str], str]) -> Figure:
    titles = {
        shown(rate): shown(title) for rate, title in RATE_NAMES.items() if rate == "fmr" or rows[rate].notna().any()
    }
    figure, found = panels(list(titles.values()), "Age", "%, with 95% intervals", height=2.4, width=WIDE)
    for axes, rate in zip(found, titles, strict=True):
        values = rows[[rate, f"{rate}_high"]].to_numpy(float)
        scale = Deviates(values, min(0.999, 1.2 * np.nanmax(values, initial=0.01)))
        drawn = _error_bars(axes, rows, rate, lines, scale)
        axes.set_ylim(scale.mark(axes.yaxis, 14))
    add_legend(figure, drawn)
    return figure


def _heat_maps(figure: Figure, maps: dict[Axes, np.ndarray], rate: str) -> None:
    """Zero is white, and what was not compared is grey."""
    rates = np.concatenate([values.ravel() for values in maps.values()])
    lowest = float(np.min(rates[rates > 0], initial=0.01))
    norm = LogNorm(lowest, max(float(np.nanmax(rates, initial=0)), 10 * lowest))
    for axes, values in maps.items():
        axes.set_facecolor("#c8c8c8")
        mesh = axes.pcolormesh(np.where(values == 0, lowest / 10, values), norm=norm, cmap="YlOrRd")
        mesh.set_cmap(mesh.get_cmap().with_extremes(under="white"))
        axes.invert_yaxis()
    right = 1 - 0.75 / figure.get_figwidth()
    title = f"{RATE_TITLES[rate]}; white is none"
    bar = figure.colorbar(mesh, figure.add_axes((right, 0.3, 0.1 / figure.get_figwidth(), 0.45)), label=title)
    ticks = [tick for tick in 10.0 ** np.arange(-8, 1) if lowest <= tick <= norm.vmax]
    bar.set_ticks(ticks, labels=in_percent(ticks))
    bar.minorticks_off()


def _label(axis: Any, names: Sequence[str], **options: Any) -> None:
    axis.set_ticks(np.arange(len(names)) + 0.5, names, size=8, **options)


def between_groups(rows: pd.DataFrame, rate: str, cells: Sequence[tuple[str, str]], ages: list[str]) -> Figure:
    titles = [f"Age {display_name(age)}" for age in ages]
    figure, found = panels(titles, "", "", height=1.65, margins=(1.1, 0.9, 1.05, 0.25))
    names, maps = [f"{display_name(race)} {gender[0].upper()}" for gender, race in cells], {}
    for index, (axes, age) in enumerate(zip(found, ages, strict=True)):
        maps[axes] = np.zeros((len(cells), len(cells)))
        upper = np.triu_indices(len(cells))
        maps[axes][upper] = maps[axes].T[upper] = rows.loc[rows["age_group"] == age, rate]
        _label(axes.yaxis, names * (index % 3 == 0))
        _label(axes.xaxis, names * (index >= len(ages) - 3), rotation=90)
    _heat_maps(figure, maps, rate)
    return figure


def variations(rows: pd.DataFrame, rate: str, ages: list[str]) -> Figure:
    names = list(rows["variation"].unique())
    rates = rows.pivot(index="variation", columns="age_group", values=rate).loc[names, ages].to_numpy(float)
    figure, (axes,) = panels([""], "Age", "", height=max(1.2, 0.15 * len(names)), margins=(1.0, 0.85, 0.45, 0.1))
    _label(axes.yaxis, names)
    _label(axes.xaxis, list(map(display_name, ages)), rotation=30)
    _heat_maps(figure, {axes: rates}, rate)
    return figure


def scatter_matrix(scores: pd.DataFrame, correlations: pd.DataFrame) -> Figure:
    ages, side = list(scores), scores.shape[1] - 1
    shown = scores.sample(min(len(scores), SCATTERED), random_state=0)
    figure = Figure((1.25 * side + 0.75,) * 2)
    margin = 0.6 / figure.get_figwidth()
    grid = figure.add_gridspec(side, side, left=margin, bottom=margin, right=0.98, top=0.98, wspace=0.08, hspace=0.08)
    low, high = scores.min().min(), scores.max().max()
    ticks = [tick for tick in MaxNLocator(3).tick_values(low, high) if low < tick < high]
    found = {(row.age_group, row.other_age_group): row.correlation for row in correlations.itertuples()}
    for (column, older), (row, younger) in combinations(enumerate(ages), 2):
        axes = figure.add_subplot(grid[row - 1, column])
        axes.plot([low, high], [low, high], color="#b8bcc6", linewidth=0.6)
        shade = COLOURS.get(younger, f"C{row}")
        axes.plot(shown[older], shown[younger], ".", color=shade, markersize=2, alpha=0.4, rasterized=True)
        axes.set(xticks=ticks * (row == side), yticks=ticks * (column == 0))
        axes.set(xlabel=display_name(older) * (row == side), ylabel=display_name(younger) * (column == 0))
        if (older, younger) in found:
            axes.text(0.5, 0.05, f"r = {found[older, younger]:.2f}", transform=axes.transAxes)
    return figure


def quality(rows: pd.DataFrame, title: str) -> Figure:
    figure, (axes,) = panels([""], title, "Pictures", height=2, margins=(0.7, 0.15, 0.45, 0.55))
    rows = rows[np.isfinite(rows["quality"])]
    edges, drawn = np.histogram_bin_edges(rows["quality"], QUALITY_BINS), {}
    for name, shade, group in lines_of(rows, "age_group"):
        drawn[name] = axes.stairs(np.histogram(group["quality"], edges)[0], edges, color=shade)
    add_legend(figure, drawn)
    return figure


def races(counts: pd.DataFrame) -> Figure:
    """`counts` has a row for each race and a column for each stage."""
    figure, (axes,) = panels([""], "Share of the faces, %", "", height=2.3, margins=(1.05, 0.15, 0.45, 0.35))
    drawn = {}
    for index, (stage, column) in enumerate(counts.items()):
        places = np.arange(len(counts)) + 0.4 * index - 0.2
        drawn[str(stage)] = bars = axes.barh(places, 100 * column / column.sum(), 0.38, color=STAGE_COLOURS[index])
        axes.bar_label(bars, [f"{count:,}" for count in column], padding=2, size=8)
    axes.set_yticks(range(len(counts)), list(map(display_name, counts.index)))
    axes.margins(x=0.25)
    axes.invert_yaxis()
    add_legend(figure, drawn)
    return figure
