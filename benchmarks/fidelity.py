"""Does speed change results? Builds one recipe on the fast path and on the exact one, and compares them."""

import shutil
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import typer

from explorer import api, pictures
from explorer.benchmark.embeddings import embed_pictures
from explorer.benchmark.metrics import summarise
from explorer.benchmark.pairs import as_scores, count_scores
from explorer.dataset.folder import DataSetFolder
from explorer.groups import POOLED
from explorer.models.recognizer import BUILT_IN, Recognizer, load_recognizer
from explorer.models.runtime import parallel_map
from explorer.progress import TerminalProgress
from training.teachers import Teachers

FIGURES = ["mated_mean", "non_mated_mean", "eer", "d_prime"]
# Each leaves out a share of the subjects, whose spread gives the intervals.
JACKKNIFE_GROUPS = 12


def print_pictures(fast: DataSetFolder, exact: DataSetFolder, cosines: np.ndarray) -> None:
    def psnr(name: str) -> float:
        ours, reference = (pictures.decode((folder.path / name).read_bytes()) for folder in (fast, exact))
        return cv2.PSNR(ours, reference)

    table = fast.metadata().assign(cosine=cosines)
    table["psnr"] = list(parallel_map(psnr, table["file_name"]))
    table["form"] = table["file_name"].str[-3:]
    for groups in ([lambda row: POOLED], ["form"], ["age_group"], ["race"], ["gender"]):
        grouped = table.groupby(groups)[["psnr", "cosine"]]
        print(grouped.mean().join(grouped.quantile(0.01).add_suffix(", worst 1%")).round(3).to_string(), end="\n\n")


def embeddings_of(folder: DataSetFolder, recognizer: Recognizer) -> np.ndarray:
    shards = (rows for _, rows in folder.metadata().groupby(["subject", "age_group"], sort=False, observed=True))
    return np.concatenate(list(parallel_map(partial(embed_pictures, folder, recognizer), shards)))


def figures_of(embeddings: np.ndarray, subjects: pd.DataFrame) -> np.ndarray:
    summary = summarise(as_scores(count_scores(embeddings, subjects)[POOLED, POOLED]))
    return np.array([summary[name] for name in FIGURES], float)


def print_figures(folder: DataSetFolder, fast: np.ndarray, exact: np.ndarray) -> None:
    """`fast` and `exact` are [subjects, age groups, pictures, size]."""
    subjects, rows = folder.subjects(), []
    parts = np.arange(len(subjects)) % JACKKNIFE_GROUPS
    for age, group in enumerate(folder.recipe.age_groups):
        left_out = [figures_of(exact[parts != part, age], subjects[parts != part]) for part in np.unique(parts)]
        margins = 1.96 * np.sqrt((len(left_out) - 1) * np.var(left_out, axis=0))
        found = figures_of(fast[:, age], subjects), figures_of(exact[:, age], subjects), margins
        rows += [(group, *row) for row in zip(FIGURES, *found, strict=True)]
    table = pd.DataFrame(rows, columns=["age_group", "figure", "fast", "exact", "95% margin"])
    inside = (table["fast"] - table["exact"]).abs() <= table["95% margin"]
    print(table.assign(inside=inside).round(4).to_string(index=False), f"\n{inside.sum()} of {len(inside)} inside")


def main(work: Path, teachers: Path, subjects: int = 24, seed: int = 41) -> None:
    fast, exact = (DataSetFolder(work / f"fidelity-{subjects}-{seed}" / name) for name in ("fast", "exact"))
    recipe = api.Recipe(subjects=subjects, seed=seed)
    api.build(fast.path, recipe, [BUILT_IN], TerminalProgress())
    if not exact.exists:
        # The plan does not depend on the rendering, so it need not be made twice.
        exact.begin(recipe.changed(rendering="exact"), fast.manifest["models"])
        shutil.copytree(fast.work / "candidates", exact.work / "candidates")
    api.build(exact.path, None, [BUILT_IN], TerminalProgress())

    for model in (BUILT_IN, str(Teachers(teachers).recognizer_path)):
        recognizer = load_recognizer(model, parallel=True)
        print(f"\nBy {recognizer.name}")
        embedded = [embeddings_of(folder, recognizer) for folder in (fast, exact)]
        print_pictures(fast, exact, (embedded[0] * embedded[1]).sum(1))
        print_figures(
            fast, *(each.reshape(subjects, len(recipe.age_groups), len(recipe.pictures), -1) for each in embedded)
        )


if __name__ == "__main__":
    typer.run(main)
