"""Reads users' text files, and spells their text so that it stays text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import webencodings

from explorer.core.files import check_size

# How `open_text` spells a byte that is not Unicode.
UNDECODED = re.compile(r"\\x([89a-f][0-9a-f])")


def safe_name(name: str) -> str:
    """A name goes into spreadsheets, LaTeX and file names."""
    return re.sub(r"^\W|[^\w. -]", "_", name)[:80]


def as_cell(text: str) -> str:
    """A file's or a person's name, spelt so that no spreadsheet takes it for a formula."""
    return re.sub(r"^(?=[=+\-@\t\r])", "./", text)


@contextmanager
def open_text(path: Path, most_bytes: int) -> Iterator[TextIO]:
    """A user's text file, with plain line ends.

    A legacy code page cannot be known from its bytes, so they are spelt out as `UNDECODED`. That keeps names apart,
    and, unlike a lone surrogate, can be written to any file, database or terminal.
    """
    check_size(path, path.stat().st_size, most_bytes)
    with path.open("rb") as file:
        _, encoding = webencodings.decode(file.read(4), "utf-8")
    with path.open(encoding="utf-8-sig" if encoding.name == "utf-8" else "utf-16", errors="backslashreplace") as text:
        yield text


def read_text(path: Path, most_bytes: int) -> str:
    with open_text(path, most_bytes) as text:
        return text.read()
