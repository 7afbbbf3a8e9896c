"""The grading model: small heads on DINOv2 for age, race and gender. It grades edits and never steers one.

It aligns with YuNet. It shares its photographs with the attribute estimator, and the form of its heads
with the labelling model.
"""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import typer
from torch import Tensor, nn

from explorer.core import pictures
from explorer.core.files import cached_arrays
from explorer.core.groups import RACES
from explorer.models.analysis.attributes import demographics_of, race_chances
from training.features import Features
from training.networks import imagenet_scaled
from training.photograph_heads import even_photographs, fit_heads, window
from training.photographs import race_name
from training.teachers import Teachers

BACKBONE = "facebook/dinov2-small"
LAYERS = (6, 9, 12)
SIDE = 126


class Backbone(nn.Module):
    def __init__(self) -> None:
        from transformers import Dinov2Model

        super().__init__()
        self.dino = Dinov2Model.from_pretrained(BACKBONE, use_safetensors=True)

    def forward(self, x: Tensor) -> Tensor:
        states = self.dino(imagenet_scaled(x), output_hidden_states=True).hidden_states
        tokens = [self.dino.layernorm(states[layer]) for layer in LAYERS]
        return torch.cat([part for each in tokens for part in (each[:, 0], each[:, 1:].mean(1))], 1)


class GradingModel:
    def __init__(self, work: Path) -> None:
        self._folder, self._features = work / "grading-model", Features(Backbone(), SIDE)
        faces = even_photographs(work)
        self._heads = fit_heads(self._features.of_table(faces, window, self._folder / "photographs"), faces)

    def grading_model(self, faces: Iterator[tuple[np.ndarray, np.ndarray]]) -> pd.DataFrame:
        attributes = self._heads(torch.from_numpy(self._features.of(faces, window))).numpy()
        return pd.DataFrame(demographics_of(attributes) | dict(zip(RACES, race_chances(attributes).T, strict=True)))

    def on_photographs(self, grading: Path, teachers: Teachers) -> dict:
        """Its own accuracy on the grading photographs in which YuNet finds a face."""

        def graded(name: str) -> pd.DataFrame:
            table = pd.read_parquet(grading / f"{name}-val.parquet")
            images = table["jpeg"].map(pictures.decode)
            landmarks = images.map(teachers.landmarks).dropna()
            verdicts = self.grading_model(zip(images[landmarks.index], landmarks, strict=True)).set_axis(
                landmarks.index
            )
            return table.join(verdicts.add_suffix("_graded"), how="inner")

        def grade() -> dict[str, str]:
            fairface, utkface = graded("fairface"), graded("utkface")
            races, errors = fairface["race"].map(race_name), (utkface["age_graded"] - utkface["age"]).abs()
            figures = {
                "race_recall": (races == fairface["race_graded"]).groupby(races).mean().to_dict(),
                "gender": (fairface["gender"].str.lower() == fairface["gender_graded"]).mean(),
                "age_error": errors.mean(),
                "age_error_up_to_16": errors[utkface["age"] <= 16].mean(),
            }
            return {"figures": json.dumps(figures)}

        key = hashlib.sha256(b"".join(each.numpy().tobytes() for each in self._heads.parameters())).hexdigest()[:16]
        return json.loads(str(cached_arrays(self._folder / f"grades-{key}.npz", grade)["figures"]))


def main(work: Path, teachers: Path, grading: Path) -> None:
    print(json.dumps(GradingModel(work).on_photographs(grading, Teachers(teachers)), indent=2))


if __name__ == "__main__":
    typer.run(main)
