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

from benchmarks.processes import time_command
from explorer import api
from explorer.models.recognizer import BUILT_IN
from explorer.photographs import SUFFIXES


class Sizes(NamedTuple):
    picture: int
    photographs: int
    photograph_side: int
    scores: int


SMALL, LARGE = Sizes(256, 2, 256, 1000), Sizes(1024, 1000, 7000, 5_000_000)
Case = tuple[list[object], Callable[[], object] | None]


def child(size: int) -> np.ndarray:
    editor = api.Editor()
    return editor.generator.render(editor.edit(editor.original(14), api.Settings(age=6, yaw=10)).latent, size)


def cases(data_set: Path, photographs: list[Path], sizes: Sizes, folder: Path) -> Iterator[Case]:
    faces, portrait, scores = folder / "faces", folder / "portrait.jpg", folder / "scores.csv"
    faces.mkdir()
    for number, path in enumerate(photographs[: sizes.photographs]):
        shutil.copy(path, faces / f"{number}{path.suffix}")
    Image.fromarray(child(1024)).resize((sizes.photograph_side,) * 2).save(portrait)
    mated = np.arange(sizes.scores) % 10 == 0
    pd.DataFrame({"score": np.random.default_rng().normal(0.6 * mated, 0.1).round(6), "mated": 1 * mated}).to_csv(
        scores, index=False
    )

    face = ["--seed", 14, "--age", 6, "--yaw", 10, "--size", sizes.picture, "-o", folder / "face.png"]
    yield ["face", *face], partial(child, sizes.picture)
    yield ["measure", faces, "-o", folder / "measured.csv"], partial(api.measure, [faces])
    yield ["compare", portrait, portrait, "--recognizer", BUILT_IN], partial(api.compare, portrait, portrait, BUILT_IN)
    yield ["scores", scores], partial(api.scores, scores)
    yield ["verify", data_set], partial(api.verify, data_set)
    yield ["benchmark", data_set], partial(api.benchmark, data_set)
    yield ["leakage", data_set, "--against", faces], partial(api.leakage, data_set, faces)
    yield ["build", data_set, "--plan-only"], partial(api.plan, data_set)
    yield ["build", data_set], partial(api.build, data_set)


def main(small: Path, large: Path, photographs: Path) -> None:
    """`small` and `large` are finished data sets, so `build` times a run that finds nothing to do."""
    files = sorted(path for path in photographs.rglob("*") if path.suffix.lower() in SUFFIXES)
    print("--help: {:.2f} s".format(*time_command("--help")))
    for name, data_set, sizes in (("small", small, SMALL), ("large", large, LARGE)):
        with tempfile.TemporaryDirectory() as folder:
            for arguments, call in cases(data_set, files, sizes, Path(folder)):
                title = "plan" if "--plan-only" in arguments else arguments[0]
                line = "{}, {}: {:.2f} s and {:.2f} GB".format(title, name, *time_command(*arguments))
                if call:
                    started = time.perf_counter()
                    call()
                    line += f"; from Python {time.perf_counter() - started:.2f} s"
                print(line, flush=True)


if __name__ == "__main__":
    typer.run(main)
