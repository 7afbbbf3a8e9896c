"""Distils the generator's last three blocks into the slim head behind previews."""

from pathlib import Path

import numpy as np
import torch
import typer
from safetensors.torch import save_file
from torch import Tensor, nn
from tqdm import tqdm

from explorer.models import runtime, store
from explorer.models.generator import DRAFT_WEIGHTS, Generator
from explorer.models.mobilestylegan import DraftHead, Synthesis, load_draft_head, load_synthesis
from training.loop import train

FIRST_SEED = 3_000_000_000
PATCH, BATCH = 32, 24
BORDER = 4


class Example(nn.Module):
    """What the head reads and what it should paint, from one pass."""

    def __init__(self, synthesis: Synthesis, head: DraftHead) -> None:
        super().__init__()
        self.synthesis, self.head = synthesis, head

    def forward(self, w: Tensor) -> tuple[Tensor, Tensor]:
        x = features = self.synthesis.features(w, self.head.TRUNK_BLOCKS)
        for block in list(self.synthesis.blocks)[self.head.TRUNK_BLOCKS :]:
            x = block(x, w)
        image = nn.functional.avg_pool2d(self.synthesis.to_image(x, w).clamp(-1, 1), 4)
        return self.head.widen(features, w).permute(0, 2, 3, 1), image.permute(0, 2, 3, 1)


def main(work: Path, faces: int = 1200, steps: int = 7000) -> None:
    torch.manual_seed(0)
    generator = Generator()
    synthesis = load_synthesis(generator.wheel)
    head = load_draft_head(synthesis, None)
    latents = generator.latents(range(FIRST_SEED, FIRST_SEED + faces))
    centre = torch.from_numpy(latents.mean(0))

    paths = [work / "draft" / f"{name}.npy" for name in ("inputs", "targets")]
    if not paths[1].exists():
        example = runtime.Network(runtime.convert(Example(synthesis, head), torch.zeros(1, 512)), parallel=True)
        rendered = runtime.parallel_map(lambda w: [x.astype(np.float16) for x in example.outputs(w[None])], latents)
        paths[0].parent.mkdir(parents=True, exist_ok=True)
        for path, parts in zip(paths, zip(*tqdm(rendered, total=faces, mininterval=10), strict=True), strict=True):
            np.save(path, np.concatenate(parts))
    inputs, targets = (np.load(path, mmap_mode="r") for path in paths)
    # Whitened inputs and centred, damped latents make the fit quick; both are folded in below.
    spread = torch.from_numpy(inputs[:40].astype(np.float32).std((0, 1, 2)))
    damping = 0.03
    for modulation in head.modulations:
        nn.init.zeros_(modulation.get_parameter("weight"))
        nn.init.ones_(modulation.get_parameter("bias"))

    def losses(step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        rows = rng.integers(faces, size=BATCH)
        # Half the patches come from the middle, where the face is.
        corners = rng.integers(-8, 137 - PATCH, (BATCH, 2)).clip(0, 128 - PATCH)
        corners[::2] = rng.integers([36, 28], [108 - PATCH, 100 - PATCH], (BATCH // 2, 2))

        def patches(source: np.ndarray, scale: int) -> Tensor:
            side = PATCH * scale
            cut = [source[row, y : y + side, x : x + side] for row, (y, x) in zip(rows, corners * scale, strict=True)]
            return torch.from_numpy(np.stack(cut)).float().permute(0, 3, 1, 2)

        styles = (torch.from_numpy(latents[rows]) - centre) * damping
        error = head.paint(patches(inputs, 1).div_(spread[:, None, None]), styles) - patches(targets, 2)
        # A patch's rim lacks its neighbours, so it counts only where it is the picture's own rim.
        pixels = np.arange(2 * PATCH)
        counts = ((pixels >= BORDER) | (corners[..., None] == 0)) & (
            (pixels < 2 * PATCH - BORDER) | (corners[..., None] == 128 - PATCH)
        )
        return {
            "pixels": (error.abs() * torch.from_numpy(counts[:, None, 0, :, None] & counts[:, None, 1, None, :])).mean()
        }

    train(head.to(memory_format=torch.channels_last), losses, steps, 0.012, work / "draft-head.pt")  # type: ignore[call-overload]

    state = {name: value.clone() for name, value in head.state_dict().items() if not name.startswith("modulation.")}
    state["narrow.weight"] /= spread[:, None, None]
    for layer in range(len(head.modulations)):
        weight = state[f"modulations.{layer}.weight"].mul_(damping)
        state[f"modulations.{layer}.bias"] -= weight @ centre
    save_file({name: value.contiguous() for name, value in state.items()}, store.shipped("assets") / DRAFT_WEIGHTS)


if __name__ == "__main__":
    typer.run(main)
