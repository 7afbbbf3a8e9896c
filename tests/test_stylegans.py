import argparse
import io
import os
import pickle

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from torch.nn import functional

from explorer import api
from explorer.models import store
from explorer.models.checkpoints import Weights, read_weights
from explorer.models.generators import stylegan3
from explorer.models.generators.loading import load_generator
from tests import small_generators as small


def saved(path, content):
    path.write_bytes(content) if isinstance(content, bytes) else torch.save(content, path)
    return path


def picture(path, seed=3):
    generator = load_generator(path, device="cpu")
    return generator.render(generator.latents([seed])[0], 64)


def test_every_layout_of_one_stylegan2_draws_the_same_picture(tmp_path):
    state = small.stylegan2()
    save_file({name: value.clone() for name, value in state.items()}, tmp_path / "a.safetensors")
    training = {"g": small.as_rosinality({name: -value for name, value in state.items()})}
    training |= {"g_ema": small.as_rosinality(state), "args": argparse.Namespace(size=64)}
    torch.save(training, tmp_path / "old.pt", _use_new_zipfile_serialization=False)
    saved(tmp_path / "snapshot.pkl", small.as_nvidia_pickle(state))
    saved(tmp_path / "wrapped.pth", {f"module.{name}": value for name, value in state.items()})
    expected = picture(saved(tmp_path / "bare.pt", state))
    assert expected.std() > 10 and not np.array_equal(expected, picture(tmp_path / "bare.pt", 4))
    for path in tmp_path.iterdir():
        assert np.array_equal(picture(path), expected), path.name


def test_a_seed_is_mapped_as_nvidia_maps_it(tmp_path):
    state = small.stylegan3()
    x = torch.from_numpy(np.random.RandomState(11).randn(small.LATENT)).float()
    x = x / x.square().mean().sqrt()
    for layer in ("mapping.fc0", "mapping.fc1"):
        x = 0.01 * (state[f"{layer}.weight"] @ x / small.LATENT**0.5 + state[f"{layer}.bias"])
        x = functional.leaky_relu(x, 0.2) * 2**0.5
    assert load_generator(saved(tmp_path / "t.pt", state)).latents([11])[0] == pytest.approx(x.numpy(), abs=1e-4)


def test_a_pickled_layer_keeps_its_own_settings(tmp_path):
    settings = {"output_scale": np.float64(0.001)}
    assert picture(saved(tmp_path / "usual.pkl", small.as_nvidia_pickle(small.stylegan3()))).std() > 5
    assert picture(saved(tmp_path / "dim.pkl", small.as_nvidia_pickle(small.stylegan3(), settings=settings))).std() < 1


@pytest.mark.parametrize("kernel", [3, 1])
def test_stylegan3_is_equivariant_to_shifts_of_a_fraction_of_its_first_grid(tmp_path, kernel):
    state = small.stylegan3(kernel)
    still = picture(saved(tmp_path / "still.pt", state)).astype(int)
    state["synthesis.input.transform"][:2, 2] = torch.tensor([3, 5]) / 64
    moved = picture(saved(tmp_path / "moved.pt", state))
    assert np.abs(moved[8:-13, 8:-11] - still[13:-8, 11:-8]).max() <= 2 < np.abs(moved - still).mean()


def test_stylegan3_r_is_equivariant_to_a_quarter_turn(tmp_path):
    state = small.stylegan3(kernel=1)
    still = picture(saved(tmp_path / "still.pt", state)).astype(int)
    state["synthesis.input.transform"][:2, :2] = torch.tensor([[0, -1], [1, 0]])
    assert np.abs(picture(saved(tmp_path / "turned.pt", state)) - np.rot90(still)).max() <= 1


@pytest.mark.parametrize(("up", "given", "side"), [(2, 38, 36), (4, 38, 52), (2, 86, 64), (4, 36, 52)])
def test_the_tiled_activation_equals_the_plain_definition(monkeypatch, up, given, side):
    monkeypatch.setattr(stylegan3, "CPU_TILE", (2, 1000))
    torch.manual_seed(0)
    filters, x = {"up_filter": torch.rand(6 * up), "down_filter": torch.rand(12)}, torch.randn(1, 5, given, given)
    found = stylegan3.AliasFreeActivation(Weights(None, filters | {"conv_clamp": 30}), given, side)(x)

    def filtered(x, taps):
        return functional.conv2d(x.transpose(0, 1), torch.outer(taps, taps).flip(0, 1)[None, None]).transpose(0, 1)

    stuffed = torch.kron(x, functional.pad(torch.ones(1, 1), (0, up - 1, 0, up - 1))) * up**2
    missing = 2 * side - 1 + 6 * up + 10 - given * up
    before = (missing + up) // 2
    large = filtered(functional.pad(stuffed, (before, missing - before) * 2), filters["up_filter"])
    plain = filtered((functional.leaky_relu(large, 0.2) * 2**0.5).clamp(-30, 30), filters["down_filter"])
    assert torch.allclose(found, plain[..., ::2, ::2], atol=1e-2)


