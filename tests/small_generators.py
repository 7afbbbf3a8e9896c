"""Small checkpoints with random weights, in each layout that users bring."""

import pickle
import sys
import types
from collections import OrderedDict
from unittest import mock

import numpy as np
import torch
from scipy.signal import firwin

LATENT, WIDTH = 16, 8
BLUR = torch.outer(*[torch.tensor([1.0, 3, 3, 1])] * 2) / 64


def _styled(name, inputs, outputs, size):
    state = {"weight": torch.randn(outputs, inputs, size, size), "bias": 0.1 * torch.randn(outputs)}
    state |= {"affine.weight": torch.randn(inputs, LATENT), "affine.bias": torch.ones(inputs)}
    return {f"synthesis.{name}.{key}": value for key, value in state.items()}


def _mapping():
    torch.manual_seed(0)
    shapes = {"weight": (LATENT, LATENT), "bias": (LATENT,)}
    return {f"mapping.fc{n}.{part}": 100 * torch.randn(shape) for n in range(2) for part, shape in shapes.items()}


def stylegan2(side=64):
    state = _mapping() | {"synthesis.b4.const": torch.randn(WIDTH, 4, 4)}
    for size in 2 ** np.arange(2, int(np.log2(side)) + 1):
        state |= _styled(f"b{size}.torgb", WIDTH, 3, 1) | {f"synthesis.b{size}.resample_filter": BLUR}
        state[f"synthesis.b{size}.torgb.weight"] *= 0.1
        for layer in (f"b{size}.conv0", f"b{size}.conv1")[int(size == 4) :]:
            extras = {
                "noise_const": torch.randn(size, size),
                "noise_strength": torch.tensor(0.1),
                "resample_filter": BLUR,
            }
            state |= _styled(layer, WIDTH, WIDTH, 3) | {
                f"synthesis.{layer}.{key}": each for key, each in extras.items()
            }
    return state


def stylegan3(kernel=3):
    """64 px. Its cut-offs are low, so that even its last layer does not alias."""
    state = _mapping()
    waves = {"weight": torch.randn(WIDTH, WIDTH), "freqs": torch.randn(WIDTH, 2) / 2, "phases": torch.rand(WIDTH)}
    waves |= {"affine.weight": torch.zeros(4, LATENT), "affine.bias": torch.eye(4)[0], "transform": torch.eye(3)}
    state |= {f"synthesis.input.{key}": value for key, value in waves.items()}
    for index, (given, rate, side) in enumerate([(16, 16, 36), (16, 32, 52), (32, 64, 84), (64, 64, 64)]):
        name = f"L{index}_{side}_{WIDTH}"
        state |= _styled(name, WIDTH, WIDTH, kernel) | {f"synthesis.{name}.magnitude_ema": torch.tensor(1.0)}
        for part, own in (("up", given), ("down", rate)):
            taps = torch.tensor(firwin(12 * rate // own, own / 6, width=own * 2 / 3, fs=2 * rate)).float()
            state[f"synthesis.{name}.{part}_filter"] = (
                torch.outer(taps, taps) if kernel == 1 and part == "down" else taps
            )
    return state | _styled("L4_64_3", WIDTH, 3, 1) | {"synthesis.L4_64_3.magnitude_ema": torch.tensor(1.0)}


def as_rosinality(state):
    """StyleGAN2's values under that project's names."""
    found = {"input.input": state["synthesis.b4.const"][None]}
    found |= {f"style.{n + 1}.{part}": state[f"mapping.fc{n}.{part}"] for n in range(2) for part in ("weight", "bias")}
    layers = [name.removesuffix(".affine.bias") for name in state if name.endswith(".affine.bias")]
    convolutions, colours = ([layer for layer in layers if kind in layer] for kind in ("conv", "torgb"))
    names = {layer: f"convs.{n - 1}" if n else "conv1" for n, layer in enumerate(convolutions)}
    names |= {layer: f"to_rgbs.{n - 1}" if n else "to_rgb1" for n, layer in enumerate(colours)}
    for layer, name in names.items():
        found[f"{name}.conv.weight"] = state[f"{layer}.weight"][None]
        found |= {f"{name}.conv.modulation.{part}": state[f"{layer}.affine.{part}"] for part in ("weight", "bias")}
        if layer in colours:
            found |= {f"{name}.bias": state[f"{layer}.bias"].view(1, 3, 1, 1), f"{name}.upsample.kernel": 4 * BLUR}
        else:
            found |= {f"{name}.activate.bias": state[f"{layer}.bias"], f"{name}.conv.blur.kernel": 4 * BLUR}
            found[f"{name}.noise.weight"] = state[f"{layer}.noise_strength"][None]
            found[f"noises.noise_{convolutions.index(layer)}"] = state[f"{layer}.noise_const"][None, None]
    return found


def pickled_as(module, name, make):
    """`make` is given a function that pickles under that name, though no such module is installed."""

    def named(*arguments):
        raise AssertionError("only the name is pickled")

    named.__module__, named.__qualname__ = module, name
    parts = module.split(".")
    modules = {".".join(parts[:end]): types.SimpleNamespace(**{name: named}) for end in range(1, len(parts) + 1)}
    with mock.patch.dict(sys.modules, modules):
        return pickle.dumps(make(named), 4)


class Call:
    def __init__(self, function, *arguments):
        self.reduced = function, arguments

    def __reduce__(self):
        return self.reduced


def as_nvidia_pickle(state, source="", settings=()):
    """Each layer is a call that would execute `source`. `settings` are given to every layer."""

    def layer(entries, rebuild):
        own = {name: torch.nn.Parameter(value) for name, value in entries.items() if "." not in name}
        parts = {}
        for name in entries.keys() - own.keys():
            parts.setdefault(name.split(".")[0], {})[name.split(".", 1)[1]] = entries[name]
        modules = {name: layer(part, rebuild) for name, part in parts.items()}
        attributes = {"_parameters": OrderedDict(own), "_modules": modules, "size": np.arange(2), **dict(settings)}
        return Call(rebuild, {"type": "class", "version": 6, "module_src": source, "state": attributes})

    unaveraged = {name: -value for name, value in state.items()}
    return pickled_as(
        "torch_utils.persistence",
        "_reconstruct_persistent_obj",
        lambda rebuild: {"G": layer(unaveraged, rebuild), "G_ema": layer(state, rebuild), "augment_pipe": None},
    )
