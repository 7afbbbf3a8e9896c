"""The study's figures, tables and page."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from explorer import __version__
from explorer.core import pictures, templating
from explorer.core.groups import display_name
from explorer.core.pictures import resized
from explorer.core.progress import Progress
from explorer.evaluation.metrics import EER
from explorer.evaluation.report.canvas import add_legend, colour, panels
from explorer.evaluation.report.items import Item, Plot, Table, paper_files
from explorer.evaluation.report.tables import moments, rows_for, shown, with_intervals
from explorer.studies.ageing.folder import CONTROL, ORIGINAL, PICTURES, StudyFolder
from explorer.studies.ageing.pairs import REAL, SYNTHETIC
from explorer.studies.ageing.portraits import AGED

STRIPS, THUMBNAIL, THUMBNAIL_QUALITY = 8, 176, 88
PROBLEMS_SHOWN = 200
Tables = dict[str, pd.DataFrame]


def _title(ageing: str, years: int) -> str:
    names = {ORIGINAL: "Original", CONTROL: "Control", SYNTHETIC: f"{years:+} years", REAL: f"{years:+} real years"}
    return names[ageing].replace("-", "−")


def _older(rows: pd.DataFrame) -> Iterator[tuple[str, dict[str, Any], pd.DataFrame]]:
    """The original, the control and each interval ahead, with its line's look."""
    rows = rows[rows["ageing"].isin([ORIGINAL, CONTROL]) | ((rows["ageing"] == SYNTHETIC) & (rows["years"] > 0))]
    for _, curve in rows.groupby(["ageing", "years"], sort=False):
        ageing, years = curve[["ageing", "years"]].iloc[0]
        shade = colormaps["plasma"](years / 70) if ageing == SYNTHETIC else "black" if ageing == ORIGINAL else "#8a8f9c"
        yield _title(ageing, years), {"color": shade}, curve


def _roc(rows: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(
        [""], "False match rate, %", "True match rate, %", height=2.5, margins=(0.6, 0.15, 0.45, 0.7)
    )
    drawn = {}
    for name, look, curve in _older(rows[rows["fmr"] > 0]):
        (drawn[name],) = axes.plot(100 * curve["fmr"], 100 * (1 - curve["fnmr"]), **look)
    axes.set(xscale="log", ylim=(None, 100.5))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.grid()
    add_legend(figure, drawn)
    return figure


def _distributions(rows: pd.DataFrame) -> Figure:
    label = "Score: impostors solid, genuine dashed"
    figure, (axes,) = panels([""], label, "Density", height=2.5, margins=(0.6, 0.15, 0.45, 0.7))
    drawn, seen = {}, rows.loc[rows["density"] > 0, "score"]
    for kind, dashes in (("mated", "--"), ("non_mated", "-")):
        for name, look, curve in _older(rows[rows["kind"] == kind]):
            (drawn[name],) = axes.plot(curve["score"], curve["density"], dashes, **look)
    axes.set(yticks=[], ylim=(0, None), xlim=(seen.min() - 0.05, seen.max() + 0.05))
    add_legend(figure, drawn)
    return figure


def _with_bars(axes: Axes, rows: pd.DataFrame, shade: str, shift: float) -> Any:
    x, (value, low, high) = rows["years"] + shift, (100 * rows[f"fnmr{part}"] for part in ("", "_low", "_high"))
    axes.vlines(x, low, high, shade, linewidth=0.8)
    return axes.plot(x, value, "o-", color=shade, markersize=3, linewidth=0.9)[0]


def _against_years(metrics: pd.DataFrame, split: str) -> Figure:
    """With no split, real years stand beside the synthetic ones. The control stands at zero."""
    figure, (axes,) = panels([""], "Years after enrolment", "FNMR, %, with 95% intervals", height=2.5)
    rows = rows_for(metrics, split)
    aged = rows[(rows["ageing"] == CONTROL) | ((rows["ageing"] == SYNTHETIC) & (rows["years"] > 0))]
    if split:
        curves = {str(name): curve for name, curve in aged.groupby(split)}
    else:
        curves = {"synthetic_ageing": aged, "real_pairs": rows[rows["ageing"] == REAL]}
    drawn = {
        display_name(name): _with_bars(axes, curve, colour(name, index), 0.6 * (index - (len(curves) - 1) / 2))
        for index, (name, curve) in enumerate(curves.items())
        if len(curve)
    }
    axes.set_ylim(0)
    axes.yaxis.grid()
    add_legend(figure, drawn)
    return figure


def _labelled(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"Recogniser": rows["recognizer"], "Probe": list(map(_title, rows["ageing"], rows["years"]))})


