"""Prints what the meter reads on portraits of adults of each age, for `explorer/ageing/apparent_age.py`."""

from pathlib import Path

import numpy as np
import pandas as pd
import typer

from explorer.ageing.folder import AGES
from explorer.models.alignment import portrait
from explorer.models.camera import Camera
from explorer.models.mobile_generator import MobileGenerator
from explorer.readings import age_of
from training.faces import landmarks_of, read_rgb

WITHIN, EACH = 2, 200


def main(work: Path) -> None:
    faces, camera = (
        pd.read_parquet(work / "faces-photographs.parquet").query("source == 'utkface'"),
        Camera(MobileGenerator()),
    )
    for age in AGES:
        some = faces[(faces["youngest"] - age).abs() <= WITHIN].sample(EACH, random_state=0)
        readings = [
            camera.measure(portrait(read_rgb(path), points)).reading
            for path, points in zip(some["path"], landmarks_of(some), strict=True)
        ]
        print(f"{age}: {age_of(np.array(readings)).mean() + age - some['youngest'].mean():.1f}")


if __name__ == "__main__":
    typer.run(main)
