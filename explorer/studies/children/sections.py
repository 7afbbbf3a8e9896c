"""What the report shows, in order."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from explorer.core.groups import POOLED
from explorer.dataset import card
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import read_metadata
from explorer.dataset.subjects import sampled_counts
from explorer.evaluation.cohorts.cohort import Cohort
from explorer.evaluation.metrics import EER
from explorer.evaluation.report import figures, tables
from explorer.evaluation.report.items import Item, Plot, Section, Table, failures_section, plot_each, split_tables
from explorer.evaluation.results import Results

SPLITS = {"age": "age", "gender": "age and gender", "race": "age and race"}


def _by_age(rows: pd.DataFrame, split: str) -> pd.DataFrame:
    return rows if rows.empty else tables.rows_for(rows[rows["age_group"] != POOLED], split)


def _by(results: Results, split: str) -> Iterator[Item]:
    metrics, title, eer = results.tables["metrics"], SPLITS[split], results.shown(EER)
    shown = results.leading(tables.METRICS)
    yield from split_tables("metrics", "Scores and error rates", metrics, shown, {split: title})
    rows, caption = _by_age(metrics, split), f"{results.shown('EER')} by {title}"
    if split == "age":
        yield Plot("eer-age", caption, partial(figures.rates, rows, eer, "recognizer"))
    else:
        yield from plot_each(f"eer-{split}", caption, rows, figures.rates, eer, split)
    det, densities = (_by_age(results.of(name), split) for name in ("det", "distributions"))
    lines = "age_group" if split == "age" else split
    yield from plot_each(f"det-{split}", f"DET by {title}", det, figures.det, lines, results.shown)
    yield from plot_each(f"distributions-{split}", f"scores by {title}", densities, figures.distributions, lines)


def _deployment(results: Results, cohort: Cohort) -> Iterator[Item]:
    rows, shown = results.of("deployment", set_at=results.set_at), results.shown
    rates = results.leading(["fmr", "fnmr"])
    yield from split_tables("deployment", "Errors at the adults' threshold,", rows, rates, SPLITS)
    caption = "errors within each race, at the adults' threshold"
    yield from plot_each("deployment", caption, _by_age(rows, "race"), figures.both_rates, "race", shown)
    rows, caption = results.of("between_groups"), shown("FMR between each pair of groups")
    grid = cohort.cells, cohort.ages
    yield from plot_each("between-groups", caption, rows, figures.between_groups, shown("fmr"), *grid)
    if len(rows := results.of("fairness", set_at=results.set_at)):
        is_pooled, indices = rows["age_group"] == POOLED, results.leading(list(tables.FAIRNESS_TITLES))
        rows = rows.assign(between=rows["between"].str.removesuffix("_group") + "s")
        caption = "Fairness at that threshold. An FDR or ratio of 1, or a GARBE of 0, is equality"
        yield Table("fairness", caption, tables.table(rows[is_pooled], indices))
        yield Table("fairness-age", "Fairness at each age", tables.table(rows[~is_pooled], indices), True)


def _differences(results: Results) -> Iterator[Item]:
    titles = {"recognizer": "recognisers", "age_group": "children and adults", "gender": "genders", "race": "races"}
    for between, title in titles.items():
        if len(rows := results.of("differences", between=between)):
            name, table = between.removesuffix("_group"), tables.differences_table(rows, between, results.shown)
            yield Table(f"differences-{name}", f"Differences between {title}", table, between in tables.SPLITS)


def _variations(results: Results, cohort: Cohort) -> Iterator[Item]:
    rows, caption = results.tables["variations"], results.shown("FNMR by variation, at the adults' threshold")
    yield from plot_each("variations", caption, rows, figures.variations, results.shown("fnmr"), cohort.ages)
    pooled = results.of("variations", age_group=POOLED).drop(columns="age_group")
    table = tables.table(pooled, results.leading(["mated_mean", "fnmr"]))
    yield Table("variations", "Errors by variation, over all ages", table, True)


def _subjects(folder: DataSetFolder, results: Results, cohort: Cohort) -> Iterator[Item]:
    counts = {
        "Screened": sampled_counts(folder).groupby("race")["count"].sum(),
        "Balanced": cohort.subjects["race"].value_counts(),
    }
    races = pd.DataFrame(counts).fillna(0).astype(int)
    yield Plot("races", "Races before and after balancing", partial(figures.races, races))
    quality = read_metadata(folder, ["age_group", "quality"])
    yield Plot("quality", "Picture quality", partial(figures.quality, quality, "SER-FIQ quality"))
    own = results.of("quality")
    yield from plot_each("quality", "its own view of quality", own, figures.quality, "MagFace quality")
    caption = "Seeds screened by their latents, and what became of those that were rendered"
    yield Table("funnel", caption, card.funnel(folder))


def sections(
    folder: DataSetFolder, results: Results, cohort: Cohort, pair_scores: dict[str, pd.DataFrame]
) -> dict[str, Section]:
    """`pair_scores` has, for each system, the same non-mated pairs' scores at each age."""

    def scatter(rows: pd.DataFrame) -> Figure:
        return figures.scatter_matrix(pair_scores[rows["recognizer"].iloc[0]], rows)

    caption = "the same non-mated pairs' scores at two ages"
    return {split: Section(f"By {title}", _by(results, split)) for split, title in SPLITS.items()} | {
        "deployment": Section("One threshold for everyone", _deployment(results, cohort)),
        "differences": Section("Differences", _differences(results)),
        "failures": failures_section(results, results.tables["metrics"], SPLITS),
        "pairs": Section("The worst pairs"),
        "look-alikes": Section("Look-alikes", plot_each("scatter", caption, results.of("correlations"), scatter)),
        "variations": Section("Errors by variation", _variations(results, cohort)),
        "subjects": Section("How the subjects were chosen", _subjects(folder, results, cohort)),
    }
