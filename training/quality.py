"""Calibrates SER-FIQ to `arcface-mini`: the training photographs' median scores 0.5, and their
tenth and ninetieth percentiles lie as far apart as 0.1 and 0.9 do."""

import json
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import typer
from scipy.special import logit

from explorer.core.files import write_file
from explorer.models import store
from explorer.models.analysis.alignment import align
from explorer.models.recognition.loading import load_recognizer
from explorer.models.recognition.quality import CALIBRATION, SerFiq
from explorer.models.recognition.recognizer import BUILT_IN
from training.faces import landmarks_of, read_rgb

BLUR_DIRECTIONS = 16
BLUR_SIGMAS = (3, 10)


def blur_directions(crops: list[np.ndarray]) -> np.ndarray:
    recognizer, sigmas = load_recognizer(BUILT_IN), np.linspace(*BLUR_SIGMAS, len(crops))
    blurred = [
        recognizer.embed(cv2.GaussianBlur(crop, (0, 0), sigma)) for crop, sigma in zip(crops, sigmas, strict=True)
    ]
    return np.linalg.svd(np.array(blurred, float), full_matrices=False).Vh[:BLUR_DIRECTIONS].round(4)


def main(work: Path, photographs: int = 2000) -> None:
    faces = pd.read_parquet(work / "faces-photographs.parquet").sample(photographs, random_state=0)
    crops = list(map(align, map(read_rgb, faces["path"]), landmarks_of(faces)))
    directions = blur_directions(crops)
    ser_fiq = SerFiq(directions)
    low, midpoint, high = np.quantile([ser_fiq.raw_score(crop)[0] for crop in crops], [0.1, 0.5, 0.9])
    calibration = {"midpoint": round(midpoint, 4), "steepness": round(2 * logit(0.9) / (high - low), 2)}
    calibration["blur_directions"] = directions.tolist()
    write_file(store.shipped("assets") / CALIBRATION, json.dumps(calibration) + "\n")


if __name__ == "__main__":
    typer.run(main)
