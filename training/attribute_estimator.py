"""Trains the attribute estimator on top of the early blocks of `training.backbone`."""

import copy
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import typer
from torch import Tensor, nn
from torch.nn import functional

from explorer.models import runtime, store
from explorer.models.analysis.attributes import HAPPY, LEARNT_CHANNELS, LIGHT, MIRROR_SIGNS, PITCH, ROOT_AGE, SAD, YAW
from training.faces import jittered_crop, landmarks_of, load_faces
from training.labels import age_bands_of, demographic_losses, targets_of
from training.loop import train
from training.networks import Backbone, activation, as_batch, conv, export

FROZEN_STAGES = 8
BATCH = 48
TAUGHT_WEIGHTS = {"root_age": 1.5, "light": 1.5}


class AttributeNetwork(nn.Module):
    scale: Tensor
    offset: Tensor

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        stages = list(copy.deepcopy(backbone.stages))
        self.frozen = nn.Sequential(*stages[:FROZEN_STAGES]).requires_grad_(False)
        # A recogniser learns to ignore light and colour, so these get a path of their own.
        self.colour = nn.Sequential(
            nn.AvgPool2d(2), conv(3, 16, 3, 2), activation(), conv(16, 48, 3, 2), activation(), conv(48, 128)
        )
        self.colour.get_parameter("5.weight").data *= 0.1
        pool = nn.Conv2d(512, 512, 7, groups=512)
        nn.init.normal_(pool.weight, 1 / 49, 1 / 49)
        self.top = nn.Sequential(
            *stages[FROZEN_STAGES:], conv(128, 512), activation(), pool, nn.Flatten(),
            nn.LayerNorm(512), nn.Dropout(0.1), nn.Linear(512, len(LEARNT_CHANNELS)),
        )  # fmt: skip
        self.top[-1].get_parameter("weight").data *= 0.1
        scales = {"root_age": 0.7, "yaw": 6, "pitch": 4, "light": 0.25}
        self.register_buffer("scale", torch.tensor([scales.get(name, 1.0) for name in LEARNT_CHANNELS]))
        self.register_buffer("offset", 5.0 * (torch.arange(len(LEARNT_CHANNELS)) == ROOT_AGE))

    def read(self, x: Tensor, features: Tensor) -> Tensor:
        return self.top(features + self.colour(x)) * self.scale + self.offset

    def forward(self, x: Tensor) -> Tensor:
        return self.read(x, self.frozen(x))


def visit_order(faces: pd.DataFrame, length: int) -> np.ndarray:
    """Shuffled passes over the faces, with extra copies of the scarce kinds."""
    schoolchild = (faces["source"] == "utkface") & faces["youngest"].between(4, 19)
    scarce_race = (faces["source"] == "fairface") & (faces["race"] == "middle_eastern")
    copies = (
        1 + schoolchild + (schoolchild & (faces["race"] != "white")) + (scarce_race & (faces["gender"] == "female"))
    )
    rows = np.repeat(np.arange(len(faces)), copies + (faces["source"] == "generated"))
    rng = np.random.default_rng(0)
    return np.concatenate([rng.permutation(rows) for _ in range(length // len(rows) + 1)])[:length]


def fit(model: AttributeNetwork, faces: pd.DataFrame, order: np.ndarray, rate: float, checkpoint: Path) -> None:
    """Visit the faces in `order`, and ship the result."""
    paths, landmarks = faces["path"].to_numpy(), landmarks_of(faces)
    targets, bands = targets_of(faces), torch.from_numpy(age_bands_of(faces))
    taught = faces.reindex(columns=[f"taught_{name}" for name in LEARNT_CHANNELS]).to_numpy(np.float32)
    taught_weights = torch.tensor([TAUGHT_WEIGHTS.get(name, 0.15) for name in LEARNT_CHANNELS])
    model = model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    frozen = runtime.Network(runtime.convert(model.frozen, torch.zeros(BATCH // 6, 3, 112, 112)))

    def losses(step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        rows = order[(step - 1) * BATCH : step * BATCH]
        sides = rng.choice([1, -1], BATCH)
        x = as_batch(
            [jittered_crop(paths[row], landmarks[row], rng)[:, ::side] for row, side in zip(rows, sides, strict=True)]
        )
        features = torch.from_numpy(np.concatenate([frozen(part.contiguous().numpy()) for part in x.chunk(6)]))
        found = model.read(x, features.contiguous(memory_format=torch.channels_last))
        signs = np.where(sides[:, None] < 0, MIRROR_SIGNS, 1)
        wanted, lesson = torch.from_numpy(targets[rows] * signs), torch.from_numpy(taught[rows] * signs)
        known, values = ~wanted.isnan(), wanted.nan_to_num()
        entropy = functional.binary_cross_entropy_with_logits(found, values.clamp(0, 1), reduction="none") * known
        error = (found - values).abs() * known
        departure = functional.smooth_l1_loss(found, lesson.nan_to_num(), reduction="none", beta=0.1) * ~lesson.isnan()
        return demographic_losses(found, wanted, bands[rows]) | {
            "pose": 0.1 * error[:, [YAW, PITCH]].sum(1).mean(),
            "expression": entropy[:, [HAPPY, SAD]].sum(1).mean(),
            "light": 2.5 * error[:, LIGHT].mean(),
            "taught": (departure @ taught_weights).mean(),
        }

    train(model.train(), losses, len(order) // BATCH, rate, checkpoint)
    export(model, 112, ["attributes"], store.shipped("assets") / "attribute-estimator.onnx")


def main(work: Path, steps: int = 3200) -> None:
    torch.manual_seed(0)
    faces, backbone = load_faces(work), Backbone()
    backbone.load_state_dict(torch.load(work / "backbone.pt", weights_only=True)["model"])
    fit(AttributeNetwork(backbone), faces, visit_order(faces, steps * BATCH), 0.002, work / "attribute-estimator.pt")


if __name__ == "__main__":
    typer.run(main)
