"""Trains the small face network whose early blocks the attribute estimator starts from, in two stages.

1. Each block learns to imitate one block of the CASIA MobileFaceNet, from that teacher's own input to it.
2. The blocks are joined, and learn the teacher's feature maps and embedding together.
"""

from pathlib import Path

import numpy as np
import torch
import typer
from torch import Tensor
from torch.nn import functional

from explorer.models import runtime
from training.faces import jittered_crop, landmarks_of, load_faces
from training.loop import train
from training.networks import FACE_COLUMNS, Backbone, as_batch
from training.teachers import Teachers


class Teacher:
    """The teacher's embedding, and its feature map after each block in standard units."""

    def __init__(self, path: Path, sample: Tensor) -> None:
        graph = runtime.read_graph(path)
        sums = ["/Add", *(f"/Add_{n}" for n in range(1, 12))]
        taps = ["/Conv_4", *sums[:4], "/Conv_19", *sums[4:10], "/Conv_40", *sums[10:]]
        graph.add_outputs([f"{tap}_output_0" for tap in taps])
        self.network = runtime.Network(graph)
        # Blocks of one resolution share their units, so that a residual block stays residual.
        by_side: dict[int, list[Tensor]] = {}
        for features in self._outputs(sample)[1:]:
            by_side.setdefault(features.shape[-1], []).append(features)
        self.units = {side: torch.std_mean(torch.cat(maps), (0, 2, 3), keepdim=True) for side, maps in by_side.items()}

    def _outputs(self, batch: Tensor) -> list[Tensor]:
        return [torch.from_numpy(x) for x in self.network.outputs(batch.contiguous().numpy())]

    def __call__(self, batch: Tensor) -> tuple[Tensor, list[Tensor]]:
        embedding, *maps = self._outputs(batch)
        standard = []
        for features in maps:
            spread, centre = self.units[features.shape[-1]]
            features = features.contiguous(memory_format=torch.channels_last)
            standard.append(features.sub_(centre).div_(spread + 0.1 * spread.mean()))
        return functional.normalize(embedding), standard


def main(work: Path, teachers: Path) -> None:
    torch.manual_seed(0)
    faces = load_faces(work)
    paths, landmarks = faces["path"].to_numpy(), landmarks_of(faces)
    photographs = np.flatnonzero(faces["source"] != "generated")

    def crops(rows: np.ndarray, rng: np.random.Generator) -> Tensor:
        cut = (jittered_crop(paths[row], landmarks[row], rng) for row in rows)
        return as_batch([crop[:, :: rng.choice([1, -1])] for crop in cut])

    rng = np.random.default_rng(0)
    teacher = Teacher(Teachers(teachers).recognizer_path, crops(rng.choice(photographs, 96), rng))
    model = Backbone().to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def distil(batch: Tensor, joined: bool, hint_weight: float) -> dict[str, Tensor]:
        wanted, maps = teacher(batch)
        x, hints = batch[..., FACE_COLUMNS], []
        for stage, features in zip(model.stages, maps, strict=True):
            x = stage(x)
            hints.append(functional.mse_loss(x, features))
            x = x if joined else features
        embeddings = model.embed(x)
        distance = (embeddings - wanted).square().sum(1).mean()
        return {"maps": hint_weight * torch.stack(hints).mean(), "embedding": distance}

    def blockwise(step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        return distil(crops(rng.choice(photographs, 8), rng), False, 1)

    def joined(step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        return distil(crops(rng.choice(photographs, 16), rng), True, 6)

    train(model.train(), blockwise, 1500, 0.008, work / "backbone-blocks.pt")
    train(model.train(), joined, 1800, 0.003, work / "backbone.pt")


if __name__ == "__main__":
    typer.run(main)
