"""Tells which adults look so much like everyone of their race and gender that a recogniser would confuse them."""

from dataclasses import dataclass

import numpy as np

from explorer.core.groups import CELLS

# Those who are chosen keep about this share of what their whole cell has in common.
STILL_SHARED = 0.65


@dataclass(frozen=True)
class Distinctiveness:
    """Of the built-in recogniser's unit embeddings, with a row for each of `groups.CELLS`."""

    centres: np.ndarray
    covariance: np.ndarray
    """Within a cell."""
    limits: np.ndarray
    """Of `typicality`. Calibration sets them."""

    def typicality(self, embeddings: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """About the score that the most alike 2% of a face's strangers reach: their mean and two deviations."""
        deviations = np.sqrt(np.vecdot(embeddings @ self.covariance, embeddings))
        return STILL_SHARED * np.vecdot(embeddings, centres) + 2 * deviations

    def is_typical(self, embedding: np.ndarray, race: str, gender: str) -> bool:
        cell = CELLS.index((race, gender))
        return bool(self.typicality(embedding, self.centres[cell]) > self.limits[cell])
