"""Reading and writing the product's own files, so that a crash never leaves half of one."""

import hashlib
import io
import json
import os
import re
import uuid
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock
import numpy as np

from explorer.core.errors import ExplorerError

if TYPE_CHECKING:
    import pandas as pd

PARTIAL_SUFFIX = ".partial"
LOCK = ".lock"
# File managers leave these in a folder that a person takes for empty.
LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", LOCK}


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def user_path(path: str | Path) -> Path:
    """With `~` as the home folder. `Path.expanduser` would fail on a name such as `~draft.png`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def check_portable(name: str) -> None:
    if re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name, re.IGNORECASE):
        raise ExplorerError(f"The name {name!r} cannot be used, because Windows allows no file to have it.")


def files_under(folder: Path) -> Iterator[Path]:
    """Unlike `Path.rglob`, it does not remember every path that it has given."""
    return (Path(place, name) for place, _, names in os.walk(folder) for name in names)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A path to write to, which replaces `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_file(path: Path, content: bytes | str) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)


def table_text(table: "pd.DataFrame") -> str:
    return table.to_csv(index=False, float_format="%.6g", lineterminator="\n")


def write_table(path: Path, table: "pd.DataFrame") -> None:
    write_file(path, table_text(table))


def array_bytes(array: np.ndarray) -> bytes:
    """As a `.npy` file."""
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def write_arrays(path: Path, **arrays: Any) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    write_file(path, buffer.getvalue())


def cached_arrays(path: Path, compute: Callable[[], dict[str, Any]]) -> dict[str, np.ndarray]:
    """Arrays that can be made again, so a missing or damaged file is simply replaced."""
    try:
        with path.open("rb") as file:
            return dict(np.load(file))
    except (FileNotFoundError, zipfile.BadZipFile, EOFError, ValueError):
        arrays = {name: np.asarray(value) for name, value in compute().items()}
        write_arrays(path, **arrays)
        return arrays


def check_format(path: Path, found: object, newest: int) -> None:
    if not isinstance(found, int):
        raise ExplorerError(f"{path} was not written by Face Explorer: it has no format version.")
    if found > newest:
        raise ExplorerError(f"{path} has format {found}, and this Face Explorer reads up to {newest}. Upgrade it.")


def write_versioned_json(path: Path, content: dict[str, Any], version: int) -> None:
    write_file(path, json.dumps({"format": version, **content}, indent=2) + "\n")


def read_versioned_json(path: Path, newest: int) -> dict[str, Any]:
    try:
        content = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise ExplorerError(f"{path} is damaged: {error}.") from error
    check_format(path, content.pop("format", None), newest)
    return content


def check_size(path: Path, size: int, most_bytes: int) -> None:
    if size > most_bytes:
        raise ExplorerError(f"{path} is larger than the limit of {most_bytes / 1e6:g} MB.")


def check_new(path: Path) -> None:
    if path.exists():
        raise ExplorerError(f"{path} already exists. Choose another name, or remove it.")


def check_replaceable(path: Path, is_ours: Callable[[Path], bool]) -> None:
    """A command may replace only its own earlier output."""
    if path.exists() and not (path.is_file() and is_ours(path)):
        raise ExplorerError(f"{path} already exists and is not this command's own output. Choose another name.")


def check_unused(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise ExplorerError(f"{folder} is a file, not a folder.")
    others = (entry for entry in folder.glob("*") if entry.name not in LITTER and entry.suffix != PARTIAL_SUFFIX)
    if other := next(others, None):
        raise ExplorerError(
            f"{folder} already holds other files ({other.name}), so nothing was written. Choose a new or empty folder."
        )


def locked(folder: Path, job: str) -> AbstractContextManager[object]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        return filelock.FileLock(folder / LOCK).acquire(timeout=0)
    except filelock.Timeout:
        raise ExplorerError(f"Another {job} is running in {folder}.") from None
