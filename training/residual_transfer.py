"""Trains the residual transfer, which sees a generated reconstruction age and does the same to the photograph."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
import typer
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from explorer.core.files import cached_arrays
from explorer.core.parallel import parallel_map
from explorer.core.pictures import resized
from explorer.editing.editor import Editor
from explorer.models import runtime, store
from explorer.models.analysis.encoder import SIDE, Encoder
from explorer.models.generators.config import DEFAULT_GENERATOR
from explorer.models.generators.generator import INT8
from explorer.models.generators.mobile_generator import HEAD_TRUNKS, head_weights
from explorer.models.generators.mobilestylegan import LATENT_SIZE, load_head, load_synthesis
from explorer.models.generators.styles import as_bytes
from explorer.studies.ageing.registration import FACE, face_mask, registered
from explorer.studies.ageing.residual_transfer import RESIDUAL_TRANSFER
from training.age_pairs import CHUNK, photographed, sittings
from training.loop import train
from training.networks import activation, as_batch, conv, export

WIDTHS = (32, 64, 96, 128)
BATCH = 24
# The blocks before this one draw the head's outline. Left unaged, they keep a pair of pictures in register.
FIRST_AGED_BLOCK = 2
UNCHANGED_SHARE, FURTHEST = 0.07, 1.4


class InRegister(nn.Module):
    """Paints one latent's face within another's outline."""

    def __init__(self) -> None:
        super().__init__()
        self.synthesis = load_synthesis(store.fetch(DEFAULT_GENERATOR))
        self.head = load_head(HEAD_TRUNKS["fast"], head_weights("fast"))

    def forward(self, outline: Tensor, w: Tensor) -> Tensor:
        x, trunk = self.synthesis.features(outline, FIRST_AGED_BLOCK), self.head.trunk_blocks
        for block in list(self.synthesis.blocks)[FIRST_AGED_BLOCK:trunk]:
            x = block(x, w)
        return as_bytes(self.head(*self.synthesis.head_input(x, w, trunk), w))


class ResidualTransfer(nn.Module):
    """A U-Net from [photograph, reconstruction, aged reconstruction], as nine channels, to the photograph's change."""

    def __init__(self) -> None:
        super().__init__()
        # The reconstruction's hair and background are not the photograph's.
        self.mask = nn.Buffer(torch.from_numpy(FACE), persistent=False)
        self.down = nn.ModuleList(
            nn.Sequential(conv(inputs, width, 3, 2), activation(), conv(width, width, 3), activation())
            for inputs, width in zip((9, *WIDTHS), WIDTHS, strict=False)
        )
        self.overall = nn.Sequential(conv(WIDTHS[-1], WIDTHS[-1], 3, 2), activation(), nn.AdaptiveAvgPool2d(1))
        self.narrow = nn.ModuleList(map(conv, WIDTHS[1:], WIDTHS))
        self.up = nn.ModuleList(
            nn.Sequential(conv(width, width, 3), activation(), conv(width, width, 3), activation())
            for width in WIDTHS[:-1]
        )
        self.to_pixels = conv(WIDTHS[0], 12, 3)
        self.to_pixels.weight.data *= 0.05

    def forward(self, x: Tensor) -> Tensor:
        photograph, reconstruction, aged = x[:, :3], x[:, 3:6], x[:, 6:]
        maps = [torch.cat([photograph, reconstruction * self.mask, 3 * (aged - reconstruction) * self.mask], 1)]
        for down in self.down:
            maps.append(down(maps[-1]))
        x = maps[-1] + self.overall(maps[-1])
        for skip, narrow, up in reversed(list(zip(maps[1:], self.narrow, self.up, strict=False))):
            x = up(skip + functional.interpolate(narrow(x), scale_factor=2))
        return 0.3 * functional.pixel_shuffle(self.to_pixels(x), 2)


def examples(work: Path, people: int) -> np.ndarray:
    """[people, side, side, 12]: the residual transfer's input, and then the photograph as it should become."""
    editor = Editor(parallel=True, precision=INT8)
    seen, encoder = sittings(work, editor, people), Encoder(True, editor.generator.precision)
    graph = runtime.convert(InRegister(), torch.zeros(1, LATENT_SIZE), torch.ones(1, LATENT_SIZE))
    in_register = runtime.Network(graph, editor.generator.precision, parallel=True)
    # Age recolours the generator's backgrounds and clothes. The photograph's should stay.
    head = face_mask(SIDE, 0.25, 1.65)[..., None]

    def example(person: int) -> np.ndarray:
        rng, (w, other), now = np.random.default_rng(person), seen["latents"][person], seen["pictures"][person, 0]
        change = np.float32(FURTHEST * max(rng.uniform(-UNCHANGED_SHARE, 1), 0) ** 0.7) * (other - w)
        later = resized(in_register(w[None], (w + change)[None])[0], SIDE) if change.any() else now
        # Mirrored, because the generator can no more draw that exactly than it can a real face.
        photograph, wanted = photographed(
            np.stack([now, (now + head * (1.0 * later - now)).astype(np.uint8)])[:, :, ::-1], rng
        )
        found = editor.space.population.mean + encoder(photograph)
        reconstructions = editor.generator.render_many(np.stack([found, found + change]), SIDE)
        return np.dstack([photograph, *registered(photograph, *reconstructions), wanted])

    def chunk(first: int) -> dict[str, list]:
        return {"examples": list(parallel_map(example, range(first, first + CHUNK)))}

    firsts = tqdm(range(0, people, CHUNK), "examples")
    return np.concatenate([cached_arrays(work / "carried" / f"{n}.npz", partial(chunk, n))["examples"] for n in firsts])


def main(work: Path, people: int = 7000, steps: int = 4000) -> None:
    torch.manual_seed(0)
    seen = examples(work, people)
    transfer = ResidualTransfer().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    weights = 1 + 2 * torch.from_numpy(face_mask(SIDE, 0.3))

    def losses(step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        batch = as_batch(list(seen[rng.integers(people, size=BATCH), :, :: (-1) ** step]))
        with torch.autocast("cpu", enabled=runtime.has_bf16()):
            gain = transfer(batch[:, :9])
        error = (batch[:, :3] + gain - batch[:, 9:]) * weights
        return {
            "pixels": error.abs().mean(),
            "edges": sum(error.diff(dim=axis).abs().mean() for axis in (2, 3)) * torch.ones(()),
        }

    train(transfer, losses, steps, 0.002, work / "carrier.pt")
    export(transfer, SIDE, ["gain"], store.shipped("assets") / RESIDUAL_TRANSFER, channels=9)


if __name__ == "__main__":
    typer.run(main)
