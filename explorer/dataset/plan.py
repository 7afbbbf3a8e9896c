"""Fills every cell with subjects, replacing each one that is dropped."""

import dataclasses
from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from explorer.core.errors import ExplorerError
from explorer.core.progress import Progress
from explorer.dataset.balancing import Cell, quotas
from explorer.dataset.candidates import Candidate, evaluate, is_duplicate, subject_name
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.review.records import ACCEPT, REJECT, Review
from explorer.dataset.sampling import Sampler
from explorer.dataset.subjects import ANOMALY, COLUMNS, DUPLICATE, KEPT, REJECTED, SURPLUS
from explorer.dataset.workers import Workers
from explorer.models.recognition.recognizer import BUILT_IN_SIZE

MOST_TRIES_A_PLACE = 25


@dataclass(frozen=True)
class Plan:
    candidates: pd.DataFrame
    """Every seed that was rendered, with its `status`."""
    sampled: Counter[Cell]

    @property
    def subjects(self) -> pd.DataFrame:
        return self.candidates[self.candidates["status"] == KEPT]


def status_of(candidate: Candidate, decision: str | None) -> str:
    if candidate.filtered:
        return candidate.filtered
    if decision == REJECT:
        return REJECTED
    return ANOMALY if candidate.flags and decision != ACCEPT else KEPT


def make_plan(folder: DataSetFolder, workers: Workers, review: Review, progress: Progress) -> Plan:
    """A function of the recipe and the review. Candidates seen before are not rendered again."""
    recipe, decisions = folder.recipe, review.decisions
    wanted = quotas(recipe)
    sampler = Sampler(recipe, workers.editor(), list(wanted), folder.work / "screened")
    sampler.put_first({seed: Cell(race, gender) for seed, race, gender in review.invited})
    missing, tried = Counter(wanted), Counter[Cell]()
    adults, kept = np.zeros((recipe.subjects, BUILT_IN_SIZE), np.float32), 0
    rows = []

    def look_at(earlier: np.ndarray, drawn: tuple[Cell, int]) -> tuple[Candidate, dict[str, np.ndarray]]:
        cell, seed = drawn
        return evaluate(workers, recipe, seed, cell, earlier, folder.candidate_file(subject_name(seed)))

    progress("Choosing subjects", 0, recipe.subjects)
    while open_cells := [cell for cell in wanted if missing[cell]]:
        for cell in open_cells:
            if tried[cell] >= MOST_TRIES_A_PLACE * wanted[cell]:
                raise ExplorerError(
                    f"Too few of {tried[cell]} {cell.gender} candidates for {cell.race} were sound. "
                    "Ask for milder variations or ages, or change the recipe's truncation."
                )
        # A few at a time in turn, so that every cell meets the duplicate check on equal terms.
        turn = [cell for place in range(4) for cell in open_cells if place < missing[cell]]
        tried.update(turn)
        drawn = ((cell, sampler.next_seed(cell)) for cell in turn)
        for candidate, arrays in workers.map(partial(look_at, adults[:kept]), drawn):
            if not candidate.filtered and is_duplicate(arrays["embedding"], adults[:kept]):
                candidate = dataclasses.replace(candidate, filtered=DUPLICATE, anomaly_score=0.0, flags=[])
            status = status_of(candidate, decisions.get(candidate.subject))
            # A corrected label moves a subject to another cell, which may have no place left.
            labels = {"race": candidate.race, "gender": candidate.gender} | review.labels(candidate.subject)
            status = SURPLUS if status == KEPT and not missing[Cell(**labels)] else status
            if status == KEPT:
                missing[Cell(**labels)] -= 1
                adults[kept] = arrays["embedding"]
                kept += 1
            rows.append(vars(candidate) | labels | {"reasons": candidate.reasons, "status": status})
            progress("Choosing subjects", kept, recipe.subjects)
    return Plan(pd.DataFrame(rows, columns=COLUMNS), sampler.sampled)
