"""Encodes pictures, each marked as synthetic or as edited, and lays out contact sheets."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

SYNTHETIC_NOTE = "Synthetic face made by Face Explorer. It is not a photograph of a real person."
# Tells the `face` command's own files, which it may replace, from a data set's.
SINGLE_FACE_NOTE = f"{SYNTHETIC_NOTE} Written by the face command."
ALIGNED_NOTE = "Photograph of a real person, cropped and aligned by Face Explorer."
EDITED_NOTE = "Edited by Face Explorer to simulate another age. It does not show how this person looks or will look."
PNG_HEADER_BYTES, NOTE_WITHIN_BYTES = 33, 200


def resized(image: np.ndarray, size: int) -> np.ndarray:
    if size == len(image):
        return image
    method = cv2.INTER_AREA if size < len(image) else cv2.INTER_CUBIC
    return cv2.resize(image, (size, size), interpolation=method)


def _png(image: np.ndarray, note: str) -> bytes:
    # OpenCV is over twice as quick as Pillow, but cannot write text.
    options = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_AVG]
    png, text = cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)[1].tobytes(), io.BytesIO()
    PngImagePlugin.putchunk(text, b"tEXt", f"Description\0{note}".encode())
    return png[:PNG_HEADER_BYTES] + text.getvalue() + png[PNG_HEADER_BYTES:]


def jpeg(image: np.ndarray, quality: int, note: str) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, "JPEG", quality=quality, comment=note)
    return buffer.getvalue()


def encode(image: np.ndarray, jpeg_quality: int | None = None, note: str = SYNTHETIC_NOTE) -> bytes:
    """A lossless PNG, or a JPEG where a quality is given."""
    return _png(image, note) if jpeg_quality is None else jpeg(image, jpeg_quality, note)


def is_single_face(path: Path) -> bool:
    with path.open("rb") as file:
        return SINGLE_FACE_NOTE.encode() in file.read(NOTE_WITHIN_BYTES)


def encode_real(image: np.ndarray, is_edited: bool) -> bytes:
    """An edited photograph also says so in its corner, which no recogniser's crop reaches."""
    if not is_edited:
        return _png(image, ALIGNED_NOTE)
    marked = cv2.rectangle(image.copy(), (0, 0), (46, 13), (0, 0, 0), cv2.FILLED)
    cv2.putText(marked, "EDITED", (2, 11), cv2.FONT_HERSHEY_SIMPLEX, 0.38, (255, 255, 255), lineType=cv2.LINE_AA)
    return _png(marked, EDITED_NOTE)


def decode(content: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))


def data_uri(content: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(content).decode()}"


def jpeg_uri(image: np.ndarray, quality: int) -> str:
    return data_uri(encode(image, quality))


def contact_sheet(rows: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
    return np.vstack([np.hstack(row) for row in rows])
