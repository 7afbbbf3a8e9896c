"""The commands that check, copy and upgrade a data set."""

from pathlib import Path
from typing import Annotated

from typer import Option

from explorer.cli.options import Boundaries, DataSet, GeneratorModel, progress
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


def upgrade(
    folder: DataSet,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR")],
    generator: GeneratorModel = None,
    boundaries: Boundaries = None,
) -> None:
    """Carry the subjects and review of an earlier release's data set into a new folder."""
    from explorer.dataset import upgrading

    candidates = upgrading.upgrade(folder, output, progress, generator=generator, boundaries=boundaries)
    print(f'{(candidates["status"] == "kept").sum()} subjects are planned. Next, run: face-explorer build "{output}"')
