"""Trains the occlusion detector on model-labelled faces: small tops on an ImageNet ResNet-18's early stages."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
import typer
from torch import Tensor, nn

from explorer.core.pictures import resized
from explorer.models import store
from explorer.models.analysis.attributes import ADULT_TRAITS, OCCLUSIONS
from explorer.models.analysis.occlusion_detector import VIEW_SIZE
from training import labelling_model
from training.edited import load_edited
from training.faces import read_rgb
from training.loop import train
from training.networks import activation, as_batch, conv, export
from training.resnet import Trunk

BATCH, HELD_OUT = 64, 400


class Tops(nn.ModuleList):
    """Each reads the same features, and their outputs are joined."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([top(x) for top in self], 1)


def new_top(outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.BatchNorm2d(256), nn.Dropout(0.2), conv(256, 64), activation(), conv(64, 64, 3), activation(),
        nn.Conv2d(64, 64, VIEW_SIZE // 16, groups=64), nn.Flatten(), nn.Linear(64, outputs),
    )  # fmt: skip


def features(trunk: Trunk, faces: pd.DataFrame) -> list[Tensor]:
    """Of the pictures as they are, and mirrored."""
    views = [resized(read_rgb(path), VIEW_SIZE) for path in faces["path"]]
    batches = [views[first : first + BATCH] for first in range(0, len(views), BATCH)]
    return [torch.cat([trunk(as_batch([view[:, ::side] for view in batch])) for batch in batches]) for side in (1, -1)]


def fitted_top(seen: list[Tensor], wanted: pd.DataFrame, steps: int, checkpoint: Path) -> nn.Module:
    top, values = new_top(wanted.shape[1]), torch.tensor(wanted.to_numpy()).float()

    def losses(step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        rows = rng.integers(HELD_OUT, len(wanted), size=BATCH)
        # Squared, since these things are rare, and an absolute error would settle for the plain median.
        return {"evidence": nn.functional.mse_loss(top(seen[step % 2][rows]), values[rows])}

    train(top, losses, steps, 0.004, checkpoint)
    found = pd.DataFrame(top(seen[0][:HELD_OUT]).detach().numpy(), columns=wanted.columns)
    print(f"Correlation with the labelling model on {HELD_OUT} held-out faces:\n{found.corrwith(wanted).round(2)}")
    return top


def main(work: Path, steps: int = 1200) -> None:
    torch.manual_seed(0)
    faces, trunk = load_edited(work), Trunk().eval().requires_grad_(False)
    wanted, seen = labelling_model.whole_picture_evidence(work, faces), features(trunk, faces)
    kinds = {"occlusions": OCCLUSIONS, "traits": ADULT_TRAITS}
    tops = Tops(fitted_top(seen, wanted[list(names)], steps, work / f"{kind}.pt") for kind, names in kinds.items())
    export(nn.Sequential(trunk, tops), VIEW_SIZE, ["evidence"], store.shipped("assets") / "occlusion-detector.onnx")


if __name__ == "__main__":
    typer.run(main)
