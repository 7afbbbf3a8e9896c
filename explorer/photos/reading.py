"""Decodes the pictures that users bring, and finds the face in each."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
from PIL import Image, ImageOps
from pillow_heif import register_heif_opener

from explorer.core.errors import ExplorerError
from explorer.models.analysis.face_detector import Detector, upright_face
from explorer.photos.files import File

register_heif_opener()

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".heic", ".heif", ".avif", ".bmp", ".tif", ".tiff", ".pgm", ".ppm")
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "BMP", "TIFF", "PPM", "GIF")
MOST_PIXELS = 80_000_000
# A face in a head portrait of the working size still has more pixels than a crop keeps.
SMALLEST_SIDE, WORKING_SIDE = 16, 1024


@contextmanager
def _opened(stream: IO[bytes], name: str) -> Iterator[Image.Image]:
    too_large = ExplorerError(f"{name} is larger than {MOST_PIXELS // 10**6} megapixels.")
    try:
        image = Image.open(stream, formats=FORMATS)
        if image.width * image.height > MOST_PIXELS:
            raise too_large
        yield image
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, LookupError, struct.error) as error:
        raise ExplorerError(f"{name} is damaged or is not a {', '.join(FORMATS)} picture.") from error


def why_no_picture(file: File) -> str | None:
    """Only a file without a usual suffix is opened, and only as far as its header."""
    if file.name.lower().endswith(".zip"):
        return f"{file.name} is a zip inside a folder or zip. Unpack it, or give it by itself."
    try:
        if not file.name.lower().endswith(SUFFIXES):
            with file.open() as stream, _opened(stream, file.name):
                pass
    except ExplorerError as error:
        return str(error)
    return None


def _eight_bits(image: Image.Image) -> Image.Image:
    """Cameras and scanners fill anything from 10 to 16 bits, and floats usually run from 0 to 1."""
    values = np.nan_to_num(np.asarray(image), posinf=0).clip(0)
    if image.mode == "F" and values.max() < 2:
        values = (values.clip(0, 1) * 255).round()
    return Image.fromarray((values // 2 ** max(int(values.max()).bit_length() - 8, 0)).astype(np.uint8))


def decoded(content: bytes, name: str) -> np.ndarray:
    """RGB bytes of the first frame as a viewer would show it, at most `WORKING_SIDE` a side."""
    with _opened(io.BytesIO(content), name) as image:
        if min(image.size) < SMALLEST_SIDE * max(max(image.size) / WORKING_SIDE, 1):
            raise ExplorerError(f"{name} is {image.width}×{image.height} pixels, too small or narrow for a portrait.")
        image.draft(None, (WORKING_SIDE, WORKING_SIDE))
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith(("I", "F")):
            image = _eight_bits(image)
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        image = image.convert("RGB")
    image.thumbnail((WORKING_SIDE, WORKING_SIDE))
    return np.asarray(image)


def face_in(content: bytes, name: str, detector: Detector) -> tuple[np.ndarray, np.ndarray]:
    """The picture, turned upright, and its main face's landmarks."""
    return upright_face(detector, decoded(content, name), name)
