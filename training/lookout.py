"""Trains the lookout on the tutor's labels: a small top on the early stages of an ImageNet ResNet-18."""

from pathlib import Path

import numpy as np
import torch
import typer
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from explorer.models import store
from explorer.models.generator import resized
from explorer.models.lookout import VIEW_SIZE
from explorer.readings import COVERINGS
from training import tutor
from training.edited import load_edited
from training.faces import read_rgb
from training.loop import train
from training.networks import activation, as_batch, conv, export, imagenet_scaled

BACKBONE = "timm/resnet18.a1_in1k"
BATCH, HELD_OUT = 64, 400


class Residual(nn.Module):
    """Under the names that the published weights have."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        shrink = nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs))
        self.downsample = shrink if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return (self.downsample(x) + self.bn2(self.conv2(self.bn1(self.conv1(x)).relu()))).relu()


class Trunk(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Residual(64, 64), Residual(64, 64))
        self.layer2 = nn.Sequential(Residual(64, 128), Residual(128, 128))
        self.layer3 = nn.Sequential(Residual(128, 256))
        published = load_file(hf_hub_download(BACKBONE, "model.safetensors"))
        self.load_state_dict({name: published[name] for name in self.state_dict()})

    def forward(self, x: Tensor) -> Tensor:
        x = nn.functional.max_pool2d(self.bn1(self.conv1(imagenet_scaled(x))).relu(), 3, 2, 1)
        return self.layer3(self.layer2(self.layer1(x)))


def main(work: Path, steps: int = 1200) -> None:
    torch.manual_seed(0)
    faces, trunk = load_edited(work), Trunk().eval().requires_grad_(False)
    wanted = torch.from_numpy(tutor.coverings(work, faces)).float()
    views = [resized(read_rgb(path), VIEW_SIZE) for path in faces["path"]]
    batches = [views[first : first + BATCH] for first in range(0, len(views), BATCH)]
    seen = [torch.cat([trunk(as_batch([view[:, ::side] for view in batch])) for batch in batches]) for side in (1, -1)]
    top = nn.Sequential(
        nn.BatchNorm2d(256), nn.Dropout(0.2), conv(256, 64), activation(), conv(64, 64, 3), activation(),
        nn.Conv2d(64, 64, seen[0].shape[-1], groups=64), nn.Flatten(), nn.Linear(64, len(COVERINGS)),
    )  # fmt: skip

    def losses(step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        rows = rng.integers(HELD_OUT, len(faces), size=BATCH)
        # Squared, since coverings are rare, and an absolute error would settle for the uncovered median.
        return {"evidence": nn.functional.mse_loss(top(seen[step % 2][rows]), wanted[rows])}

    train(top, losses, steps, 0.004, work / "lookout.pt")
    found = top(seen[0][:HELD_OUT]).detach()
    for index, name in enumerate(COVERINGS):
        correlation = np.corrcoef(found[:, index], wanted[:HELD_OUT, index])[0, 1]
        print(f"{name}: correlation {correlation:.2f} with the tutor on {HELD_OUT} held-out faces")
    export(nn.Sequential(trunk, top), VIEW_SIZE, ["evidence"], store.shipped("assets") / "lookout.onnx")


if __name__ == "__main__":
    typer.run(main)
