"""What the report shows, in order."""

from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from explorer.core.groups import POOLED
from explorer.dataset import card
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import read_metadata
from explorer.dataset.subjects import sampled_counts
from explorer.evaluation.metrics import FNMRS
from explorer.evaluation.report import tables
from explorer.evaluation.report.items import Item, Plot, Table
from explorer.evaluation.report.tables import SPLITS
from explorer.studies.children import figures
from explorer.studies.children.results import Results


def _for_each(
    results: Results, name: str, caption: str, table: str, draw: Callable[[pd.DataFrame], Figure], **wanted: str
) -> Iterator[Plot]:
    for system in results.systems:
        if len(rows := results.of(table, recognizer=system.name, **wanted)):
            yield Plot(f"{name}-{system.name}", f"{system.name}: {caption}", partial(draw, rows))


def _short(split: str) -> str:
    return split.removesuffix("_group")


def _by(results: Results, split: str) -> Iterator[Item]:
    metrics, ages, title = results.tables["metrics"], results.pairs.cohort.ages, SPLITS[split]
    is_long, short = split != "age_group", _short(split)
    yield Table(f"metrics-{short}", f"Scores and error rates by {title}", tables.metrics_table(metrics, split), is_long)
    eer = partial(figures.eer_by_age, split=split, ages=ages)
    if is_long:
        yield from _for_each(results, f"eer-{short}", f"EER by {title}", "metrics", eer)
    else:
        yield Plot("eer-age", "EER by age", partial(eer, metrics))
    for name, caption, figure in (("det", "DET", figures.det), ("distributions", "scores", figures.distributions)):
        draw = partial(figure, split=split, ages=ages)
        yield from _for_each(results, f"{name}-{short}", f"{caption} by {title}", name, draw)


def _deployment(results: Results) -> Iterator[Item]:
    cohort, point = results.pairs.cohort, results.shown_point
    for split, title in SPLITS.items():
        rows = tables.deployment_table(results.of("deployment", set_at=point), split)
        caption = f"Errors at the adults' threshold, by {title}"
        yield Table(f"deployment-{_short(split)}", caption, rows, split != "age_group")
    draw = partial(figures.deployment, ages=cohort.ages)
    caption = "errors within each race, at the adults' threshold"
    yield from _for_each(results, "deployment", caption, "deployment", draw, set_at=point)
    draw = partial(figures.between_groups, cells=cohort.cells, ages=cohort.ages)
    yield from _for_each(results, "between-groups", "FMR between each pair of groups", "between_groups", draw)
    if len(rows := results.of("fairness", set_at=point)):
        is_pooled = rows["age_group"] == POOLED
        caption = "Fairness at that threshold. An FDR or ratio of 1, or a GARBE of 0, is equality"
        yield Table("fairness", caption, tables.fairness_table(rows[is_pooled]))
        yield Table("fairness-age", "Fairness at each age", tables.fairness_table(rows[~is_pooled]), True)


def _differences(results: Results) -> Iterator[Item]:
    titles = {"recognizer": "recognisers", "age_group": "children and adults", "gender": "genders", "race": "races"}
    for between, title in titles.items():
        if len(results.of("differences", between=between)):
            rows = tables.differences_table(results.tables["differences"], between)
            yield Table(
                f"differences-{_short(between)}", f"Differences between {title}", rows, between in ("gender", "race")
            )


def _failures(results: Results) -> Iterator[Item]:
    metrics = results.tables["metrics"]
    failing = metrics.loc[metrics[["mated_failed", "non_mated_failed"]].any(axis=1), "recognizer"]
    for split, title in SPLITS.items() if len(failing) else ():
        rows = tables.failures_table(metrics[metrics["recognizer"].isin(failing)], split)
        yield Table(f"failures-{_short(split)}", f"Failures by {title}", rows, split != "age_group")


def _variations(results: Results) -> Iterator[Item]:
    draw = partial(figures.variations, ages=results.pairs.cohort.ages)
    yield from _for_each(results, "variations", "FNMR by variation, at the adults' threshold", "variations", draw)
    yield Table(
        "variations", "Errors by variation, over all ages", tables.variations_table(results.tables["variations"]), True
    )


def _likeness(results: Results) -> Iterator[Item]:
    def draw(rows: pd.DataFrame) -> Figure:
        return figures.scatter_matrix(results.pair_scores[rows["recognizer"].iloc[0]], rows)

    yield from _for_each(results, "scatter", "the same non-mated pairs' scores at two ages", "correlations", draw)


def _subjects(folder: DataSetFolder, results: Results) -> Iterator[Item]:
    counts = {
        "As drawn": sampled_counts(folder).groupby("race")["count"].sum(),
        "Balanced": results.pairs.cohort.subjects["race"].value_counts(),
    }
    races = pd.DataFrame(counts).fillna(0).astype(int)
    yield Plot("races", "Races before and after balancing", partial(figures.races, races))
    quality = read_metadata(folder, ["age_group", "quality"])
    yield Plot("quality", "Picture quality", partial(figures.quality, quality, "SER-FIQ quality"))
    if "quality" in results.tables:
        draw = partial(figures.quality, title="MagFace quality")
        yield from _for_each(results, "quality", "its own view of quality", "quality", draw)
    yield Table(
        "funnel", "Seeds screened by their latents, and what became of those that were rendered", card.funnel(folder)
    )


def threshold_rule(point: str) -> str:
    return f"an FMR of {float(FNMRS[point]) * 100:g}%" if point in FNMRS else "equal error rates"


def sections(folder: DataSetFolder, results: Results) -> dict[str, list[Item]]:
    """By the names that `report.html` knows them by."""
    found = {_short(split): _by(results, split) for split in SPLITS}
    found |= {"deployment": _deployment(results), "differences": _differences(results), "failures": _failures(results)}
    found |= {
        "variations": _variations(results),
        "likeness": _likeness(results),
        "subjects": _subjects(folder, results),
    }
    return {name: list(items) for name, items in found.items()}
