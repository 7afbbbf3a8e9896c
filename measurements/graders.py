"""Measures generated pictures with models that steered nothing: the grading model and the outside models."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from explorer.models.analysis.alignment import align
from explorer.models.analysis.attribute_estimator import colours
from explorer.models.analysis.landmark_detector import GENERATED_LANDMARKS
from explorer.models.recognition.loading import load_recognizer
from explorer.models.recognition.recognizer import BUILT_IN
from measurements.grading_model import GradingModel
from training.labels import HARMONIC_AT_FULL_LIGHT
from training.teachers import Teachers


class Graders:
    def __init__(self, work: Path, teachers: Path) -> None:
        self.grading_model, self.teachers = GradingModel(work), Teachers(teachers)
        self._recognizers = {
            "second": load_recognizer(str(self.teachers.recognizer_path)),
            "built_in": load_recognizer(BUILT_IN),
        }

    def grade(self, images: Sequence[np.ndarray], light: bool = False) -> pd.DataFrame:
        """A row a picture. Where YuNet finds no face, the picture is graded as it is framed."""
        found = map(self.teachers.landmarks, images)
        landmarks = [GENERATED_LANDMARKS * len(images[0]) if points is None else points for points in found]
        crops = list(map(align, images, landmarks))
        table = self.grading_model.grading_model(zip(images, landmarks, strict=True))
        table = table.join(pd.DataFrame(map(self.teachers.pose_and_expression, images)).astype(float))
        table["skin"] = [colours(crop)[:3] for crop in crops]
        for name, recognizer in self._recognizers.items():
            table[name] = list(map(recognizer.embed, crops))
        if light:
            table["light"] = [self.teachers.light(image) / HARMONIC_AT_FULL_LIGHT for image in images]
        return table
