"""Finds a GPU, and runs a torch module on it."""

import functools
import platform
import shutil
import threading
from typing import TYPE_CHECKING

import numpy as np

from explorer.core.errors import ExplorerError, check_choice

if TYPE_CHECKING:
    import torch

CPU, GPUS = "cpu", ("cuda", "mps")
# Enough for a reference and its usual probes at once.
BATCH = 16


def _is_present(gpu: str) -> bool:
    import torch

    return getattr(torch, gpu).is_available()


@functools.cache
def choose_device(name: str) -> str:
    check_choice("device", name, ("auto", CPU, *GPUS))
    if name == "auto":
        # Asking torch means importing it, which takes seconds, so it is asked only where a GPU is likely.
        likely = {"cuda": shutil.which("nvidia-smi"), "mps": platform.system() == "Darwin"}
        return next((gpu for gpu in GPUS if likely[gpu] and _is_present(gpu)), CPU)
    if name != CPU and not _is_present(name):
        raise ExplorerError(f"The device {name} is not available to this installation of torch. Use auto or cpu.")
    return name


class TorchNetwork:
    """Like `runtime.Network`, for a batch of any size, in float32."""

    # MPS cannot be shared between threads, and one batch at a time bounds the memory.
    _turn = threading.Lock()

    def __init__(self, module: "torch.nn.Module", device: str) -> None:
        with self._turn:
            self._module, self._device = module.eval().to(device), device

    def __call__(self, inputs: np.ndarray, *shared: np.ndarray) -> np.ndarray:
        """Every batch of `inputs` is also given the whole of `shared`."""
        import torch

        repeatable = torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
        with self._turn, torch.inference_mode(), repeatable:
            whole, *rest = (torch.tensor(values, device=self._device) for values in (inputs, *shared))
            return np.concatenate([self._module(part, *rest).contiguous().cpu().numpy() for part in whole.split(BATCH)])
