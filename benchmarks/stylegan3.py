"""Times StyleGAN3 on the processor beside NVIDIA's reference path, with the same random weights."""

import importlib
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import typer

from explorer.models.generators.checkpoint_generator import CheckpointGenerator

CONFIGURATIONS = {"T": {}, "R": {"channel_max": 1024, "conv_kernel": 1, "use_radial_filters": True}}


def main(checkout: Path, side: int = 256) -> None:
    """`checkout` is a copy of NVlabs/stylegan3, which needs a setuptools older than 80."""
    sys.path.insert(0, str(checkout))
    # Both projects have a package called training, and only theirs is needed here.
    networks = importlib.import_module("training.networks_stylegan3")
    for name, options in CONFIGURATIONS.items():
        base = (32768 if side == 1024 else 16384) * (2 if name == "R" else 1)
        theirs = networks.Generator(512, 0, 512, side, 3, channel_base=base, **options).eval()
        with tempfile.TemporaryDirectory() as folder:
            torch.save(theirs.state_dict(), path := Path(folder, "random.pt"))
            ours = CheckpointGenerator(path, name, False, None, "cpu")
        with torch.inference_mode():
            started = time.perf_counter()
            reference = theirs(torch.from_numpy(np.random.RandomState(7).randn(1, 512)), None)
            between = time.perf_counter()
            found = ours.synthesis(torch.from_numpy(ours.latents([7])[0]))
        slow, quick = between - started, time.perf_counter() - between
        gap = (found - reference).abs().max()
        print(
            f"{name} at {side} px: {slow:.1f} s for NVIDIA's, {quick:.2f} for ours, "
            f"{slow / quick:.0f}×; differs by {gap:.0e}"
        )


if __name__ == "__main__":
    typer.run(main)
