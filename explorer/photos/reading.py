"""Reads the photographs that users bring, from folders and zips, and finds the face in each."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path, PurePath, PurePosixPath
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps
from pillow_heif import register_heif_opener

from explorer.core.errors import ExplorerError, explained_os_errors
from explorer.core.files import check_size, files_under
from explorer.models.analysis.face_detector import Detector, main_face

register_heif_opener()

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".heic", ".heif", ".avif", ".bmp", ".tif", ".tiff", ".pgm", ".ppm")
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "BMP", "TIFF", "PPM")
MOST_PIXELS, LARGEST_FILE = 80_000_000, 250_000_000
MOST_FILES, LARGEST_ARCHIVE = 200_000, 20_000_000_000
# Besides names that begin with a dot.
SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")
UTF8_NAMES = 0x800
# A face in a head portrait of this size still has more pixels than a crop keeps.
WORKING_SIDE = 1024


class File(NamedTuple):
    name: str
    read: Callable[[], bytes]


def _read_file(path: Path) -> bytes:
    with explained_os_errors():
        check_size(path, path.stat().st_size, LARGEST_FILE)
        return path.read_bytes()


def on_disk(path: Path, name: str | None = None) -> File:
    return File(name or str(path), partial(_read_file, path))


def _is_visible(name: PurePath) -> bool:
    return not any(part[0] == "." or part in SYSTEM_FOLDERS for part in name.parts)


def is_picture(file: File) -> bool:
    return file.name.lower().endswith(SUFFIXES)


def _check_count(source: Path, count: int) -> None:
    if count > MOST_FILES:
        raise ExplorerError(f"{source} holds more than the limit of {MOST_FILES:,} files.")


def _in_folder(folder: Path) -> list[File]:
    paths = list(islice(files_under(folder), MOST_FILES + 1))
    _check_count(folder, len(paths))
    names = sorted(path.relative_to(folder) for path in paths if path.is_file())
    return [on_disk(folder / name, name.as_posix()) for name in names if _is_visible(name)]


def _in_archive(archive: zipfile.ZipFile, path: Path) -> list[File]:
    """Nothing is unpacked onto the disk."""
    members = [member for member in archive.infolist() if not member.is_dir()]
    _check_count(path, len(members))
    if sum(member.file_size for member in members) > LARGEST_ARCHIVE:
        raise ExplorerError(f"{path} unpacks to more than the limit of {LARGEST_ARCHIVE / 1e9:g} GB.")
    if any(member.flag_bits & 1 for member in members):
        raise ExplorerError(f"{path} needs a password. Unpack it, and give the folder.")

    def read(member: zipfile.ZipInfo) -> bytes:
        check_size(Path(member.filename), member.file_size, LARGEST_FILE)
        try:
            with archive.open(member) as file:
                return file.read(member.file_size)
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, NotImplementedError) as error:
            raise ExplorerError(f"{member.filename} could not be unpacked: {error}.") from error

    files = {}
    for member in members:
        name = member.filename
        if not member.flag_bits & UTF8_NAMES:
            # macOS writes UTF-8 without saying so.
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        if _is_visible(inner := PurePosixPath(name.replace("\\", "/"))):
            files[inner] = File(str(inner), partial(read, member))
    return [files[inner] for inner in sorted(files)]


@contextmanager
def files_in(source: Path) -> Iterator[list[File]]:
    """Those of a folder or a zip, named from its top, with hidden ones and the system's left out."""
    if not source.exists():
        raise ExplorerError(f"{source} does not exist.")
    if source.is_dir():
        yield _in_folder(source)
        return
    try:
        archive = zipfile.ZipFile(source)
    except (zipfile.BadZipFile, UnicodeError, NotImplementedError) as error:
        raise ExplorerError(f"{source} is cut off, or is not a zip.") from error
    with archive:
        yield _in_archive(archive, source)


def pictures_among(files: list[File], source: Path) -> list[File]:
    if not (pictures := list(filter(is_picture, files))):
        raise ExplorerError(f"{source} holds no pictures ({', '.join(SUFFIXES)}).")
    return pictures


@contextmanager
def photographs_in(source: Path) -> Iterator[list[File]]:
    """A picture itself, or those in a folder or a zip, each named by its whole path."""
    if source.is_file() and source.suffix.lower() != ".zip":
        yield [on_disk(source)]
        return
    with files_in(source) as files:
        yield [File(str(source / file.name), file.read) for file in pictures_among(files, source)]


def decoded(content: bytes, name: str) -> np.ndarray:
    """Upright RGB bytes as a viewer would show them, at most `WORKING_SIDE` a side."""
    too_large = ExplorerError(f"{name} is larger than {MOST_PIXELS // 10**6} megapixels.")
    try:
        opened = Image.open(io.BytesIO(content), formats=FORMATS)
        if opened.width * opened.height > MOST_PIXELS:
            raise too_large
        opened.draft(None, (WORKING_SIDE, WORKING_SIDE))
        image = ImageOps.exif_transpose(opened)
        if image.mode.startswith("I"):
            # Cameras and scanners fill anything from 10 to 16 of the bits.
            values = np.asarray(image)
            image = Image.fromarray((values >> max(int(values.max()).bit_length() - 8, 0)).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        image = image.convert("RGB")
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise ExplorerError(f"{name} is damaged or is not a {', '.join(FORMATS)} picture.") from error
    image.thumbnail((WORKING_SIDE, WORKING_SIDE))
    return np.asarray(image)


def face_in(content: bytes, name: str, detector: Detector) -> tuple[np.ndarray, np.ndarray]:
    """The picture, and its main face's landmarks."""
    image = decoded(content, name)
    return image, main_face(detector.faces_in(image), image, name)
