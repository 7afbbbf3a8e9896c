"""The commands that check and copy a data set."""

from pathlib import Path
from typing import Annotated

from typer import Option

from explorer.cli.options import DataSet, progress
from explorer.core.errors import ExplorerError


def verify(folder: DataSet) -> None:
    """Check that a data set is whole, balanced and up to date."""
    from explorer.dataset import verification

    if problems := verification.verify(folder, progress):
        raise ExplorerError("\n".join(problems))
    print(f"{folder} is whole.")


def convert(
    folder: DataSet,
    layout: Annotated[str, Option("--to", metavar="LAYOUT", help="webdataset or insightface.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR")],
) -> None:
    """Copy a data set as WebDataset shards, or as InsightFace's verification pairs."""
    from explorer.dataset import converting

    print("\n".join(map(str, converting.convert(folder, layout, output, progress))))
