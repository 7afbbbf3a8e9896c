"""Compares freshly trained boundaries of the default generator with the shipped ones."""

from pathlib import Path

import numpy as np
import typer

from explorer import api


def main(boundaries: Path) -> None:
    shipped, fresh = api.Editor(), api.Editor(boundaries=boundaries)
    latents = shipped.generator.latents(range(5000))
    for name, ours in shipped.space.boundaries.items():
        other = fresh.space.boundaries[name]
        correlation = np.corrcoef(ours.distance(latents), other.distance(latents))[0, 1]
        print(f"{name}: cosine {ours.normal @ other.normal:.3f}; distances correlate at {correlation:.3f}")


if __name__ == "__main__":
    typer.run(main)
