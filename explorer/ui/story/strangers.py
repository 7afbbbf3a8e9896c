"""The measurements behind the guided story, made on the Explore tab's strangers with the workspace's recogniser."""

from typing import NamedTuple

import numpy as np

from explorer.core.files import cached_arrays
from explorer.core.groups import ADULT, middle_age
from explorer.core.parallel import parallel_map
from explorer.editing.settings import Settings
from explorer.evaluation.intervals import Estimate, Tally, rate
from explorer.ui.explore.explorer import Explorer

CHILDREN = ("age_13_16", "age_07_10", "age_01_04")


class Crowd(NamedTuple):
    false_matches: dict[str, Estimate]
    """By age group, at the threshold that was set on the adults."""
    false_non_matches: dict[str, Estimate]
    """By the age group at which those who were enrolled as toddlers come back."""
    pair: tuple[int, int]
    """The seeds of the two who are most alike as infants, of the unflagged who are plainly two people as adults."""


def crowd_of(explorer: Explorer) -> Crowd:
    seeds = explorer.stranger_seeds

    def as_children(seed: int) -> tuple[list[np.ndarray], bool]:
        original = explorer.original(seed)
        faces = [explorer.editor.edit(original, Settings(age=middle_age(group))) for group in CHILDREN]
        return [face.shot.crop for face in faces], any(explorer.editor.verdict(original, face).flags for face in faces)

    def measure() -> dict[str, tuple]:
        return dict(zip(("crops", "is_flagged"), zip(*parallel_map(as_children, seeds), strict=True), strict=True))

    saved = cached_arrays(explorer.cache_file.with_stem(f"{explorer.cache_file.stem}-as-children"), measure)
    children, is_flagged = saved["crops"].swapaxes(0, 1), saved["is_flagged"]
    embeddings = [
        explorer.stranger_embeddings,
        *(np.stack(list(map(explorer.recognizer.embed, each))) for each in children),
    ]
    scores = np.array([each @ each.T for each in embeddings])
    scores[:, np.eye(len(seeds), dtype=bool)] = -1
    met = np.full(len(seeds), len(seeds) - 1)
    rates = (rate(Tally(matches.sum(axis=1), met, 2, int(met.sum()) // 2)) for matches in scores >= explorer.threshold)
    merit = np.where(scores[0] < explorer.threshold / 2, scores[-1], -9) - is_flagged - is_flagged[:, None]
    np.fill_diagonal(merit, -np.inf)
    first, second = np.unravel_index(merit.argmax(), merit.shape)
    later = {
        group: rate(Tally(1 * (np.vecdot(each, embeddings[-1]) < explorer.threshold), np.ones(len(seeds), int)))
        for group, each in reversed(list(zip((ADULT, *CHILDREN[:-1]), embeddings, strict=False)))
    }
    return Crowd(dict(zip((ADULT, *CHILDREN), rates, strict=True)), later, (seeds[first], seeds[second]))
