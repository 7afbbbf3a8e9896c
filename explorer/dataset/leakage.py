"""Looks for real people whom a synthetic subject resembles."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from explorer.core.errors import ExplorerError, explained_os_errors
from explorer.core.progress import Progress, silent
from explorer.core.text import as_cell
from explorer.dataset.embeddings import PICTURE_COLUMNS, embed_pictures, usual_recognizers
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import metadata_parts
from explorer.dataset.variations import REFERENCE
from explorer.models.recognition.recognizer import load_recognizer
from explorer.photos.measuring import each_face, split_outcomes

NEAREST = 3
CHUNK = 1000


class Leakage(NamedTuple):
    nearest: pd.DataFrame
    """A row for each subject, age group and one of its closest photographs, closest first."""
    real_nearest: np.ndarray
    """For each photograph, its similarity to the closest photograph of someone else."""
    skipped: list[str]


def nearest_strangers(embeddings: np.ndarray, people: np.ndarray) -> np.ndarray:
    best = []
    for rows in np.split(np.arange(len(people)), range(CHUNK, len(people), CHUNK)):
        best.append(np.where(people[rows, None] == people, -1, embeddings[rows] @ embeddings.T).max(axis=1))
    return np.concatenate(best)


def nearest_photographs(
    references: pd.DataFrame,
    synthetic: np.ndarray,
    files: list[str],
    real: np.ndarray,
    real_nearest: np.ndarray,
) -> pd.DataFrame:
    """`real_share_closer` is the share of photographs that have a closer real stranger."""
    rows = []
    for subject, group, embedding in zip(references["subject"], references["age_group"], synthetic, strict=True):
        similarities = real @ embedding
        for rank, index in enumerate(np.argsort(-similarities)[:NEAREST], 1):
            similarity = float(similarities[index])
            rows.append((subject, group, rank, files[index], similarity, float(np.mean(real_nearest >= similarity))))
    table = pd.DataFrame(
        rows, columns=["subject", "age_group", "rank", "photograph", "similarity", "real_share_closer"]
    )
    return table.sort_values("similarity", ascending=False, ignore_index=True).round(4)


@explained_os_errors()
def leakage(
    folder: str | Path,
    photographs: str | Path,
    recognizer: str | None = None,
    progress: Progress = silent,
    *,
    detector: str | None = None,
) -> Leakage:
    """The closest photographs to each reference, beside how close different real people come.

    Photographs in one subfolder are one person's. Those that lie loose are each someone else's.
    """
    data_set, root = DataSetFolder(folder), Path(photographs)
    parts = metadata_parts(data_set, ["subject", "age_group", "variation", *PICTURE_COLUMNS])
    references = pd.concat(part[part["variation"] == REFERENCE] for part in parts)
    model = load_recognizer(recognizer, parallel=True) if recognizer else usual_recognizers(data_set)[0]
    done, problems = split_outcomes(each_face([root], model.embed, detector, progress))
    people = pd.factorize(np.array([str(path if path.parent == root else path.parent) for path in map(Path, done)]))[0]
    if people.max() == 0:
        raise ExplorerError(f"{root} needs photographs of at least two people: loose, or in a subfolder for each.")
    real = np.stack(list(done.values()))
    real_nearest = nearest_strangers(real, people)
    synthetic = embed_pictures(data_set, model, references)
    # The benchmark counts these as failures. Here they would pass for faces that resemble nobody.
    if not synthetic.any(axis=1).all():
        raise ExplorerError(f"The recogniser {model.name} gave an empty or invalid embedding.")
    nearest = nearest_photographs(references, synthetic, list(map(as_cell, done)), real, real_nearest)
    return Leakage(nearest.assign(recognizer=model.name), real_nearest, list(problems.values()))
