"""The benchmark's page."""

from functools import partial
from itertools import product

import pandas as pd

from explorer.core import pictures
from explorer.core.errors import ExplorerError
from explorer.core.groups import ADULT, POOLED, display_name
from explorer.core.pictures import resized
from explorer.core.progress import Progress
from explorer.dataset.balancing import balance_note
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.recipe import Recipe
from explorer.dataset.subjects import DUPLICATE, KEPT, read_candidates
from explorer.evaluation.cohorts.benchmark import CohortEvaluation
from explorer.evaluation.cohorts.pairs import PROTOCOLS, Pairs
from explorer.evaluation.report.tables import with_interval
from explorer.evaluation.report.writing import write_results
from explorer.evaluation.results import Results
from explorer.evaluation.thresholds import point_in_words
from explorer.studies.children.findings import CLAIMS
from explorer.studies.children.sections import sections

THUMBNAIL, THUMBNAIL_QUALITY = 160, 85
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


def _headline(results: Results, name: str) -> str:
    """What one threshold does to adults, and to the age and the race that have the most false matches.

    Failing lowers the FAR and hides from the FNMR, so it gives the FMR and the FRR.
    """
    rows = results.of("deployment", recognizer=name, set_at=results.set_at, gender=POOLED)
    rows = rows[rows["age_group"] != POOLED]
    ages, races = rows[rows["race"] == POOLED], rows[rows["race"] != POOLED].dropna(subset="fmr_low")

    def errors(row: pd.Series) -> str:
        accepted, refused = (with_interval(row, rate, "%") for rate in ("fmr", "frr"))
        return f"accepts {accepted} of strangers and refuses {refused} of true matches"

    adults, worst = ages.iloc[0], ages.iloc[ages["fmr"].argmax()]
    text = f"At a threshold of {adults['threshold']:.5g}, among adults it {errors(adults)}."
    if worst["age_group"] != ADULT:
        text += f" False matches peak at {display_name(worst['age_group'])}, where it {errors(worst)}."
    if results.has_failures and (worst := ages.iloc[ages["frr"].argmax()])["age_group"] != ADULT:
        text += f" Refusals, failures included, peak at {display_name(worst['age_group'])}, where it {errors(worst)}."
    if races["race"].nunique() > 1 and (worst := races.iloc[races["fmr"].argmax()])["fmr"] > 0:
        group = f"{display_name(worst['race'])} subjects at {display_name(worst['age_group'])}"
        text += f" Within one race it accepts most strangers among {group}: {with_interval(worst, 'fmr', '%')}."
    return text


def _thumbnail(folder: DataSetFolder, file_name: str) -> str:
    try:
        image = pictures.decode((folder.path / file_name).read_bytes())
    except OSError as error:
        raise ExplorerError(f"{folder.path / file_name} is missing or damaged. Build again to restore it.") from error
    return pictures.jpeg_uri(resized(image, min(THUMBNAIL, len(image))), THUMBNAIL_QUALITY)


def write_report(
    folder: DataSetFolder, evaluations: list[CohortEvaluation], pairs: Pairs, progress: Progress
) -> Results:
    results = Results(evaluations, CLAIMS)
    pair_scores = {each.system.name: each.correlations.scores for each in evaluations}
    write_results(
        folder,
        "studies/children/report.html",
        results,
        sections(folder, results, pairs.cohort, pair_scores),
        progress,
        notices=_unchanged_probes(folder.recipe) + ([] if folder.calibrated_by else [UNCALIBRATED]),
        calibrated_by=folder.calibrated_by,
        headlines={system: _headline(results, system.name) for system in results.systems},
        recipe=folder.recipe,
        balance=balance_note(folder.recipe),
        protocol=PROTOCOLS[pairs.protocol],
        comparisons=pairs.count,
        selection=selection_notes(read_candidates(folder)),
        threshold_rule=point_in_words(results.set_at),
        examples=results.tables["examples"].to_dict("records"),
        thumbnail=partial(_thumbnail, folder),
    )
    return results
