"""Runs the benchmark on photographs, for a report of their own or to stand beside a data set's."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from explorer.core.progress import Progress
from explorer.evaluation.detection import detection_table
from explorer.evaluation.photographs import PhotographEvaluation, evaluate
from explorer.evaluation.results import Results
from explorer.evaluation.systems import System
from explorer.photos.collection import Entry
from explorer.photos.detectors import NamedDetector, load_any_detector
from explorer.studies.children.findings import CLAIMS
from explorer.studies.photographs.embedding import NO_FACE, Embedded, embed


class Scoring(NamedTuple):
    results: Results
    evaluations: list[PhotographEvaluation]
    embedded: Embedded

    @property
    def problems(self) -> pd.Series:
        return self.embedded.table["problem"].dropna()


def score_photographs(
    source: Path,
    entries: list[Entry],
    systems: list[System],
    detector: NamedDetector | None,
    gallery_sizes: tuple[int, ...],
    progress: Progress,
) -> Scoring:
    is_needed = detector is not None or not all(system.finds_faces for system in systems)
    finder = load_any_detector(detector, may_turn=True) if is_needed else None
    # Copies, so that a data set's report is not told of the photographs' failures.
    systems = [replace(system, warnings=[]) for system in systems]
    for system in systems if finder else ():
        system.note_detector(finder.name)  # type: ignore[union-attr]
    embedded = embed(source, entries, systems, finder, progress)
    photographs = embedded.photographs
    evaluations = evaluate(embedded.embeddings, photographs, progress, gallery_sizes)
    results = Results(evaluations, CLAIMS)
    if finder:
        is_undetected = (photographs.table["status"] == NO_FACE).to_numpy()
        tallies = {group: photographs.tally(is_undetected, members) for group, members in photographs.groups.items()}
        results.tables["detection"] = detection_table(finder.name, tallies)
    return Scoring(results, evaluations, embedded)
