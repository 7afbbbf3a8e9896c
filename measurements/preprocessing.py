"""How often the benchmark warns of a recogniser's preprocessing, when that is right and when it is wrong."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import exported_subjects, read_metadata
from explorer.models.recognition.loading import load_recognizer
from explorer.models.recognition.preprocessing import COLOURS, SCALES, Preprocessing
from explorer.models.recognition.recognizer import BUILT_IN
from explorer.studies.children import preprocessing
from training.teachers import Teachers

SAMPLES = (preprocessing.FEWEST_SUBJECTS, preprocessing.MOST_SUBJECTS) * 3


def main(data_set: Path, teachers: Path, seed: int = 0) -> None:
    """Both recognisers expect ArcFace's preprocessing, the first row."""
    folder, rng = DataSetFolder(data_set), np.random.default_rng(seed)
    metadata, subjects = read_metadata(folder, preprocessing.COLUMNS), exported_subjects(folder)["subject"]
    recognizers = [load_recognizer(model, True) for model in (BUILT_IN, str(Teachers(teachers).recognizer_path))]
    trials = []
    for count in SAMPLES:
        rows = preprocessing.sample(folder, metadata[metadata["subject"].isin(rng.choice(subjects, count, False))])
        for recognizer, colour, scale in product(recognizers, COLOURS, SCALES):
            given = recognizer.given(Preprocessing(colour, scale))
            trials.append((colour, scale, recognizer.name, bool(preprocessing.doubts(folder, given, rows))))
    table = pd.DataFrame(trials, columns=["colour", "scale", "recognizer", "warned"])
    print(f"Warnings in {len(SAMPLES)} samples")
    print(table.pivot_table("warned", ["colour", "scale"], "recognizer", "sum", sort=False).to_string())


if __name__ == "__main__":
    typer.run(main)
