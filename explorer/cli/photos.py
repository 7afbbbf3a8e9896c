"""The commands that read photographs."""

from os.path import realpath
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from explorer.cli.options import DataSet, DetectorModel, OneRecognizer, check_suffix, progress, say
from explorer.core.errors import ExplorerError


def _check_output(output: Path, columns: list[str], *inputs: Path | None) -> None:
    """An earlier table of this command is known by its header."""
    from explorer.core.files import check_replaceable
    from explorer.core.tables import first_lines

    check_suffix(output, ".csv")
    if realpath(output) in [realpath(path) for path in inputs if path]:
        raise ExplorerError(f"{output} is an input too. Choose another name for the output.")
    check_replaceable(output, lambda path: first_lines(path)[0] == ",".join(columns))


def measure(
    paths: Annotated[list[Path], Argument(metavar="FILE_OR_DIR...")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.csv")],
    detector: DetectorModel = None,
) -> None:
    """Estimate age, gender, race, pose, smile, light and quality of head portraits."""
    from explorer.core.files import write_table
    from explorer.photos import measuring

    _check_output(output, measuring.MEASURED_COLUMNS, *paths)
    table = measuring.measure(paths, progress, detector=detector)
    # The earlier table may lie among the photographs.
    table = table[[not file.endswith(output.name) or realpath(file) != realpath(output) for file in table["file"]]]
    write_table(output, table)
    for problem in filter(None, table["problem"]):
        say(problem)
    if all(table["problem"]):
        raise ExplorerError("No photograph could be measured.")


def compare(
    first: Annotated[Path, Argument(metavar="IMAGE")],
    second: Annotated[Path, Argument(metavar="IMAGE")],
    recognizer: OneRecognizer = None,
    detector: DetectorModel = None,
) -> None:
    """Print the similarity of two faces, from -1 to 1."""
    from explorer.photos import measuring

    comparison = measuring.compare(first, second, recognizer, detector=detector)
    say(f"Cosine similarity by {comparison.recognizer}:")
    print(f"{comparison.similarity:.4f}")


def leakage(
    folder: DataSet,
    against: Annotated[Path, Option(metavar="PHOTOS", help="A folder, a zip, or a CSV of file and person.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.csv", help="Every age's three closest.")
    ] = None,
    labels: Annotated[Path | None, Option(metavar="FILE.csv", help="A table of file and person.")] = None,
    recognizer: OneRecognizer = None,
    detector: DetectorModel = None,
) -> None:
    """List the closest real face to each subject, beside how close different real people come."""
    import numpy as np

    from explorer.core.files import write_table
    from explorer.dataset.leakage import NEAREST_COLUMNS
    from explorer.dataset.leakage import leakage as find

    if output:
        _check_output(output, NEAREST_COLUMNS, against, labels)
    nearest, real_nearest, skipped = find(folder, against, recognizer, progress, labels=labels, detector=detector)
    for problem in skipped:
        say(problem)
    if output:
        write_table(output, nearest)
    print(nearest.drop_duplicates("subject").drop(columns="rank").to_string(index=False))
    for title, values in (
        ("A synthetic reference", nearest.loc[nearest["rank"] == 1, "similarity"]),
        ("A real photograph", real_nearest),
    ):
        median, high, highest = np.quantile(values, [0.5, 0.95, 1])
        print(
            f"{title} to its closest real stranger: "
            f"median {median:.3f}, 95th percentile {high:.3f}, highest {highest:.3f}"
        )
