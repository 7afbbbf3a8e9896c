"""Scores real adult strangers with `arcface-mini`, for the calibration of synthetic people. No child is scored."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from explorer.core.files import sha256, write_file
from explorer.core.groups import ADULT_AGE, CELLS
from explorer.models import store
from explorer.models.analysis.alignment import align
from explorer.models.recognition.loading import load_recognizer
from explorer.models.recognition.real_adults import REAL_ADULTS, STRANGER_QUANTILE, stranger_scores
from explorer.models.recognition.recognizer import BUILT_IN
from training.faces import landmarks_of, read_rgb
from training.recognizer import TEACHER

OLDEST, A_CELL = 59, 250
FMRS = ("0.01", "0.001")


def main(work: Path, teachers: Path) -> None:
    faces, recognizer = pd.read_parquet(work / "faces-photographs.parquet"), load_recognizer(BUILT_IN)
    # UTKFace repeats people, and lacks two of the races.
    adults = faces.query(f"source == 'fairface' and youngest >= {ADULT_AGE} and oldest <= {OLDEST}")
    strangers: dict[str, dict[str, float]] = {}
    everyone = []
    for race, gender in CELLS:
        rows = adults[(adults["race"] == race) & (adults["gender"] == gender)][:A_CELL]
        everyone.append(
            np.stack(list(map(recognizer.embed, map(align, map(read_rgb, rows["path"]), landmarks_of(rows)))))
        )
        score = np.quantile(stranger_scores(everyone[-1]), STRANGER_QUANTILE)
        strangers.setdefault(race, {})[gender] = round(float(score), 3)
    scores = stranger_scores(np.concatenate(everyone))
    thresholds = {fmr: round(float(np.quantile(scores, 1 - float(fmr))), 3) for fmr in FMRS}
    recognizers = {recognizer.sha256: BUILT_IN, sha256(teachers / TEACHER): "Espressif's MobileFaceNet"}
    content = json.dumps({"recognizers": recognizers, "strangers": strangers, "thresholds": thresholds}, indent=1)
    write_file(store.shipped("assets") / REAL_ADULTS, content + "\n")


if __name__ == "__main__":
    typer.run(main)
