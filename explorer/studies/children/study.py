"""The batch job: plan, export and benchmark a data set. Each step resumes where it stopped."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from explorer.core.errors import check_choice, explained_os_errors
from explorer.core.files import check_new, user_path
from explorer.core.progress import Progress, silent
from explorer.dataset.building import begun, check_room, checked_recipe, plan_and_export
from explorer.dataset.embeddings import remember_recognizers, usual_recognizers
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.recipe import Recipe
from explorer.evaluation.cohorts.benchmark import evaluate
from explorer.evaluation.cohorts.pair_lists import pair_list
from explorer.evaluation.cohorts.pairs import Pairs
from explorer.evaluation.loading import Named, Thresholds, give_thresholds, load_systems
from explorer.evaluation.score_writing import FORMATS, write_parts, write_scores
from explorer.evaluation.systems import ScoreFile, System
from explorer.models.generators.config import GeneratorConfig
from explorer.studies.children.scorers import ScoredFolder, chosen_pairs, cohort_of, finished, open_scorers


def _score(
    folder: ScoredFolder,
    systems: list[System],
    protocol: str,
    progress: Progress,
    write: tuple[str, str | Path] | None = None,
) -> pd.DataFrame:
    # Matplotlib is slow to load, and nothing else needs it.
    from explorer.studies.children.report import write_report

    pairs = Pairs(cohort_of(folder), protocol)
    if write:
        check_choice("score format", write[0], FORMATS)
        check_new(user_path(write[1]))
        pairs.check_listable()
    with open_scorers(folder, pairs, systems, progress) as scorers:
        results = write_report(folder, evaluate(scorers, pairs, progress), pairs, progress)
        for system, at_age in scorers.items():
            for warning in system.warnings:
                print(warning, file=sys.stderr)
            if write:
                path = user_path(write[1]) / (system.name + FORMATS[write[0]])
                write_scores(path, pair_list(pairs, at_age), write[0])
    return results.tables["metrics"]


@explained_os_errors()
def build(
    folder: str | Path,
    recipe: Recipe | None = None,
    recognizers: Named | Sequence[Named] = (),
    progress: Progress = silent,
    *,
    pairs: str | None = None,
    device: str = "auto",
    ray: str | None = None,
    generator: str | Path | None = None,
    boundaries: str | Path | None = None,
) -> pd.DataFrame:
    """Export a data set and benchmark it, and return the metrics.

    On a folder that already holds this recipe's data set it resumes, repairs, and applies the
    review. With no recipe it takes the folder's own, or else the default. `ray` is the
    address of a cluster to render on. A data set remembers its `pairs`, `generator` and `boundaries`.
    """
    data_set = ScoredFolder(folder)
    recipe = checked_recipe(data_set, recipe)
    check_room(data_set, recipe)
    pairs, systems = chosen_pairs(data_set, pairs), load_systems(recognizers, partial(usual_recognizers, data_set))
    with begun(data_set, recipe, GeneratorConfig(generator, boundaries, device), ray) as workers:
        remember_recognizers(data_set, systems)
        data_set.update_manifest(pairs=pairs)
        plan_and_export(data_set, workers, progress)
        return _score(data_set, systems, pairs, progress)


@explained_os_errors()
def benchmark(
    folder: str | Path,
    recognizers: Named | Sequence[Named] = (),
    progress: Progress = silent,
    *,
    pairs: str | None = None,
    write: tuple[str, str | Path] | None = None,
    threshold: Thresholds = None,
) -> pd.DataFrame:
    """Score a finished export again, rendering nothing, and return the metrics.

    `write` is a format and a new folder, in which every system's scores are saved too.
    """
    data_set = finished(folder)
    with data_set.locked():
        own, pairs = chosen_pairs(data_set, None), chosen_pairs(data_set, pairs)
        systems = load_systems(recognizers, partial(usual_recognizers, data_set))
        give_thresholds(systems, threshold)
        metrics = _score(data_set, systems, pairs, progress, write)
        remember_recognizers(data_set, systems)
        # With a score file, the pairs are those of the list that it answers, and no choice for the data set.
        data_set.update_manifest(pairs=own if any(isinstance(each.source, ScoreFile) for each in systems) else pairs)
    return metrics


@explained_os_errors()
def write_pairs(folder: str | Path, output: str | Path, pairs: str | None = None) -> int:
    """List the pairs that a closed system should score, in a new CSV file, and return their number."""
    data_set = DataSetFolder(folder)
    listed = Pairs(cohort_of(data_set), chosen_pairs(data_set, pairs))
    listed.check_listable()
    write_parts(user_path(output), pair_list(listed))
    return listed.count
