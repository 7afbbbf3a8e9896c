"""A system under test, whatever it is: something that scores blocks of pairs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from explorer.evaluation.distribution import FAILED

# Cosines are rounded to five decimals.
STEPS = 100_000
COSINES = (-1.0, 1.0)
PAIRS_AT_ONCE = 4096


class Scorer(Protocol):
    """Scores the pictures of one age."""

    values: np.ndarray
    """Every score that it tells apart, rising from `FAILED`."""
    failed: np.ndarray
    """Whether the system failed on each picture."""
    can_search: bool
    """Whether it scores every probe against every reference."""

    def scores(self, enrol: np.ndarray, probe: np.ndarray) -> np.ndarray:
        """[places, rows, columns] for pictures [places, rows] and [places, columns]."""

    def levels(self, scores: np.ndarray) -> np.ndarray:
        """Their places in `values`."""

    def templates(self, references: np.ndarray) -> Any:
        """What another age's scorer needs of these pictures, one for each subject."""

    def across(self, templates: Any, probes: np.ndarray) -> np.ndarray | None:
        """The scores of `probes` [subjects, probes] against their own subjects' templates, if it has them."""


AtAge = Callable[[int], Scorer]


@dataclass(frozen=True)
class ScoreFile:
    """A system's scores for the pair list."""

    path: str | Path
    distances: bool = False
    name: str = ""


@dataclass(frozen=True)
class EmbeddingFile:
    """A system's embedding of each picture."""

    path: str | Path
    name: str = ""


@dataclass(eq=False)
class System:
    name: str
    sha256: str = ""
    source: Any = None
    """A recogniser, a `ScoreFile` or an `EmbeddingFile`."""
    origin: str = ""
    """How its scores came about, as a sentence for the report."""
    detection: str = ""
    """Whether it had to find the faces, likewise."""
    bounds: tuple[float, float] = COSINES
    """Of its scores."""
    warnings: list[str] = field(default_factory=list)
    quality: np.ndarray | None = None
    """Its own, for each picture."""
    threshold: float | None = None
    """The user's own, as a similarity."""
    finds_faces: bool = True
    """Whether it takes whole pictures, so that no detector of ours is involved."""

    def note_detector(self, name: str) -> None:
        if not self.finds_faces:
            self.detection = f"Its faces were found by the detector {name}, so its failures include any to detect one."


def unit_length(embeddings: np.ndarray) -> np.ndarray:
    """In place. An embedding that is empty or invalid becomes zeros."""
    lengths = np.sqrt(np.einsum("...i,...i", embeddings, embeddings, dtype=float))
    is_sound = (lengths > 0) & (lengths < np.inf)
    embeddings[~is_sound] = 0
    embeddings /= np.where(is_sound, lengths, 1)[..., None]
    return embeddings


def pair_cosines(enrolled: np.ndarray, probes: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """For `pairs` [2, comparisons] of unit embeddings, among which zeros stand for a failure."""
    parts = np.split(pairs, range(PAIRS_AT_ONCE, pairs.shape[1], PAIRS_AT_ONCE), axis=1)
    scores = np.concatenate([np.vecdot(enrolled[first], probes[second]) for first, second in parts]).astype(float)
    return np.where(np.take(enrolled.any(axis=1), pairs[0]) & np.take(probes.any(axis=1), pairs[1]), scores, FAILED)


class Cosines:
    values = np.concatenate([[FAILED], np.arange(-STEPS, STEPS + 1) / STEPS])
    can_search = True

    def __init__(self, embeddings: np.ndarray) -> None:
        self._embeddings = unit_length(embeddings)
        self.failed = np.asarray(~embeddings.any(axis=1))

    def scores(self, enrol: np.ndarray, probe: np.ndarray) -> np.ndarray:
        scores = self._embeddings[enrol] @ self._embeddings[probe].transpose(0, 2, 1)
        scores[self.failed[enrol]] = FAILED
        scores.transpose(0, 2, 1)[self.failed[probe]] = FAILED
        return scores

    def templates(self, references: np.ndarray) -> np.ndarray:
        return self._embeddings[references]

    def across(self, templates: np.ndarray, probes: np.ndarray) -> np.ndarray:
        scores = np.stack([np.vecdot(templates, self._embeddings[column]) for column in probes.T], axis=1)
        scores[self.failed[probes] | ~templates.any(axis=1, keepdims=True)] = FAILED
        return self.values[self.levels(scores)]

    def levels(self, scores: np.ndarray) -> np.ndarray:
        levels = scores * np.float32(STEPS)
        np.rint(levels, out=levels)
        levels += STEPS + 1
        return levels.clip(0, 2 * STEPS + 1, out=levels).astype(np.intp)
