"""StyleGAN3's synthesis network (Karras et al., 2021), configurations T and R."""

import math
import re

import torch
from torch import Tensor, nn
from torch.nn import functional

from explorer.models.checkpoints import Weights
from explorer.models.generators.styles import GAIN, SLOPE, Affine, Clamp, channels_last, for_each_channel, modulated

LANDMARK = "synthesis.input.freqs"
# The paper's settings, which a bare state dict does not record.
MARGIN, BANDWIDTH, TAPS_A_FACTOR, OUTPUT_SCALE = 10, 2, 6, 0.25
# The channels and output values in one tile. On a processor its enlarged copy then stays in the cache.
CPU_TILE, GPU_TILE = (16, 500_000), (512, 30_000_000)


class FourierFeatures(nn.Module):
    """Waves over the first layer's grid, turned and shifted as the latent says."""

    def __init__(self, weights: Weights, side: int) -> None:
        super().__init__()
        self.rate = weights.setting("sampling_rate", side - 2 * MARGIN)
        self.bandwidth = weights.setting("bandwidth", BANDWIDTH)
        self.affine = Affine(weights.under("affine"))
        self.frequencies, self.phases = nn.Buffer(weights["freqs"]), nn.Buffer(weights["phases"])
        self.mix = nn.Buffer(weights["weight"] / math.sqrt(len(self.phases)))
        # Files that were saved while editing hold a batch of the last edits' transforms.
        self.transform = nn.Buffer(weights["transform"] if weights["transform"].shape == (3, 3) else torch.eye(3))
        self.places = nn.Buffer((torch.arange(side) - (side - 1) / 2) / self.rate)

    def forward(self, w: Tensor) -> Tensor:
        motion = self.affine(w)
        cos, sin, *shift = motion / motion[:2].norm()
        turned = self.frequencies @ torch.stack([cos, -sin, sin, cos]).view(2, 2)
        phases = self.phases + turned @ (self.transform[:2, 2] - torch.stack(shift))
        frequencies = turned @ self.transform[:2, :2]
        loudness = ((self.rate / 2 - frequencies.norm(dim=1)) / (self.rate / 2 - self.bandwidth)).clamp(0, 1)
        cycles = self.places[:, None] * frequencies[:, 0] + self.places[:, None, None] * frequencies[:, 1] + phases
        return ((torch.sin(2 * math.pi * cycles) * loudness) @ self.mix.T)[None].permute(0, 3, 1, 2)


class AliasFreeActivation(nn.Module):
    """Enlarges, applies leaky ReLU and shrinks to `side`, a tile at a time, never multiplying an inserted zero."""

    def __init__(self, weights: Weights, given: int, side: int) -> None:
        super().__init__()
        up_filter, down_filter = weights["up_filter"], weights["down_filter"]
        self.side, self.clamp = side, Clamp(weights)
        self.up = weights.setting("up_factor", len(up_filter) // TAPS_A_FACTOR)
        self.down = weights.setting("down_factor", len(down_filter) // TAPS_A_FACTOR)
        self.up_filter = nn.Buffer(up_filter * self.up * math.sqrt(GAIN))
        self.down_filter = nn.Buffer(down_filter.flip(list(range(down_filter.ndim))))
        # Where the wanted samples begin among all that enlarging gives, so that both grids share a centre.
        spare = (given - 1) * self.up + len(up_filter) - self._enlarged(side)
        start = -(-spare // 2)
        self.first = (start - len(up_filter) + 1) // self.up
        self.trim = start - self.first * self.up

    def _enlarged(self, outputs: int) -> int:
        return (outputs - 1) * self.down + len(self.down_filter)

    def _inputs(self, outputs: int) -> int:
        return math.ceil((self._enlarged(outputs) + 2 * self.trim - len(self.up_filter)) / self.up) + 1

    def _tile(self, x: Tensor) -> Tensor:
        groups = x.shape[1]
        for kernel, stride, trim in (
            (self.up_filter[None], (1, self.up), (0, self.trim)),
            (self.up_filter[:, None], (self.up, 1), (self.trim, 0)),
        ):
            x = functional.conv_transpose2d(x, for_each_channel(kernel, x), None, stride, trim, groups=groups)
        x = self.clamp(functional.leaky_relu_(x, SLOPE))
        if self.down_filter.ndim == 2:
            return functional.conv2d(x, for_each_channel(self.down_filter, x), stride=self.down, groups=groups)
        for kernel, stride in ((self.down_filter[:, None], (self.down, 1)), (self.down_filter[None], (1, self.down))):
            x = functional.conv2d(x, for_each_channel(kernel, x), stride=stride, groups=groups)
        return x

    def forward(self, x: Tensor) -> Tensor:
        width, values = CPU_TILE if x.is_cpu else GPU_TILE
        # A multiple of the enlargement, so that every tile begins at the same phase of the filter.
        rows = self.up * max(1, values // (min(width, x.shape[1]) * self.side * self.up))
        result = x.new_empty(1, self.side, self.side, x.shape[1]).permute(0, 3, 1, 2)
        across = (-self.first, self.first + self._inputs(self.side) - x.shape[3])
        for top in range(0, self.side, rows):
            count = min(rows, self.side - top)
            first = self.first + top * self.down // self.up
            last = first + self._inputs(count)
            padding = (*across, max(-first, 0), max(last - x.shape[2], 0))
            for part, into in zip(x[:, :, max(first, 0) : last].split(width, 1), result.split(width, 1), strict=True):
                tile = self._tile(channels_last(functional.pad(part, padding)))
                into[:, :, top : top + count] = tile[:, :, :count, : self.side]
        return result


class Layer(nn.Module):
    """The last one has no filters: it gives the colours."""

    def __init__(self, weights: Weights, given: int, side: int) -> None:
        super().__init__()
        weight = weights["weight"]
        self.affine, self.bias = Affine(weights.under("affine")), nn.Buffer(weights["bias"])
        self.padding, self.clamp = weight.shape[-1] - 1, Clamp(weights)
        self.input_gain = float(weights["magnitude_ema"].rsqrt())
        self.activation = AliasFreeActivation(weights, given + self.padding, side) if "up_filter" in weights else None
        power = weight.square().mean((1, 2, 3), keepdim=True) if self.activation else weight.shape[1]
        self.weight = nn.Buffer(weight / power**0.5)

    def forward(self, x: Tensor, w: Tensor) -> Tensor:
        styles = self.affine(w)
        if self.activation:
            styles = styles * styles.square().mean().rsqrt()
        weight = modulated(self.weight, styles, bool(self.activation)) * self.input_gain
        x = functional.conv2d(x, weight, self.bias, padding=self.padding)
        return self.activation(x) if self.activation else self.clamp(x)


class StyleGAN3(nn.Module):
    """A latent to a [1, 3, side, side] picture in −1..1."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        found = (re.fullmatch(r"(L(\d+)_(\d+)_\d+)\.weight", name) for name in weights.names())
        _, names, sides = zip(*sorted((int(each[2]), each[1], int(each[3])) for each in found if each), strict=True)
        self.side, self.scale = sides[-1], weights.setting("output_scale", OUTPUT_SCALE)
        self.features = FourierFeatures(weights.under("input"), sides[0])
        self.layers = nn.ModuleList(map(Layer, map(weights.under, names), (sides[0], *sides), sides))

    def forward(self, w: Tensor) -> Tensor:
        x = self.features(w)
        for layer in self.layers:
            x = layer(x, w)
        return x * self.scale
