"""The benchmark's page."""

from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd

from explorer.core import pictures
from explorer.core.errors import ExplorerError
from explorer.core.groups import ADULT, display_name
from explorer.core.output_folder import OutputFolder
from explorer.core.pictures import resized
from explorer.core.progress import Progress
from explorer.dataset.balancing import balance_note
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.recipe import Recipe
from explorer.dataset.subjects import DUPLICATE, KEPT, read_candidates
from explorer.evaluation.cohorts.benchmark import CohortEvaluation
from explorer.evaluation.cohorts.pairs import PROTOCOLS
from explorer.evaluation.groups import Group
from explorer.evaluation.report.verdicts import group_in_words
from explorer.evaluation.report.writing import THUMBNAIL, write_benchmark
from explorer.evaluation.results import Results
from explorer.evaluation.side_by_side import side_by_side
from explorer.evaluation.systems import ScoreFile
from explorer.studies.children.sections import sections
from explorer.studies.photographs.study import Scoring

# A share of a group's subjects, above which the way they were chosen may sway its figures.
NOTABLE = 0.1
UNCALIBRATED = (
    "These subjects were not calibrated on real adults. Good recognisers find such strangers far more alike than real "
    "ones, so no threshold or false-match rate here carries over to photographs."
)


def selection_notes(candidates: pd.DataFrame) -> list[str]:
    kept, alike = (candidates[candidates["status"].isin(statuses)] for statuses in ([KEPT], [KEPT, DUPLICATE]))
    dropped, edited = alike["status"] == DUPLICATE, kept["original_race"] != kept["race"]
    causes = {
        "Candidates dropped as too like another adult, which lowers that {}'s false matches": dropped,
        "Subjects who began as another race, so that {} and editing are confounded": edited,
    }
    notes = []
    for label, (cause, applies) in product(("race", "gender"), causes.items()):
        shares = applies.groupby(candidates[label]).mean().sort_values(ascending=False, kind="stable")
        if shares.max() > NOTABLE:
            listed = ", ".join(f"{display_name(str(group))} {share:.0%}" for group, share in shares.items())
            notes.append(f"{cause.format(label)}: {listed}.")
    return notes


def _unchanged_probes(recipe: Recipe) -> list[str]:
    """Version 0.2.2 let a data set have such probes."""
    return [
        f"The probe {name} equals its reference, which flatters the mated scores and every FNMR and EER here."
        for name, variation in recipe.variations.items()
        if not recipe.shows(variation)
    ]


def _unlisted(results: Results) -> list[str]:
    """A score file has only the pairs of its list."""
    notes = []
    for system in (each for each in results.systems if isinstance(each.source, ScoreFile)):
        across, searches = (results.of(table, recognizer=system.name) for table in ("cross_age", "search"))
        ages = across["enrol_age_group"].nunique()
        lacks = {"--across-ages": 1 < ages == len(across), "--search": searches.empty}
        if options := " ".join(option for option, is_lacking in lacks.items() if is_lacking):
            notes.append(
                f"{system.name} lacks the pairs for some of this report. The pairs command adds them with {options}."
            )
    return notes


def _picture(folder: DataSetFolder, file_name: str) -> np.ndarray:
    try:
        image = pictures.decode((folder.path / file_name).read_bytes())
    except OSError as error:
        raise ExplorerError(f"{folder.path / file_name} is missing or damaged. Build again to restore it.") from error
    return resized(image, min(THUMBNAIL, len(image)))


def _real_note(real: Scoring) -> str:
    table, baseline = real.embedded.photographs.table, group_in_words(real.embedded.photographs.baseline._asdict())
    return (
        f"There are {len(table):,} photographs of {table['person'].nunique():,} people, with the threshold set on "
        f"{baseline}. Files that were unusable, or in which no face was found: {len(real.problems):,}."
    )


def write_report(
    folder: DataSetFolder,
    output: OutputFolder,
    results: Results,
    evaluations: list[CohortEvaluation],
    real: Scoring | None,
    progress: Progress,
) -> None:
    pairs, picture = evaluations[0].pairs, cache(partial(_picture, folder))
    pair_scores = {each.system.name: each.correlations.scores for each in evaluations}
    if real:
        results.tables["real"] = side_by_side(results, real.results)
    write_benchmark(
        output,
        "studies/children/report.html",
        results,
        evaluations,
        Group(ADULT),
        sections(folder, results, pairs.cohort, pair_scores, picture),
        progress,
        picture,
        pictures.SYNTHETIC_NOTE,
        notices=_unchanged_probes(folder.recipe)
        + ([] if folder.calibrated_by else [UNCALIBRATED])
        + _unlisted(results),
        calibrated_by=folder.calibrated_by,
        recipe=folder.recipe,
        balance=balance_note(folder.recipe),
        protocol=PROTOCOLS[pairs.protocol],
        comparisons=pairs.count,
        selection=selection_notes(read_candidates(folder)),
        real_note=real and _real_note(real),
    )
