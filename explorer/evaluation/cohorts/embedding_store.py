"""Holds one system's embeddings of a cohort."""

import threading
from typing import IO

import numpy as np

from explorer.core.errors import ExplorerError
from explorer.evaluation.cohorts.cohort import Cohort
from explorer.evaluation.systems import Cosines


class EmbeddingStore:
    """Every picture's embedding, in a scratch file, so that only one age is in memory at a time.

    A picture that is never given one counts as a failure.
    """

    def __init__(self, cohort: Cohort, file: IO[bytes], name: str) -> None:
        self._cohort, self._file, self._name, self._size = cohort, file, name, 0
        self._reading = threading.Lock()
        self.lengths = np.zeros(len(cohort.ages) * cohort.an_age, np.float32)

    def put(self, first: int, embeddings: np.ndarray) -> None:
        """[pictures, size], for the pictures numbered from `first`."""
        self._size = self._size or embeddings.shape[-1]
        if embeddings.shape[1:] != (self._size,) or self._size < 2:
            raise ExplorerError(
                f"{self._name} gave an embedding of shape {embeddings.shape[1:]} for {self._cohort.file_name(first)}. "
                "Each should be one row of numbers, and all of one length."
            )
        self.lengths[first : first + len(embeddings)] = np.linalg.norm(embeddings, axis=1)
        self._file.seek(first * self._size * np.float32().nbytes)
        self._file.write(embeddings.astype(np.float32).tobytes())

    def at_age(self, age: int) -> Cosines:
        embeddings = np.zeros((self._cohort.an_age, self._size), np.float32)
        with self._reading:
            self._file.seek(age * embeddings.nbytes)
            self._file.readinto(embeddings)  # type: ignore[attr-defined]
        return Cosines(embeddings)
