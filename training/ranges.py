"""Measures the values that the generator's 8-bit layers must hold, on the kind of faces that a data set has."""

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from tqdm import tqdm

from explorer.editing.editor import Editor
from explorer.models import store
from explorer.models.generators.config import DEFAULT_GENERATOR
from explorer.models.generators.mobile_generator import EIGHT_BIT_RANGES, HEAD_TRUNKS
from explorer.models.generators.mobilestylegan import load_synthesis
from training.edited import chunk_latents

LAYERS = ("blocks.3.conv2", "blocks.4.conv1", "blocks.4.conv2")
# Past the chunks that taught the attribute estimator and the heads.
CHUNK_NUMBER = 200
# A range that held every face's extremes would have too coarse a step for the usual face.
FACES_HELD, HEADROOM = 0.97, 1.15


def main() -> None:
    editor = Editor()
    synthesis = load_synthesis(store.fetch(DEFAULT_GENERATOR))
    mixes = {name: synthesis.get_submodule(f"{name}.mix") for name in LAYERS}
    seen: dict[nn.Module, list[Tensor]] = {mix: [] for mix in mixes.values()}

    def note(mix: nn.Module, inputs: tuple[Tensor]) -> None:
        values = inputs[0][0].flatten(1)
        seen[mix].append(torch.stack([values.amin(1), values.mean(1), values.amax(1)]))

    for mix in seen:
        mix.register_forward_pre_hook(note)
    for w in tqdm(torch.from_numpy(chunk_latents(editor, CHUNK_NUMBER)[::2])):
        synthesis.features(w[None], HEAD_TRUNKS["fast"])

    ranges = {}
    for name, mix in mixes.items():
        lows, means, highs = torch.stack(seen[mix], 1)
        mean = means.mean(0)
        ends = torch.stack([lows.quantile(1 - FACES_HELD, 0), mean, highs.quantile(FACES_HELD, 0)])
        ranges[name] = mean + HEADROOM * (ends - mean)
    save_file(ranges, EIGHT_BIT_RANGES)


if __name__ == "__main__":
    main()
