"""The judge: linear heads on DINOv2 for age, race and gender. It grades edits and never steers one.

It shares nothing with the meter but the training photographs, and aligns with YuNet.
"""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import typer
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, RidgeCV
from torch import Tensor, nn
from tqdm import tqdm

from explorer import pictures
from explorer.files import cached_arrays
from explorer.groups import RACES
from explorer.models import runtime
from explorer.models.alignment import CROP_SIZE, TEMPLATE, similarity_transform, warp
from training.faces import landmarks_of, read_rgb
from training.photographs import race_name
from training.teachers import Teachers

BACKBONE = "facebook/dinov2-small"
SIDE = 140
LAYERS = (6, 9, 12)
FAIRFACE_A_RACE = 750
UTKFACE_AGE_BANDS = {
    (1, 3): 100,
    (4, 7): 130,
    (8, 12): 160,
    (13, 17): 160,
    (18, 24): 70,
    (25, 40): 70,
    (41, 100): 70,
}


class Backbone(nn.Module):
    def __init__(self) -> None:
        from transformers import Dinov2Model

        super().__init__()
        self.dino = Dinov2Model.from_pretrained(BACKBONE, use_safetensors=True)

    def forward(self, crop: Tensor) -> Tensor:
        x = (crop / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
        states = self.dino(x.permute(0, 3, 1, 2), output_hidden_states=True).hidden_states
        tokens = [self.dino.layernorm(states[layer]) for layer in LAYERS]
        return torch.cat([part for each in tokens for part in (each[:, 0], each[:, 1:].mean(1))], 1)


def _training_photographs(work: Path) -> pd.DataFrame:
    """Even across races, and for UTKFace across ages too, as far as the sets allow."""
    faces = pd.read_parquet(work / "faces-photographs.parquet").sample(frac=1, random_state=0)
    fairface, utkface = (faces[faces["source"] == source] for source in ("fairface", "utkface"))
    parts = [fairface.groupby("race").head(FAIRFACE_A_RACE)]
    for band, count in UTKFACE_AGE_BANDS.items():
        parts.append(utkface[utkface["youngest"].between(*band)].groupby("race", dropna=False).head(count))
    return pd.concat(parts)


class Judge:
    def __init__(self, work: Path) -> None:
        self._work = work
        graph_file = work / "judge" / "backbone.zip"
        if not graph_file.exists():
            runtime.write_zipped_graph(runtime.convert(Backbone(), torch.zeros(1, SIDE, SIDE, 3)), graph_file)
        self._network = runtime.Network(runtime.read_zipped_graph(graph_file), parallel=True)
        self._heads = cached_arrays(work / "judge" / "heads.npz", self._fit)

    def features(self, faces: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        """Of (picture, landmarks) pairs."""

        def one(face: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
            crop = warp(face[0], similarity_transform(face[1], TEMPLATE * SIDE / CROP_SIZE), SIDE)
            return self._network(crop[None].astype(np.float32))[0]

        return np.stack(list(runtime.parallel_map(one, faces)))

    def _fit(self) -> dict[str, np.ndarray]:
        faces = _training_photographs(self._work)
        pairs = zip(map(read_rgb, tqdm(faces["path"], mininterval=20)), landmarks_of(faces), strict=True)
        x = cached_arrays(self._work / "judge" / "features.npz", lambda: {"x": self.features(pairs)})["x"]
        centre, spread = x.mean(0), x.std(0)
        x = (x - centre) / spread
        is_fairface = (faces["source"] == "fairface").to_numpy()
        race = LogisticRegression(C=0.004, max_iter=300).fit(x[is_fairface], faces["race"][is_fairface])
        gender = LogisticRegression(C=0.004, max_iter=300).fit(x, faces["gender"])
        age = RidgeCV(np.geomspace(10, 3000, 8)).fit(x[~is_fairface], np.log(faces["youngest"][~is_fairface] + 3))
        weight = np.vstack([age.coef_, gender.coef_, race.coef_]) / spread
        return {
            "weight": weight,
            "bias": np.hstack([age.intercept_, gender.intercept_, race.intercept_]) - weight @ centre,
        }

    def judge(self, faces: Iterable[tuple[np.ndarray, np.ndarray]]) -> pd.DataFrame:
        outputs = self.features(faces) @ self._heads["weight"].T + self._heads["bias"]
        chances = softmax(outputs[:, 2:], axis=1)
        verdicts = {"age": np.exp(outputs[:, 0]) - 3, "gender": np.where(outputs[:, 1] > 0, "male", "female")}
        return pd.DataFrame(
            verdicts | {"race": np.array(RACES)[chances.argmax(1)]} | dict(zip(RACES, chances.T, strict=True))
        )

    def on_photographs(self, grading: Path, teachers: Teachers) -> dict:
        """Its own accuracy on the grading photographs in which YuNet finds a face."""

        def judged(name: str) -> pd.DataFrame:
            table = pd.read_parquet(grading / f"{name}-val.parquet")
            images = table["jpeg"].map(pictures.decode)
            landmarks = images.map(teachers.landmarks).dropna()
            verdicts = self.judge(zip(images[landmarks.index], landmarks, strict=True)).set_axis(landmarks.index)
            return table.join(verdicts.add_suffix("_judged"), how="inner")

        def grade() -> dict[str, str]:
            fairface, utkface = judged("fairface"), judged("utkface")
            races, errors = fairface["race"].map(race_name), (utkface["age_judged"] - utkface["age"]).abs()
            figures = {
                "race_recall": (races == fairface["race_judged"]).groupby(races).mean().to_dict(),
                "gender": (fairface["gender"].str.lower() == fairface["gender_judged"]).mean(),
                "age_error": errors.mean(),
                "age_error_up_to_16": errors[utkface["age"] <= 16].mean(),
            }
            return {"figures": json.dumps(figures)}

        return json.loads(str(cached_arrays(self._work / "judge" / "grades.npz", grade)["figures"]))


def main(work: Path, teachers: Path, grading: Path) -> None:
    print(json.dumps(Judge(work).on_photographs(grading, Teachers(teachers)), indent=2))


if __name__ == "__main__":
    typer.run(main)
