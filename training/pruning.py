"""Espressif's MobileFaceNet as a torch module, and the removal of its least needed channels."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

BLOCKS, LAYERS_A_BLOCK, STEM_LAYERS = 15, 5, 4


class Block(nn.Sequential):
    """Widens, filters each channel and narrows again. Where the shape stays, it adds to its input."""

    def forward(self, x: Tensor) -> Tensor:
        is_residual = all(layer.stride == (1, 1) for layer in self if isinstance(layer, nn.Conv2d))
        return x + super().forward(x) if is_residual else super().forward(x)


def _convolution(parameters: list[Tensor], stride: int) -> nn.Conv2d:
    weight, bias = parameters
    outputs, inputs, size, _ = weight.shape
    groups = outputs if inputs == 1 else 1
    layer = nn.Conv2d(inputs * groups, outputs, size, stride, size // 2, groups=groups)
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


def _activation(slopes: Tensor) -> nn.PReLU:
    layer = nn.PReLU(len(slopes))
    layer.load_state_dict({"weight": slopes.ravel()})
    return layer


class MobileFaceNet(nn.Module):
    """[N, 3, 112, 112] RGB in −1..1 to an embedding."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        graph = onnx.load(path).graph
        weights = {each.name: torch.tensor(numpy_helper.to_array(each)) for each in graph.initializer}
        layers: list[nn.Module] = []
        for node in graph.node:
            given = [weights[name] for name in node.input if name in weights]
            if node.op_type == "Conv":
                layers.append(_convolution(given, next(a.ints[0] for a in node.attribute if a.name == "strides")))
            elif node.op_type == "PRelu":
                layers.append(_activation(*given))
            elif node.op_type == "Gemm":
                self.project = nn.Linear(*given[0].shape[::-1])
                self.project.load_state_dict(dict(zip(("weight", "bias"), given, strict=True)))
        # The published network takes BGR.
        layers[0].get_parameter("weight").data = layers[0].get_parameter("weight").data.flip(1)
        starts = STEM_LAYERS + LAYERS_A_BLOCK * np.arange(BLOCKS + 1)
        self.stem = nn.Sequential(*layers[:STEM_LAYERS])
        self.blocks = nn.Sequential(*(Block(*layers[start : start + LAYERS_A_BLOCK]) for start in starts[:-1]))
        self.pool = nn.Sequential(*layers[starts[-1] :], nn.Flatten())

    def maps_and_embedding(self, x: Tensor) -> tuple[list[Tensor], Tensor]:
        maps = [self.stem(x)]
        for block in self.blocks:
            maps.append(block(maps[-1]))
        return maps[1:], self.project(self.pool(maps[-1]))

    def forward(self, x: Tensor) -> Tensor:
        return self.maps_and_embedding(x)[1]


def _needed(moments: Tensor, weight: Tensor, count: int) -> tuple[list[int], Tensor]:
    """Optimal Brain Surgeon (Hassibi and Stork, 1993): drops the input whose loss the others can best make up for.

    The last input is the constant that the bias multiplies.
    """
    inverse, kept = (
        torch.linalg.inv(moments + 1e-4 * moments.diag().mean() * torch.eye(len(moments))),
        list(range(len(moments) - 1)),
    )
    while len(kept) > count:
        worst = kept.pop(int((weight[:, kept].square().sum(0) / inverse.diag()[kept]).argmin()))
        row = inverse[worst] / inverse[worst, worst]
        weight, inverse = weight - torch.outer(weight[:, worst], row), inverse - torch.outer(inverse[:, worst], row)
    return kept, weight


@torch.no_grad()
def narrow(makers: nn.Sequential, end: int, reader: nn.Conv2d, hidden: Tensor, share: float) -> None:
    """Keeps a share of the channels that the first `end` layers of `makers` give `reader`. `hidden` is a sample."""
    count = round(share * hidden.shape[1])
    rows = hidden.permute(0, 2, 3, 1).flatten(0, 2)[:: max(1, hidden[:, 0].numel() // 50_000)]
    rows = nn.functional.pad(rows, (0, 1), value=1).double()
    joined = torch.column_stack([reader.weight.flatten(1), reader.get_parameter("bias")]).double()
    kept, joined = _needed(rows.T @ rows / len(rows), joined, count)
    reader.weight.data, reader.in_channels = joined[:, kept, None, None].float(), count
    reader.get_parameter("bias").data = joined[:, -1].float()
    for index, layer in enumerate(list(makers)[:end]):
        parts = [part[kept] for part in layer.parameters()]
        makers[index] = _convolution(parts, layer.stride[0]) if isinstance(layer, nn.Conv2d) else _activation(*parts)
