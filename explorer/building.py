"""The batch job: plan, export and benchmark a data set. Each step resumes where it stopped."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from explorer.benchmark.report import write_report
from explorer.benchmark.results import score_export
from explorer.dataset.card import write_card
from explorer.dataset.cluster import workers_at
from explorer.dataset.estimate import disk_needed
from explorer.dataset.export import export, save_plan
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.plan import Plan, make_plan
from explorer.dataset.recipe import Recipe
from explorer.dataset.verification import find_problems
from explorer.dataset.workers import Workers
from explorer.errors import ExplorerError, explained_os_errors
from explorer.files import files_under, read_versioned_json, write_versioned_json
from explorer.models.recognizer import Recognizer, load_recognizer, load_recorded
from explorer.progress import Progress, silent

RECORD_FORMAT = 1
Folder = str | Path


def choose_recognizers(folder: DataSetFolder, models: Sequence[str]) -> list[Recognizer]:
    """Those named; else those last used on this data set; else the default."""
    if not models and folder.recognizers_file.exists():
        records = read_versioned_json(folder.recognizers_file, RECORD_FORMAT)["recognizers"]
        return [load_recorded(record, parallel=True) for record in records]
    named = [models] if isinstance(models, str) else models
    loaded = [load_recognizer(model, parallel=True) for model in named] or [load_recognizer(parallel=True)]
    distinct = list({recognizer.sha256: recognizer for recognizer in loaded}.values())
    names = [recognizer.name for recognizer in distinct]
    for recognizer in distinct:
        if names.count(recognizer.name) > 1:
            recognizer.name += f"-{recognizer.sha256[:8]}"
    return distinct


def _record(folder: DataSetFolder, recognizers: list[Recognizer]) -> None:
    write_versioned_json(folder.recognizers_file, {"recognizers": [each.record for each in recognizers]}, RECORD_FORMAT)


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
def _begun(folder: DataSetFolder, recipe: Recipe, device: str, ray: str | None) -> Iterator[Workers]:
    with workers_at(ray, device) as workers:
        # The models load first, so that a failure to get them leaves no folder behind.
        models = workers.editor().model_hashes()
        with folder.locked():
            folder.begin(recipe, models)
            yield workers


def _plan(folder: DataSetFolder, workers: Workers, decisions: dict[str, str], progress: Progress) -> Plan:
    planned = make_plan(folder, workers, decisions, progress)
    save_plan(folder, planned)
    return planned


def _score(folder: DataSetFolder, recognizers: list[Recognizer], progress: Progress) -> pd.DataFrame:
    results = score_export(folder, recognizers, progress)
    write_report(folder, results)
    _record(folder, recognizers)
    return results.metrics


@explained_os_errors()
def plan(
    folder: Folder,
    recipe: Recipe | None = None,
    progress: Progress = silent,
    *,
    device: str = "auto",
    ray: str | None = None,
) -> pd.DataFrame:
    """Choose the subjects without exporting them, so that they can be reviewed first.

    Returns every candidate with its `status`.
    """
    data_set = DataSetFolder(folder)
    recipe = _recipe_for(data_set, recipe)
    with _begun(data_set, recipe, device, ray) as workers:
        return _plan(data_set, workers, data_set.reviews.decisions(), progress).candidates


@explained_os_errors()
def build(
    folder: Folder,
    recipe: Recipe | None = None,
    recognizers: Sequence[str] = (),
    progress: Progress = silent,
    *,
    device: str = "auto",
    ray: str | None = None,
) -> pd.DataFrame:
    """Export a data set and benchmark it, and return the metrics.

    On a folder that already holds this recipe's data set it resumes, repairs, and applies the
    review. With no recipe it takes the folder's own, or else the default. `ray` is the
    address of a cluster to render on.
    """
    data_set = DataSetFolder(folder)
    recipe = _recipe_for(data_set, recipe)
    _check_room(data_set, recipe)
    chosen = choose_recognizers(data_set, recognizers)
    with _begun(data_set, recipe, device, ray) as workers:
        _record(data_set, chosen)
        decisions = data_set.reviews.decisions()
        planned = _plan(data_set, workers, decisions, progress)
        export(data_set, workers, planned, decisions, progress)
        write_card(data_set)
        return _score(data_set, chosen, progress)


@explained_os_errors()
def benchmark(folder: Folder, recognizers: Sequence[str] = (), progress: Progress = silent) -> pd.DataFrame:
    """Score a finished export again, rendering nothing, and return the metrics."""
    data_set = DataSetFolder(folder)
    if problem := data_set.export_problem():
        raise ExplorerError(problem)
    with data_set.locked():
        return _score(data_set, choose_recognizers(data_set, recognizers), progress)


@explained_os_errors()
def verify(folder: Folder, progress: Progress = silent) -> list[str]:
    """A sentence for each thing that is wrong with an export; none if it is whole."""
    return find_problems(DataSetFolder(folder), progress)
