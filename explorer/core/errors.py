"""Failures that users are meant to read."""

import difflib
import errno
from collections.abc import Collection, Iterator
from contextlib import contextmanager


class ExplorerError(Exception):
    """A failure whose message is a whole sentence naming the cause."""


def suggestion(name: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(name.lower(), known, n=1)
    return (f"Did you mean {close[0]}? " if close else "") + f"The choices are {', '.join(known)}."


def check_choice(kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise ExplorerError(f"Unknown {kind} {name!r}. {suggestion(name, known)}")


@contextmanager
def explained_os_errors() -> Iterator[None]:
    """Turns the operating system's refusals into sentences. Works as a decorator too."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            where = f" while writing {error.filename}" if error.filename else ""
            raise ExplorerError(
                f"The disk is full{where}. Finished work is kept: free some space and run it again."
            ) from error
        where = f": {error.filename}" if error.filename else ""
        raise ExplorerError(f"{str(error.strerror or error).rstrip('.')}{where}.") from error
