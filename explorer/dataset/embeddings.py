"""Embeds an export's pictures, once for each picture and recogniser, and remembers the recognisers."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from explorer.core import pictures
from explorer.core.files import read_versioned_json, write_versioned_json
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import LANDMARK_COLUMNS
from explorer.evaluation.embedding import Face, embed_faces
from explorer.evaluation.loading import recalled, records_of
from explorer.evaluation.systems import System, unit_length
from explorer.models.recognition.loading import AnyRecognizer
from explorer.models.recognition.recognizer import Recognizer

RECORD_FORMAT = 1
PICTURE_COLUMNS = ["file_name", "sha256", *LANDMARK_COLUMNS]


def _faces(folder: DataSetFolder, rows: pd.DataFrame) -> Iterator[Face]:
    """The files themselves are read, so that the benchmark scores exactly what was exported."""
    contents = map(folder.read_picture, rows["file_name"], rows["sha256"])
    return zip(map(pictures.decode, contents), rows[LANDMARK_COLUMNS].to_numpy().reshape(-1, 5, 2), strict=True)


def cached_embeddings(folder: DataSetFolder, recognizer: AnyRecognizer, rows: pd.DataFrame) -> np.ndarray:
    cache = folder.embeddings_file(recognizer.fingerprint, rows["sha256"].tolist())
    return embed_faces(recognizer, _faces(folder, rows), cache)


def embed_pictures(folder: DataSetFolder, recognizer: AnyRecognizer, rows: pd.DataFrame) -> np.ndarray:
    """[rows, size] unit embeddings for some rows of the metadata, and zeros where the recogniser fails."""
    return unit_length(cached_embeddings(folder, recognizer, rows))


def usual_recognizers(folder: DataSetFolder) -> list[Recognizer]:
    """Those last used on this data set; else the default."""
    file = folder.recognizers_file
    return recalled(read_versioned_json(file, RECORD_FORMAT)["recognizers"] if file.exists() else ())


def remember_recognizers(folder: DataSetFolder, systems: list[System]) -> None:
    if records := records_of(systems):
        write_versioned_json(folder.recognizers_file, {"recognizers": records}, RECORD_FORMAT)
