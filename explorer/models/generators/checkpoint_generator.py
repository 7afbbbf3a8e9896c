"""A StyleGAN2 or StyleGAN3 from a checkpoint, run by torch."""

import math
from collections.abc import Iterable, Iterator
from itertools import count, takewhile
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from explorer.core.errors import ExplorerError
from explorer.core.files import sha256
from explorer.core.text import safe_name
from explorer.models.checkpoints import Weights, read_weights
from explorer.models.devices import TorchNetwork
from explorer.models.generators import stylegan2, stylegan3
from explorer.models.generators.config import LARGEST_SIZE
from explorer.models.generators.generator import Generator
from explorer.models.generators.styles import as_bytes

MAPPING_GAIN = 0.01
MISFITS = (RuntimeError, ValueError, TypeError, IndexError, ZeroDivisionError)


def _mapping(weights: Weights) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    if "embed.weight" in weights:
        raise ExplorerError(f"{weights.path} needs a class label for each picture. Use an unconditional generator.")
    for number in takewhile(lambda number: not number or f"fc{number}.weight" in weights, count()):
        layer = weights.under(f"fc{number}")
        weight, gain = layer["weight"].double().numpy(), layer.setting("bias_gain", MAPPING_GAIN)
        yield weight * gain / math.sqrt(weight.shape[1]), layer["bias"].double().numpy() * gain


def _generator_in(path: Path) -> Weights:
    whole = read_weights(path)
    if nvidias := whole.beside(stylegan3.LANDMARK, stylegan2.NVIDIA_LANDMARK):
        return nvidias
    if rosinalitys := whole.beside(stylegan2.ROSINALITY_LANDMARK):
        return stylegan2.in_nvidias_names(rosinalitys)
    raise ExplorerError(f"{path} holds no StyleGAN2 or StyleGAN3 generator, in NVIDIA's layout or rosinality's.")


class _Painter(nn.Module):
    def __init__(self, synthesis: nn.Module) -> None:
        super().__init__()
        self.synthesis = synthesis

    def forward(self, latents: Tensor) -> Tensor:
        return torch.cat([as_bytes(self.synthesis(w)) for w in latents])


class CheckpointGenerator(Generator):
    """It always draws in float32, at the network's own size."""

    def __init__(self, path: Path, source: str, parallel: bool, precision: str | None, device: str) -> None:
        self.name, self.source, self.sha256 = safe_name(path.stem), source, sha256(path)
        try:
            weights = _generator_in(path)
            super().__init__(_mapping(weights.under("mapping")), parallel, precision, False, device)
            kind = stylegan3.StyleGAN3 if stylegan3.LANDMARK in weights else stylegan2.StyleGAN2
            self.synthesis = kind(weights.under("synthesis"))
        except MISFITS as error:
            raise self._misfit() from error
        if self.synthesis.side > LARGEST_SIZE:
            raise ExplorerError(f"{path} draws pictures of {self.synthesis.side} px. The limit is {LARGEST_SIZE}.")
        self._network = TorchNetwork(_Painter(self.synthesis), self.device)

    def _misfit(self) -> ExplorerError:
        return ExplorerError(f"The layers of {self.source} do not fit together as a generator of colour pictures.")

    def _paint(self, latents: np.ndarray, size: int) -> Iterable[np.ndarray]:
        try:
            images = self._network(latents)
        except torch.OutOfMemoryError as error:
            raise ExplorerError(f"The GPU has too little free memory for {self.name}. Use --device cpu.") from error
        except MISFITS as error:
            raise self._misfit() from error
        if images.shape[-1] != 3:
            raise self._misfit()
        return images
