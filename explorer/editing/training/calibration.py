"""Finds how distinctive the adults of each race and gender must be, for strangers to score as real ones do."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from explorer.core.groups import CELLS
from explorer.core.parallel import parallel_map
from explorer.editing.distinctiveness import Distinctiveness
from explorer.editing.screening import cell_seeds, margins, people_of
from explorer.editing.settings import NEUTRAL
from explorer.editing.solver import predicted_edit
from explorer.editing.space import LatentSpace
from explorer.editing.training.measuring import Measured
from explorer.editing.training.noise_shifts import ENOUGH_PASSING
from explorer.editing.training.spreading import in_parts
from explorer.models.analysis.attributes import cell_chances, occlusion
from explorer.models.generators.generator import Generator
from explorer.models.recognition.real_adults import STRANGER_QUANTILE, real_adults, stranger_scores

# A smaller share would take too long to find, and leave mostly the faces that are drawn badly.
SHARES_KEPT = np.geomspace(1, 0.1, 12)
FEWEST_KEPT, EXAMPLES = 8, 4


class Crowd(NamedTuple):
    seeds: np.ndarray
    embeddings: np.ndarray


def _screened(space: LatentSpace, generator: Generator, each: int, cell: int) -> np.ndarray:
    """Seeds that pass the cell's screens; where too few do, the nearest."""
    seeds = cell_seeds(cell, round(each / ENOUGH_PASSING), np.random.default_rng(cell))
    found = in_parts(lambda part: margins(space, people_of(space, generator, part), cell), seeds)
    return seeds[np.argsort(-np.minimum(found, 0), kind="stable")[:each]]


def screened_adults(
    space: LatentSpace, generator: Generator, each: int, measure: Callable[[np.ndarray], Measured]
) -> list[Crowd]:
    """Those of `each` candidates for every cell who turn out to be of it."""
    seeds = np.concatenate(list(parallel_map(partial(_screened, space, generator, each), range(len(CELLS)))))
    faces = measure(np.stack([predicted_edit(space, w, NEUTRAL) for w in people_of(space, generator, seeds)]))
    wanted = np.arange(len(CELLS)).repeat(each)
    is_sound = (cell_chances(faces.attributes).argmax(1) == wanted) & (occlusion(faces.attributes).max(1) < 1)
    # Where the generator hardly draws a cell, the nearest faces stand in for it.
    is_sound |= (np.bincount(wanted, is_sound) < FEWEST_KEPT)[wanted]
    members = [is_sound & (wanted == cell) for cell in range(len(CELLS))]
    return [Crowd(seeds[rows], faces.embeddings[rows]) for rows in members]


def calibrated(crowds: list[Crowd]) -> tuple[Distinctiveness, dict[str, Any]]:
    """Also gives a record of the result."""
    real, centres = real_adults(), np.stack([crowd.embeddings.mean(0) for crowd in crowds])
    found, cells = Distinctiveness(centres, np.zeros(len(CELLS), np.float32)), {}
    for cell, ((race, gender), (seeds, crowd)) in enumerate(zip(CELLS, crowds, strict=True)):
        # Each face is judged by a centre that it had no part in, as a new face will be.
        typicality = np.vecdot(crowd, (crowd.sum(0) - crowd) / (len(crowd) - 1))
        for share in SHARES_KEPT:
            found.limits[cell] = np.quantile(typicality, max(share, FEWEST_KEPT / len(crowd)))
            is_kept = typicality <= found.limits[cell]
            score = float(np.quantile(stranger_scores(crowd[is_kept]), STRANGER_QUANTILE))
            if score <= real["strangers"][race][gender]:
                break
        cells[f"{race} {gender}"] = {
            "kept": round(float(is_kept.mean()), 2),
            "synthetic": round(score, 3),
            "real": real["strangers"][race][gender],
            "seeds": seeds[is_kept][:EXAMPLES].tolist(),
        }
    return found, {"recognizers": real["recognizers"], "cells": cells}
