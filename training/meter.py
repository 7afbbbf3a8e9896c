"""Trains the meter on top of the early blocks of the recogniser's second training stage."""

import copy
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import typer
from torch import Tensor, nn
from torch.nn import functional

from explorer.groups import RACES
from explorer.models import runtime, store
from explorer.readings import (
    HAPPY,
    LEARNT_CHANNELS,
    LIGHT,
    MALE,
    MIRROR_SIGNS,
    PITCH,
    RACE,
    ROOT_AGE,
    SAD,
    YAW,
)
from training.faces import jittered_crop, landmarks_of, load_faces
from training.loop import train
from training.networks import ArcFaceMini, activation, as_batch, conv, export

FROZEN_STAGES = 8
BATCH = 48
# DPR's left-right harmonic at a light of 1: clearly lit from one side.
HARMONIC_AT_FULL_LIGHT = 0.25
# UTKFace has no label for these two, and files many of their faces under White.
UTK_WHITE = ("white", "middle_eastern", "latino_hispanic")


class MeterNetwork(nn.Module):
    scale: Tensor
    offset: Tensor

    def __init__(self, recognizer: ArcFaceMini) -> None:
        super().__init__()
        stages = list(copy.deepcopy(recognizer.stages))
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


def targets_of(faces: pd.DataFrame) -> np.ndarray:
    """A row a face in the meter's channels, NaN where unknown. Race channels mark possible races."""
    targets = pd.DataFrame(np.nan, faces.index, list(LEARNT_CHANNELS))
    targets[["yaw", "pitch", "happy", "sad"]] = faces[["yaw", "pitch", "happy", "sad"]]
    targets["light"] = faces["light"] / HARMONIC_AT_FULL_LIGHT
    targets["male"] = faces["gender"].map({"female": 0.0, "male": 1.0})
    loosely_white = (faces["source"] == "utkface") & (faces["race"] == "white")
    for race in RACES:
        possible = (faces["race"] == race) | (loosely_white & (race in UTK_WHITE))
        targets[race] = possible.astype(float).where(faces["race"].notna())
    return targets.to_numpy(np.float32)


def visit_order(faces: pd.DataFrame, length: int) -> np.ndarray:
    """Shuffled passes over the faces, with extra copies of the scarce kinds."""
    schoolchild = (faces["source"] == "utkface") & faces["youngest"].between(4, 19)
    scarce_race = (faces["source"] == "fairface") & (faces["race"] == "middle_eastern")
    copies = (
        1 + schoolchild + (schoolchild & (faces["race"] != "white")) + (scarce_race & (faces["gender"] == "female"))
    )
    rows = np.repeat(np.arange(len(faces)), copies + (faces["source"] == "generated"))
    rng = np.random.default_rng(0)
    return np.concatenate([rng.permutation(rows) for _ in range(length // len(rows) + 1)])


def main(work: Path, steps: int = 3200) -> None:
    torch.manual_seed(0)
    faces = load_faces(work)
    paths, landmarks, all_targets = faces["path"].to_numpy(), landmarks_of(faces), targets_of(faces)
    all_bands = np.sqrt(faces[["youngest", "oldest"]].to_numpy(np.float32))
    order = visit_order(faces, steps * BATCH)
    recognizer = ArcFaceMini()
    recognizer.load_state_dict(torch.load(work / "recognizer-2.pt", weights_only=True)["model"])
    model = MeterNetwork(recognizer).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    frozen = runtime.Network(runtime.convert(model.frozen, torch.zeros(BATCH // 6, 3, 112, 112)))

    def losses(step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        rows = order[(step - 1) * BATCH : step * BATCH]
        sides = rng.choice([1, -1], BATCH)
        x = as_batch(
            [jittered_crop(paths[row], landmarks[row], rng)[:, ::side] for row, side in zip(rows, sides, strict=True)]
        )
        features = torch.from_numpy(np.concatenate([frozen(part.contiguous().numpy()) for part in x.chunk(6)]))
        found = model.read(x, features.contiguous(memory_format=torch.channels_last))
        wanted = torch.from_numpy(all_targets[rows] * np.where(sides[:, None] < 0, MIRROR_SIGNS, 1))
        known, wanted = ~wanted.isnan(), wanted.nan_to_num()

        bands = torch.from_numpy(all_bands[rows])
        aged, bands = ~bands[:, 0].isnan(), bands.nan_to_num()
        age = found[:, ROOT_AGE]
        outside = (age - age.detach().clamp(bands[:, 0], bands[:, 1])).abs()
        log_races = found[:, RACE].log_softmax(1)
        possible = (log_races - 30 * (1 - wanted[:, RACE])).logsumexp(1)
        entropy = functional.binary_cross_entropy_with_logits(found, wanted.clamp(0, 1), reduction="none") * known
        error = (found - wanted).abs() * known
        return {
            "age": ((outside + 0.25 * (age - bands.mean(1)).abs()) * aged).mean(),
            "gender": 1.5 * entropy[:, MALE].mean(),
            "race": ((-0.97 * possible - 0.03 * log_races.mean(1)) * known[:, RACE.start]).mean(),
            "pose": 0.1 * error[:, [YAW, PITCH]].sum(1).mean(),
            "expression": entropy[:, [HAPPY, SAD]].sum(1).mean(),
            "light": 2.5 * error[:, LIGHT].mean(),
        }

    train(model.train(), losses, steps, 0.002, work / "meter.pt")
    export(model, 112, ["reading"], store.shipped("assets") / "meter.onnx")


if __name__ == "__main__":
    typer.run(main)
