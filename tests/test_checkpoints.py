import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from explorer import api
from explorer.dataset.metadata import read_metadata
from explorer.models.recognition.loading import load_recognizer


class Block(nn.Module):
    def __init__(self, before, after, stride, eps):
        super().__init__()
        self.bn1, self.conv1 = nn.BatchNorm2d(before, eps), nn.Conv2d(before, after, 3, 1, 1, bias=False)
        self.bn2, self.prelu = nn.BatchNorm2d(after, eps), nn.PReLU(after)
        self.conv2, self.bn3 = nn.Conv2d(after, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after, eps)
        shortcut = [nn.Conv2d(before, after, 1, stride, bias=False), nn.BatchNorm2d(after, eps)]
        self.downsample = nn.Sequential(*shortcut if stride > 1 else ())

    def forward(self, x):
        return self.bn3(self.conv2(self.prelu(self.bn2(self.conv1(self.bn1(x)))))) + self.downsample(x)


def narrow_iresnet(eps):
    torch.manual_seed(0)
    layers = {"conv1": nn.Conv2d(3, 4, 3, 1, 1, bias=False), "bn1": nn.BatchNorm2d(4, eps), "prelu": nn.PReLU(4)}
    for stage in range(1, 5):
        layers[f"layer{stage}"] = nn.Sequential(Block(4, 4, 2, eps), *(Block(4, 4, 1, eps) for _ in range(stage % 3)))
    layers |= {"bn2": nn.BatchNorm2d(4, eps), "flat": nn.Flatten(), "fc": nn.Linear(4 * 49, 32)}
    network = nn.Sequential()
    for name, layer in (layers | {"features": nn.BatchNorm1d(32, eps)}).items():
        network.add_module(name, layer)
    # So small that the wrong epsilon shows.
    network.features.running_var.uniform_(1e-5, 1e-4)
    return network.eval()


def save_magface(path, prefix="features.module."):
    network = narrow_iresnet(2e-5)
    state = {prefix + name: value for name, value in network.state_dict().items()} | {"fc.weight": torch.ones(2, 2)}
    torch.save({"epoch": 25, "arch": "iresnet", "state_dict": state, "optimizer": {}}, path)
    return network


CROP = np.random.default_rng(0).integers(256, size=(112, 112, 3), dtype=np.uint8)


def output(network, pixels):
    return network(torch.tensor(pixels).float().permute(2, 0, 1)[None]).detach().numpy().ravel()


@pytest.mark.parametrize("prefix", ["", "module."])
def test_arcface_torch_takes_rgb_around_zero(tmp_path, prefix):
    network = narrow_iresnet(1e-5)
    torch.save({prefix + name: value for name, value in network.state_dict().items()}, tmp_path / "backbone.pth")
    recognizer = load_recognizer(str(tmp_path))
    assert recognizer.features(CROP) == pytest.approx(output(network, CROP / 127.5 - 1), abs=0.01)
    assert not recognizer.gives_quality


@pytest.mark.parametrize("prefix", ["features.module.", "module.features."])
def test_magface_takes_bgr_from_zero_to_one(tmp_path, prefix):
    network = save_magface(tmp_path / "magface.pth", prefix)
    assert load_recognizer(str(tmp_path)).features(CROP) == pytest.approx(
        output(network, CROP[..., ::-1] / 255), abs=0.01
    )


def test_magface_quality_is_reported_for_each_picture(copy, tmp_path):
    save_magface(tmp_path / "magface.pth")
    api.benchmark(copy.path, [tmp_path / "magface.pth"])
    quality = pd.read_csv(copy.results / "quality.csv")
    assert sorted(quality["file_name"]) == sorted(read_metadata(copy)["file_name"]) and (quality["quality"] > 10).all()
    assert (copy.results / "paper/quality-magface.pdf").exists()


def test_a_checkpoint_is_never_run_and_a_wrong_one_is_named(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    state = narrow_iresnet(1e-5).state_dict()
    for saved, cause in (
        ({"state_dict": state, "extra": Trap()}, "asks to run code"),
        ({name: value for name, value in state.items() if name != "fc.bias"}, "lacks fc.bias"),
        (state | {"layer2.0.se.weight": torch.ones(1)}, "also has layer2.0.se.weight"),
        (state | {"fc.weight": torch.ones(32, 5)}, "do not fit"),
        ([1, 2], "lacks conv1.weight"),
    ):
        torch.save(saved, tmp_path / "model.pt")
        with pytest.raises(api.ExplorerError, match=cause):
            load_recognizer(str(tmp_path / "model.pt"))
    assert not (tmp_path / "ran").exists()
