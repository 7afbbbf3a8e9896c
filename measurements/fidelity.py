"""Does speed change results? Builds one recipe on the fast path and on the exact one, and compares them."""

import shutil
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import typer

from explorer import api
from explorer.core import pictures
from explorer.core.groups import POOLED
from explorer.core.parallel import parallel_map
from explorer.core.progress import TerminalProgress
from explorer.dataset.building import begin
from explorer.dataset.embeddings import embed_pictures
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import read_metadata
from explorer.evaluation.report.tables import rows_for
from explorer.models.recognition.loading import load_recognizer
from explorer.models.recognition.recognizer import BUILT_IN, Recognizer
from training.teachers import Teachers

FIGURES = ["mated_mean", "non_mated_mean", "eer", "fnmr_at_fmr_0.01", "fnmr_at_fmr_0.001"]


def print_pictures(fast: DataSetFolder, exact: DataSetFolder, cosines: np.ndarray) -> None:
    def psnr(name: str) -> float:
        ours, reference = (pictures.decode((folder.path / name).read_bytes()) for folder in (fast, exact))
        return cv2.PSNR(ours, reference)

    table = read_metadata(fast).assign(cosine=cosines)
    table["psnr"] = list(parallel_map(psnr, table["file_name"]))
    table["form"] = table["file_name"].str[-3:]
    for groups in ([lambda row: POOLED], ["form"], ["age_group"], ["race"], ["gender"]):
        grouped = table.groupby(groups)[["psnr", "cosine"]]
        print(grouped.mean().join(grouped.quantile(0.01).add_suffix(", worst 1%")).round(3).to_string(), end="\n\n")


def embeddings_of(folder: DataSetFolder, recognizer: Recognizer) -> np.ndarray:
    shards = (rows for _, rows in read_metadata(folder).groupby(["subject", "age_group"], sort=False, observed=True))
    return np.concatenate(list(parallel_map(partial(embed_pictures, folder, recognizer), shards)))


def print_figures(fast: pd.DataFrame, exact: pd.DataFrame) -> None:
    """Of each age, against the exact path's 95% intervals."""
    fast, exact = (rows_for(each, "age_group").set_index(["recognizer", "age_group"]) for each in (fast, exact))
    table = pd.concat(
        {
            name: pd.DataFrame({"fast": fast[name]} | {end: exact[f"{name}_{end}"] for end in ("low", "high")})
            for name in FIGURES
        }
    )
    inside = table["fast"].between(table["low"], table["high"])
    print(table.assign(inside=inside).round(4).to_string(), f"\n{inside.sum()} of {len(inside)} inside")


def main(work: Path, teachers: Path, subjects: int = 24, seed: int = 41) -> None:
    fast, exact = (DataSetFolder(work / f"fidelity-{subjects}-{seed}" / name) for name in ("fast", "exact"))
    recipe = api.Recipe(subjects=subjects, seed=seed)
    models = [BUILT_IN, str(Teachers(teachers).recognizer_path)]
    metrics = [api.build(fast.path, recipe, models, TerminalProgress())]
    if not exact.exists:
        # The plan does not depend on the rendering, so it need not be made twice.
        begin(exact, recipe.changed(rendering="exact"), api.Editor())
        shutil.copytree(fast.work / "candidates", exact.work / "candidates")
    metrics.append(api.build(exact.path, None, models, TerminalProgress()))

    for model in models:
        recognizer = load_recognizer(model, parallel=True)
        print(f"\nBy {recognizer.name}")
        embedded = [embeddings_of(folder, recognizer) for folder in (fast, exact)]
        print_pictures(fast, exact, (embedded[0] * embedded[1]).sum(1))
    print_figures(*metrics)


if __name__ == "__main__":
    typer.run(main)
