"""Looks for real people whom a synthetic subject resembles."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from explorer.core.errors import ExplorerError, explained_os_errors
from explorer.core.files import user_path
from explorer.core.progress import Progress, silent
from explorer.core.text import as_cell
from explorer.dataset.embeddings import PICTURE_COLUMNS, embed_pictures, usual_recognizers
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import metadata_parts
from explorer.dataset.variations import REFERENCE
from explorer.models.analysis.face_detector import load_detector
from explorer.models.recognition.loading import NamedRecognizer, load_recognizer
from explorer.photos import collection
from explorer.photos.files import spelt
from explorer.photos.labels import LEAKAGE_COLUMN
from explorer.photos.measuring import each_face, embedding_of

NEAREST = 3
CHUNK = 1000
NEAREST_COLUMNS = ["subject", "age_group", "rank", "photograph", "similarity", LEAKAGE_COLUMN, "recognizer"]


class Leakage(NamedTuple):
    nearest: pd.DataFrame
    """A row for each subject, age group and one of its closest photographs, closest first."""
    real_nearest: np.ndarray
    """For each photograph, its similarity to the closest photograph of someone else."""
    skipped: list[str]


def nearest_strangers(embeddings: np.ndarray, people: np.ndarray) -> np.ndarray:
    parts = np.split(np.arange(len(people)), range(CHUNK, len(people), CHUNK))
    scores = (np.where(people[rows, None] == people, -1, embeddings[rows] @ embeddings.T) for rows in parts)
    return np.concatenate([part.max(axis=1) for part in scores])


def nearest_photographs(
    references: pd.DataFrame, synthetic: np.ndarray, files: list[str], real: np.ndarray, real_nearest: np.ndarray
) -> pd.DataFrame:
    """`real_share_closer` is the share of photographs that have a closer real stranger."""
    rows = []
    for subject, group, embedding in zip(references["subject"], references["age_group"], synthetic, strict=True):
        similarities = real @ embedding
        for rank, index in enumerate(np.argsort(-similarities)[:NEAREST], 1):
            similarity = float(similarities[index])
            rows.append((subject, group, rank, files[index], similarity, float(np.mean(real_nearest >= similarity))))
    table = pd.DataFrame(rows, columns=NEAREST_COLUMNS[:-1])
    return table.sort_values("similarity", ascending=False, ignore_index=True).round(4)


@explained_os_errors()
def leakage(
    folder: str | Path,
    photographs: str | Path,
    recognizer: NamedRecognizer | None = None,
    progress: Progress = silent,
    *,
    labels: str | Path | None = None,
    detector: str | None = None,
) -> Leakage:
    """The closest photographs to each reference, beside how close different real people come."""
    data_set, root = DataSetFolder(folder), user_path(photographs)
    parts = metadata_parts(data_set, ["subject", "age_group", "variation", *PICTURE_COLUMNS])
    references = pd.concat(part[part["variation"] == REFERENCE] for part in parts)
    with collection.photographs(root, labels) as entries:
        model = load_recognizer(recognizer, parallel=True) if recognizer else usual_recognizers(data_set)[0]
        done, problems = each_face(entries, partial(embedding_of, model, load_detector(detector)), progress, model.map)
    # A copy under another person's name would be a stranger with a similarity of 1.
    firsts: dict[bytes, int] = {}
    for place, embedding in done.items():
        if (first := firsts.setdefault(embedding.tobytes(), place)) != place:
            problems[place] = f"{entries[place].name} is a copy of {entries[first].name}."
    used = [entries[place] for place in firsts.values()]
    people = pd.factorize(pd.Series([entry.label.person for entry in used]))[0]
    if not people.any():
        refusal = f"{root} needs usable photographs of at least two people: loose, in a folder each, or in a table."
        raise ExplorerError(" ".join([refusal, *list(problems.values())[:1]]))
    real = np.stack([done[place] for place in firsts.values()])
    real_nearest = nearest_strangers(real, people)
    synthetic = embed_pictures(data_set, model, references)
    # The benchmark counts these as failures. Here they would pass for faces that resemble nobody.
    if not synthetic.any(axis=1).all():
        raise ExplorerError(f"The recogniser {model.name} gave an empty or invalid embedding.")
    top = root.parent if collection.is_table(root) else root
    files = [as_cell(spelt(top / entry.name)) for entry in used]
    nearest = nearest_photographs(references, synthetic, files, real, real_nearest)
    return Leakage(nearest.assign(recognizer=model.name), real_nearest, list(problems.values()))
