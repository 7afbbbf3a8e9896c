"""Embeds faces with any recogniser. A face that it fails on gets a row of zeros."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from explorer.core.files import cached_arrays
from explorer.models.recognition.loading import AnyRecognizer

Face = tuple[np.ndarray, np.ndarray]
"""A picture and its five landmarks."""


def stacked(embeddings: list[np.ndarray | None]) -> np.ndarray:
    size = max((len(row) for row in embeddings if row is not None), default=1)
    return np.array([np.zeros(size) if row is None else row for row in embeddings], np.float32)


def embed_faces(
    recognizer: AnyRecognizer, faces: Iterable[Face | None], cache: Path | None = None, unit: bool = False
) -> np.ndarray:
    """[faces, size], with a size of 1 if every face fails. None is one that was not found.

    `faces` is not read if they are in the `cache`.
    """

    def embed_all() -> dict[str, np.ndarray]:
        found = [face and recognizer.features_of(*face) for face in faces]
        return {
            "embeddings": stacked([row / np.linalg.norm(row) if unit and row is not None else row for row in found])
        }

    return (cached_arrays(cache, embed_all) if cache and recognizer.fingerprint else embed_all())["embeddings"]
