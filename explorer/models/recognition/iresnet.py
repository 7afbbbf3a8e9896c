"""Turns an arcface_torch or MagFace checkpoint into a graph, running nothing from the file."""

from pathlib import Path
from typing import Any

import numpy as np

from explorer.core.errors import ExplorerError
from explorer.models.analysis.alignment import CROP_SIZE
from explorer.models.runtime import ov

SUFFIXES = (".pt", ".pth")
FIRST_BLOCK = "layer1.0.conv1.weight"
MAGFACE_PREFIXES = ("features.module.", "module.features.", "features.")
ARCFACE_EPSILON, MAGFACE_EPSILON = 1e-5, 2e-5
STAGES = 4


def _backbone(path: Path) -> tuple[dict[str, np.ndarray], str]:
    """Its weights, and the prefix that their names had."""
    from explorer.models.checkpoints import read_weights

    whole = read_weights(path)
    backbone = whole.beside(FIRST_BLOCK) or whole
    return {name: backbone[name].numpy() for name in backbone.names()}, backbone.prefix.removeprefix("state_dict.")


def _graph(weights: dict[str, np.ndarray], epsilon: float) -> ov.Model:
    """Takes each weight out of `weights` as it is used."""
    ops = ov.opset13

    def convolve(x: Any, name: str, stride: int = 1) -> Any:
        kernel = weights.pop(f"{name}.weight")
        padding = [kernel.shape[-1] // 2] * 2
        return ops.convolution(x, kernel, [stride, stride], padding, padding, [1, 1])

    def normalise(x: Any, name: str) -> Any:
        parts = (weights.pop(f"{name}.{part}") for part in ("weight", "bias", "running_mean", "running_var"))
        return ops.batch_norm_inference(x, *parts, epsilon)

    def activate(x: Any, name: str) -> Any:
        return ops.prelu(x, weights.pop(f"{name}.weight").reshape(1, -1, 1, 1))

    def block(x: Any, name: str, stride: int) -> Any:
        inner = normalise(convolve(normalise(x, f"{name}.bn1"), f"{name}.conv1"), f"{name}.bn2")
        inner = normalise(convolve(activate(inner, f"{name}.prelu"), f"{name}.conv2", stride), f"{name}.bn3")
        if stride > 1:
            x = normalise(convolve(x, f"{name}.downsample.0", stride), f"{name}.downsample.1")
        return ops.add(inner, x)

    crop = ops.parameter([1, 3, CROP_SIZE, CROP_SIZE], np.float32)
    x = activate(normalise(convolve(crop, "conv1"), "bn1"), "prelu")
    for stage in range(1, STAGES + 1):
        x, depth = block(x, f"layer{stage}.0", 2), 1
        while f"layer{stage}.{depth}.conv1.weight" in weights:
            x, depth = block(x, f"layer{stage}.{depth}", 1), depth + 1
    x = ops.reshape(normalise(x, "bn2"), [1, -1], False)
    x = ops.add(ops.matmul(x, weights.pop("fc.weight"), False, True), weights.pop("fc.bias"))
    return ov.Model([normalise(x, "features")], [crop])


def read_checkpoint(path: Path) -> tuple[ov.Model, bool]:
    """The graph, and whether it is MagFace's."""
    weights, prefix = _backbone(path)
    is_magface = prefix in MAGFACE_PREFIXES
    refusal = f"{path} is not an iResNet of arcface_torch or MagFace: {{}}. Export other networks to ONNX."
    try:
        graph = _graph(weights, MAGFACE_EPSILON if is_magface else ARCFACE_EPSILON)
    except KeyError as error:
        raise ExplorerError(refusal.format(f"it lacks {error.args[0]}")) from None
    except RuntimeError as error:
        raise ExplorerError(refusal.format("its layers do not fit together")) from error
    if unused := [name for name in weights if name.startswith("layer") and not name.endswith("num_batches_tracked")]:
        raise ExplorerError(refusal.format(f"it also has {unused[0]}"))
    return graph, is_magface
