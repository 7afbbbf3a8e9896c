"""The `face-explorer` command. Each command imports what it needs, so that `--help` is quick."""

import io
import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from explorer.errors import ExplorerError, check_choice, explained_os_errors
from explorer.groups import RACES
from explorer.progress import TerminalProgress

if TYPE_CHECKING:
    import pandas as pd

    from explorer.latent.sliders import Slider

cli = typer.Typer(
    help="Synthetic faces of every age and race, for testing face recognition.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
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
PairChoice = Annotated[str, Option("--pairs", help="The non-mated pairs: study, sparse or exhaustive.")]
Write = Annotated[
    tuple[str, Path] | None, Option(metavar="FORMAT PATH", help="Also save the scores, for bob, bob-measure or pyeer.")
]


def say(message: str) -> None:
    print(message, file=sys.stderr)


def check_suffix(output: Path, *suffixes: str) -> None:
    if output.suffix.lower() not in suffixes:
        raise ExplorerError(f"The output {output} should end in {' or '.join(suffixes)}.")


def slider_setting(written: str) -> tuple["Slider", float]:
    from explorer.latent.sliders import load_slider

    file, _, amount = written.rpartition("=")
    if not file or not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)", amount):
        raise ExplorerError(f"Write a slider as its file and an amount, such as glasses.json=1, not {written!r}.")
    return load_slider(file), float(amount)


def show_metrics(folder: Path, metrics: "pd.DataFrame") -> None:
    from explorer.dataset.folder import DataSetFolder
    from explorer.report.tables import metrics_table

    print(metrics_table(metrics, "age_group").iloc[:, :7].to_string(index=False))
    say(f"Brackets hold 95% intervals. The findings and the whole report are in {DataSetFolder(folder).report_file}")


@cli.command()
def app(
    workspace: Annotated[
        Path | None, Option(metavar="DIR", help="Holds the data sets. Default: ~/face-explorer.")
    ] = None,
    host: Annotated[str, Option(help="Any other needs a password in FACE_EXPLORER_PASSWORD.")] = "127.0.0.1",
    port: Annotated[int | None, Option(min=1, max=65535, help="Default: the first free one from 7860.")] = None,
    recognizer: OneRecognizer = None,
    generator: GeneratorModel = None,
    boundaries: Boundaries = None,
    device: Device = "auto",
) -> None:
    """Explore, review and build in a browser."""
    from explorer.editor import Rig
    from explorer.ui.page import serve

    serve(workspace, host, port, recognizer, Rig(generator, boundaries, device))


@cli.command()
def face(
    seed: Annotated[int, Option(help="Which person.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.png")],
    age: Annotated[float | None, Option(help="Years, 1 to 80.")] = None,
    race: Annotated[str | None, Option(help=", ".join(RACES))] = None,
    race_amount: Annotated[float, Option(help="How far to go towards the race, 0 to 1.")] = 1.0,
    yaw: Annotated[float | None, Option(help="Degrees, ±40; positive turns the nose to image-left.")] = None,
    pitch: Annotated[float | None, Option(help="Degrees, ±20; positive looks up.")] = None,
    smile: Annotated[float | None, Option(help="-1 (sad) to 1 (smiling).")] = None,
    light: Annotated[float | None, Option(help="-1 to 1; positive brightens image-right.")] = None,
    size: Annotated[int, Option(help="Pixels, 64 to 1024.")] = 1024,
    sliders: Annotated[
        list[str] | None, Option("--slider", metavar="FILE=AMOUNT", help="-3 to 3. At 0 it is only held still.")
    ] = None,
    truncation: Annotated[
        float, Option(min=0, max=1, help="1 gives the seed's face as NVIDIA's code draws it.")
    ] = 0.75,
    generator: GeneratorModel = None,
    boundaries: Boundaries = None,
    device: Device = "auto",
) -> None:
    """Render one face. A setting left out stays as the seed has it."""
    from explorer.latent.settings import Settings

    settings = Settings(age, race, race_amount, yaw, pitch, smile, light, dict(map(slider_setting, sliders or ())))
    check_suffix(output, ".png", ".jpg", ".jpeg")

    from explorer import pictures
    from explorer.editor import Editor
    from explorer.files import write_file
    from explorer.models.generators import load_generator

    if truncation == 1 and settings.is_empty and not settings.sliders:
        # This needs no boundaries, so a new generator can be tried before any are trained.
        model = load_generator(generator, device=device)
        w = model.latents([seed])[0]
    else:
        editor = Editor(boundaries=boundaries, device=device, generator=generator)
        original = editor.original(seed, truncation)
        edited = editor.edit(original, settings)
        model, w = editor.generator, edited.latent
        for sentence in editor.warnings(original, edited):
            say(sentence)
    write_file(output, pictures.encode(model.render(w, size), None if output.suffix.lower() == ".png" else 95))


