"""Tells which adults look so much like everyone of their race and gender that a recogniser would confuse them."""

from dataclasses import dataclass

import numpy as np

from explorer.core.groups import CELLS


@dataclass(frozen=True)
class Distinctiveness:
    """Of the built-in recogniser's unit embeddings, with a row for each of `groups.CELLS`."""

    centres: np.ndarray
    """The mean of a cell's candidates. A face's typicality, its mean score with them, is its product with that."""
    limits: np.ndarray
    """Of typicality. Calibration sets them."""

    def excess(self, embedding: np.ndarray, race: str, gender: str) -> float:
        """Positive for a face that is too typical."""
        cell = CELLS.index((race, gender))
        return float(embedding @ self.centres[cell] - self.limits[cell])
