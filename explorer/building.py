"""The batch job: plan, export and benchmark a data set. Each step resumes where it stopped."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from explorer.benchmark.cohort import Cohort
from explorer.benchmark.loading import Named, Source, choose_sources, open_systems, remember_models
from explorer.benchmark.pair_lists import pair_list
from explorer.benchmark.pairs import PROTOCOLS, STUDY, Pairs
from explorer.benchmark.results import evaluate
from explorer.benchmark.score_writing import FORMATS, write_parts, write_scores
from explorer.dataset.card import write_card
from explorer.dataset.cluster import workers_at
from explorer.dataset.croissant import write_croissant
from explorer.dataset.estimate import disk_needed
from explorer.dataset.export import export, save_plan
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.plan import Plan, make_plan
from explorer.dataset.recipe import Recipe
from explorer.dataset.reviews import Review
from explorer.dataset.verification import find_problems
from explorer.dataset.workers import Workers
from explorer.editor import Rig
from explorer.errors import ExplorerError, check_choice, explained_os_errors
from explorer.files import check_new, files_under
from explorer.progress import Progress, silent

Folder = str | Path


def _check_room(folder: DataSetFolder, recipe: Recipe) -> None:
    present = sum(path.stat().st_size for path in files_under(folder.path) if path.is_file())
    free = shutil.disk_usage(
        next(path for path in (folder.path, *folder.path.absolute().parents) if path.exists())
    ).free
    if (needed := disk_needed(recipe) - present) > free:
        raise ExplorerError(
            f"The disk is too full for {folder.path}: "
            f"it needs about {needed / 1e6:,.0f} MB more and {free / 1e6:,.0f} MB is free."
        )


def _recipe_for(folder: DataSetFolder, recipe: Recipe | None) -> Recipe:
    folder.check_free()
    recipe = recipe or folder.recipe_or_default()
    folder.check_recipe(recipe)
    return recipe


@contextmanager
def _begun(folder: DataSetFolder, recipe: Recipe, rig: Rig, ray: str | None) -> Iterator[Workers]:
    with workers_at(ray, folder.completed(rig)) as workers:
        # The models load first, so that a failure to get them leaves no folder behind.
        editor = workers.editor()
        for slider in recipe.sliders or ():
            slider.check_fits(editor.space)
        with folder.locked():
            folder.begin(recipe, editor.model_hashes(), editor.generator.name)
            folder.remember(editor.rig)
            yield workers


def _plan(folder: DataSetFolder, workers: Workers, review: Review, progress: Progress) -> Plan:
    planned = make_plan(folder, workers, review, progress)
    save_plan(folder, planned)
    return planned


def _score(
    folder: DataSetFolder,
    sources: list[Source],
    protocol: str,
    progress: Progress,
    write: tuple[str, Folder] | None = None,
) -> pd.DataFrame:
    # Matplotlib is slow to load, and nothing else needs it.
    from explorer.report.writing import write_report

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
def plan(
    folder: Folder,
    recipe: Recipe | None = None,
    progress: Progress = silent,
    *,
    device: str = "auto",
    ray: str | None = None,
    generator: str | Path | None = None,
    boundaries: Folder | None = None,
) -> pd.DataFrame:
    """Choose the subjects without exporting them, so that they can be reviewed first.

    Returns every candidate with its `status`.
    """
    data_set = DataSetFolder(folder)
    recipe = _recipe_for(data_set, recipe)
    with _begun(data_set, recipe, Rig(generator, boundaries, device), ray) as workers:
        return _plan(data_set, workers, data_set.reviews.current(), progress).candidates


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
    recipe = _recipe_for(data_set, recipe)
    _check_room(data_set, recipe)
    check_choice("choice of pairs", pairs, PROTOCOLS)
    chosen = choose_sources(data_set, recognizers)
    with _begun(data_set, recipe, Rig(generator, boundaries, device), ray) as workers:
        remember_models(data_set, chosen)
        review = data_set.reviews.current()
        planned = _plan(data_set, workers, review, progress)
        export(data_set, workers, planned, review, progress)
        write_card(data_set)
        write_croissant(data_set)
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
    if problem := data_set.export_problem():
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


@explained_os_errors()
def verify(folder: Folder, progress: Progress = silent) -> list[str]:
    """A sentence for each thing that is wrong with an export; none if it is whole."""
    return find_problems(DataSetFolder(folder), progress)
