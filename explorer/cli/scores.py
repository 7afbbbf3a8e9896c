"""The command that reads a score file."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from explorer.cli.options import Write


def scores(
    file: Annotated[Path, Argument(metavar="FILE", help="A table with score and mated columns, or a file of bob's.")],
    impostors: Annotated[Path | None, Argument(help="PyEER's second file, where FILE is its genuine one.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with rates as fractions.")] = False,
    distances: Annotated[bool, Option("--distances", help="Lower scores mean more alike.")] = False,
    failures: Annotated[bool, Option("--failures", help="Count a missing score as a failed comparison.")] = False,
    write: Write = None,
) -> None:
    """Compute EER, d′ and FNMR from any system's scores."""
    from explorer.evaluation import scoring

    figures = scoring.scores(file, impostors, distances=distances, failures=failures, write=write)
    print(json.dumps(figures, indent=2) if as_json else "\n".join(scoring.in_words(figures, file.name)))
