"""What a data set's report shows beyond any benchmark's."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from explorer.core.groups import POOLED
from explorer.dataset import card
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import read_metadata
from explorer.dataset.subjects import sampled_counts
from explorer.evaluation.cohorts.cohort import Cohort
from explorer.evaluation.report import figures, tables
from explorer.evaluation.report.items import Item, Plot, Section, Table, plot_each
from explorer.evaluation.report.sections import benchmark_sections, pair_plots
from explorer.evaluation.results import Results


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
    yield Plot(
        "quality",
        "Picture quality",
        partial(figures.quality, quality, "Quality, by stochastic embedding robustness (SER-FIQ)"),
    )
    own = results.of("quality")
    yield from plot_each("quality", "its own view of quality", own, figures.quality, "MagFace quality")
    caption = "Seeds screened by their latents, and what became of those that were rendered"
    yield Table("funnel", caption, card.funnel(folder))


def sections(
    folder: DataSetFolder,
    results: Results,
    cohort: Cohort,
    pair_scores: dict[str, pd.DataFrame],
    picture_of: Callable[[str], np.ndarray],
) -> dict[str, Section]:
    """`pair_scores` has, for each system, the same non-mated pairs' scores at each age."""

    def scatter(rows: pd.DataFrame) -> Figure:
        return figures.scatter_matrix(pair_scores[rows["recognizer"].iloc[0]], rows)

    scatters = plot_each("scatter", "the same non-mated pairs' scores at two ages", results.of("correlations"), scatter)
    return benchmark_sections(results, cohort.cells, picture_of) | {
        "look-alikes": Section("Look-alikes", [*pair_plots(results, "through_the_ages", picture_of), *scatters]),
        "variations": Section("Errors by variation", _variations(results, cohort)),
        "subjects": Section("How the subjects were chosen", _subjects(folder, results, cohort)),
    }
