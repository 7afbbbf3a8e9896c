"""Grades the solved edits beside the published straight ones, on fresh subjects."""

from pathlib import Path

import numpy as np
import pandas as pd
import typer

from explorer import api
from explorer.core.groups import ADULT
from explorer.core.parallel import parallel_map
from explorer.core.progress import TerminalProgress
from explorer.dataset.candidates import reference_settings
from explorer.dataset.card import funnel
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.recipe import Recipe
from explorer.dataset.subjects import ANOMALY, DUPLICATE, KEPT
from explorer.dataset.workers import Workers
from explorer.models.generators.config import GeneratorConfig
from measurements import edit_labels, edit_trials
from measurements.graders import Graders


def print_selection(editor: api.Editor, graders: Graders, candidates: pd.DataFrame, kept: pd.DataFrame) -> None:
    """The adults' non-mated scores, with and without those whom the built-in recogniser helped to drop."""
    by_recognizer = candidates["status"].isin([DUPLICATE, "low_quality"])
    by_recognizer |= (candidates["status"] == ANOMALY) & candidates["reasons"].str.contains("quality|same person")
    dropped = candidates[by_recognizer]

    def adult(row: dict) -> np.ndarray:
        return editor.edit(editor.original(row["seed"]), reference_settings(Recipe(), ADULT, row["race"])).shot.image

    everyone = kept
    if len(dropped):
        everyone = pd.concat([kept, graders.grade(list(parallel_map(adult, dropped.to_dict("records"))))])
    print(f"\nThe built-in recogniser helped to drop {len(dropped)} candidates.")
    for recognizer in ("built_in", "second"):
        for title, adults in (("as kept", kept), ("with those put back", everyone)):
            embeddings = np.stack(adults[recognizer])
            scores = (embeddings @ embeddings.T)[np.triu_indices(len(adults), 1)]
            print(
                f"  {recognizer}, {title}: non-mated mean {scores.mean():.3f}, "
                f"99.9th percentile {np.quantile(scores, 0.999):.3f}, highest {scores.max():.3f}"
            )


def main(work: Path, teachers: Path, grading: Path, subjects: int = 240, seed: int = 33) -> None:
    graders, workers = Graders(work, teachers), Workers(GeneratorConfig())
    editor = workers.editor()
    on_photographs = graders.grading_model.on_photographs(grading, graders.teachers)
    print("The grading model on photographs:", on_photographs)

    folder = DataSetFolder(work / f"edits-{subjects}-{seed}" / "plan")
    recipe = api.Recipe(subjects=subjects, seed=seed)
    candidates = api.plan(folder.path, recipe, TerminalProgress())
    kept = candidates[candidates["status"] == KEPT].sort_values(["race", "gender"])
    print(funnel(folder).to_string(index=False))

    graded = {}
    for method, saved in (("solved", folder.work / "candidates"), ("straight", folder.path.with_name("straight"))):
        images = edit_labels.references(workers, recipe.changed(edits=method), kept, saved)
        edit_labels.write_sheets(images, folder.path.with_name(f"sheets-{method}"))
        graded[method] = edit_labels.graded_references(graders, images, kept)
        print(f"\nReferences by {method} edits")
        edit_labels.print_labels(graded[method], on_photographs["race_recall"])

    # The grading model learnt from JPEGs, as the plan's pictures are, and is less sure of lossless ones.
    latents = np.stack([folder.candidate_array(subject, "latents")[:, 0] for subject in kept["subject"]])
    lossless = list(parallel_map(editor.generator.render, np.concatenate(latents)))
    print("\nReferences by solved edits, lossless as exported")
    edit_labels.print_labels(edit_labels.graded_references(graders, lossless, kept), on_photographs["race_recall"])

    adults = list(parallel_map(editor.face_at, latents[:, 0]))
    before = graders.grade([adult.shot.image for adult in adults])
    print_selection(editor, graders, candidates, before)

    edit_trials.print_floor(before, graders.grade([adult.shot.image[:, ::-1].copy() for adult in adults]))

    edited = []
    for kind in ("age", "pose", "race"):
        settings = edit_trials.random_settings(kind, kept["race"].tolist())
        trials = edit_trials.run_trials(editor, graders, adults, before, settings)
        edit_trials.print_trials(kind, before, trials, settings)
        edited += [trials.solved, trials.straight]
    edit_trials.print_anomalies(editor, adults, [edited[row % len(edited)][row] for row in range(len(adults))])


if __name__ == "__main__":
    typer.run(main)
