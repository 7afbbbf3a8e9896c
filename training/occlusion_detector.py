"""Trains the occlusion detector on model-labelled faces: a small top on an ImageNet ResNet-18's early stages."""

from pathlib import Path

import numpy as np
import torch
import typer
from torch import Tensor, nn

from explorer.core.pictures import resized
from explorer.models import store
from explorer.models.analysis.attributes import OCCLUSIONS
from explorer.models.analysis.occlusion_detector import VIEW_SIZE
from training import labelling_model
from training.edited import load_edited
from training.faces import read_rgb
from training.loop import train
from training.networks import activation, as_batch, conv, export
from training.resnet import Trunk

BATCH, HELD_OUT = 64, 400


def main(work: Path, steps: int = 1200) -> None:
    torch.manual_seed(0)
    faces, trunk = load_edited(work), Trunk().eval().requires_grad_(False)
    wanted = torch.from_numpy(labelling_model.occlusions(work, faces)).float()
    views = [resized(read_rgb(path), VIEW_SIZE) for path in faces["path"]]
    batches = [views[first : first + BATCH] for first in range(0, len(views), BATCH)]
    seen = [torch.cat([trunk(as_batch([view[:, ::side] for view in batch])) for batch in batches]) for side in (1, -1)]
    top = nn.Sequential(
        nn.BatchNorm2d(256), nn.Dropout(0.2), conv(256, 64), activation(), conv(64, 64, 3), activation(),
        nn.Conv2d(64, 64, seen[0].shape[-1], groups=64), nn.Flatten(), nn.Linear(64, len(OCCLUSIONS)),
    )  # fmt: skip

    def losses(step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        rows = rng.integers(HELD_OUT, len(faces), size=BATCH)
        # Squared, since occlusions are rare, and an absolute error would settle for the uncovered median.
        return {"evidence": nn.functional.mse_loss(top(seen[step % 2][rows]), wanted[rows])}

    train(top, losses, steps, 0.004, work / "occlusion-detector.pt")
    found = top(seen[0][:HELD_OUT]).detach()
    for index, name in enumerate(OCCLUSIONS):
        correlation = np.corrcoef(found[:, index], wanted[:HELD_OUT, index])[0, 1]
        print(f"{name}: correlation {correlation:.2f} with the labelling model on {HELD_OUT} held-out faces")
    export(nn.Sequential(trunk, top), VIEW_SIZE, ["evidence"], store.shipped("assets") / "occlusion-detector.onnx")


if __name__ == "__main__":
    typer.run(main)
