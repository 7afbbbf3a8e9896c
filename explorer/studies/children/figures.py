"""The report's figures. Each takes rows of the benchmark's tables."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from explorer.core.groups import POOLED, display_name
from explorer.evaluation.metrics import EER
from explorer.evaluation.report.canvas import Deviates, add_legend, colour, in_percent, panels
from explorer.evaluation.report.tables import rows_for

SCATTERED = 1500
QUALITY_BINS = 40


def _by_age(
    rows: pd.DataFrame, split: str, ages: list[str], x_label: str, y_label: str
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """One panel of all the ages, or a panel for each age with a curve for each gender or race."""
    rows = rows[rows["age_group"] != POOLED]
    if split == "age_group":
        figure, (axes,) = panels([""], x_label, y_label, height=2.5)
        return figure, [(axes, rows)]
    figure, found = panels([f"Age {display_name(age)}" for age in ages], x_label, y_label)
    return figure, [(axes, rows[rows["age_group"] == age]) for axes, age in zip(found, ages, strict=True)]


def _curves(rows: pd.DataFrame, split: str) -> Iterator[tuple[str, str, pd.DataFrame]]:
    for index, (name, curve) in enumerate(rows.groupby(split, sort=False)):
        yield name if split == "recognizer" else display_name(str(name)), colour(str(name), index), curve


def det(curves: pd.DataFrame, split: str, ages: list[str]) -> Figure:
    rows = rows_for(curves, split)
    x, y = Deviates(rows["fmr"]), Deviates(rows["fnmr"])
    figure, found = _by_age(rows, split, ages, "False match rate, %", "False non-match rate, %")
    drawn = {}
    for axes, of_panel in found:
        for name, shade, curve in _curves(of_panel, split):
            (drawn[name],) = axes.plot(x(curve["fmr"]), y(curve["fnmr"]), color=shade)
        axes.set(xlim=x.mark(axes.xaxis, 10 if len(found) == 1 else 7), ylim=y.mark(axes.yaxis, 11))
    add_legend(figure, drawn)
    return figure


def distributions(densities: pd.DataFrame, split: str, ages: list[str]) -> Figure:
    rows = rows_for(densities, split)
    figure, found = _by_age(rows, split, ages, "Score: non-mated solid, mated dashed", "Density")
    drawn = {}
    for axes, of_panel in found:
        for kind, dashes in (("mated", "--"), ("non_mated", "-")):
            for name, shade, curve in _curves(of_panel[of_panel["kind"] == kind], split):
                (drawn[name],) = axes.plot(curve["score"], curve["density"], dashes, color=shade)
        axes.update_datalim([(rows["score"].min(), 0), (rows["score"].max(), 0)] if len(rows) else [])
        axes.set(yticks=[], ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(4))
    add_legend(figure, drawn)
    return figure


def _error_bars(
    axes: Axes, rows: pd.DataFrame, rate: str, split: str, ages: list[str], scale: Callable[[Any], Any]
) -> dict[str, Any]:
    drawn, count = {}, rows[split].nunique()
    for index, (name, shade, curve) in enumerate(_curves(rows[rows["age_group"] != POOLED], split)):
        x = curve["age_group"].map(ages.index) + (index - (count - 1) / 2) * 0.08
        (drawn[name],) = axes.plot(x, scale(curve[rate]), "o-", color=shade, markersize=3, linewidth=0.8)
        axes.vlines(x, scale(curve[f"{rate}_low"]), scale(curve[f"{rate}_high"]), shade, linewidth=0.8)
    axes.set_xticks(range(len(ages)), list(map(display_name, ages)))
    return drawn


def eer_by_age(metrics: pd.DataFrame, split: str, ages: list[str]) -> Figure:
    """A line for each gender or race; or, split by age alone, for each recogniser."""
    figure, (axes,) = panels([""], "Age", "EER, %, with 95% intervals", height=2.5)
    lines = "recognizer" if split == "age_group" else split
    add_legend(figure, _error_bars(axes, rows_for(metrics, split), EER, lines, ages, lambda rates: 100 * rates))
    axes.set_ylim(0)
    axes.yaxis.grid()
    return figure


def deployment(rows: pd.DataFrame, ages: list[str]) -> Figure:
    rows = rows_for(rows, "race")
    figure, found = panels(["False match rate", "False non-match rate"], "Age", "%, with 95% intervals", height=2.4)
    for axes, rate in zip(found, ("fmr", "fnmr"), strict=True):
        values = rows[[rate, f"{rate}_high"]].to_numpy(float)
        scale = Deviates(values, min(0.999, 1.2 * np.nanmax(values, initial=0.01)))
        drawn = _error_bars(axes, rows, rate, "race", ages, scale)
        axes.set_ylim(scale.mark(axes.yaxis, 14))
    add_legend(figure, drawn)
    return figure


def _heat_maps(figure: Figure, maps: dict[Axes, np.ndarray], title: str) -> None:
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
    bar = figure.colorbar(mesh, figure.add_axes((right, 0.3, 0.1 / figure.get_figwidth(), 0.45)), label=title)
    ticks = [tick for tick in 10.0 ** np.arange(-8, 1) if lowest <= tick <= norm.vmax]
    bar.set_ticks(ticks, labels=in_percent(ticks))
    bar.minorticks_off()


def _label(axis: Any, names: Sequence[str], **options: Any) -> None:
    axis.set_ticks(np.arange(len(names)) + 0.5, names, size=8, **options)


def between_groups(rows: pd.DataFrame, cells: Sequence[tuple[str, str]], ages: list[str]) -> Figure:
    titles = [f"Age {display_name(age)}" for age in ages]
    figure, found = panels(titles, "", "", height=1.65, margins=(1.1, 0.9, 1.05, 0.25))
    names, maps = [f"{display_name(race)} {gender[0].upper()}" for gender, race in cells], {}
    for index, (axes, age) in enumerate(zip(found, ages, strict=True)):
        maps[axes] = np.zeros((len(cells), len(cells)))
        upper = np.triu_indices(len(cells))
        maps[axes][upper] = maps[axes].T[upper] = rows.loc[rows["age_group"] == age, "fmr"]
        _label(axes.yaxis, names * (index % 3 == 0))
        _label(axes.xaxis, names * (index >= len(ages) - 3), rotation=90)
    _heat_maps(figure, maps, "FMR %; white is none")
    return figure


def variations(rows: pd.DataFrame, ages: list[str]) -> Figure:
    names = list(rows["variation"].unique())
    rates = rows.pivot(index="variation", columns="age_group", values="fnmr").loc[names, ages].to_numpy(float)
    figure, (axes,) = panels([""], "Age", "", height=max(1.2, 0.15 * len(names)), margins=(1.0, 0.85, 0.45, 0.1))
    _label(axes.yaxis, names)
    _label(axes.xaxis, list(map(display_name, ages)), rotation=30)
    _heat_maps(figure, {axes: rates}, "FNMR %; white is none")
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
        axes.plot(
            shown[older], shown[younger], ".", color=colour(younger, row), markersize=2, alpha=0.4, rasterized=True
        )
        axes.set(xticks=ticks * (row == side), yticks=ticks * (column == 0))
        axes.set(xlabel=display_name(older) * (row == side), ylabel=display_name(younger) * (column == 0))
        if (older, younger) in found:
            axes.text(0.5, 0.05, f"r = {found[older, younger]:.2f}", transform=axes.transAxes)
    return figure


def quality(rows: pd.DataFrame, title: str) -> Figure:
    figure, (axes,) = panels([""], title, "Pictures", height=2, margins=(0.7, 0.15, 0.45, 0.55))
    rows = rows[np.isfinite(rows["quality"])]
    edges, drawn = np.histogram_bin_edges(rows["quality"], QUALITY_BINS), {}
    for name, shade, group in _curves(rows, "age_group"):
        drawn[name] = axes.stairs(np.histogram(group["quality"], edges)[0], edges, color=shade)
    add_legend(figure, drawn)
    return figure


def races(counts: pd.DataFrame) -> Figure:
    """`counts` has a row for each race and a column for each stage."""
    figure, (axes,) = panels([""], "Share of the faces, %", "", height=2.3, margins=(1.05, 0.15, 0.45, 0.35))
    drawn = {}
    for index, (stage, column) in enumerate(counts.items()):
        places = np.arange(len(counts)) + 0.4 * index - 0.2
        drawn[str(stage)] = bars = axes.barh(
            places, 100 * column / column.sum(), 0.38, color=("#b8bcc6", "#365c8d")[index]
        )
        axes.bar_label(bars, [f"{count:,}" for count in column], padding=2, size=8)
    axes.set_yticks(range(len(counts)), list(map(display_name, counts.index)))
    axes.margins(x=0.25)
    axes.invert_yaxis()
    add_legend(figure, drawn)
    return figure
