"""Times each command and its Python call, on a small and a large input.

A command is timed from its start to its exit, and a call with the package already imported.
"""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import typer
from PIL import Image
from pyarrow import csv

from benchmarks.processes import time_command
from explorer import api
from explorer.dataset.converting import LAYOUTS
from explorer.models.analysis.face_detector import BUILT_IN as DETECTOR
from explorer.models.recognition.recognizer import BUILT_IN
from explorer.photos.reading import SUFFIXES


class Sizes(NamedTuple):
    picture: int
    photographs: int
    photograph_side: int
    scores: int
    scored_seeds: int
    aged: int


SMALL, LARGE = Sizes(256, 2, 256, 1000, 60, 2), Sizes(1024, 1000, 7000, 5_000_000, 20_000, 40)


class Case(NamedTuple):
    arguments: list[object]
    call: Callable[[], object] | None
    note: str = ""


def child(size: int) -> np.ndarray:
    editor = api.Editor()
    return editor.generator.render(editor.edit(editor.original(14), api.Settings(age=6, yaw=10)).latent, size)


def copied(photographs: list[Path], folder: Path) -> Path:
    folder.mkdir()
    for number, path in enumerate(photographs):
        shutil.copy(path, folder / f"{number}{path.suffix}")
    return folder


def simulated_scores(mated: np.ndarray) -> np.ndarray:
    return np.random.default_rng().normal(0.6 * mated, 0.1).round(6)


def on_files(photographs: list[Path], sizes: Sizes, folder: Path) -> Iterator[Case]:
    face = ["--seed", 14, "--age", 6, "--yaw", 10, "--size", sizes.picture, "-o", folder / "face.png"]
    yield Case(["face", *face], partial(child, sizes.picture))

    faces, found = copied(photographs[: sizes.photographs], folder / "faces"), ["--detector", DETECTOR]
    yield Case(["measure", faces, "-o", folder / "read.csv", *found], partial(api.measure, [faces], detector=DETECTOR))

    portrait, models = folder / "portrait.jpg", ["--recognizer", BUILT_IN, *found]
    Image.fromarray(child(1024)).resize((sizes.photograph_side,) * 2).save(portrait)
    compare = partial(api.compare, portrait, portrait, BUILT_IN, detector=DETECTOR)
    yield Case(["compare", portrait, portrait, *models], compare)

    mated, scores = 1 * (np.arange(sizes.scores) % 10 == 0), folder / "scores.csv"
    pd.DataFrame({"score": simulated_scores(mated), "mated": mated}).to_csv(scores, index=False)
    yield Case(["scores", scores], partial(api.scores, scores))

    editor, seeds, marks = api.Editor(), range(sizes.scored_seeds), folder / "marks.csv"
    smiles = editor.space.boundaries["happy"].distance(editor.generator.latents(seeds))
    pd.DataFrame({"seed": seeds, "score": smiles}).to_csv(marks, index=False)
    yield Case(["slider", marks, "-o", folder / "mine.json"], lambda: api.make_slider(api.Editor(), "mine", marks))

    adults = copied(photographs[: sizes.aged], folder / "adults")
    study = partial(api.ageing, adults, folder / "called", BUILT_IN, ages=(20, 80), detector=DETECTOR)
    yield Case(["ageing", adults, "-o", folder / "study", "--ages", 20, 80, *models], study)


def on_a_data_set(data_set: Path, photographs: list[Path], sizes: Sizes, folder: Path) -> Iterator[Case]:
    yield Case(["verify", data_set], partial(api.verify, data_set))

    for layout in LAYOUTS:
        copy = folder / layout
        yield Case(["convert", data_set, "--to", layout, "-o", copy], None, layout)
        shutil.rmtree(copy)

    faces = copied(photographs[: sizes.photographs], folder / "real")
    leakage = partial(api.leakage, data_set, faces, BUILT_IN, detector=DETECTOR)
    yield Case(["leakage", data_set, "--against", faces, "--recognizer", BUILT_IN, "--detector", DETECTOR], leakage)

    pairs, sparse = folder / "pairs.csv", ["--pairs", "sparse"]
    yield Case(["pairs", data_set, "-o", pairs, *sparse], None)
    listed = csv.read_csv(pairs)
    csv.write_csv(listed.append_column("score", [simulated_scores(listed["mated"].to_numpy())]), pairs)
    yield Case(["benchmark", data_set, "--scores", pairs, *sparse], None, f"of {len(listed):,} listed scores")

    benchmark = ["benchmark", data_set, "--recognizer", BUILT_IN]
    yield Case([*benchmark, "--pairs", "exhaustive"], None, "of all pairs")
    yield Case(benchmark, partial(api.benchmark, data_set, BUILT_IN))
    yield Case(["build", data_set, "--plan-only"], partial(api.plan, data_set), "of the plan")
    yield Case(["build", data_set], partial(api.build, data_set))


def print_times(cases: Iterator[Case], size: str) -> None:
    for arguments, call, note in cases:
        title = f"{arguments[0]} {note}".strip()
        line = "{}, {}: {:.2f} s and {:.2f} GB".format(title, size, *time_command(*arguments))
        if call:
            started = time.perf_counter()
            call()
            line += f"; from Python {time.perf_counter() - started:.2f} s"
        print(line, flush=True)


def main(photographs: Path, small: Path | None = None, large: Path | None = None, files: bool = True) -> None:
    """`--small` and `--large` are finished data sets, whose reports are replaced. `--no-files` times only those."""
    paths = sorted(path for path in photographs.rglob("*") if path.suffix.lower() in SUFFIXES)
    print("--help: {:.2f} s".format(*time_command("--help")))
    for name, data_set, sizes in (("small", small, SMALL), ("large", large, LARGE)):
        with tempfile.TemporaryDirectory() as folder:
            if files:
                print_times(on_files(paths, sizes, Path(folder)), name)
            if data_set:
                print_times(on_a_data_set(data_set, paths, sizes, Path(folder)), name)


if __name__ == "__main__":
    typer.run(main)
