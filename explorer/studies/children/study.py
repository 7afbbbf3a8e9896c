"""The batch job: plan, export and benchmark a data set. Each step resumes where it stopped."""

import sys
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from explorer.core.errors import ExplorerError, check_choice, explained_os_errors
from explorer.core.files import check_new
from explorer.core.progress import Progress, silent
from explorer.dataset.building import begun, check_room, checked_recipe, plan_and_export
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import export_problem
from explorer.dataset.recipe import Recipe
from explorer.evaluation.score_writing import FORMATS, write_parts, write_scores
from explorer.models.generators.config import GeneratorConfig
from explorer.studies.children.cohort import Cohort
from explorer.studies.children.loading import Named, Source, choose_sources, open_systems, remember_models
from explorer.studies.children.pair_lists import pair_list
from explorer.studies.children.pairs import PROTOCOLS, STUDY, Pairs
from explorer.studies.children.results import evaluate

Folder = str | Path


def _score(
    folder: DataSetFolder,
    sources: list[Source],
    protocol: str,
    progress: Progress,
    write: tuple[str, Folder] | None = None,
) -> pd.DataFrame:
    # Matplotlib is slow to load, and nothing else needs it.
    from explorer.studies.children.report import write_report

    pairs = Pairs(Cohort.of(folder), protocol)
    if write:
        check_choice("score format", write[0], FORMATS)
        check_new(Path(write[1]))
        pairs.check_listable()
    with open_systems(folder, pairs, sources, progress) as systems:
        results = evaluate(systems, pairs, progress)
        write_report(folder, results, progress)
        remember_models(folder, sources)
        for system in systems:
            for warning in system.warnings:
                print(warning, file=sys.stderr)
            if write:
                write_scores(Path(write[1], system.name + FORMATS[write[0]]), pair_list(pairs, system), write[0])
    return results.tables["metrics"]


@explained_os_errors()
def build(
    folder: Folder,
    recipe: Recipe | None = None,
    recognizers: Named | Sequence[Named] = (),
    progress: Progress = silent,
    *,
    pairs: str = STUDY,
    device: str = "auto",
    ray: str | None = None,
    generator: str | Path | None = None,
    boundaries: Folder | None = None,
) -> pd.DataFrame:
    """Export a data set and benchmark it, and return the metrics.

    On a folder that already holds this recipe's data set it resumes, repairs, and applies the
    review. With no recipe it takes the folder's own, or else the default. `ray` is the
    address of a cluster to render on. A data set remembers its `generator` and `boundaries`.
    """
    data_set = DataSetFolder(folder)
    recipe = checked_recipe(data_set, recipe)
    check_room(data_set, recipe)
    check_choice("choice of pairs", pairs, PROTOCOLS)
    chosen = choose_sources(data_set, recognizers)
    with begun(data_set, recipe, GeneratorConfig(generator, boundaries, device), ray) as workers:
        remember_models(data_set, chosen)
        plan_and_export(data_set, workers, progress)
        return _score(data_set, chosen, pairs, progress)


@explained_os_errors()
def benchmark(
    folder: Folder,
    recognizers: Named | Sequence[Named] = (),
    progress: Progress = silent,
    *,
    pairs: str = STUDY,
    write: tuple[str, Folder] | None = None,
) -> pd.DataFrame:
    """Score a finished export again, rendering nothing, and return the metrics.

    `write` is a format and a new folder, in which every system's scores are saved too.
    """
    data_set = DataSetFolder(folder)
    if problem := export_problem(data_set):
        raise ExplorerError(problem)
    with data_set.locked():
        return _score(data_set, choose_sources(data_set, recognizers), pairs, progress, write)


@explained_os_errors()
def write_pairs(folder: Folder, output: str | Path, pairs: str = STUDY) -> int:
    """List the pairs that a closed system should score, in a new CSV file, and return their number."""
    listed = Pairs(Cohort.of(DataSetFolder(folder)), pairs)
    listed.check_listable()
    write_parts(Path(output), pair_list(listed))
    return listed.count