def test_nothing_in_a_file_is_run(tmp_path):
    ran = tmp_path / "ran"
    trap = small.Call(os.mkdir, str(ran))
    inner = io.BytesIO()
    torch.save(trap, inner, _use_new_zipfile_serialization=False)
    hidden = small.Call(torch.storage._load_from_bytes, inner.getvalue())
    for content in (pickle.dumps({"G_ema": trap}), pickle.dumps({"G_ema": hidden}), {"g_ema": trap}):
        with pytest.raises(api.ExplorerError, match=r"asks to run code \(.*mkdir"):
            load_generator(saved(tmp_path / "trap.pkl", content))
    assert picture(
        saved(tmp_path / "source.pkl", small.as_nvidia_pickle(small.stylegan3(), f"open({str(ran)!r}, 'w')"))
    ).any()
    assert not ran.exists()


def test_a_file_that_cannot_serve_is_refused_with_its_cause(tmp_path, run):
    state = small.stylegan2()
    whole = small.as_nvidia_pickle(state)
    cases = {
        "cut off": whole[: len(whole) // 2],
        "cut off, damaged": saved(tmp_path / "whole.pt", state).read_bytes()[:-100],
        "not a checkpoint": b"<html>Quota exceeded</html>",
        "TensorFlow": small.pickled_as("dnnlib.tflib.network", "Network", lambda network: (network,) * 3),
        "no StyleGAN2 or StyleGAN3": {"weight": torch.ones(3)},
        "lacks the weights synthesis.b8.conv0.bias": {k: v for k, v in state.items() if k != "synthesis.b8.conv0.bias"},
        "class label": state | {"mapping.embed.weight": torch.ones(2, 2)},
        "not numbers": state | {"synthesis.b4.const": torch.full((8, 4, 4), torch.nan)},
        "do not fit": state | {"synthesis.b8.conv1.weight": torch.ones(8, 5, 3, 3)},
    }
    for number, (cause, content) in enumerate(cases.items()):
        path = saved(tmp_path / f"{number}.pkl", content)
        status, _, said = run("face", "--seed", 1, "--truncation", 1, "--generator", path, "-o", tmp_path / "face.png")
        assert status == 1 and cause in said, said


def test_no_damage_to_a_checkpoint_gives_anything_but_a_sentence(tmp_path):
    state, rng = small.stylegan2(8), np.random.default_rng(0)
    torch.save(state, tmp_path / "old.pt", _use_new_zipfile_serialization=False)
    refused = 0
    for whole in (
        small.as_nvidia_pickle(state),
        saved(tmp_path / "new.pt", state).read_bytes(),
        (tmp_path / "old.pt").read_bytes(),
    ):
        for _ in range(100):
            content = np.frombuffer(whole, np.uint8).copy()
            content[rng.integers(len(content), size=3)] = rng.integers(256, size=3)
            try:
                read_weights(saved(tmp_path / "fuzzed.pkl", content.tobytes()))
            except api.ExplorerError:
                refused += 1
    assert 50 < refused < 300


def test_a_known_name_is_taken_from_the_cache_and_needs_boundaries_for_edits(tmp_path, monkeypatch, run):
    name = "stylegan3-r-ffhq-1024x1024"
    monkeypatch.setenv(store.CACHE_VARIABLE, str(tmp_path))
    path = saved(tmp_path / f"{name}.pkl", small.as_nvidia_pickle(small.stylegan3(1)))
    face = ["face", "--seed", 3, "--size", 64, "--generator", name, "-o", tmp_path / "face.png"]
    assert run(*face, "--truncation", 1)[0] == 0
    assert np.array_equal(Image.open(tmp_path / "face.png"), picture(path))
    assert f"train-boundaries --generator {name}" in run(*face, "--age", 5)[2]
    shipped = store.shipped("boundaries") / "mobilestylegan"
    assert "trained for mobilestylegan" in run(*face, "--boundaries", shipped)[2]
    assert "does not draw head portraits" in run("train-boundaries", "--generator", name, "-o", tmp_path / "new")[2]
