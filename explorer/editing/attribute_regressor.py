"""Predicts the attribute estimator's reading from a latent, with no rendering."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from explorer.editing.population import Population

HIDDEN = 512
BATCH = 256


@dataclass(frozen=True)
class AttributeRegressor:
    """`linear · w + output · silu(hidden · w + hidden_bias) + bias`"""

    linear: np.ndarray
    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    bias: np.ndarray

    def __call__(self, w: np.ndarray) -> np.ndarray:
        inner = w @ self.hidden.T + self.hidden_bias
        return w @ self.linear.T + (inner * expit(inner)) @ self.output.T + self.bias

    def jacobian(self, w: np.ndarray) -> np.ndarray:
        """[channels, 512] at one latent."""
        inner = self.hidden @ w + self.hidden_bias
        gate = expit(inner)
        return self.linear + (self.output * (gate * (1 + inner * (1 - gate)))) @ self.hidden


def fit_regressor(
    latents: np.ndarray, attributes: np.ndarray, population: Population, epochs: int = 50
) -> AttributeRegressor:
    import torch
    from torch import nn

    # Half whitened: the minor components matter, but less than the major ones.
    scales = np.sqrt(population.spreads * population.spreads.mean())
    inputs_from_w = population.components / scales[:, None]
    x = torch.from_numpy((latents - population.mean) @ inputs_from_w.T).float()
    centre, spread = attributes.mean(0), attributes.std(0)
    y = torch.from_numpy((attributes - centre) / spread).float()

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        linear, hidden = nn.Linear(x.shape[1], y.shape[1]), nn.Linear(x.shape[1], HIDDEN)
        output = nn.Linear(HIDDEN, y.shape[1], bias=False)
        optimizer = torch.optim.AdamW(nn.ModuleList([linear, hidden, output]).parameters(), weight_decay=0.5)
        batches = [rows for _ in range(epochs) for rows in torch.randperm(len(x)).split(BATCH)]
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.004, len(batches), pct_start=0.1)
        for rows in batches:
            found = linear(x[rows]) + output(nn.functional.dropout(nn.functional.silu(hidden(x[rows])), 0.1))
            optimizer.zero_grad()
            nn.functional.smooth_l1_loss(found, y[rows], beta=0.3).backward()
            optimizer.step()
            schedule.step()

    def in_w(layer: nn.Linear) -> tuple[np.ndarray, np.ndarray]:
        weight = layer.weight.detach().numpy() @ inputs_from_w
        return weight, layer.bias.detach().numpy() - weight @ population.mean

    weight, bias = in_w(linear)
    parts = (
        spread[:, None] * weight,
        *in_w(hidden),
        spread[:, None] * output.weight.detach().numpy(),
        spread * bias + centre,
    )
    return AttributeRegressor(*(part.astype(np.float32) for part in parts))
