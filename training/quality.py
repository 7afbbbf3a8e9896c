"""Calibrates SER-FIQ to `arcface-mini`: the training photographs' median scores 0.5, and their
tenth and ninetieth percentiles lie as far apart as 0.1 and 0.9 do."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from scipy.special import logit

from explorer.files import write_file
from explorer.models import store
from explorer.models.alignment import align
from explorer.models.quality import CALIBRATION, SerFiq
from training.faces import landmarks_of, read_rgb


def main(work: Path, photographs: int = 2000) -> None:
    faces = pd.read_parquet(work / "faces-photographs.parquet").sample(photographs, random_state=0)
    ser_fiq = SerFiq()
    crops = (align(read_rgb(path), points) for path, points in zip(faces["path"], landmarks_of(faces), strict=True))
    low, midpoint, high = np.quantile([ser_fiq.raw_score(crop)[0] for crop in crops], [0.1, 0.5, 0.9])
    calibration = {"midpoint": round(midpoint, 4), "steepness": round(2 * logit(0.9) / (high - low), 2)}
    write_file(store.shipped("assets") / CALIBRATION, json.dumps(calibration) + "\n")


if __name__ == "__main__":
    typer.run(main)
