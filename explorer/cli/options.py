"""The options and helpers that commands share."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from explorer.core.errors import ExplorerError
from explorer.core.progress import TerminalProgress

progress = TerminalProgress()
MODEL_HELP = (
    "arcface-mini, w600k_mbf, w600k_r50, glintr100, auraface, sface; or an ONNX file, a checkpoint, its folder "
    "or hf://owner/repo/file, with any preprocessing after it, as in mine.onnx:bgr:0..1."
)
DataSet = Annotated[Path, Argument(metavar="DIR", help="The data set's folder.")]
OneRecognizer = Annotated[str | None, Option("--recognizer", metavar="MODEL", help=MODEL_HELP)]
Device = Annotated[str, Option(help="What renders: auto, cpu, cuda or mps.")]
GeneratorModel = Annotated[
    str | None,
    Option(
        "--generator",
        metavar="MODEL",
        help="mobilestylegan; one of NVIDIA's by name, such as stylegan3-r-ffhq-1024x1024; or a StyleGAN2 or "
        "StyleGAN3 checkpoint, its folder or hf://owner/repo/file.",
    ),
]
Boundaries = Annotated[
    Path | None, Option("--boundaries", metavar="DIR", help="From train-boundaries. Default: the generator's own.")
]
DetectorModel = Annotated[
    str | None,
    Option("--detector", metavar="MODEL", help="yunet, built-in or YuNet's ONNX file. Default: yunet if it downloads."),
]
Recognizers = Annotated[
    list[str] | None, Option("--recognizer", metavar="MODEL", help=f"{MODEL_HELP} Repeat for several.")
]
Write = Annotated[
    tuple[str, Path] | None, Option(metavar="FORMAT PATH", help="Also save the scores, for bob, bob-measure or pyeer.")
]


def say(message: str) -> None:
    print(message, file=sys.stderr)


def check_suffix(output: Path, *suffixes: str) -> None:
    if output.suffix.lower() not in suffixes:
        raise ExplorerError(f"The output {output} should end in {' or '.join(suffixes)}.")
