"""The commands that measure recognisers."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Context, Exit, Option

from explorer.cli.options import (
    Boundaries,
    DataSet,
    DetectorModel,
    Device,
    GeneratorModel,
    Recognizers,
    Write,
    check_suffix,
    progress,
    say,
)

if TYPE_CHECKING:
    import pandas as pd

PairChoice = Annotated[
    str | None,
    Option("--pairs", help="The non-mated pairs: study, sparse or exhaustive. Default: as before, or study."),
]
Thresholds = Annotated[
    list[str] | None,
    Option("--threshold", metavar="X", help="Your own threshold, or NAME=X for each system. Default: set on adults."),
]
REGRESSION_STATUS = 3


def thresholds_of(given: list[str] | None) -> float | dict[str, float] | None:
    try:
        named = {name: float(value) for name, _, value in (each.rpartition("=") for each in given or ())}
    except ValueError:
        raise BadParameter("--threshold takes a number such as 0.35, or NAME=0.35.") from None
    if len(named) < len(given or ()) or ("" in named and len(named) > 1):
        raise BadParameter("Give one --threshold for all systems, or one NAME=X for each.")
    return named.get("", named or None)


def show_metrics(report: Path, metrics: "pd.DataFrame") -> None:
    from explorer.evaluation.metrics import with_failures
    from explorer.evaluation.report.tables import METRICS, THRESHOLD_TITLES, rows_for, table

    shown = METRICS[:5]
    if not metrics["mated_count"].any():
        shown = ["non_mated", *list(THRESHOLD_TITLES)[:0:-1]]
    elif metrics[["mated_failed", "non_mated_failed"]].any(axis=None):
        shown = [*map(with_failures, shown), *shown[3:]]
    print(table(rows_for(metrics, "age"), shown).to_string(index=False))
    say(f"Brackets hold 95% intervals. The findings and the whole report are in {report}")


def build(
    folder: DataSet,
    subjects: Annotated[int | None, Option(help="Default 12. A multiple of 12 is exactly even.")] = None,
    seed: Annotated[int | None, Option(help="Which people. Default 0.")] = None,
    size: Annotated[int | None, Option(help="Pixels, 64 to 1024. Default 256.")] = None,
    recipe: Annotated[str | None, Option(metavar="FILE", help="A TOML file, or paper, hard or study.")] = None,
    recognizers: Recognizers = None,
    pairs: PairChoice = None,
    plan_only: Annotated[
        bool, Option("--plan-only", help="Stop once the subjects are chosen, to review them.")
    ] = False,
    generator: GeneratorModel = None,
    boundaries: Boundaries = None,
    device: Device = "auto",
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Render on a Ray cluster: HOST:PORT, or auto.")] = None,
) -> None:
    """Export a balanced data set and its benchmark. Run it again to resume."""
    from explorer.dataset import building
    from explorer.dataset.balancing import balance_note
    from explorer.dataset.folder import DataSetFolder
    from explorer.dataset.recipe import load_recipe
    from explorer.studies.children import study

    base = load_recipe(recipe) if recipe else DataSetFolder(folder).recipe_or_default()
    chosen = base.changed(subjects=subjects, seed=seed, size=size)
    say(f"{chosen.image_count:,} images. {balance_note(chosen)}")
    where: dict = {"device": device, "ray": ray, "generator": generator, "boundaries": boundaries}
    if plan_only:
        pairs = study.chosen_pairs(DataSetFolder(folder), pairs)
        building.plan(folder, chosen, progress, **where)
        DataSetFolder(folder).update_manifest(pairs=pairs)
        say(f"Review the subjects with: face-explorer app --workspace {folder.absolute().parent}")
    else:
        metrics = study.build(folder, chosen, recognizers or (), progress, pairs=pairs, **where)
        show_metrics(DataSetFolder(folder).report_file, metrics)


def benchmark(
    context: Context,
    folder: Annotated[Path, Argument(metavar="DIR", help="A data set; or photographs, as a folder, zip or CSV file.")],
    recognizers: Recognizers = None,
    scores: Annotated[list[str] | None, Option(metavar="FILE", help="A system's scores for the pair list.")] = None,
    distances: Annotated[list[str] | None, Option(metavar="FILE", help="The same, where lower is more alike.")] = None,
    embeddings: Annotated[list[str] | None, Option(metavar="FILE", help="A system's embeddings: CSV or .npz.")] = None,
    threshold: Thresholds = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIR", help="For the results. Default: the data set's benchmark/."),
    ] = None,
    real: Annotated[Path | None, Option(metavar="PHOTOS", help="Photographs to set beside the data set.")] = None,
    labels: Annotated[
        Path | None, Option(metavar="FILE.csv", help="The photographs' file, and any of person, age, gender and race.")
    ] = None,
    show_faces: Annotated[bool, Option("--show-faces", help="Show the worst pairs of photographs.")] = False,
    detector: Annotated[
        str | None,
        Option(metavar="MODEL", help="Find the faces with yunet, built-in or YuNet's ONNX file, and test it."),
    ] = None,
    gallery_size: Annotated[
        list[int] | None, Option(metavar="N", help="Repeat for several. Default: from 10 to 5,000.")
    ] = None,
    pairs: PairChoice = None,
    write: Write = None,
) -> None:
    """Test systems on a finished data set, or on photographs.

    Name a system as NAME=FILE. Several are compared, and the first is the baseline.
    """
    from explorer.core.output_folder import REPORT
    from explorer.dataset.folder import DataSetFolder
    from explorer.evaluation.search import GALLERY_SIZES
    from explorer.evaluation.systems import EmbeddingFile, ScoreFile
    from explorer.studies.benchmark import benchmark as run

    kinds: dict[str, list] = {
        "recognizers": list(recognizers or ()),
        "scores": list(map(ScoreFile, scores or ())),
        "distances": [ScoreFile(path, distances=True) for path in distances or ()],
        "embeddings": list(map(EmbeddingFile, embeddings or ())),
    }
    # The context has the options in the order in which each was first given.
    systems = [system for name in context.params for system in kinds.get(name, ())]
    metrics = run(
        folder, systems, progress, pairs=pairs, write=write, threshold=thresholds_of(threshold), output=output,
        real=real, labels=labels, detector=detector, gallery_sizes=gallery_size or GALLERY_SIZES, show_faces=show_faces,
    )  # fmt: skip
    show_metrics(output / REPORT if output else DataSetFolder(folder).report_file, metrics)


def gate(
    folder: DataSet,
    old: Annotated[str, Argument(metavar="OLD", help="A model, embeddings or scores. NAME=FILE gives it a name.")],
    new: Annotated[str, Argument(metavar="NEW", help="The release to test against it.")],
    tolerance: Annotated[float, Option(help="The rise in an error rate that is accepted, as a fraction.")] = 0.005,
    threshold: Thresholds = None,
    choice: PairChoice = None,
    distances: Annotated[bool, Option("--distances", help="In the score files, lower means more alike.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with rates as fractions.")] = False,
) -> None:
    """Test whether a new release is worse for any group. Exits with 3 if it is."""
    from explorer.evaluation.report.verdicts import gate_in_words
    from explorer.studies.children.gate import gate as test

    options: dict = {"tolerance": tolerance, "threshold": thresholds_of(threshold), "distances": distances}
    found = test(folder, old, new, progress, pairs=choice, **options)
    print(json.dumps(found, indent=2) if as_json else "\n".join(gate_in_words(found)))
    if found["regressions"]:
        raise Exit(REGRESSION_STATUS)


def pairs(
    folder: DataSet,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.csv")],
    choice: PairChoice = None,
    across_ages: Annotated[
        bool, Option("--across-ages", help="Add each reference with its other ages' probes.")
    ] = False,
    search: Annotated[bool, Option("--search", help="Add every probe with every reference of its age.")] = False,
) -> None:
    """List the pairs for a closed system to score."""
    from explorer.studies.children import study

    check_suffix(output, ".csv")
    count = study.write_pairs(folder, output, choice, across_ages=across_ages, search=search)
    option = f", with --pairs {choice}" if choice else ""
    say(f"{count:,} pairs. Add a score column, and give the file to benchmark as --scores{option}.")


def ageing(
    output: Annotated[Path, Option("--output", "-o", metavar="DIR")],
    photographs: Annotated[Path | None, Argument(metavar="PHOTOS", help="A folder, a zip or a CSV file.")] = None,
    ages: Annotated[tuple[int, int], Option(metavar="FROM TO", help="Who is selected, within 20 to 80.")] = (20, 30),
    labels: Annotated[Path | None, Option(metavar="FILE.csv", help="Columns file, person and age.")] = None,
    synthetic: Annotated[int | None, Option(metavar="PEOPLE", help="Study synthetic adults instead.")] = None,
    seed: Annotated[int, Option(help="Which synthetic adults.")] = 0,
    recognizers: Recognizers = None,
    detector: DetectorModel = None,
    sam: Annotated[Path | None, Option(metavar="FILE", help="Age with this checkpoint of SAM.")] = None,
    tolerance: Annotated[float, Option(help="The added FNMR at which to enrol again, as a fraction.")] = 0.05,
    generator: GeneratorModel = None,
    boundaries: Boundaries = None,
    device: Device = "auto",
) -> None:
    """Age adults to 20, 30, … 80, and measure whether they are still recognised. Run it again to resume."""
    from explorer.studies.ageing import study

    found = study.ageing(
        photographs, output, recognizers or (), progress, ages=ages, labels=labels, synthetic=synthetic, seed=seed,
        detector=detector, sam=sam, tolerance=tolerance, generator=generator, boundaries=boundaries, device=device,
    )  # fmt: skip
    for row in found.findings.itertuples():
        print(f"{row.recognizer}: {row.finding} {str(row.verdict).title()}.")
    print("\n".join(found.summary))
    counts = found.photographs["status"].value_counts()
    say(", ".join(f"{count:,} {str(status).replace('_', ' ')}" for status, count in counts.items()) + ".")
    say(f"photographs.csv gives each reason. The report is {output / 'report.html'}")
