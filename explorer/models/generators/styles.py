"""The parts that StyleGAN2 and StyleGAN3 share. Their networks draw one picture at a time."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from explorer.models.checkpoints import Weights

SLOPE, GAIN = 0.2, math.sqrt(2)
CLAMP = 256


class Affine(nn.Module):
    """A linear layer whose stored weights are still to be scaled by their fan-in."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.weight = nn.Buffer(weights["weight"] / math.sqrt(weights["weight"].shape[1]))
        self.bias = nn.Buffer(weights["bias"])

    def forward(self, w: Tensor) -> Tensor:
        return functional.linear(w, self.weight, self.bias)


class Clamp(nn.Module):
    """In place, to the layer's own limit, if it has one."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.limit = weights.setting("conv_clamp", CLAMP)

    def forward(self, x: Tensor) -> Tensor:
        return x if self.limit is None else x.clamp_(-self.limit, self.limit)


def modulated(weight: Tensor, styles: Tensor, demodulate: bool) -> Tensor:
    """[out, in, k, k] with each input scaled by its style, and then each output brought to unit length."""
    weight = weight * styles[:, None, None]
    if demodulate:
        weight = weight * (weight.square().sum((1, 2, 3), keepdim=True) + 1e-8).rsqrt()
    return weight


def for_each_channel(kernel: Tensor, x: Tensor) -> Tensor:
    return kernel.expand(x.shape[1], 1, *kernel.shape)


def as_bytes(pictures: Tensor) -> Tensor:
    """[N, 3, H, W] in −1..1 to [N, H, W, 3], rounded as NVIDIA's scripts round."""
    return (pictures * 127.5 + 128).clamp(0, 255).to(torch.uint8).permute(0, 2, 3, 1)


def channels_last(x: Tensor) -> Tensor:
    return x.contiguous(memory_format=torch.channels_last)
