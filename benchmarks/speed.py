"""Times rendering, previews, a build and the app beside the maker's OpenVINO graph, in one run.

The baseline takes its best precision, and all the cores. The renders alternate with it, so that a
change in the machine's load falls on both, and the seeds are fresh at every run. With ONEDNN_MAX_CPU_ISA=AVX2
in the environment, both keep to the instructions of an older processor.
"""

import secrets
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import typer
from threadpoolctl import threadpool_limits

from benchmarks.baseline import Maker, plain_script
from benchmarks.processes import time_command
from benchmarks.sliders import click_sliders, opened_app
from explorer import api
from explorer.core.parallel import parallel_map
from explorer.editing.training.boundaries import random_settings
from explorer.models import runtime, store
from explorer.models.generators.mobile_generator import MobileGenerator
from explorer.models.recognition.loading import load_recognizer
from explorer.models.recognition.recognizer import BUILT_IN
from explorer.ui.explore.explorer import Explorer

ROUNDS, FACES = 5, 8
SCRIPT_FACES = 120
Work = Callable[[np.ndarray], object]


def fresh_latents(count: int) -> np.ndarray:
    return MobileGenerator().latents(np.random.default_rng().integers(2**31, size=count))


def seconds_each(works: list[Work], parallel: bool) -> np.ndarray:
    """For a face, by each of `works`: the median of the rounds after the first."""
    latents = fresh_latents(FACES)

    def timed(work: Work) -> float:
        started = time.perf_counter()
        list(parallel_map(work, latents) if parallel else map(work, latents))
        return (time.perf_counter() - started) / FACES

    return np.median([list(map(timed, works)) for _ in range(ROUNDS + 1)][1:], axis=0)


def best_maker(parallel: bool) -> Maker:
    makers = [Maker(precision, parallel) for precision in {"f32", runtime.quickest_precision()}]
    return makers[seconds_each([maker.render for maker in makers], parallel).argmin()]


def report(work: str, baseline: float, ours: float) -> None:
    print(
        f"{work}: {baseline * 1000:.1f} ms for the baseline, {ours * 1000:.1f} for ours, {baseline / ours:.1f}×",
        flush=True,
    )


def time_renders(maker: Maker, parallel: bool) -> None:
    ours, mode = MobileGenerator(parallel, device="cpu"), "in a stream" if parallel else "alone"
    report(f"A 1024 px face, {mode}", *seconds_each([maker.render, lambda w: ours.render(w, 1024)], parallel))
    report(f"A 256 px face, {mode}", *seconds_each([maker.shrunk, ours.render], parallel))


def time_previews(maker: Maker) -> float:
    """Several sliders are moved at once. Returns the time of one render by the maker's graph."""
    explorer = Explorer(api.Editor(device="cpu"), load_recognizer(BUILT_IN), store.cache_folder())
    rng, seed = np.random.default_rng(), secrets.randbelow(2**31)
    with threadpool_limits(1, "blas"):
        render, shrunk, preview = seconds_each(
            [maker.render, maker.shrunk, lambda w: explorer.preview(seed, random_settings(rng))], False
        )
    report("A slider preview", shrunk, preview)
    return render


def time_build(maker: Maker, teachers: Path, subjects: int, folder: Path, output: Path) -> None:
    """The command from its start to its exit, against the script's loop alone, run before and after."""

    def script() -> float:
        latents, started = fresh_latents(SCRIPT_FACES), time.perf_counter()
        plain_script(maker, teachers, latents, folder)
        return (time.perf_counter() - started) / SCRIPT_FACES

    options = ["--subjects", subjects, "--seed", secrets.randbelow(2**31), "--recognizer", BUILT_IN, "--device", "cpu"]
    for precision in ("f32", "int8"):  # Converted once for each installation, like the maker's graph.
        MobileGenerator(precision=precision, device="cpu").render(fresh_latents(1)[0])
    before = script()
    seconds, peak = time_command("build", output, *options)
    print(f"The build took {seconds / 60:.1f} minutes, and {peak:.2f} GB at its peak")
    an_image = seconds / api.Recipe(subjects=subjects).image_count
    report(f"An image of a build of {subjects} subjects", min(before, script()), an_image)


def main(teachers: Path, subjects: int = 48, keep: Path | None = None) -> None:
    """`--keep` is a new folder for the data set. With `--subjects 0` none is built."""
    if keep and keep.exists():
        raise typer.BadParameter(f"{keep} exists, and a resumed build would be timed as a whole one.")
    print(runtime.core().get_property("CPU", "FULL_DEVICE_NAME"), f"- {runtime.quickest_precision()}")
    alone, streamed = best_maker(False), best_maker(True)
    time_renders(alone, False)
    time_renders(streamed, True)
    a_render = time_previews(alone)
    with tempfile.TemporaryDirectory() as folder:
        with opened_app(Path(folder, "workspace")) as page:
            preview, full = click_sliders(page)
        report("A slider's release to its preview, in Chromium", a_render, preview)
        report("A slider's release to the full picture", a_render, full)
        if subjects:
            time_build(streamed, teachers, subjects, Path(folder), keep or Path(folder, "built"))


if __name__ == "__main__":
    typer.run(main)
