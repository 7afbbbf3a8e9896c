"""Encodes generated pictures, each marked as synthetic, and lays out contact sheets."""

import base64
import io
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

SYNTHETIC_NOTE = "Synthetic face made by Face Explorer. It is not a photograph of a real person."
PNG_HEADER_BYTES = 33


def encode(image: np.ndarray, jpeg_quality: int | None = None) -> bytes:
    """A lossless PNG, or a JPEG where a quality is given."""
    buffer = io.BytesIO()
    if jpeg_quality is None:
        # OpenCV is over twice as quick as Pillow, but cannot write text.
        options = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_AVG]
        png = cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)[1].tobytes()
        buffer.write(png[:PNG_HEADER_BYTES])
        PngImagePlugin.putchunk(buffer, b"tEXt", f"Description\0{SYNTHETIC_NOTE}".encode())
        buffer.write(png[PNG_HEADER_BYTES:])
    else:
        Image.fromarray(image).save(buffer, "JPEG", quality=jpeg_quality, comment=SYNTHETIC_NOTE)
    return buffer.getvalue()


def decode(content: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))


def data_uri(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def jpeg_uri(image: np.ndarray, quality: int) -> str:
    return data_uri(encode(image, quality))


def contact_sheet(rows: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
    return np.vstack([np.hstack(row) for row in rows])
