import shutil

import numpy as np
import pytest
import torch

from explorer.api import ExplorerError
from explorer.models import devices


@pytest.fixture
def gpu(monkeypatch):
    """torch sees a GPU. Returns a function that sets what the GPU makes of a right picture."""
    on_cpu = devices.TorchNetwork
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(torch.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(devices, "choose_device", devices.choose_device.__wrapped__)

    def behave(change):
        def network(module, device):
            right = on_cpu(module, "cpu")
            return right if device == "cpu" else lambda given: change(right(given))

        monkeypatch.setattr(devices, "TorchNetwork", network)

    return behave


def test_a_gpu_is_chosen_where_there_is_one_and_refused_where_there_is_none(gpu, monkeypatch, capsys):
    gpu(lambda picture: picture + 1e-4)
    state = torch.get_rng_state()
    assert list(map(devices.choose_device, ("auto", "cuda", "cpu"))) == ["cuda", "cuda", "cpu"]
    assert torch.equal(state, torch.get_rng_state())
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert devices.choose_device("auto") == "cpu" and not capsys.readouterr().err
    for name, cause in (("cuda", "not available"), ("mps", "not available"), ("cdua", "Did you mean cuda")):
        with pytest.raises(ExplorerError, match=cause):
            devices.choose_device(name)


def no_kernel(_):
    raise RuntimeError("CUDA error: no kernel image is available\nFor debugging consider…")


@pytest.mark.parametrize(
    ("change", "cause"),
    [(no_kernel, "no kernel image"), (np.zeros_like, "differs"), (lambda picture: picture * np.nan, "differs")],
)
def test_a_gpu_that_cannot_draw_is_passed_over_or_refused(gpu, capsys, change, cause):
    gpu(change)
    assert devices.choose_device("auto") == "cpu" and cause in capsys.readouterr().err
    with pytest.raises(ExplorerError, match=f"cannot run on the device cuda: .*{cause}"):
        devices.choose_device("cuda")
