"""The command that starts the app."""

from pathlib import Path
from typing import Annotated

from typer import Option

from explorer.cli.options import Boundaries, Device, GeneratorModel, OneRecognizer


def app(
    workspace: Annotated[
        Path | None, Option(metavar="DIR", help="Holds the data sets. Default: ~/face-explorer.")
    ] = None,
    host: Annotated[
        str, Option(help="Any other needs FACE_EXPLORER_PASSWORD, which applies wherever it is set.")
    ] = "127.0.0.1",
    port: Annotated[int | None, Option(min=1, max=65535, help="Default: the first free one from 7860.")] = None,
    recognizer: OneRecognizer = None,
    generator: GeneratorModel = None,
    boundaries: Boundaries = None,
    device: Device = "auto",
) -> None:
    """Explore, review and build in a browser."""
    from explorer.models.generators.config import GeneratorConfig
    from explorer.ui.page import serve

    serve(workspace, host, port, recognizer, GeneratorConfig(generator, boundaries, device))
