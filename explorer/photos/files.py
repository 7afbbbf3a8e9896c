"""Finds the files in folders and zips. One that cannot be used is kept, and gives the reason when it is opened."""

import heapq
import os
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from itertools import islice
from lzma import LZMAError
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, NamedTuple, NoReturn

from explorer.core.errors import ExplorerError
from explorer.core.files import LITTER, check_size

LARGEST_FILE, MOST_FILES, LARGEST_ARCHIVE = 250_000_000, 200_000, 20_000_000_000
# Besides those that begin with a dot.
SYSTEM_NAMES = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found", *LITTER}
UTF8_NAMES = 0x800


class File(NamedTuple):
    name: str
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    size: int = -1
    """Where a zip states it, so that one that lies cannot fill the memory."""

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read(self.size)


def unusable(name: str, problem: str) -> File:
    def refuse() -> NoReturn:
        raise ExplorerError(problem)

    return File(name, refuse)


def spelt(path: str | PurePath) -> str:
    """With the bytes that are not Unicode spelt out, as they are in a table."""
    return str(path).encode(errors=sys.getfilesystemencodeerrors()).decode(errors="backslashreplace")


@contextmanager
def _opened(name: str, size: Callable[[], int], opener: Callable[[], IO[bytes]]) -> Iterator[IO[bytes]]:
    try:
        check_size(Path(name), size(), LARGEST_FILE)
        with opener() as stream:
            yield stream
    except (OSError, zipfile.BadZipFile, zlib.error, LZMAError, EOFError, NotImplementedError) as error:
        raise ExplorerError(f"{name} could not be read: {getattr(error, 'strerror', None) or error}.") from error


def on_disk(path: Path, name: str | None = None) -> File:
    name = name or spelt(path)
    return File(name, partial(_opened, name, lambda: path.stat().st_size, lambda: path.open("rb")))


def _is_visible(part: str) -> bool:
    return part == ".." or (part[0] != "." and part not in SYSTEM_NAMES)


def _check_count(source: Path, count: int) -> None:
    if count > MOST_FILES:
        raise ExplorerError(f"{source} holds more than the limit of {MOST_FILES:,} files.")


def _in_folder(top: Path, prefix: PurePath) -> Iterator[File]:
    """Links are followed last, so that a folder is read once and under its own name."""
    seen = dict.fromkeys(top.resolve().parents, "a folder above the photographs")
    waiting = [(0, Path())]
    while waiting:
        links, inner = heapq.heappop(waiting)
        path, name = top / inner, spelt((prefix / inner).as_posix())
        try:
            if path.is_file():
                yield on_disk(path, name)
            elif not path.is_dir():
                yield unusable(name, f"{name} is {'a broken link' if path.is_symlink() else 'not an ordinary file'}.")
            elif (first := seen.setdefault(path.resolve(), name)) != name:
                yield unusable(name, f"{name} is a link to {first}, so it is not followed.")
            else:
                with os.scandir(path) as children:
                    for child in islice((each for each in children if _is_visible(each.name)), MOST_FILES + 1):
                        heapq.heappush(waiting, (links + child.is_symlink(), inner / child.name))
        except OSError as error:
            if path == top:
                raise
            yield unusable(name, f"{name} could not be read: {error.strerror}.")


def _in_archive(archive: zipfile.ZipFile, path: Path, prefix: PurePath) -> Iterator[File]:
    """Nothing is unpacked onto the disk."""
    members = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
    _check_count(path, len(members))
    if sum(member.file_size for member in members) > LARGEST_ARCHIVE:
        raise ExplorerError(f"{path} unpacks to more than the limit of {LARGEST_ARCHIVE / 1e9:g} GB.")
    if any(member.flag_bits & 1 for member in members):
        raise ExplorerError(f"{path} needs a password. Unpack it, and give the folder.")
    seen = set()
    # Of two members with one name, unpacking keeps the later.
    for number, member in reversed(list(enumerate(members, 1))):
        name = member.filename
        if not member.flag_bits & UTF8_NAMES:
            # macOS writes UTF-8 without saying so.
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        inner = PurePosixPath(name.replace("\\", "/").lstrip("/"))
        name = spelt((prefix / inner).as_posix())
        if name in seen:
            yield unusable(f"{name} (member {number})", f"{name} is in the zip twice, and the later one is used.")
        elif all(map(_is_visible, inner.parts)):
            seen.add(name)
            opener = partial(_opened, name, partial(int, member.file_size), partial(archive.open, member))
            yield File(name, opener, member.file_size)


def _listed(source: Path, found: Iterator[File]) -> list[File]:
    files = list(islice(found, MOST_FILES + 1))
    _check_count(source, len(files))
    if not files:
        raise ExplorerError(f"{source} holds no pictures.")
    return sorted(files, key=lambda file: file.name.split("/"))


@contextmanager
def files_in(source: Path, whole_paths: bool = False) -> Iterator[list[File]]:
    """A file itself, or those of a folder or a zip, named from its top. Hidden ones and the system's are left out."""
    prefix = source if whole_paths else PurePath()
    if not source.exists():
        raise ExplorerError(f"{source} does not exist.")
    if source.is_dir():
        yield _listed(source, _in_folder(source, prefix))
    elif source.suffix.lower() != ".zip":
        yield [on_disk(source)]
    else:
        try:
            archive = zipfile.ZipFile(source)
        except (zipfile.BadZipFile, UnicodeError, NotImplementedError) as error:
            raise ExplorerError(f"{source} is cut off, or is not a zip.") from error
        with archive:
            yield _listed(source, _in_archive(archive, source, prefix))
