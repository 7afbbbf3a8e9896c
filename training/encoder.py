"""Trains the encoder, which takes a portrait to the default generator's latent of a face like it."""

from pathlib import Path

import numpy as np
import torch
import typer
from sklearn.linear_model import Ridge
from torch import Tensor, nn

from explorer.core.pictures import resized
from explorer.editing.editor import Editor
from explorer.models import store
from explorer.models.analysis.encoder import ENCODER, SIDE
from explorer.models.generators.generator import INT8
from explorer.models.generators.mobilestylegan import LATENT_SIZE
from explorer.models.runtime import has_bf16
from training.age_pairs import photographed, sittings
from training.loop import train
from training.networks import as_batch, export
from training.resnet import Trunk

# Forehead to chin. Hair and background would use up the latent, and tight crops have neither.
FACE = np.s_[..., 24:120, 16:112]
BATCH, HELD_OUT = 64, 250


class Encoder(nn.Module):
    """[N, 3, 128, 128] in −1..1 to the latent's offset from the mean."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            Trunk(), nn.Conv2d(256, 64, 1, bias=False), nn.BatchNorm2d(64), nn.SiLU(), nn.Flatten(), nn.Dropout(0.1),
            nn.Linear(64 * 6 * 6, LATENT_SIZE),
        )  # fmt: skip

    def forward(self, x: Tensor) -> Tensor:
        return 0.2 * self.layers(x[FACE])


def _visibility(offsets: np.ndarray, pictures: np.ndarray) -> Tensor:
    """A matrix that weighs an error in the latent by how much it changes the face's pixels, to first order."""
    faces = np.stack([resized(picture[FACE[1:]], 24).ravel() for picture in pictures]).astype(np.float32)
    _, strengths, directions = np.linalg.svd(Ridge(100).fit(offsets, faces).coef_, full_matrices=False)
    matrix = directions.T * np.sqrt(strengths)
    return torch.from_numpy(matrix / (offsets @ matrix).std()).float()


def main(work: Path, people: int = 12_000, steps: int = 2500) -> None:
    torch.manual_seed(0)
    editor = Editor(parallel=True, precision=INT8)
    seen = sittings(work, editor, people)
    offsets = seen["latents"].reshape(-1, LATENT_SIZE) - editor.space.population.mean
    pictures = seen["pictures"].reshape(-1, SIDE, SIDE, 3)
    visibility = _visibility(offsets, pictures)
    encoder = Encoder().to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def errors(rows: np.ndarray, rng: np.random.Generator) -> dict[str, Tensor]:
        with torch.autocast("cpu", enabled=has_bf16()):
            found = encoder(as_batch([photographed(pictures[row, None], rng)[0] for row in rows]))
        error = found.float() - torch.from_numpy(offsets[rows])
        return {"latent": error.square().mean() / offsets[:1000].var(), "visible": (error @ visibility).square().mean()}

    train(
        encoder,
        lambda _, rng: errors(rng.integers(HELD_OUT, len(offsets), size=BATCH), rng),
        steps,
        0.002,
        work / "encoder.pt",
    )
    print(
        {name: round(error.item(), 3) for name, error in errors(np.arange(HELD_OUT), np.random.default_rng(0)).items()}
    )
    export(encoder, SIDE, ["offset"], store.shipped("assets") / ENCODER)


if __name__ == "__main__":
    typer.run(main)