@cli.command()
def build(
    folder: DataSet,
    subjects: Annotated[int | None, Option(help="Default 12. A multiple of 12 is exactly even.")] = None,
    seed: Annotated[int | None, Option(help="Which people. Default 0.")] = None,
    size: Annotated[int | None, Option(help="Pixels, 64 to 1024. Default 256.")] = None,
    recipe: Annotated[str | None, Option(metavar="FILE", help="A TOML file, or paper, hard or study.")] = None,
    recognizers: Recognizers = None,
    pairs: PairChoice = "study",
    plan_only: Annotated[
        bool, Option("--plan-only", help="Stop once the subjects are chosen, to review them.")
    ] = False,
    generator: GeneratorModel = None,
    boundaries: Boundaries = None,
    device: Device = "auto",
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Render on a Ray cluster: HOST:PORT, or auto.")] = None,
) -> None:
    """Export a balanced data set and its benchmark. Run it again to resume."""
    from explorer import building
    from explorer.dataset.balancing import balance_note
    from explorer.dataset.folder import DataSetFolder
    from explorer.dataset.recipe import load_recipe

    base = load_recipe(recipe) if recipe else DataSetFolder(folder).recipe_or_default()
    chosen = base.changed(subjects=subjects, seed=seed, size=size)
    say(f"{chosen.image_count:,} images. {balance_note(chosen)}")
    where: dict = {"device": device, "ray": ray, "generator": generator, "boundaries": boundaries}
    if plan_only:
        building.plan(folder, chosen, progress, **where)
        say(f"Review the subjects with: face-explorer app --workspace {folder.absolute().parent}")
    else:
        metrics = building.build(folder, chosen, recognizers or (), progress, pairs=pairs, **where)
        show_metrics(folder, metrics)


@cli.command()
def benchmark(
    folder: DataSet,
    recognizers: Recognizers = None,
    scores: Annotated[list[Path] | None, Option(metavar="FILE", help="A system's scores for the pair list.")] = None,
    distances: Annotated[list[Path] | None, Option(metavar="FILE", help="The same, where lower is more alike.")] = None,
    embeddings: Annotated[list[Path] | None, Option(metavar="FILE", help="A system's embeddings: CSV or .npz.")] = None,
    pairs: PairChoice = "study",
    write: Write = None,
) -> None:
    """Score a finished data set again, rendering nothing. Systems that are named together are compared."""
    from explorer import building
    from explorer.benchmark.embedding_files import EmbeddingFile
    from explorer.benchmark.pair_lists import ScoreFile

    systems: list = [*(recognizers or ()), *map(ScoreFile, scores or ()), *map(EmbeddingFile, embeddings or ())]
    systems += [ScoreFile(path, distances=True) for path in distances or ()]
    show_metrics(folder, building.benchmark(folder, systems, progress, pairs=pairs, write=write))


@cli.command()
def pairs(
    folder: DataSet, output: Annotated[Path, Option("--output", "-o", metavar="FILE.csv")], choice: PairChoice = "study"
) -> None:
    """List the pairs for a closed system to score."""
    from explorer import building

    check_suffix(output, ".csv")
    count = building.write_pairs(folder, output, choice)
    say(f"{count:,} pairs. Add a score column, and give the file to benchmark as --scores, with --pairs {choice}.")


@cli.command()
def verify(folder: DataSet) -> None:
    """Check that a data set is whole, balanced and up to date."""
    from explorer import building

    if problems := building.verify(folder, progress):
        raise ExplorerError("\n".join(problems))
    print(f"{folder} is whole.")


@cli.command()
def convert(
    folder: DataSet,
    layout: Annotated[str, Option("--to", metavar="LAYOUT", help="webdataset or insightface.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR")],
) -> None:
    """Copy a data set as WebDataset shards, or as InsightFace's verification pairs."""
    from explorer import converting

    print("\n".join(map(str, converting.convert(folder, layout, output, progress))))


@cli.command()
def download(
    names: Annotated[list[str] | None, Argument(metavar="[MODEL]...", help="Others besides the three usual.")] = None,
) -> None:
    """Fetch the models for a machine with no network, and print the folder to copy there."""
    from explorer.models import store

    print(store.fetch_all(names or ()))


