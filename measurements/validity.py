"""Do synthetic strangers differ as real ones do? Two recognisers that shaped no subject grade fresh subjects."""

from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import typer
from matplotlib.figure import Figure
from scipy.stats import spearmanr

from explorer import api
from explorer.core import pictures
from explorer.core.files import write_file
from explorer.core.groups import ADULT, display_name
from explorer.core.progress import TerminalProgress
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.subjects import DUPLICATE, KEPT
from explorer.dataset.workers import PLANNING, PRECISIONS
from explorer.evaluation.metrics import EER, Scores, summarise
from explorer.models.generators.generator import INT8
from explorer.models.recognition.real_adults import stranger_scores
from measurements.validity_faces import GRADERS, REAL_CHILDREN, Embedder, lfw, real_faces, synthetic_pictures

AGES = (ADULT, *REAL_CHILDREN)
FMR, GALLERY_A_CELL, SHEET_ROWS = 0.001, 4, 5


def show(title: str, table: pd.DataFrame | pd.Series) -> None:
    print(f"\n{title}\n{table.round(3).to_string()}")


def strangers(faces: pd.DataFrame, recognizer: str) -> pd.DataFrame:
    """The scores within each cell of one age."""
    cells = faces.groupby(["age_group", "race", "gender"])[recognizer]
    return pd.concat(
        pd.DataFrame({"age_group": age, "race": race, "score": stranger_scores(np.stack(list(rows)))})
        for (age, race, _), rows in cells
    )


def all_pairs(faces: pd.DataFrame, recognizer: str, person: str) -> Scores:
    people = pd.factorize(faces[person])[0]
    is_mated = np.equal.outer(people, people)[np.triu_indices(len(people), 1)]
    scores = stranger_scores(np.stack(list(faces[recognizer])))
    return Scores.of(scores[is_mated], scores[~is_mated])


def by_age(scores: pd.DataFrame, threshold: float) -> pd.DataFrame:
    """Each race weighs the same, however many photographs it has."""
    races = scores.groupby(["age_group", "race"])["score"].agg(
        median="median", fmr=lambda each: np.mean(each >= threshold)
    )
    return races.groupby("age_group").mean().loc[list(AGES)]


