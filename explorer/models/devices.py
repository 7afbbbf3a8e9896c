"""Finds a GPU, and runs a torch module on it."""

import functools
import platform
import shutil
import sys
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


def _fault_of(gpu: str) -> str:
    """Empty if it draws a small picture as the CPU does. torch also sees GPUs that its build has no code for."""
    import torch
    from torch import nn

    with torch.random.fork_rng(devices=[]):
        layers = nn.Linear(16, 16), nn.Conv2d(8, 8, 3), nn.LeakyReLU(), nn.ConvTranspose2d(8, 4, 2, 2, groups=4)
    module, given = nn.Sequential(*layers), np.random.default_rng(0).normal(size=(2, 8, 16, 16)).astype(np.float32)
    expected = TorchNetwork(module, CPU)(given)
    try:
        found = TorchNetwork(module, gpu)(given)
    except Exception as error:  # Each backend has errors of its own.
        return (str(error).strip() or repr(error)).splitlines()[0].rstrip(".")
    return "" if np.allclose(found, expected, atol=1e-2) else "its trial picture differs from the CPU's"


@functools.cache
def choose_device(name: str) -> str:
    check_choice("device", name, ("auto", CPU, *GPUS))
    if name == "auto":
        # Asking torch means importing it, which takes seconds, so it is asked only where a GPU is likely.
        likely = {"cuda": shutil.which("nvidia-smi"), "mps": platform.system() == "Darwin"}
        gpu = next((gpu for gpu in GPUS if likely[gpu] and _is_present(gpu)), CPU)
        try:
            return choose_device(gpu)
        except ExplorerError as error:
            print(f"{error} The CPU is used instead.", file=sys.stderr)
            return CPU
    if name != CPU and not _is_present(name):
        raise ExplorerError(
            f"The device {name} is not available to this installation of torch. "
            "Use auto or cpu, or install a build of torch for your GPU."
        )
    if name != CPU and (fault := _fault_of(name)):
        raise ExplorerError(f"This installation of torch cannot run on the device {name}: {fault}.")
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
