"""Rounds the generator's three costliest convolutions to 8-bit integers, which OpenVINO runs 2 to 4 times as fast."""

import numpy as np
import torch
from torch import Tensor, nn

from explorer.models.mobilestylegan import Painter, StyledConv

LAYERS = ("blocks.3.conv2", "blocks.4.conv1", "blocks.4.conv2")
# A value past its range spoils a picture far more than a coarser step does.
HEADROOM = 1.15
# Processors without VNNI overflow on weights of a full eight bits.
LARGEST_WEIGHT = 63


class IntegerMix(nn.Module):
    """A 1×1 convolution of inputs that have been scaled to −128..127."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = weight, bias
        self.steps = weight.abs().amax((1, 2, 3)) / LARGEST_WEIGHT

    def rounded_weight(self) -> Tensor:
        zeros = torch.zeros_like(self.steps, dtype=torch.int32)
        return torch.fake_quantize_per_channel_affine(
            self.weight, self.steps, zeros, 0, -LARGEST_WEIGHT - 1, LARGEST_WEIGHT
        )

    def forward(self, x: Tensor) -> Tensor:
        x = torch.fake_quantize_per_tensor_affine(x, 1.0, 0, -128, 127)
        return nn.functional.conv2d(x, self.rounded_weight(), self.bias)


def _statistics(painter: Painter, layers: list[StyledConv], latents: np.ndarray) -> list[Tensor]:
    """The least, mean and greatest value of each channel that each layer's mix reads."""
    seen: dict[nn.Module, list[Tensor]] = {layer.mix: [] for layer in layers}

    def note(mix: nn.Module, inputs: tuple[Tensor]) -> None:
        values = inputs[0][0].flatten(1)
        seen[mix].append(torch.stack([values.amin(1), values.mean(1), values.amax(1)]))

    for mix in seen:
        mix.register_forward_pre_hook(note)
    for w in torch.from_numpy(latents):
        painter(w[None])
    faces = [torch.stack(each, 1) for each in seen.values()]
    # Coarse, so that the last digits, which depend on the number of cores, do not reach the pictures.
    return [torch.stack([low.amin(0), mean.mean(0), high.amax(0)]).bfloat16().float() for low, mean, high in faces]


@torch.no_grad()
def round_to_eight_bits(painter: Painter, latents: np.ndarray) -> None:
    """`latents` should be more varied than any that will be rendered."""
    layers: list = [painter.synthesis.get_submodule(name) for name in LAYERS]
    for layer, (low, mean, high) in zip(layers, _statistics(painter, layers, latents), strict=True):
        # Each channel's own centre and step are folded into the convolutions on either side.
        centre, step = (low + high) / 2, (high - low) * HEADROOM / 255
        layer.depthwise.weight /= step[:, None, None, None]
        layer.depthwise.bias = nn.Parameter(-centre / step, requires_grad=False)
        weight = layer.mix.weight.detach()
        mix = IntegerMix(weight * step[:, None, None], layer.mix.bias + (weight.flatten(1) * mean).sum(1))
        mix.bias -= (mix.rounded_weight().flatten(1) * (mean - centre) / step).sum(1)
        layer.mix = mix
