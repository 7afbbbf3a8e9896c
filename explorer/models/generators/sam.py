"""SAM (Alaluf et al., 2021), the ageing network of the published study, from its checkpoint."""

import math
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from explorer.core.errors import ExplorerError
from explorer.models.checkpoints import Weights, read_weights
from explorer.models.generators.stylegan2 import StyleGAN2, in_nvidias_names
from explorer.models.generators.styles import Affine, as_bytes

SIDE = 256
# IR-SE50: the number of blocks at each size. The last three sizes feed the fine, middle and coarse styles.
STAGES = (3, 4, 14, 3)
COARSE, MIDDLE = 3, 7
HEAD_SLOPE, NORM_EPSILON = 0.01, 1e-5


class Convolution(nn.Module):
    def __init__(self, weights: Weights, stride: int = 1) -> None:
        super().__init__()
        self.weight, self.stride = nn.Buffer(weights["weight"]), stride
        self.bias = nn.Buffer(weights["bias"]) if "bias" in weights else None

    def forward(self, x: Tensor) -> Tensor:
        return functional.conv2d(x, self.weight, self.bias, self.stride, self.weight.shape[-1] // 2)


def _norm(weights: Weights) -> nn.Module:
    layer = nn.BatchNorm2d(len(weights["weight"]), NORM_EPSILON)
    layer.load_state_dict({name: weights[name] for name in ("weight", "bias", "running_mean", "running_var")})
    return layer


def _prelu(weights: Weights) -> nn.Module:
    layer = nn.PReLU(len(weights["weight"]))
    layer.load_state_dict({"weight": weights["weight"]})
    return layer


class Unit(nn.Module):
    """A residual block with squeeze and excitation."""

    def __init__(self, weights: Weights, stride: int) -> None:
        super().__init__()
        parts = [weights.under(f"res_layer.{index}") for index in range(6)]
        self.residual = nn.Sequential(
            _norm(parts[0]), Convolution(parts[1]), _prelu(parts[2]), Convolution(parts[3], stride), _norm(parts[4])
        )
        squeeze, excite = (Convolution(parts[5].under(name)) for name in ("fc1", "fc2"))
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), squeeze, nn.ReLU(), excite, nn.Sigmoid())
        short = weights.under("shortcut_layer")
        self.shortcut = (
            nn.Sequential(Convolution(short.under("0"), stride), _norm(short.under("1")))
            if "0.weight" in short
            else nn.MaxPool2d(1, stride)
        )

    def forward(self, x: Tensor) -> Tensor:
        change = self.residual(x)
        return self.shortcut(x) + change * self.gate(change)


def _head(weights: Weights, side: int) -> nn.Module:
    halvings = (Convolution(weights.under(f"convs.{2 * index}"), 2) for index in range(int(math.log2(side))))
    layers = [layer for halving in halvings for layer in (halving, nn.LeakyReLU(HEAD_SLOPE))]
    return nn.Sequential(*layers, nn.Flatten(), Affine(weights.under("linear")))


class StyleEncoder(nn.Module):
    """A picture to [rows, 512], from a pyramid of features."""

    def __init__(self, weights: Weights, rows: int) -> None:
        super().__init__()
        stem = [weights.under(f"input_layer.{index}") for index in range(3)]
        self.stem = nn.Sequential(Convolution(stem[0]), _norm(stem[1]), _prelu(stem[2]))
        self.stages = nn.ModuleList(
            nn.Sequential(
                *(Unit(weights.under(f"body.{sum(STAGES[:stage]) + n}"), 1 if n else 2) for n in range(depth))
            )
            for stage, depth in enumerate(STAGES)
        )
        self.laterals = nn.ModuleList(Convolution(weights.under(f"latlayer{number}")) for number in (1, 2))
        self.levels = [(row >= COARSE) + (row >= MIDDLE) for row in range(rows)]
        self.heads = nn.ModuleList(
            _head(weights.under(f"styles.{row}"), SIDE // 16 << level) for row, level in enumerate(self.levels)
        )

    def forward(self, x: Tensor) -> Tensor:
        maps = [self.stem(x)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        pyramid = [maps.pop()]
        for lateral in self.laterals:
            coarser = functional.interpolate(pyramid[-1], scale_factor=2, mode="bilinear", align_corners=True)
            pyramid.append(coarser + lateral(maps.pop()))
        return torch.cat([head(pyramid[level]) for head, level in zip(self.heads, self.levels, strict=True)])


class Sam(nn.Module):
    """Ages in years and a [1, 3, 256, 256] portrait in −1..1, to RGB bytes at each age."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        whole = read_weights(path)
        weights = whole.under("state_dict")
        if "encoder.input_layer.0.weight" not in weights or weights["encoder.input_layer.0.weight"].shape[1] != 4:
            raise ExplorerError(f"{path} is not a checkpoint of SAM: it has no encoder that takes an age.")
        self.decoder = StyleGAN2(in_nvidias_names(weights.under("decoder")).under("synthesis"))
        self.encoder = StyleEncoder(weights.under("encoder"), self.decoder.rows)
        from_mean, from_picture = (
            whole.setting(f"opts.start_from_{name}", False) for name in ("latent_avg", "encoded_w_plus")
        )
        self.mean = nn.Buffer(whole["latent_avg"] if from_mean or from_picture else torch.zeros(1))
        is_inverted = from_picture and not from_mean
        self.inverter = StyleEncoder(weights.under("pretrained_encoder"), self.decoder.rows) if is_inverted else None

    def forward(self, ages: Tensor, portrait: Tensor) -> Tensor:
        start = self.mean + self.inverter(portrait) if self.inverter else self.mean
        shown = (torch.cat([portrait, (age / 100).expand(1, 1, SIDE, SIDE)], 1) for age in ages)
        aged = [functional.adaptive_avg_pool2d(self.decoder(start + self.encoder(x)), SIDE) for x in shown]
        return as_bytes(torch.cat(aged))