def _metrics_table(metrics: pd.DataFrame, split: str) -> pd.DataFrame:
    rows = rows_for(metrics, split)
    table = _labelled(rows).assign(**{split.title(): rows[split].map(display_name)} if split else {})
    table["People"] = shown(rows["people"], ",")
    table["Genuine μ ± σ"], table["Impostor μ ± σ"] = moments(rows, "mated"), moments(rows, "non_mated")
    titles = {EER: "EER %", "fmr": "FMR %", "fnmr": "FNMR %", "added_fnmr": "FNMR over the control, points"}
    return table.assign(**{title: with_intervals(rows, name) for name, title in titles.items()})


def _identity_table(rows: pd.DataFrame) -> pd.DataFrame:
    parts = zip(*(shown(rows[f"similarity{part}"], ".3f") for part in ("", "_low", "_high")), strict=True)
    cells = [f"{value} ({low} to {high})" for value, low, high in parts]
    return _labelled(rows).assign(Pictures=shown(rows["pictures"], ","), **{"Cosine to its own original": cells})


def _sections(tables: Tables) -> dict[str, list[Item]]:
    items: dict[str, list[Item]] = {"years": [], "groups": []}
    items["identity"] = [Table("identity", "Each picture beside its own original", _identity_table(tables["identity"]))]
    if "metrics" not in tables:
        return items
    items["years"].append(Table("metrics", "Scores and error rates by years", _metrics_table(tables["metrics"], "")))
    for name, metrics in tables["metrics"].groupby("recognizer", sort=False):
        items["years"].append(Plot(f"fnmr-{name}", f"{name}: FNMR against years", partial(_against_years, metrics, "")))
        for table, caption, draw in (("roc", "ROC", _roc), ("distributions", "scores", _distributions)):
            rows = tables[table][tables[table]["recognizer"] == name]
            items["years"].append(Plot(f"{table}-{name}", f"{name}: {caption} by years", partial(draw, rows)))
        for split in ("gender", "race"):
            drawing = partial(_against_years, metrics, split)
            items["groups"].append(Plot(f"fnmr-{split}-{name}", f"{name}: FNMR by {split}", drawing))
    for split in ("gender", "race"):
        table_rows = _metrics_table(tables["metrics"], split)
        items["groups"].append(Table(f"metrics-{split}", f"Scores and error rates by {split}", table_rows, True))
    return items


def _strips(folder: StudyFolder, photographs: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Of people spread evenly through the list, so that none is picked for looking good."""
    people = photographs[photographs["status"] == AGED].drop_duplicates("person")
    rows: list = people.iloc[np.linspace(0, len(people) - 1, min(STRIPS, len(people))).astype(int)].to_dict("records")
    for row in rows:
        images = (pictures.decode(folder.picture(row["pictures"], name).read_bytes()) for name in PICTURES)
        strip = pictures.contact_sheet([[resized(image, THUMBNAIL) for image in images]])
        yield row | {"strip": pictures.data_uri(pictures.jpeg(strip, THUMBNAIL_QUALITY, pictures.EDITED_NOTE))}


def report_files(folder: StudyFolder, tables: Tables, progress: Progress, **facts: Any) -> dict[str, bytes | str]:
    sections, photographs = _sections(tables), tables["photographs"]
    files, images = paper_files([item for items in sections.values() for item in items], progress)
    problems = photographs["problem"].dropna()
    files[folder.report_file.name] = templating.render(
        "studies/ageing/report.html",
        version=__version__,
        sections=sections,
        images=images,
        counts=photographs["status"].value_counts().to_dict(),
        people=photographs.loc[photographs["status"] == AGED, "person"].nunique(),
        estimated=int(((photographs["age_from"] == "meter") & (photographs["status"] == AGED)).sum()),
        has_real_pairs="metrics" in tables and (tables["metrics"]["ageing"] == REAL).any(),
        findings=tables["findings"].to_dict("records") if "findings" in tables else [],
        strips=list(_strips(folder, photographs)),
        headings=[name.replace("age_", "").title() for name in PICTURES],
        problems=problems[:PROBLEMS_SHOWN].tolist(),
        **facts,
    )
    return files
