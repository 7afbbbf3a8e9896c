"""Fills every cell with subjects, replacing each one that is dropped."""

import dataclasses
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from explorer.core.errors import ExplorerError
from explorer.core.progress import Progress
from explorer.dataset.balancing import Cell, quotas
from explorer.dataset.candidates import Candidate, evaluate, is_duplicate, stored_candidate, subject_name
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.recipe import Recipe
from explorer.dataset.review.records import ACCEPT, REJECT, Review
from explorer.dataset.sampling import Sampler
from explorer.dataset.subjects import ANOMALY, COLUMNS, DUPLICATE, KEPT, REJECTED, SURPLUS
from explorer.dataset.workers import Workers
from explorer.models.recognition.recognizer import BUILT_IN_SIZE

# Most candidates are too typical to keep.
MOST_TRIES_A_PLACE = 400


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


class _Cells:
    """The cells as they fill, and a row for each candidate so far."""

    def __init__(self, recipe: Recipe, review: Review) -> None:
        self.missing, self.rows = Counter(quotas(recipe)), list[dict]()
        self._review, self._decisions = review, review.decisions
        self._adults, self.kept = np.zeros((recipe.subjects, BUILT_IN_SIZE), np.float32), 0

    @property
    def adults(self) -> np.ndarray:
        return self._adults[: self.kept]

    def admit(self, candidate: Candidate, embedding: np.ndarray | None) -> None:
        status = status_of(candidate, self._decisions.get(candidate.subject))
        # A corrected label moves a subject to another cell, which may have no place left.
        labels = {"race": candidate.race, "gender": candidate.gender} | self._review.labels(candidate.subject)
        status = SURPLUS if status == KEPT and not self.missing[Cell(**labels)] else status
        if status == KEPT:
            self.missing[Cell(**labels)] -= 1
            self._adults[self.kept] = embedding
            self.kept += 1
        self.rows.append(vars(candidate) | labels | {"reasons": candidate.reasons, "status": status})


def make_plan(folder: DataSetFolder, workers: Workers, review: Review, progress: Progress) -> Plan:
    """A function of the recipe and the review. Candidates seen before are not rendered again."""
    recipe, origin = folder.recipe, folder.manifest.get("carried", {"subjects": [], "sampled": []})
    wanted, cells, tried = quotas(recipe), _Cells(recipe, review), Counter[Cell]()
    carried = {each.seed: each for each in (stored_candidate(folder, name) for name in origin["subjects"])}
    added = {seed: Cell(race, gender) for seed, race, gender in review.added if seed not in carried}
    sampler = Sampler(recipe, workers.editor(), list(wanted), folder.work / "screened", {*carried, *added})
    sampler.sampled.update({Cell(race, gender): count for race, gender, count in origin["sampled"]})

    def look_at(earlier: np.ndarray, drawn: tuple[int, Cell]) -> tuple[Candidate, dict[str, np.ndarray]]:
        seed, cell = drawn
        saved = folder.candidate_file(subject_name(seed))
        return evaluate(workers, recipe, seed, cell, earlier, saved, seed in added)

    def consider(drawn: Iterable[tuple[int, Cell]]) -> None:
        for candidate, arrays in workers.map(partial(look_at, cells.adults), drawn):
            if not candidate.filtered and is_duplicate(arrays["embedding"], cells.adults, recipe):
                candidate = dataclasses.replace(candidate, filtered=DUPLICATE, anomaly_score=0.0, flags=[])
            cells.admit(candidate, arrays.get("embedding"))
            progress("Choosing subjects", cells.kept, recipe.subjects)

    progress("Choosing subjects", 0, recipe.subjects)
    consider(reversed(added.items()))
    # These passed their own release's check for duplicates.
    for each in carried.values():
        cells.admit(each, None if each.filtered else folder.candidate_array(each.subject, "embedding"))
        progress("Choosing subjects", cells.kept, recipe.subjects)
    while open_cells := [cell for cell in wanted if cells.missing[cell]]:
        for cell in open_cells:
            if tried[cell] >= MOST_TRIES_A_PLACE * wanted[cell]:
                raise ExplorerError(
                    f"Too few of {tried[cell]} {cell.gender} candidates for {cell.race} were sound. "
                    "Ask for milder variations or ages, change the recipe's truncation, or leave that race out."
                )
        # A few at a time in turn, so that every cell meets the duplicate check on equal terms.
        turn = [cell for place in range(4) for cell in open_cells if place < cells.missing[cell]]
        tried.update(turn)
        consider((sampler.next_seed(cell), cell) for cell in turn)
    return Plan(pd.DataFrame(cells.rows, columns=COLUMNS), sampler.sampled)
