"""Embeds an export's pictures, once for each picture and recogniser."""

import hashlib

import numpy as np
import pandas as pd

from explorer import pictures
from explorer.dataset.folder import LANDMARK_COLUMNS, DataSetFolder
from explorer.errors import ExplorerError
from explorer.files import cached_arrays
from explorer.models.alignment import align
from explorer.models.recognizer import Recognizer

PICTURE_COLUMNS = ["file_name", "sha256", *LANDMARK_COLUMNS]


def embed_pictures(folder: DataSetFolder, recognizer: Recognizer, rows: pd.DataFrame) -> np.ndarray:
    """[rows, size] for some rows of the metadata. The files themselves are read, so that the
    benchmark scores exactly what was exported."""

    def embed(file_name: str, digest: str, landmarks: np.ndarray) -> np.ndarray:
        path = folder.path / file_name
        content = path.read_bytes() if path.exists() else b""
        if hashlib.sha256(content).hexdigest() != digest:
            raise ExplorerError(f"{path} is missing or has changed. Build again to restore it.")
        return recognizer.embed(align(pictures.decode(content), landmarks.reshape(5, 2)))

    def embed_all() -> dict[str, list[np.ndarray]]:
        return {"embeddings": list(map(embed, rows["file_name"], rows["sha256"], rows[LANDMARK_COLUMNS].to_numpy()))}

    return cached_arrays(folder.embeddings_file(recognizer.sha256, rows["sha256"]), embed_all)["embeddings"]
