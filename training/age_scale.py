"""Prints the median age of the adults whose portraits give each reading, for `explorer/ageing/apparent_age.py`."""

from pathlib import Path

import numpy as np
import pandas as pd
import typer

from explorer.ageing.folder import AGES
from explorer.models.alignment import portrait
from explorer.models.camera import Camera
from explorer.models.mobile_generator import MobileGenerator
from explorer.models.runtime import parallel_map
from explorer.readings import age_of
from training.faces import landmarks_of, read_rgb

PORTRAITS, NEAREST = 4000, 120


def main(work: Path) -> None:
    faces = pd.read_parquet(work / "faces-photographs.parquet").query("source == 'utkface' and youngest >= 15")
    faces, camera = faces.sample(PORTRAITS, random_state=0), Camera(MobileGenerator(parallel=True))
    portraits = map(portrait, map(read_rgb, faces["path"]), landmarks_of(faces))
    readings = age_of(np.array([shot.reading for shot in parallel_map(camera.measure, portraits)]))
    for reading in AGES[:-1]:
        print(f"{reading}: {faces['youngest'].iloc[np.argsort(np.abs(readings - reading))[:NEAREST]].median():.0f}")


if __name__ == "__main__":
    typer.run(main)
