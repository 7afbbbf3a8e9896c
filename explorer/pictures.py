"""Encodes generated pictures, each marked as synthetic, and lays out contact sheets."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, PngImagePlugin

SYNTHETIC_NOTE = "Synthetic face made by Face Explorer. It is not a photograph of a real person."


def encode(image: np.ndarray, jpeg_quality: int | None = None) -> bytes:
    """A lossless PNG, or a JPEG where a quality is given."""
    buffer = io.BytesIO()
    if jpeg_quality is None:
        text = PngImagePlugin.PngInfo()
        text.add_text("Description", SYNTHETIC_NOTE)
        Image.fromarray(image).save(buffer, "PNG", pnginfo=text, compress_level=1)
    else:
        Image.fromarray(image).save(buffer, "JPEG", quality=jpeg_quality, comment=SYNTHETIC_NOTE)
    return buffer.getvalue()


def decode(content: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))


def data_uri(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def contact_sheet(rows: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
    return np.vstack([np.hstack(row) for row in rows])
