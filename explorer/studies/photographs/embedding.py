"""Reads labelled photographs, finds their faces and embeds them. Nothing of them is kept on disk."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from explorer.core.errors import ExplorerError
from explorer.core.progress import Progress, tracked
from explorer.core.tables import refuse_any
from explorer.core.text import as_cell
from explorer.evaluation.cohorts.embedding_files import read_embeddings
from explorer.evaluation.embedding import stacked
from explorer.evaluation.photographs import Photographs
from explorer.evaluation.systems import EmbeddingFile, ScoreFile, System
from explorer.models.recognition.function import FunctionError, FunctionRecognizer
from explorer.photos.collection import Entry
from explorer.photos.detectors import AnyDetector
from explorer.photos.labels import NameFinder
from explorer.photos.names import age_group_of
from explorer.photos.reading import decoded

USED, NO_FACE, SKIPPED = "used", "no_face", "skipped"


class Read(NamedTuple):
    status: str
    problem: str | None = None
    checksum: str | None = None
    embeddings: dict[System, np.ndarray | None] | None = None


class Embedded(NamedTuple):
    table: pd.DataFrame
    """Every file's labels, `status` and `problem`."""
    photographs: Photographs
    """Those that were not skipped."""
    embeddings: dict[System, np.ndarray]


def _read(entry: Entry, systems: list[System], detector: AnyDetector | None) -> Read:
    try:
        image = decoded(content := entry.read(), entry.name)
    except ExplorerError as error:
        return Read(SKIPPED, str(error))
    face = problem = None
    try:
        face = detector and detector.find(image, entry.name)
    except FunctionError:
        raise
    except ExplorerError as error:
        problem = str(error)
    faces = {system: (image, np.empty(0)) if system.finds_faces else face for system in systems}
    found = {system: each and system.source.features_of(*each) for system, each in faces.items()}
    return Read(NO_FACE if problem else USED, problem, hashlib.sha256(content).hexdigest(), found)


def _from_file(file: EmbeddingFile, names: list[str]) -> dict[str, np.ndarray]:
    path, finder, found = Path(file.path), NameFinder(names), dict[str, np.ndarray]()
    for written, embeddings in read_embeddings(path):
        own = pd.Series([finder.find(path, line, name) for line, name in written.items()], written.index)
        refuse_any(path, own.isna(), "this picture is not among the photographs.")
        refuse_any(path, own.duplicated() | own.isin(found), "this picture was given before.")
        found |= dict(zip(own, embeddings, strict=True))
    return found


def embed(
    source: Path, entries: list[Entry], systems: list[System], detector: AnyDetector | None, progress: Progress
) -> Embedded:
    """A photograph in which no face is found is a failure. One that cannot be read, or is a copy, is skipped."""
    if any(isinstance(system.source, ScoreFile) for system in systems):
        raise ExplorerError("Photographs have no pair list. Give a file of their scores to the scores command.")
    names = [entry.name for entry in entries]
    files = {each: _from_file(each.source, names) for each in systems if isinstance(each.source, EmbeddingFile)}
    models = [system for system in systems if system not in files]
    has_function = any(isinstance(system.source, FunctionRecognizer) for system in models)
    mapper = map if has_function or not detector else detector.map
    outcomes = mapper(lambda entry: _read(entry, models, detector), entries)
    read, firsts = list(tracked(outcomes, "Reading photographs", len(entries), progress)), dict[str, str]()
    for place, (name, each) in enumerate(zip(names, read, strict=True)):
        if each.checksum and (first := firsts.setdefault(each.checksum, name)) != name:
            read[place] = Read(SKIPPED, f"{name} is a copy of {first}.")
    table = pd.DataFrame([entry.label for entry in entries]).astype({"age": float})
    table["age_group"] = [age_group_of(entry.label) for entry in entries]
    table.insert(0, "file", list(map(as_cell, names)))
    table["status"], table["problem"] = [each.status for each in read], [each.problem for each in read]
    used = table[table["status"] != SKIPPED]
    if used.loc[used["status"] == USED, "person"].nunique() < 2:
        refusal = f"{source} needs usable photographs of at least two people: loose, in a folder each, or in a table."
        raise ExplorerError(" ".join([refusal, *table["problem"].dropna()[:1]]))

    def embedding(system: System, place: int) -> np.ndarray | None:
        return files[system].get(names[place]) if system in files else (read[place].embeddings or {})[system]

    embeddings = {system: stacked([embedding(system, place) for place in used.index]) for system in systems}
    return Embedded(table, Photographs(used.reset_index(drop=True)), embeddings)
