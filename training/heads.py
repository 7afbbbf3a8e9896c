"""Distils the generator's last blocks into the slim heads behind previews and fast pictures."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
import typer
from safetensors.torch import save_file
from torch import Tensor, nn
from tqdm import tqdm

from explorer.core.files import cached_arrays
from explorer.core.parallel import parallel_map
from explorer.editing.editor import Editor
from explorer.models import runtime, store
from explorer.models.generators.config import DEFAULT_GENERATOR
from explorer.models.generators.mobile_generator import HEAD_TRUNKS, head_weights
from explorer.models.generators.mobilestylegan import Head, Synthesis, load_synthesis
from explorer.models.generators.mobilestylegan_weights import HEAD_SIZE
from training.edited import CHUNK, chunk_latents
from training.loop import train

# Past the chunks that taught the attribute estimator.
FIRST_CHUNK = 100
PATCH, PATCHES_A_FACE, BATCH = 32, 12, 24
# The corners of patches that lie on the face, as (top, left).
FACE_CORNERS = ((80, 64), (184, 160))
# A patch's rim lacks its neighbours, so it counts only where it is the picture's own rim.
RIM = 2
# Whitened inputs and centred, damped latents make the fit quick. Both are folded into the weights.
DAMPING = 0.03


class Example(nn.Module):
    """The picture, and then what each head reads, from one pass."""

    def __init__(self, synthesis: Synthesis) -> None:
        super().__init__()
        self.synthesis = synthesis

    def forward(self, w: Tensor) -> tuple[Tensor, ...]:
        x, inputs = self.synthesis.features(w, 0), {}
        for blocks, block in enumerate(self.synthesis.blocks):
            if blocks in HEAD_TRUNKS.values():
                inputs[blocks] = self.synthesis.head_input(x, w, blocks)[0]
            x = block(x, w)
        image = nn.functional.avg_pool2d(self.synthesis.to_image(x, w).clamp(-1, 1), 4)
        return tuple(each.permute(0, 2, 3, 1) for each in (image, *map(inputs.__getitem__, HEAD_TRUNKS.values())))


def cut(picture: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """Patches of a [side, side, channels] map, at corners that are given in a 256 px picture."""
    scale = HEAD_SIZE // len(picture)
    return np.stack([picture[y : y + PATCH // scale, x : x + PATCH // scale] for y, x in corners // scale])


def examples(work: Path, editor: Editor, synthesis: Synthesis, faces: int) -> list[dict[str, np.ndarray]]:
    """Chunks with a row a patch, from the kind of faces that a data set holds."""
    network = runtime.Network(
        runtime.convert(Example(synthesis), torch.zeros(1, 512)), editor.generator.precision, parallel=True
    )

    def patches(face: tuple[int, np.ndarray]) -> dict[str, np.ndarray]:
        rng, w = np.random.default_rng(face[0]), face[1]
        corners = rng.integers(-12, HEAD_SIZE - PATCH + 13, (PATCHES_A_FACE, 2)).clip(0, HEAD_SIZE - PATCH)
        corners[::2] = rng.integers(*FACE_CORNERS, (PATCHES_A_FACE // 2, 2))
        corners -= corners % 2
        maps = zip(("picture", *HEAD_TRUNKS), network.outputs(w[None]), strict=True)
        found = {name: cut(each[0], corners).astype(np.float16) for name, each in maps}
        return found | {"corners": corners, "latents": np.tile(w, (PATCHES_A_FACE, 1))}

    def render(number: int) -> dict[str, np.ndarray]:
        parts = list(parallel_map(patches, enumerate(chunk_latents(editor, number), number * CHUNK)))
        return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}

    numbers = range(FIRST_CHUNK, FIRST_CHUNK + faces // CHUNK)
    return [cached_arrays(work / "heads" / f"{number}.npz", partial(render, number)) for number in tqdm(numbers)]


def fit(name: str, synthesis: Synthesis, chunks: list[dict[str, np.ndarray]], steps: int, checkpoint: Path) -> None:
    torch.manual_seed(0)
    head = Head(HEAD_TRUNKS[name])
    noise = synthesis.get_buffer(f"blocks.{head.trunk_blocks}.conv1.noise")[0].permute(1, 2, 0).numpy()
    grain = float(noise.std())
    spread = torch.from_numpy(chunks[0][name][::10].astype(np.float32).std((0, 1, 2)))
    centre = torch.from_numpy(chunks[0]["latents"].mean(0))
    styled = [f"modulations.{layer}" for layer in range(len(head.modulations))] + ["tint"]
    for layer in styled:
        nn.init.zeros_(head.get_parameter(f"{layer}.weight"))
        nn.init.constant_(head.get_parameter(f"{layer}.bias"), float(layer != "tint"))
    for depthwise in head.depthwise:
        depthwise.get_parameter("weight").data.mul_(0.3)[:, 0, 1, 1] += 1

    def batch(patches: np.ndarray) -> Tensor:
        return torch.from_numpy(patches).float().permute(0, 3, 1, 2)

    def losses(step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        seen = chunks[step % len(chunks)]
        rows = rng.integers(len(seen["corners"]), size=BATCH)
        corners, styles = seen["corners"][rows], (torch.from_numpy(seen["latents"][rows]) - centre) * DAMPING
        painted = head(batch(seen[name][rows]).div_(spread[:, None, None]), batch(cut(noise, corners)) / grain, styles)
        error = nn.functional.smooth_l1_loss(painted, batch(seen["picture"][rows]), reduction="none", beta=0.05)
        pixels, rim = np.arange(PATCH), RIM * head.scale
        counts = ((pixels >= rim) | (corners[..., None] == 0)) & (
            (pixels < PATCH - rim) | (corners[..., None] == HEAD_SIZE - PATCH)
        )
        return {"pixels": (error * torch.from_numpy(counts[:, None, 0, :, None] & counts[:, None, 1, None, :])).mean()}

    train(head.to(memory_format=torch.channels_last), losses, steps, 0.008, checkpoint)  # type: ignore[call-overload]

    state = {key: value.clone() for key, value in head.state_dict().items()}
    state["depthwise.0.weight"] /= spread[:, None, None, None]
    state["grain"] /= grain
    for layer in styled:
        state[f"{layer}.bias"] -= state[f"{layer}.weight"].mul_(DAMPING) @ centre
    save_file({key: value.contiguous() for key, value in state.items()}, head_weights(name))


def main(work: Path, faces: int = 4000, steps: int = 12_000) -> None:
    editor = Editor(parallel=True)
    synthesis = load_synthesis(store.fetch(DEFAULT_GENERATOR))
    chunks = examples(work, editor, synthesis, faces)
    for name in HEAD_TRUNKS:
        fit(name, synthesis, chunks, steps, work / f"{name}-head.pt")


if __name__ == "__main__":
    typer.run(main)
