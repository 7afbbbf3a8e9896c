"""The `face-explorer` command. Each command imports what it needs, so that `--help` is quick."""

import functools
import io
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import typer

from explorer.cli import app, data_sets, faces, photos, scores, studies
from explorer.cli.options import progress, say
from explorer.core.errors import ExplorerError, explained_os_errors

cli = typer.Typer(
    help="Synthetic faces of every age and race, for testing face recognition.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _at_home(value: Any) -> Any:
    """A shell leaves `~` alone in quotes and after `=`, and on Windows everywhere."""
    if isinstance(value, list | tuple):
        return type(value)(map(_at_home, value))
    if isinstance(value, str | Path) and str(value).startswith("~"):
        from explorer.core.files import user_path

        return type(value)(user_path(value).absolute())
    return value


def _with_home(command: Callable[..., None]) -> Callable[..., None]:
    return functools.wraps(command)(lambda **values: command(**{name: _at_home(values[name]) for name in values}))


for command in (
    *(app.app, faces.face, studies.build, studies.benchmark, studies.gate, studies.pairs, data_sets.verify),
    *(data_sets.convert, data_sets.upgrade, studies.ageing, photos.measure, photos.compare, photos.leakage),
    *(scores.scores, faces.train_boundaries, faces.slider, faces.export_boundary, faces.download),
):
    cli.command()(_with_home(command))


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        # Windows gives redirected output a code page that lacks the signs in the results.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with explained_os_errors():
            cli(arguments, prog_name="face-explorer")
    except ExplorerError as error:
        progress.close()
        say(str(error))
        sys.exit(1)
