"""Rounds the generator's costliest convolutions to 8-bit integers, which OpenVINO runs faster."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from explorer.models.generators.mobilestylegan import Painter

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


@torch.no_grad()
def round_to_eight_bits(painter: Painter, ranges: Path) -> None:
    """`ranges` has, for each layer to round, the low end, mean and high end of each channel that its mix reads."""
    for name, (low, mean, high) in load_file(ranges).items():
        layer: Any = painter.synthesis.get_submodule(name)
        # Each channel's own centre and step are folded into the convolutions on either side.
        centre, step = (low + high) / 2, (high - low) / 255
        layer.depthwise.weight /= step[:, None, None, None]
        layer.depthwise.bias = nn.Parameter(-centre / step, requires_grad=False)
        weight = layer.mix.weight.detach()
        mix = IntegerMix(weight * step[:, None, None], layer.mix.bias + (weight.flatten(1) * mean).sum(1))
        mix.bias -= (mix.rounded_weight().flatten(1) * (mean - centre) / step).sum(1)
        layer.mix = mix
