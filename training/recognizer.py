"""Makes `arcface-mini` from Espressif's recogniser: prunes it to two thirds of its arithmetic, and then distils."""

import copy
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import typer
from torch import Tensor, nn
from torch.nn import functional

from explorer.core.files import cached_arrays
from explorer.core.parallel import parallel_map
from explorer.models.analysis.analyzer import FaceAnalyzer
from explorer.models.generators.loading import load_generator
from explorer.models.recognition.recognizer import BUILT_IN_SIZE, built_in_path
from training.faces import jittered_crop, landmarks_of
from training.loop import train
from training.networks import as_batch, export
from training.pruning import MobileFaceNet, narrow

TEACHER = "espressif-mbf.onnx"
FIRST_SEED, GENERATED, TRUNCATIONS = 3_700_000_000, 6000, (0.7, 1.2)
BATCH, GENERATED_A_BATCH = 16, 4
RATE = 0.0003
# The share of the channels that stay: in the stem, and inside each block. The network has few to spare.
STEM_SHARE, BLOCK_SHARE = 0.5, 0.75


def generated_crops() -> dict[str, list[np.ndarray]]:
    analyzer = FaceAnalyzer(load_generator(parallel=True))
    latents = analyzer.generator.latents(range(FIRST_SEED, FIRST_SEED + GENERATED))
    latents = latents.mean(0) + np.linspace(*TRUNCATIONS, GENERATED)[:, None] * (latents - latents.mean(0))
    return {"crops": list(parallel_map(lambda w: analyzer.measure(analyzer.generator.render(w)).crop, latents))}


@torch.no_grad()
def pruned(teacher: MobileFaceNet, sample: Tensor) -> MobileFaceNet:
    model, x = copy.deepcopy(teacher), teacher.stem(sample)
    first: nn.Conv2d = model.blocks[0][0]  # type: ignore[index]
    narrow(model.stem, len(model.stem), first, x, STEM_SHARE)
    x = model.stem(sample)
    for block in model.blocks:
        *inner, last = block.children()
        narrow(block, len(inner), last, nn.Sequential(*inner)(x), BLOCK_SHARE)  # type: ignore[arg-type]
        x = block(x)
    return model


@torch.no_grad()
def restore_spread(layer: nn.Linear, found: Tensor, wanted: Tensor) -> None:
    """A student gives less of what it predicts badly, so strangers' scores would run high. This undoes that."""

    def power(embeddings: Tensor, exponent: float) -> Tensor:
        values, vectors = torch.linalg.eigh(embeddings.T @ embeddings / len(embeddings))
        return vectors * values.clamp(min=1e-3 * float(values.mean())) ** exponent @ vectors.T

    mix = power(wanted, 0.5) @ power(found, -0.5)
    layer.weight.data, layer.bias.data = mix @ layer.weight, mix @ layer.bias


def main(work: Path, teachers: Path, steps: int = 1500) -> None:
    torch.manual_seed(0)
    photographs = pd.read_parquet(work / "faces-photographs.parquet")
    paths, landmarks = photographs["path"].to_numpy(), landmarks_of(photographs)
    generated = cached_arrays(work / "generated-crops.npz", generated_crops)["crops"]

    def batch(size: int, rng: np.random.Generator) -> Tensor:
        drawn = size * GENERATED_A_BATCH // BATCH
        crops = [jittered_crop(paths[row], landmarks[row], rng) for row in rng.choice(len(paths), size - drawn)]
        crops += list(generated[rng.choice(len(generated), drawn)])
        return as_batch([crop[:, :: rng.choice([1, -1])] for crop in crops])

    rng = np.random.default_rng(0)
    teacher = MobileFaceNet(teachers / TEACHER).requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    model = pruned(teacher, batch(256, rng)).requires_grad_().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    with torch.no_grad(), torch.autocast("cpu"):
        embeddings = torch.cat([teacher(batch(32, rng)) for _ in range(100)]).float()
    # The embedding keeps its strongest directions, and is scaled to a length of about 1.
    basis = torch.linalg.svd(functional.normalize(embeddings), full_matrices=False).Vh[:BUILT_IN_SIZE]
    basis /= embeddings.norm(dim=1).mean()
    model.project.weight.data, model.project.bias.data = basis @ model.project.weight, basis @ model.project.bias

    def losses(step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        crops = batch(BATCH, rng)
        with torch.autocast("cpu"):
            (maps, wanted), (own_maps, found) = teacher.maps_and_embedding(crops), model.maps_and_embedding(crops)
        hints = [(own_maps[n].float() - maps[n]).square().mean() / maps[n].float().var() for n in (4, 8, 11, 14)]
        # Unnormalised, so that an unsure embedding comes out short, which SER-FIQ relies on.
        distance = (found.float() - wanted.float() @ basis.T).square().sum(1).mean()
        return {"maps": torch.stack(hints).mean(), "embedding": distance}

    train(model.train(), losses, steps, RATE, work / "recognizer.pt")
    with torch.no_grad():
        found, wanted = [], []
        for crops in (batch(32, rng) for _ in range(100)):
            with torch.autocast("cpu"):
                found.append(model(crops).float())
                embeddings = teacher(crops).float()
            wanted.append(embeddings @ basis.T)
    restore_spread(model.project, torch.cat(found), torch.cat(wanted))
    export(model, 112, ["embedding"], built_in_path())


if __name__ == "__main__":
    typer.run(main)
