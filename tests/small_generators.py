"""Small checkpoints with random weights, in each layout that users bring."""

import pickle
import sys
import types
from collections import OrderedDict
from itertools import pairwise
from unittest import mock

import numpy as np
import torch
from scipy.signal import firwin

LATENT, WIDTH = 16, 8
BLUR = torch.outer(*[torch.tensor([1.0, 3, 3, 1])] * 2) / 64
# Unlike torch's, its numbers are promised to be the same in every version.
RANDOM = np.random.RandomState()


def randn(*shape):
    return torch.tensor(RANDOM.standard_normal(shape), dtype=torch.float32)


def _styled(name, inputs, outputs, size):
    state = {"weight": randn(outputs, inputs, size, size), "bias": 0.1 * randn(outputs)}
    state |= {"affine.weight": randn(inputs, LATENT), "affine.bias": torch.ones(inputs)}
    return {f"synthesis.{name}.{key}": value for key, value in state.items()}


def _mapping():
    RANDOM.seed(0)
    shapes = {"weight": (LATENT, LATENT), "bias": (LATENT,)}
    return {f"mapping.fc{n}.{part}": 100 * randn(*shape) for n in range(2) for part, shape in shapes.items()}


def stylegan2(side=64):
    state = _mapping() | {"synthesis.b4.const": randn(WIDTH, 4, 4)}
    for size in 2 ** np.arange(2, int(np.log2(side)) + 1):
        state |= _styled(f"b{size}.torgb", WIDTH, 3, 1) | {f"synthesis.b{size}.resample_filter": BLUR}
        state[f"synthesis.b{size}.torgb.weight"] *= 0.1
        for layer in (f"b{size}.conv0", f"b{size}.conv1")[int(size == 4) :]:
            extras = {
                "noise_const": randn(size, size),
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
    waves = {"weight": randn(WIDTH, WIDTH), "freqs": randn(WIDTH, 2) / 2, "phases": randn(WIDTH) / 4}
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
        spread, blur = (state.get(f"{each}.resample_filter") for each in (layer.removesuffix(".torgb"), layer))
        if layer in colours:
            found |= {f"{name}.bias": state[f"{layer}.bias"].view(1, 3, 1, 1), f"{name}.upsample.kernel": 4 * spread}
        else:
            found |= {f"{name}.activate.bias": state[f"{layer}.bias"], f"{name}.conv.blur.kernel": 4 * blur}
            found[f"{name}.noise.weight"] = state[f"{layer}.noise_strength"][None]
            found[f"noises.noise_{convolutions.index(layer)}"] = state[f"{layer}.noise_const"][None, None]
    return found


def _convolution(name, outputs, inputs, size=3, has_bias=False):
    state = {f"{name}.weight": randn(outputs, inputs, size, size) / (inputs * size**2) ** 0.5}
    return state | ({f"{name}.bias": 0.1 * randn(outputs)} if has_bias else {})


def _norm(name, width):
    centres = {"weight": 0.7, "bias": 0, "running_mean": 0, "running_var": 1}
    return {f"{name}.{part}": centre + 0.1 * randn(width) for part, centre in centres.items()}


def _style_encoder(channels, rows):
    widths = [width for width, depth in zip((4, 6, 8, LATENT), (3, 4, 14, 3), strict=True) for _ in range(depth)]
    state = _convolution("input_layer.0", 4, channels) | _norm("input_layer.1", 4) | {"input_layer.2.weight": randn(4)}
    for number, (given, width) in enumerate(pairwise([4, *widths])):
        unit, short = f"body.{number}.res_layer", f"body.{number}.shortcut_layer"
        state |= (
            _norm(f"{unit}.0", given) | _convolution(f"{unit}.1", width, given) | {f"{unit}.2.weight": randn(width)}
        )
        state |= _convolution(f"{unit}.3", width, width) | _norm(f"{unit}.4", width)
        state |= _convolution(f"{unit}.5.fc1", width, width, 1) | _convolution(f"{unit}.5.fc2", width, width, 1)
        if given != width:
            state |= _convolution(f"{short}.0", width, given, 1) | _norm(f"{short}.1", width)
    for row in range(rows):
        for index in range(4 + (row >= 3) + (row >= 7)):
            state |= _convolution(f"styles.{row}.convs.{2 * index}", LATENT, LATENT, has_bias=True)
        state |= {f"styles.{row}.linear.weight": 3 * randn(LATENT, LATENT), f"styles.{row}.linear.bias": randn(LATENT)}
    return state | _convolution("latlayer1", LATENT, 8, 1, True) | _convolution("latlayer2", LATENT, 6, 1, True)


def sam(side=64, **options):
    rows = 2 * int(np.log2(side)) - 2
    parts = {"decoder": as_rosinality(stylegan2(side))}
    parts |= {"encoder": _style_encoder(4, rows), "pretrained_encoder": _style_encoder(3, rows)}
    parts["encoder"]["input_layer.0.weight"][:, 3] *= 20  # So that the age counts.
    state = {f"{part}.{name}": value for part, entries in parts.items() for name, value in entries.items()}
    return {"state_dict": state, "opts": options, "latent_avg": randn(rows, LATENT)}


def uneven(state):
    """With no symmetric filter and no neutral setting, behind which a wrong flip or gain could hide."""
    for name, value in state.items():
        if name.endswith(("_filter", ".magnitude_ema")):
            state[name] = value * (1 + 0.3 * randn(*value.shape)).abs()
        elif name.endswith(("input.affine.weight", "input.freqs")):
            state[name] = value + (2 if "freqs" in name else 0.2) * randn(*value.shape)
        elif name.endswith("input.transform"):
            value[:2] += 0.2 * randn(2, 3)
    return state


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