@cli.command()
def measure(
    paths: Annotated[list[Path], Argument(metavar="FILE_OR_DIR...")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.csv")],
    detector: DetectorModel = None,
) -> None:
    """Estimate age, gender, race, pose, smile, light and quality of head portraits."""
    from explorer import measuring
    from explorer.files import write_table

    check_suffix(output, ".csv")
    table = measuring.measure(paths, progress, detector=detector)
    write_table(output, table)
    for problem in filter(None, table["problem"]):
        say(problem)


@cli.command()
def compare(
    first: Annotated[Path, Argument(metavar="IMAGE")],
    second: Annotated[Path, Argument(metavar="IMAGE")],
    recognizer: OneRecognizer = None,
    detector: DetectorModel = None,
) -> None:
    """Print the similarity of two faces, from -1 to 1."""
    from explorer import measuring

    comparison = measuring.compare(first, second, recognizer, detector=detector)
    say(f"Cosine similarity by {comparison.recognizer}:")
    print(f"{comparison.similarity:.4f}")


@cli.command()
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

    from explorer import measuring
    from explorer.files import write_table

    if output:
        check_suffix(output, ".csv")
    nearest, real_nearest, skipped = measuring.leakage(folder, against, recognizer, progress, detector=detector)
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


@cli.command()
def scores(
    file: Annotated[Path, Argument(metavar="FILE", help="A table with score and mated columns, or a file of bob's.")],
    impostors: Annotated[Path | None, Argument(help="PyEER's second file, where FILE is its genuine one.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with rates as fractions.")] = False,
    distances: Annotated[bool, Option("--distances", help="Lower scores mean more alike.")] = False,
    failures: Annotated[bool, Option("--failures", help="Count a missing score as a failed comparison.")] = False,
    write: Write = None,
) -> None:
    """Compute EER, d′ and FNMR from any system's scores."""
    from explorer import scoring

    figures = scoring.scores(file, impostors, distances=distances, failures=failures, write=write)
    print(json.dumps(figures, indent=2) if as_json else "\n".join(scoring.in_words(figures, file.name)))


@cli.command()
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
    from explorer.ageing import study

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


@cli.command()
def train_boundaries(
    generator: GeneratorModel = None,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR")] = Path("trained-boundaries"),
    faces: Annotated[int, Option(help="How many to render and measure for the SVMs.")] = 20_000,
    device: Device = "auto",
) -> None:
    """Fit all that a generator needs for edits and photographs. Run it again to resume."""
    from explorer import preparation

    print(
        "\n".join(preparation.in_words(preparation.train_boundaries(generator, output, faces, progress, device=device)))
    )
    say(f"Saved in {output}")


@cli.command()
def slider(
    source: Annotated[
        Path, Argument(metavar="FILE", help="A CSV with seed and score columns, or a .npy boundary of InterFaceGAN's.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="NAME.json", help="Its name is the slider's.")],
    truncation: Annotated[float, Option(min=0.1, max=1, help="Of the faces that were scored.")] = 0.75,
    generator: GeneratorModel = None,
    boundaries: Boundaries = None,
) -> None:
    """Make a slider of your own from scored seeds, or import one."""
    from explorer import teaching
    from explorer.editor import Editor
    from explorer.files import check_new

    check_suffix(output, ".json")
    check_new(output)
    editor = Editor(boundaries=boundaries, device="cpu", generator=generator)
    made = teaching.make_slider(editor, output.stem, source, truncation)
    made.save(output)
    if made.accuracy is not None:
        print(f"{made.name}: {made.accuracy:.0%} of left-out examples on the right side, of {made.examples:,}")


@cli.command()
def export_boundary(
    name: Annotated[str, Argument(metavar="NAME", help="A boundary, such as age or yaw, or a slider's file.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.npy")],
    generator: GeneratorModel = None,
    boundaries: Boundaries = None,
) -> None:
    """Save a direction in W as InterFaceGAN does."""
    from explorer.editor import Editor
    from explorer.latent.sliders import export_npy, load_slider

    check_suffix(output, ".npy")
    if name.lower().endswith(".json"):
        export_npy(load_slider(name).vectors[1], output)
    else:
        known = Editor(boundaries=boundaries, device="cpu", generator=generator).space.boundaries
        check_choice("boundary", name, known)
        export_npy(known[name].normal, output)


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
