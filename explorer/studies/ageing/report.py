"""What the study's report shows."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from explorer.core import pictures
from explorer.core.pictures import resized
from explorer.core.progress import Progress
from explorer.core.text import as_cell
from explorer.evaluation.metrics import EER
from explorer.evaluation.report import figures, overview, tables
from explorer.evaluation.report.items import Item, Plot, Section, Table, failures_section, plot_each, split_tables
from explorer.evaluation.report.writing import write_results
from explorer.evaluation.results import Results
from explorer.studies.ageing.folder import CONTROL, ORIGINAL, PICTURES, StudyFolder
from explorer.studies.ageing.pairs import REAL, SYNTHETIC
from explorer.studies.ageing.portraits import AGED

STRIPS, THUMBNAIL, THUMBNAIL_QUALITY = 8, 176, 88
PROBLEMS_SHOWN = 200
HEADINGS = [name.replace("age_", "").title() for name in PICTURES]
SPLITS = {"": "years", "gender": "gender", "race": "race"}


def _title(ageing: str, years: int) -> str:
    names = {ORIGINAL: "Original", CONTROL: "Control", SYNTHETIC: f"{years:+} years", REAL: f"{years:+} real years"}
    return names[ageing].replace("-", "−")


def _titled(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(probe=list(map(_title, rows["ageing"], rows["years"])))


def _ahead(rows: pd.DataFrame, *others: str) -> pd.DataFrame:
    """Each interval after enrolment, and these `others`."""
    return rows[rows["ageing"].isin(others) | ((rows["ageing"] == SYNTHETIC) & (rows["years"] > 0))]


def _curves(rows: pd.DataFrame) -> pd.DataFrame:
    rows, unaged = _titled(_ahead(rows, ORIGINAL, CONTROL)), {ORIGINAL: "black", CONTROL: "#8a8f9c"}
    shades = {years: to_hex(colormaps["plasma"](years / 70)) for years in rows["years"].unique()}
    return rows.assign(colour=rows["ageing"].map(unaged).fillna(rows["years"].map(shades)))


def _by(results: Results, split: str) -> Iterator[Item]:
    """With no split, real years stand beside the synthetic ones. The control stands at zero."""
    metrics, fnmr = _titled(results.tables["metrics"]), results.shown("fnmr")
    shown = results.leading(["people", "mated", "non_mated", EER, "fmr", "fnmr", "added_fnmr"])
    yield from split_tables("metrics", "Scores and error rates", metrics, shown, {split: SPLITS[split]})
    rows, caption = tables.rows_for(metrics, split), results.shown(f"FNMR by {SPLITS[split]}")
    if split:
        yield from plot_each(f"fnmr-{split}", caption, _ahead(rows, CONTROL), figures.rates, fnmr, split)
        return
    rows = _ahead(rows.assign(pairs=np.where(rows["ageing"] == REAL, "Real pairs", "Synthetic ageing")), CONTROL, REAL)
    yield from plot_each("fnmr", caption, rows, figures.rates, fnmr, "pairs")
    roc, densities = (_curves(results.tables[name]) for name in ("roc", "distributions"))
    yield from plot_each("roc", "ROC by years", roc, figures.roc, "probe", results.shown)
    yield from plot_each("distributions", "scores by years", densities, figures.distributions, "probe")


def _sections(results: Results, strips: list[np.ndarray], has_problems: bool) -> dict[str, Section]:
    faces = Plot("faces", "Faces edited to other ages", partial(overview.strips, strips, HEADINGS), on_page=False)
    found = {"faces": Section("The aged faces", [faces])}
    if results.set_at:
        found["years"] = Section("By years", _by(results, ""))
        found["groups"] = Section("By gender and race", [*_by(results, "gender"), *_by(results, "race")])
        found["failures"] = failures_section(results, _titled(results.tables["metrics"]), SPLITS)
    identity = tables.table(_titled(results.tables["identity"]), ["pictures", "similarity"])
    items = [Table("identity", "Each picture beside its own original", identity)]
    found["identity"] = Section("How much of the person is kept", items)
    return found | ({"skipped": Section("Not used", has_text=True)} if has_problems else {})


def _strips(folder: StudyFolder, aged: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Of people spread evenly through the list, so that none is picked for looking good."""
    people = aged.drop_duplicates("person")
    rows: list = people.iloc[np.linspace(0, len(people) - 1, min(STRIPS, len(people))).astype(int)].to_dict("records")
    for row in rows:
        images = (pictures.decode(folder.picture(row["pictures"], name).read_bytes()) for name in PICTURES)
        strip = pictures.contact_sheet([[resized(image, THUMBNAIL) for image in images]])
        yield row | {
            "image": strip,
            "strip": pictures.data_uri(pictures.jpeg(strip, THUMBNAIL_QUALITY, pictures.EDITED_NOTE)),
        }


def write_report(
    folder: StudyFolder, results: Results, photographs: pd.DataFrame, progress: Progress, **facts: Any
) -> None:
    problems, aged = photographs["problem"].dropna(), photographs[photographs["status"] == AGED]
    typed = {name: photographs[name].map(as_cell, na_action="ignore") for name in ("file", "person", "problem")}
    results.tables["photographs"] = photographs.assign(**typed)
    strips = list(_strips(folder, aged))
    write_results(
        folder,
        "studies/ageing/report.html",
        results,
        _sections(results, [row["image"] for row in strips], len(problems) > 0),
        progress,
        counts=photographs["status"].value_counts().to_dict(),
        people=aged["person"].nunique(),
        estimated=int((aged["age_from"] != "label").sum()),
        has_real_pairs=len(results.of("metrics", ageing=REAL)) > 0,
        strips=strips,
        headings=HEADINGS,
        problems=problems[:PROBLEMS_SHOWN].tolist(),
        **facts,
    )
