"""The training loop that every network here shares."""

import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from explorer.core.files import atomic_path

Losses = Callable[[int, np.random.Generator], dict[str, Tensor]]
REPORT_EVERY = 100
WARM_UP = 30


class OrthogonalMomentum(torch.optim.Optimizer):
    """Muon for convolutions too, in float32. It needs far fewer steps than Adam."""

    def __init__(self, weights: list[Tensor], lr: float) -> None:
        super().__init__(weights, {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 0.1)
                x = weight.grad.lerp(momentum, 0.9).flatten(1)
                tall = x.shape[0] > x.shape[1]
                x = (x.T if tall else x) / (x.norm() + 1e-12)
                for _ in range(4):
                    gram = x @ x.T
                    x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
                size = 0.2 * max(x.shape) ** 0.5
                weight.sub_((x.T if tall else x).reshape(weight.shape), alpha=group["lr"] * size)


def train(model: nn.Module, losses: Losses, steps: int, rate: float, checkpoint: Path) -> None:
    """Minimise the sum of `losses`, resuming from `checkpoint` if it exists."""
    mixing = [
        layer.weight
        for layer in model.modules()
        if isinstance(layer, nn.Conv2d) and layer.groups == 1 and layer.weight.requires_grad
    ]
    rest = [p for p in model.parameters() if p.requires_grad and all(p is not m for m in mixing)]
    optimizers = [OrthogonalMomentum(mixing, rate), torch.optim.Adam(rest, rate, (0.9, 0.98), fused=True)]
    first = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        model.load_state_dict(saved["model"])
        for optimizer, state in zip(optimizers, saved["optimizers"], strict=True):
            optimizer.load_state_dict(state)
        first = saved["step"]

    history, started = defaultdict(list), time.monotonic()
    for step in range(first + 1, steps + 1):
        parts = losses(step, np.random.default_rng([steps, step]))
        model.zero_grad()
        torch.stack(list(parts.values())).sum().backward()
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = rate * min(step / WARM_UP, 1, 1.4 * (1 - step / steps) + 0.01)
            optimizer.step()
        for name, value in parts.items():
            history[name].append(value.item())
        if step % REPORT_EVERY == 0 or step == steps:
            means = "  ".join(f"{name} {np.mean(values):.4f}" for name, values in history.items())
            print(f"{step}/{steps}  {time.monotonic() - started:.0f}s  {means}", flush=True)
            history.clear()
            states = [optimizer.state_dict() for optimizer in optimizers]
            with atomic_path(checkpoint) as partial:
                torch.save({"model": model.state_dict(), "optimizers": states, "step": step}, partial)
    model.eval()
