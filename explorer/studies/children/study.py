"""The batch job: plan, export and benchmark a data set. Each step resumes where it stopped."""

import sys
from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from explorer.core.errors import check_choice, explained_os_errors
from explorer.core.files import check_new, user_path
from explorer.core.groups import POOLED
from explorer.core.output_folder import OutputFolder
from explorer.core.progress import Progress, silent
from explorer.dataset.building import begun, check_room, checked_recipe, plan_and_export
from explorer.dataset.embeddings import remember_recognizers, usual_recognizers
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.recipe import Recipe
from explorer.evaluation.cohorts.benchmark import evaluate
from explorer.evaluation.cohorts.cohort import Cohort
from explorer.evaluation.cohorts.pair_lists import further_pairs, pair_list
from explorer.evaluation.cohorts.pairs import Pairs
from explorer.evaluation.detection import detection_table
from explorer.evaluation.groups import Group
from explorer.evaluation.intervals import Tally
from explorer.evaluation.loading import Named, load_systems
from explorer.evaluation.results import Results
from explorer.evaluation.score_writing import FORMATS, write_parts, write_scores
from explorer.evaluation.search import GALLERY_SIZES
from explorer.evaluation.systems import System
from explorer.models.generators.config import GeneratorConfig
from explorer.photos.detectors import AnyDetector
from explorer.studies.children.findings import CLAIMS
from explorer.studies.children.scorers import ScoredFolder, chosen_pairs, cohort_of, detect, open_scorers
from explorer.studies.photographs.study import Scoring


class Extras(NamedTuple):
    """What `benchmark` may ask for beyond a build's report."""

    write: tuple[str, str | Path] | None = None
    output: OutputFolder | None = None
    detector: AnyDetector | None = None
    gallery_sizes: tuple[int, ...] = GALLERY_SIZES
    real: Scoring | None = None


def _undetected(cohort: Cohort, landmarks: np.ndarray) -> dict[Group, Tally]:
    missed = np.isnan(landmarks[:, 0, 0]).reshape(len(cohort.ages), cohort.size, -1)
    at_age = {age: missed[[index]] for index, age in enumerate(cohort.ages)} | {POOLED: missed}
    return {
        Group(age, *subset): Tally(
            cohort.members(subset) * each.sum(axis=(0, 2)), cohort.members(subset) * each[:, 0].size
        )
        for age, each in at_age.items()
        for subset in cohort.subsets
    }


def score(
    folder: ScoredFolder, systems: list[System], protocol: str, progress: Progress, extras: Extras
) -> pd.DataFrame:
    # Matplotlib is slow to load, and nothing else needs it.
    from explorer.studies.children.report import write_report

    pairs, write, detector, landmarks = Pairs(cohort_of(folder), protocol), extras.write, extras.detector, None
    if write:
        check_choice("score format", write[0], FORMATS)
        check_new(user_path(write[1]))
        pairs.check_listable()
    if detector:
        landmarks = detect(folder, pairs.cohort, detector, progress)
        for system in systems:
            system.note_detector(detector.name)
    with open_scorers(folder, pairs, systems, progress, landmarks) as scorers:
        evaluations = evaluate(scorers, pairs, progress, extras.gallery_sizes)
        results = Results(evaluations, CLAIMS)
        if detector and landmarks is not None:
            results.tables["detection"] = detection_table(detector.name, _undetected(pairs.cohort, landmarks))
        write_report(folder, extras.output or folder, results, evaluations, extras.real, progress)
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
        return score(data_set, systems, pairs, progress, Extras())


@explained_os_errors()
def write_pairs(
    folder: str | Path, output: str | Path, pairs: str | None = None, *, across_ages: bool = False, search: bool = False
) -> int:
    """List the pairs that a closed system should score, in a new CSV file, and return their number.

    `across_ages` and `search` add those that the figures of those names need.
    """
    data_set = DataSetFolder(folder)
    listed = Pairs(cohort_of(data_set), chosen_pairs(data_set, pairs))
    further = further_pairs(listed, across_ages, search)
    return write_parts(user_path(output), chain(pair_list(listed), further))
