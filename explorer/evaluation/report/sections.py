"""What a benchmark shows, of a data set and of photographs alike, in order."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from explorer.core.groups import POOLED
from explorer.evaluation.cross_age import youngest_first
from explorer.evaluation.groups import Subset
from explorer.evaluation.metrics import EER
from explorer.evaluation.regressions import PASS
from explorer.evaluation.report import figures, overview, tables
from explorer.evaluation.report.items import Item, Plot, Section, Table, failures_section, plot_each, split_tables
from explorer.evaluation.results import Results
from explorer.evaluation.search import FNIRS
from explorer.evaluation.thresholds import THRESHOLD_COLUMNS

SPLITS = {"age": "age", "gender": "age and gender", "race": "age and race"}
PICTURED = {
    "highest_non_mated": "different subjects who score highest",
    "lowest_mated": "one subject's pictures that score lowest",
    "through_the_ages": "the closest two of the youngest subjects, at every age",
}
# From the papers' abstracts, as 100% less the true accept rate, at a false accept rate of 0.1%.
REAL_CHILDREN = pd.DataFrame(
    [
        ("Bahmani and Schuckers (2022), arXiv:2204.01760", "Children, by MagFace, after 6 months", "1.7"),
        ("Bahmani and Schuckers (2022), arXiv:2204.01760", "The same, after 3 years", "5.1"),
        ("Hossain, Sumi and Schuckers (2026), arXiv:2601.01680", "Infants of up to 6 months", "69.3"),
        ("Hossain, Sumi and Schuckers (2026), arXiv:2601.01680", "Toddlers of 2.5 to 3 years", "35.3"),
    ],
    columns=["Study", "Who", "FNMR % at FMR 0.1%"],
)


def _by_age(rows: pd.DataFrame, split: str) -> pd.DataFrame:
    """Ages are pooled only where none is known."""
    if rows.empty:
        return rows
    is_pooled = rows["age_group"] == POOLED
    return tables.rows_for(rows if is_pooled.all() else rows[~is_pooled], split)


def _by(results: Results, split: str) -> Iterator[Item]:
    metrics, title, eer = results.tables["metrics"], SPLITS[split], results.shown(EER)
    shown = results.leading(tables.METRICS) if results.has_mated else ["non_mated"]
    yield from split_tables("metrics", "Scores and error rates", metrics, shown, {split: title})
    rows, caption = _by_age(metrics, split).dropna(subset=eer), f"{results.shown('EER')} by {title}"
    if split != "age":
        yield from plot_each(f"eer-{split}", caption, rows, figures.rates, eer, split)
    elif len(rows):
        yield Plot("eer-age", caption, partial(figures.rates, rows, eer, "recognizer"))
    det, densities = (_by_age(results.of(name), split) for name in ("det", "distributions"))
    lines = "age_group" if split == "age" else split
    yield from plot_each(f"det-{split}", f"DET by {title}", det, figures.det, lines, results.shown)
    yield from plot_each(f"distributions-{split}", f"scores by {title}", densities, figures.distributions, lines)


def _deployment(results: Results, cells: Sequence[Subset]) -> Iterator[Item]:
    rows, shown = results.of("deployment", set_at=results.set_at), results.shown
    rates = results.leading(["fmr", "fnmr"] if results.has_mated else ["fmr"])
    yield from split_tables("deployment", "Errors at the one threshold,", rows, rates, SPLITS)
    caption = "errors within each race, at the one threshold"
    yield from plot_each("deployment", caption, _by_age(rows, "race"), figures.both_rates, "race", shown)
    grid, caption = (cells, list(_by_age(rows, "age")["age_group"].unique())), shown("FMR between each pair of groups")
    yield from plot_each(
        "between-groups", caption, results.of("between_groups"), figures.between_groups, shown("fmr"), *grid
    )
    if len(rows := results.of("fairness", set_at=results.set_at)):
        names = [name for name in tables.FAIRNESS_TITLES if results.has_mated or name.startswith("fmr")]
        is_pooled, indices = rows["age_group"] == POOLED, results.leading(names)
        rows = rows.assign(between=rows["between"].str.removesuffix("_group") + "s")
        caption = "Fairness at that threshold. An FDR or ratio of 1, or a GARBE of 0, is equality"
        yield Table("fairness", caption, tables.table(rows[is_pooled], indices))
        if not is_pooled.all():
            yield Table("fairness-age", "Fairness at each age", tables.table(rows[~is_pooled], indices), True)


def _thresholds(results: Results) -> Iterator[Item]:
    shown = list(reversed(THRESHOLD_COLUMNS.values()))
    yield from split_tables("thresholds", "The threshold that each group needs,", results.of("metrics"), shown, SPLITS)


def _cross_age(results: Results) -> Iterator[Item]:
    if (rows := results.of("cross_age")).empty:
        return
    rate = results.shown("fnmr")
    rows = rows[(rows["enrol_age_group"] != rows["probe_age_group"]).groupby(rows["recognizer"]).transform("any")]
    if rows.empty:
        return
    yield from plot_each("cross-age", "refusals across ages", rows, overview.cross_age, rate)
    if len(advice := results.of("enrolment")):
        yield Table("enrolment", "When to enrol again", tables.enrolment_table(advice))
    ages = youngest_first({*rows["enrol_age_group"], *rows["probe_age_group"]})
    caption = f"{tables.RATE_TITLES[rate]} by the ages at enrolment and when seen"
    yield Table("cross-age", caption, tables.cross_age_table(rows, rate, ages))
    yield Table("real-children", "Published results on real children", REAL_CHILDREN)


def _search(results: Results) -> Iterator[Item]:
    if (rows := results.of("search")).empty:
        return
    shown = ["rank_1", *FNIRS, "fnir", "fpir"] if results.has_mated else ["fpir"]
    yield from plot_each("search-age", "search by age", _by_age(rows, "age"), overview.search, "age_group")
    pooled = tables.rows_for(rows[rows["age_group"] == POOLED], "race")
    yield from plot_each("search-race", "search by the searcher's race, over all ages", pooled, overview.search, "race")
    yield from (table._replace(folded=True) for table in split_tables("search", "Search", rows, shown, SPLITS))
    if len(check := results.of("search_check")):
        caption = "A check of the extrapolation: the whole gallery as measured, and as predicted from a quarter of it"
        yield Table("search-check", caption, tables.table(check, shown))


def _regressions(results: Results) -> Iterator[Item]:
    if len(rows := results.of("regressions")):
        rows = rows.assign(minus=rows["baseline"], error=rows["rate"].map(results.shown).replace("far", "fmr"))
        for (name, verdict), own in rows[rows["verdict"] != PASS].groupby(["recognizer", "verdict"], sort=False):
            caption = f"{name}: {'regressions' if verdict == 'fail' else 'where a regression is not ruled out'}"
            table = tables.table(own, ["old", "new", "rise"])
            yield Table(f"regressions-{verdict}-{name}", caption, table, verdict != "fail")


def _differences(results: Results) -> Iterator[Item]:
    titles = {"recognizer": "recognisers", "age_group": "children and adults", "gender": "genders", "race": "races"}
    for between, title in titles.items():
        if len(rows := results.of("differences", between=between)):
            name, table = between.removesuffix("_group"), tables.differences_table(rows, between, results.shown)
            yield Table(f"differences-{name}", f"Differences between {title}", table, between in tables.SPLITS)


def _real(results: Results) -> Iterator[Item]:
    if len(rows := results.of("real")):
        shown = ["threshold", "fmr", "frr", "mated", "non_mated", results.shown(EER)]
        has_ages = (results.of("real", faces="real")["age_group"] != POOLED).any()
        drawn = _by_age(rows, "age") if has_ages else tables.rows_for(rows, "age")
        yield from plot_each("real", "errors on synthetic and on real faces", drawn, figures.both_rates, "faces", str)
        yield from split_tables("real", "Synthetic and real faces", rows, shown, SPLITS)


def _detection(results: Results) -> Iterator[Item]:
    if len(rows := results.of("detection")):
        yield from split_tables("detection", "Faces not found", rows, ["undetected", "failure_to_detect"], SPLITS)


def pair_plots(results: Results, kind: str, picture_of: Callable[[str], np.ndarray]) -> Iterator[Item]:
    """The page shows these pairs in its own way, with each file's name."""
    rows = results.of("examples", kind=kind)
    plots = plot_each(kind.replace("_", "-"), PICTURED[kind], rows, overview.pairs, picture_of)
    return (plot._replace(on_page=False) for plot in plots)


def benchmark_sections(
    results: Results, cells: Sequence[Subset], picture_of: Callable[[str], np.ndarray] | None
) -> dict[str, Section]:
    """Without `picture_of`, no face is shown."""
    worst = (item for kind in list(PICTURED)[:2] if picture_of for item in pair_plots(results, kind, picture_of))
    return {
        "regressions": Section("Regressions", _regressions(results)),
        "deployment": Section("One threshold for everyone", _deployment(results, cells)),
        "thresholds": Section("A threshold for each group", _thresholds(results)),
        "cross-age": Section("Years later", _cross_age(results)),
        "search": Section("Searching a gallery", _search(results)),
        "real": Section("Beside real people", _real(results)),
        "detection": Section("Finding the face", _detection(results)),
        **{split: Section(f"By {title}", _by(results, split)) for split, title in SPLITS.items()},
        "differences": Section("Differences", _differences(results)),
        "failures": failures_section(results, results.tables["metrics"], SPLITS),
        "pairs": Section("The worst pairs", worst),
    }