def own_adult_is_nearest(references: pd.DataFrame, recognizer: str) -> float:
    """In balanced galleries of 48."""
    both = references.pivot(index=["race", "gender", "subject"], columns="age_group", values=recognizer)
    both, found = both[[ADULT, "age_13_16"]].dropna(), []
    for _, gallery in both.groupby(both.groupby(["race", "gender"]).cumcount() // GALLERY_A_CELL):
        adults, teenagers = (np.stack(list(gallery[age])) for age in gallery)
        found += list((teenagers @ adults.T).argmax(1) == np.arange(len(gallery)))
    return float(np.mean(found))


def synthetic_eer(faces: pd.DataFrame, recognizer: str) -> float:
    """References against probes of the same age, with all ages pooled."""
    mated, non_mated = [], []
    for _, rows in faces.groupby("age_group"):
        references, probes = rows[rows["picture"] == 0], rows[rows["picture"] > 0]
        scores = np.stack(list(references[recognizer])) @ np.stack(list(probes[recognizer])).T
        is_mated = references["subject"].to_numpy()[:, None] == probes["subject"].to_numpy()
        mated.append(scores[is_mated])
        non_mated.append(scores[~is_mated])
    return summarise(Scores.of(np.concatenate(mated), np.concatenate(non_mated)))[EER]


def draw(scores: dict[str, dict[str, pd.DataFrame]], thresholds: dict[str, float], path: Path) -> None:
    figure, edges = Figure((9, 3.9), layout="constrained"), np.linspace(-0.3, 0.8, 45)
    for row, grader in zip(figure.subplots(len(GRADERS), len(AGES), sharex=True, sharey=True), GRADERS, strict=True):
        for axes, age in zip(row, AGES, strict=True):
            for (kind, found), colour in zip(scores[grader].items(), ("#9aa0ac", "#0072b2"), strict=True):
                found = found[found["age_group"] == age]
                weights = 1 / found.groupby("race")["score"].transform("size")
                density = np.histogram(found["score"], edges, weights=weights, density=True)[0]
                axes.stairs(
                    density, edges, fill=kind == "Real", color=colour, linewidth=1.6 * (kind != "Real"), label=kind
                )
            axes.axvline(
                thresholds[grader],
                color="#d55e00",
                linestyle="--",
                linewidth=1,
                label="Threshold: 0.1% of LFW's strangers match",
            )
            axes.set(
                yticks=[], title=f"Age {display_name(age)}" * (grader == GRADERS[0]), ylabel=grader * (age == ADULT)
            )
            axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.supxlabel("Cosine similarity of two strangers of one race and gender", size="medium")
    figure.savefig(path, dpi=110)


def write_sheets(folder: DataSetFolder, subjects: pd.DataFrame, place: Path) -> None:
    """Whole cells at full size: a row a subject, and a column an age."""
    for (race, gender), cell in subjects.groupby(["race", "gender"]):
        strips = [[pictures.decode(folder.candidate_array(name, "strip").tobytes())] for name in cell["subject"]]
        for first in range(0, len(strips), SHEET_ROWS):
            sheet = pictures.contact_sheet(strips[first : first + SHEET_ROWS])
            write_file(place / f"{race}-{gender}-{first // SHEET_ROWS + 1}.png", pictures.encode(sheet))


def print_duplicates(work: Path, subjects: int, seed: int) -> None:
    """Only adults are compared, so no children are planned."""
    recipe = api.Recipe(subjects=subjects, seed=seed, age_groups=[ADULT], variations={"compressed": {"jpeg": 50}})
    # Exports' quicker arithmetic changes a few choices, which does not matter here.
    with patch.dict(PRECISIONS, {PLANNING: INT8}):
        candidates = api.plan(work / f"adults-{subjects}-{seed}", recipe, TerminalProgress())
    sound = candidates[candidates["status"].isin([KEPT, DUPLICATE])]
    show(
        f"Dropped as duplicates, of {subjects:,} subjects", (sound["status"] == DUPLICATE).groupby(sound["race"]).mean()
    )


def main(
    work: Path, models: Path, grading: Path, utkface: Path, subjects: int = 240, large: int = 1652, seed: int = 1910
) -> None:
    """`large` is the size at which duplicates are counted, or 0 to leave that out."""
    embedder, folder = Embedder(models), DataSetFolder(work / f"plan-{subjects}-{seed}")
    candidates = api.plan(folder.path, api.Recipe(subjects=subjects, seed=seed), TerminalProgress())
    kept = candidates.loc[candidates["status"] == KEPT, ["subject", "race", "gender", "original_race"]]
    write_sheets(folder, kept, work / f"sheets-{subjects}-{seed}")
    show("Candidates", pd.crosstab([candidates["race"], candidates["gender"]], candidates["status"]))
    show(
        "Edited from another race",
        (kept["original_race"] != kept["race"]).groupby([kept["race"], kept["gender"]]).mean().unstack(),
    )

    pairs, real = lfw(embedder, grading, work), real_faces(embedder, grading, utkface, work)
    synthetic = synthetic_pictures(embedder, folder, kept)
    references = synthetic[synthetic["picture"] == 0]
    # UTKFace has four of the six races.
    comparable = references.merge(real[["age_group", "race"]].drop_duplicates())
    on_lfw = {name: all_pairs(pairs, name, "person") for name in embedder.recognizers}
    thresholds = {name: float(on_lfw[name].threshold_for(FMR)) for name in GRADERS}
    scores = {name: {"Real": strangers(real, name), "Synthetic": strangers(comparable, name)} for name in GRADERS}
    for name, kinds in scores.items():
        adults = {
            kind: each[each["age_group"] == ADULT].groupby("race")["score"].median() for kind, each in kinds.items()
        }
        show(f"{name}: the median score of adult strangers", pd.DataFrame(adults).eval("Gap = Synthetic - Real"))
        ages = pd.concat({kind: by_age(each, thresholds[name]) for kind, each in kinds.items()}, axis=1)
        ages["Gap", "median"] = ages["Synthetic", "median"] - ages["Real", "median"]
        ages["Ratio", "fmr"] = ages["Synthetic", "fmr"] / ages["Real", "fmr"]
        show(f"{name}: strangers by age, and their FMR at LFW's threshold of {thresholds[name]:.3f}", ages)
        print(f"A 13–16's nearest adult among 48 is their own: {own_adult_is_nearest(references, name):.1%}")
    eers = pd.DataFrame(
        {name: (summarise(each)[EER], synthetic_eer(synthetic, name)) for name, each in on_lfw.items()},
        ["LFW", "Synthetic"],
    ).T
    show(f"EER %, which ranks the recognisers alike at Spearman {spearmanr(eers).statistic:.2f}", 100 * eers)
    draw(scores, thresholds, work / "strangers.png")
    if large:
        print_duplicates(work, large, seed + 1)


if __name__ == "__main__":
    typer.run(main)
