"""Trains `arcface-mini` from random weights, in three stages that each save their progress.

1. Each block learns to imitate one block of the teacher, from the teacher's own input to it.
2. The blocks are joined, and learn the teacher's feature maps and embedding together.
3. The ArcFace loss is added, over generated people and photographs.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
import typer
from torch import Tensor
from torch.nn import functional

from explorer.models import runtime, store
from training.faces import jittered_crop, landmarks_of, load_faces
from training.loop import train
from training.networks import EMBEDDING_SIZE, FACE_COLUMNS, ArcFaceMini, as_batch, export
from training.teachers import Teachers

MARGIN, SCALE = 0.5, 32
GENERATED_SHARE = 0.2


class SliderTrainer:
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


def arcface_loss(embeddings: Tensor, centres: Tensor, people: Tensor) -> Tensor:
    cosines = functional.normalize(embeddings) @ centres.T
    own = cosines.gather(1, people[:, None]).clamp(-0.999, 0.999)
    logits = cosines.scatter(1, people[:, None], torch.cos(torch.acos(own) + MARGIN))
    return functional.cross_entropy(SCALE * logits, people)


def main(work: Path, teachers: Path, stages: int = 3, final_steps: int = 1600) -> None:
    torch.manual_seed(0)
    faces = load_faces(work)
    paths, landmarks = faces["path"].to_numpy(), landmarks_of(faces)
    generated = (faces["source"] == "generated").to_numpy()
    photographs = np.flatnonzero(~generated)

    def crops(rows: np.ndarray, rng: np.random.Generator) -> Tensor:
        cut = (jittered_crop(paths[row], landmarks[row], rng) for row in rows)
        return as_batch([crop[:, :: rng.choice([1, -1])] for crop in cut])

    rng = np.random.default_rng(0)
    teacher = SliderTrainer(Teachers(teachers).recognizer_path, crops(rng.choice(photographs, 96), rng))
    model = ArcFaceMini().to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def distil(batch: Tensor, joined: bool, hint_weight: float) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        wanted, maps = teacher(batch)
        x, hints = batch[..., FACE_COLUMNS], []
        for stage, features in zip(model.stages, maps, strict=True):
            x = stage(x)
            hints.append(functional.mse_loss(x, features))
            x = x if joined else features
        embeddings = model.embed(x)
        # Unnormalised, so that an unsure embedding comes out short, which SER-FIQ relies on.
        distance = (embeddings - wanted).square().sum(1).mean()
        return {"maps": hint_weight * torch.stack(hints).mean(), "embedding": distance}, embeddings, wanted

    def blockwise(step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        return distil(crops(rng.choice(photographs, 8), rng), False, 1)[0]

    def joined(step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        return distil(crops(rng.choice(photographs, 16), rng), True, 6)[0]

    train(model.train(), blockwise, 1500, 0.008, work / "recognizer-1.pt")
    if stages >= 2:
        train(model.train(), joined, 1800, 0.003, work / "recognizer-2.pt")
    if stages >= 3:
        # A photograph is a person of its own; a generated person has several pictures.
        people = torch.from_numpy(pd.factorize(faces["seed"].astype("string").fillna(faces["path"]))[0])
        centres = torch.zeros(int(people.max()) + 1, EMBEDDING_SIZE)
        chances = np.where(generated, GENERATED_SHARE / generated.sum(), (1 - GENERATED_SHARE) / len(photographs))

        def with_margin(step: int, rng: np.random.Generator) -> dict[str, Tensor]:
            rows = rng.choice(len(faces), 16, p=chances)
            losses, embeddings, wanted = distil(crops(rows, rng), True, 3)
            # Class centres follow the teacher: too few visits are made to each to learn them.
            centres[people[rows]] = functional.normalize(centres[people[rows]] + wanted)
            return losses | {"arcface": 0.01 * arcface_loss(embeddings, centres, people[rows])}

        train(model.train(), with_margin, final_steps, 0.0015, work / "recognizer-3.pt")
    export(model, 112, ["embedding"], store.shipped("assets") / "arcface-mini.onnx")


if __name__ == "__main__":
    typer.run(main)
