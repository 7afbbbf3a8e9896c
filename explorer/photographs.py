"""Reads the photographs that users bring, and aligns the face in each."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from explorer.errors import ExplorerError
from explorer.models.alignment import align
from explorer.models.locator import Locator

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF")
MOST_PIXELS = 80_000_000
# A face in a head portrait of this size still has more pixels than a crop keeps.
WORKING_SIDE = 1024


def list_photographs(paths: Iterable[Path]) -> list[Path]:
    """Files as given, and the pictures below each folder, hidden ones aside."""
    found = []
    for path in paths:
        if not path.exists():
            raise ExplorerError(f"{path} does not exist.")
        below = (file for file in path.rglob("*") if file.suffix.lower() in SUFFIXES and file.is_file())
        visible = sorted(file for file in below if not any(part[0] == "." for part in file.relative_to(path).parts))
        if path.is_dir() and not visible:
            raise ExplorerError(f"{path} holds no pictures ({', '.join(SUFFIXES)}).")
        found += visible if path.is_dir() else [path]
    return found


def read_photograph(path: Path) -> np.ndarray:
    """Upright RGB bytes, at most `WORKING_SIDE` a side."""
    too_large = ExplorerError(f"{path} is larger than {MOST_PIXELS // 10**6} megapixels.")
    with path.open("rb") as file:
        try:
            opened = Image.open(file, formats=FORMATS)
            if opened.width * opened.height > MOST_PIXELS:
                raise too_large
            image = ImageOps.exif_transpose(opened)
            if image.mode.startswith("I;16"):
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            image = image.convert("RGB")
        except Image.DecompressionBombError as error:
            raise too_large from error
        except (OSError, ValueError, SyntaxError) as error:
            raise ExplorerError(f"{path} is damaged or is not a {', '.join(FORMATS)} picture.") from error
    image.thumbnail((WORKING_SIDE, WORKING_SIDE))
    return np.asarray(image)


def aligned_face(path: Path, locator: Locator) -> np.ndarray:
    image = read_photograph(path)
    landmarks = locator.in_photograph(image)
    if landmarks is None:
        raise ExplorerError(f"No face was found in {path}. It should be a head portrait.")
    return align(image, landmarks)
