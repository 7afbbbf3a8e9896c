"""Fits a `ShallowNetwork` with torch."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from explorer.editing.population import Population
from explorer.editing.shallow_network import ShallowNetwork

BATCH = 256


def tensor(values: np.ndarray) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


def half_whitened(population: Population) -> np.ndarray:
    """A scale for each principal component. The minor ones matter, but less than the major ones."""
    return np.sqrt(population.spreads * population.spreads.mean())


class TrainableNetwork(nn.Module):
    """Its output is in standard units: `outputs` [units, values] and `offset` turn those into the values."""

    def __init__(
        self, population: Population, outputs: np.ndarray, offset: np.ndarray, width: int, dropout: float
    ) -> None:
        super().__init__()
        inputs = population.components / half_whitened(population)[:, None]
        self.mean, self.inputs, self.outputs, self.offset = map(tensor, (population.mean, inputs, outputs, offset))
        self.linear, self.hidden = nn.Linear(len(inputs), len(outputs)), nn.Linear(len(inputs), width)
        self.dropout, self.output = nn.Dropout(dropout), nn.Linear(width, len(outputs), bias=False)

    def scaled(self, w: Tensor) -> Tensor:
        return (w - self.mean) @ self.inputs.T

    def in_units(self, scaled: Tensor) -> Tensor:
        return self.linear(scaled) + self.output(self.dropout(functional.silu(self.hidden(scaled))))

    def forward(self, w: Tensor) -> Tensor:
        return self.in_units(self.scaled(w)) @ self.outputs + self.offset

    @torch.no_grad()
    def frozen(self) -> ShallowNetwork:
        def in_w(layer: nn.Linear) -> tuple[Tensor, Tensor]:
            weight = layer.weight @ self.inputs
            return weight, layer.bias - weight @ self.mean

        (weight, bias), out = in_w(self.linear), self.outputs.T
        parts = out @ weight, *in_w(self.hidden), out @ self.output.weight, out @ bias + self.offset
        return ShallowNetwork(*(part.numpy() for part in parts))


def differentiable(network: ShallowNetwork) -> Callable[[Tensor], Tensor]:
    linear, hidden, hidden_bias, output, bias = map(tensor, vars(network).values())
    return lambda w: w @ linear.T + functional.silu(w @ hidden.T + hidden_bias) @ output.T + bias


def minimise(module: nn.Module, losses: Sequence[Callable[[], Tensor]], rate: float, decay: float) -> None:
    """A step for each of `losses`."""
    optimizer = torch.optim.AdamW(module.parameters(), weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, len(losses), pct_start=0.1)
    for loss in losses:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
        schedule.step()


def fit_network(
    latents: np.ndarray, values: np.ndarray, population: Population, epochs: int = 50, width: int = 512
) -> ShallowNetwork:
    centre, spread = values.mean(0), values.std(0) + 1e-6
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = TrainableNetwork(population, np.diag(spread), centre, width, 0.1)
        x, y = network.scaled(tensor(latents)), tensor((values - centre) / spread)

        def loss(rows: Tensor) -> Tensor:
            return functional.smooth_l1_loss(network.in_units(x[rows]), y[rows], beta=0.3)

        batches = (rows for _ in range(epochs) for rows in torch.randperm(len(x)).split(BATCH))
        minimise(network, [partial(loss, rows) for rows in batches], 0.004, 0.5)
    return network.frozen()
