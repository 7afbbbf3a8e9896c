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
    threshold: Annotated[float | None, Option(help="Also give the error rates at this threshold.")] = None,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Repeat for several. Default: any column with a few values.")
    ] = None,
    write: Write = None,
) -> None:
    """Compute EER, d′ and FNMR from any system's scores, overall and by group."""
    from explorer.evaluation import scoring
    from explorer.evaluation.report.score_summary import in_words

    figures = scoring.scores(
        file, impostors, distances=distances, failures=failures, write=write, threshold=threshold, by=by or ()
    )
    print(json.dumps(figures, indent=2) if as_json else "\n".join(in_words(figures, file.name, distances)))
