"""The commands that read photographs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from explorer.cli.options import DataSet, DetectorModel, OneRecognizer, check_suffix, progress, say


def measure(
    paths: Annotated[list[Path], Argument(metavar="FILE_OR_DIR...")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.csv")],
    detector: DetectorModel = None,
) -> None:
    """Estimate age, gender, race, pose, smile, light and quality of head portraits."""
    from explorer.core.files import write_table
    from explorer.photos import measuring

    check_suffix(output, ".csv")
    table = measuring.measure(paths, progress, detector=detector)
    write_table(output, table)
    for problem in filter(None, table["problem"]):
        say(problem)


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
    against: Annotated[Path, Option(metavar="PHOTOS", help="A folder of photographs: loose, or a subfolder a person.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.csv", help="Every age's three closest.")
    ] = None,
    recognizer: OneRecognizer = None,
    detector: DetectorModel = None,
) -> None:
    """List the closest real face to each subject, beside how close different real people come."""
    import numpy as np

    from explorer.core.files import write_table
    from explorer.dataset.leakage import leakage as find_leakage

    if output:
        check_suffix(output, ".csv")
    nearest, real_nearest, skipped = find_leakage(folder, against, recognizer, progress, detector=detector)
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
