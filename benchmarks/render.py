"""Times our 1024 px render beside the maker's OpenVINO graph, in one run on the same cores.

Each runs at its best of every precision that the processor
has, for one face at a time and for a stream of faces on all cores. Rounds alternate between them,
so that a change in the machine's load falls on both.
"""

import time
from collections.abc import Callable

import numpy as np
import typer

from explorer.models import runtime
from explorer.models.generator import Generator
from explorer.models.mobilestylegan_weights import makers_graph

Render = Callable[[np.ndarray], np.ndarray]


def contenders(parallel: bool, precision: str) -> dict[str, Render]:
    ours = Generator(parallel, precision)
    makers = runtime.Network(makers_graph(ours.wheel, "SynthesisNetwork"), precision, parallel)
    # The maker's graph is spared the conversion to bytes, which ours includes.
    return {"maker": lambda w: makers(w[None]), "ours": lambda w: ours.render(w, 1024)}


def seconds_a_face(render: Render, latents: np.ndarray, parallel: bool) -> float:
    started = time.perf_counter()
    for _ in (runtime.parallel_map if parallel else map)(render, latents):
        pass
    return (time.perf_counter() - started) / len(latents)


def main(rounds: int = 7, faces: int = 8) -> None:
    print(runtime.core().get_property("CPU", "FULL_DEVICE_NAME"), f"- {runtime.WORKERS} streams")
    latents = Generator().latents(np.random.default_rng().integers(2**31, size=faces))
    for mode, parallel in (("One face at a time", False), ("A stream of faces", True)):
        best = {"maker": np.inf, "ours": np.inf}
        for precision in ("f32", "bf16") if runtime.has_bf16() else ("f32",):
            renders = contenders(parallel, precision)
            times = [
                [seconds_a_face(render, latents, parallel) for render in renders.values()] for _ in range(rounds + 1)
            ]
            for name, median in zip(renders, np.median(times[1:], axis=0), strict=True):
                print(f"  {name}, {precision}: {median * 1000:.0f} ms")
                best[name] = min(best[name], median)
        print(f"{mode}: {best['maker'] / best['ours']:.2f} times as fast as the maker's")


if __name__ == "__main__":
    typer.run(main)
