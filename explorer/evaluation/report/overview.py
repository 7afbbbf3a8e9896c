"""The figures that answer a user's own questions: who is served worst, for how long, and in how large a gallery."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from explorer.core.groups import POOLED, display_name
from explorer.evaluation.cross_age import youngest_first
from explorer.evaluation.groups import Group
from explorer.evaluation.intervals import ENDS
from explorer.evaluation.report.canvas import WIDE, add_legend, panels
from explorer.evaluation.report.figures import lines_of
from explorer.evaluation.report.tables import RATE_TITLES

BAR_COLOURS = ("#6f93c4", "#e8a25c", "#6bb89a", "#c98bb9", "#a3a8b4")


def _percent(rate: float) -> str:
    return f"{float(f'{rate * 100:.2g}'):g}%"


def _short_name(age: str, gender: str, race: str) -> str:
    names = [display_name(each) for each in (race, gender) if each != POOLED]
    return ", ".join(names + [f"Age {display_name(age)}"] * (age != POOLED)).replace(", Age", ", age") or "Everyone"


def bars(rows: pd.DataFrame, titles: dict[str, str]) -> Figure:
    """A panel for each kind of error that occurs, a row for each group, and a bar for each system."""
    titles = {rate: title for rate, title in titles.items() if rate == "fmr" or rows[rate].any()}
    places, groups = pd.MultiIndex.from_frame(rows[list(Group._fields)]).factorize()
    systems = rows["recognizer"].nunique()
    height, margins = 0.2 + len(groups) * (0.17 if systems < 3 else 0.07 * systems), (1.55, 0.3, 0.45, 0.5)
    figure, found = panels(list(titles.values()), "Thin lines are 95% intervals", "", max(height, 0.8), margins, WIDE)
    drawn, thickness = {}, 0.8 / systems
    for axes, rate in zip(found, titles, strict=True):
        for index, (name, own) in enumerate(rows.assign(place=places).groupby("recognizer", sort=False)):
            y, (value, low, high) = own["place"] - 0.4 + (index + 0.5) * thickness, (own[rate + end] for end in ENDS)
            drawn[str(name)] = axes.barh(y, 100 * value, thickness, color=BAR_COLOURS[index % len(BAR_COLOURS)])
            axes.hlines(y, 100 * low, 100 * high, "#1f2430", linewidth=0.6)
            for place, each, end in zip(y, value, np.fmax(high, value), strict=True):
                if systems == 1 and np.isfinite(each):
                    axes.text(100 * end, place, f" {_percent(each)}", va="center", size=8)
        names = [_short_name(*group) for group in groups] * (axes is found[0])
        axes.set_yticks(range(len(names)), names)
        axes.margins(x=0.12)
        axes.set(ylim=(len(groups) - 0.5, -0.5), xlim=(0, None), axisbelow=True)
        axes.xaxis.set_major_formatter("{x:g}%")
        axes.xaxis.grid()
    add_legend(figure, drawn)
    return figure


def cross_age(rows: pd.DataFrame, rate: str) -> Figure:
    """What was not compared is grey."""
    ages = youngest_first({*rows["enrol_age_group"], *rows["probe_age_group"]})
    table = rows.pivot(index="enrol_age_group", columns="probe_age_group", values=rate)
    rates, names = table.reindex(index=ages, columns=ages).to_numpy(float), list(map(display_name, ages))
    figure, (axes,) = panels([RATE_TITLES[rate]], "Age when seen", "Age at enrolment", 2.5, (0.7, 0.1, 0.45, 0.3))
    axes.pcolormesh(rates**0.5, vmin=0, vmax=1, cmap="YlOrRd")
    for row, column in np.argwhere(np.isfinite(rates)):
        value = rates[row, column]
        shade = "white" if value > 0.4 else "black"
        axes.text(column + 0.5, row + 0.5, _percent(value)[:-1], ha="center", va="center", color=shade)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(np.arange(len(ages)) + 0.5, names, size=8)
    axes.set_facecolor("#c8c8c8")
    axes.invert_yaxis()
    return figure


def search(rows: pd.DataFrame, lines: str) -> Figure:
    titles = {"rank_1": "Rank-1", "fnir_at_fpir_0.01": "FNIR at FPIR 1%", "fpir": "FPIR at the threshold"}
    titles = {rate: title for rate, title in titles.items() if rows[rate].notna().any()}
    x_label = "Gallery size" + "; dashed lines are extrapolated" * bool(rows["extrapolated"].any())
    figure, found = panels(list(titles.values()), x_label, "%", width=WIDE)
    drawn = {}
    for axes, rate in zip(found, titles, strict=True):
        for name, shade, line in lines_of(rows, lines):
            measured = int((~line["extrapolated"]).sum())
            sizes, values = line["gallery_size"].to_numpy(), 100 * line[rate].to_numpy()
            (drawn[name],) = axes.plot(sizes[:measured], values[:measured], "o-", color=shade, markersize=3)
            axes.plot(sizes[measured - 1 :], values[measured - 1 :], "--", color=shade, linewidth=0.9)
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.minorticks_off()
        axes.grid()
    add_legend(figure, drawn)
    return figure


def pairs(rows: pd.DataFrame, picture_of: Callable[[str], np.ndarray]) -> Figure:
    """A column for each age."""
    columns = list(rows.groupby("age_group", sort=False))
    depth, side = max(len(column) for _, column in columns), WIDE / max(len(columns), 3) / 2.1
    figure = Figure((2.1 * side * len(columns), side * (1.35 * depth + 0.4)))
    axes = figure.add_axes((0, 0, 1, 1))
    for across, (age, column) in enumerate(columns):
        left = 2.1 * across + 0.05
        axes.text(left + 1, -0.1, display_name(str(age)), ha="center")
        for down, (enrol, probe, score) in enumerate(column[["enrol", "probe", "score"]].itertuples(index=False)):
            top = 1.35 * down
            axes.imshow(np.hstack([picture_of(enrol), picture_of(probe)]), extent=(left, left + 2, top + 1, top))
            axes.text(left + 1, top + 1.04, f"{score:.3f}".replace("-inf", "failed"), ha="center", va="top", size=8)
    axes.set(xlim=(0, 2.1 * len(columns)), ylim=(1.35 * depth, -0.4))
    axes.set_axis_off()
    return figure


def strips(images: list[np.ndarray], headings: list[str]) -> Figure:
    """Each image is a row of square pictures, one for each heading."""
    side = WIDE / len(headings)
    figure = Figure((WIDE, side * (len(images) + 0.3)))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(np.vstack(images), extent=(0, len(headings), len(images), 0))
    for place, heading in enumerate(headings):
        axes.text(place + 0.5, -0.08, heading, ha="center")
    axes.set_ylim(len(images), -0.3)
    axes.set_axis_off()
    return figure
