"""Reads MobileStyleGAN's weights out of its maker's OpenVINO graphs, running none of them."""

from pathlib import Path

import numpy as np

from explorer.models.runtime import ov, read_zipped_graph

BLOCKS = 7
# The side of the pictures that the slim heads paint.
HEAD_SIZE = 256


def makers_graph(wheel: Path, network: str) -> ov.Model:
    """`MappingNetwork` or `SynthesisNetwork`, as published."""
    return read_zipped_graph(wheel, f"random_face/data/{network}")


def _constant(node: ov.Node) -> np.ndarray:
    """The constant among a node's inputs."""
    sources = (port.get_node() for port in node.input_values())
    return next(source for source in sources if source.get_type_name() == "Constant").get_data().copy()


def _addition_after(node: ov.Node) -> ov.Node:
    readers = (port.get_node() for port in node.output(0).get_target_inputs())
    return next(reader for reader in readers if reader.get_type_name() == "Add")


def _of_type(graph: ov.Model, type_name: str) -> list[ov.Node]:
    return [node for node in graph.get_ordered_ops() if node.get_type_name() == type_name]


def mapping_layers(wheel: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each layer's weight [out, in] and bias, first to last."""
    graph = makers_graph(wheel, "MappingNetwork")
    constants = [node.get_data() for node in _of_type(graph, "Constant")]
    biases = [values.ravel().copy() for values in constants if values.size == 512]
    return list(zip(map(_constant, _of_type(graph, "MatMul")), biases, strict=True))


def synthesis_state(wheel: Path) -> dict[str, np.ndarray]:
    """A state dict for `mobilestylegan.Synthesis`."""
    graph = makers_graph(wheel, "SynthesisNetwork")
    named = {node.get_friendly_name(): node.get_data().copy() for node in _of_type(graph, "Constant")}
    state = {"constant": named["m.input.input"]}

    def copy_modulation(ours: str, theirs: str, fan_in: int = 1) -> None:
        for part in ("weight", "bias"):
            values = named[f"m.{theirs}.modulation.{part}"] / np.float32(np.sqrt(fan_in))
            state[f"{ours}.modulation.{part}"] = values.squeeze()

    layers = [("conv", "conv1")]
    for block in range(BLOCKS):
        copy_modulation(f"blocks.{block}", f"layers.{block}.up")
        layers += [(f"blocks.{block}.conv{n}", f"layers.{block}.conv{n}") for n in (1, 2)]
    layers.append(("to_image", f"layers.{BLOCKS - 1}.to_img"))

    for (ours, theirs), convolution in zip(layers, _of_type(graph, "Convolution"), strict=True):
        weight = state[f"{ours}.mix.weight"] = _constant(convolution)
        state[f"{ours}.mix.bias"] = named[f"m.{theirs}.bias"].ravel()
        is_last = ours == "to_image"
        copy_modulation(ours, f"{theirs}.conv", weight.shape[1] * (1 if is_last else 9))
        if not is_last:
            state[f"{ours}.noise"] = _constant(_addition_after(convolution))
        if ours.startswith("blocks"):
            state[f"{ours}.depthwise.weight"] = named[f"m.{theirs}.conv.weight_dw"][:, 0]
    return _with_bands_adjacent(state)


def _with_bands_adjacent(state: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Reorder what feeds each inverse Haar: the maker puts all low bands before all details."""
    sources = ["conv", *(f"blocks.{block}.conv2" for block in range(BLOCKS - 1)), "to_image"]
    layers = [f"{source}.mix" for source in sources]
    layers += [f"blocks.{block}.modulation" for block in range(BLOCKS)]
    for name in (f"{layer}.{part}" for layer in layers for part in ("weight", "bias")):
        low, details = np.split(np.arange(len(state[name])), [len(state[name]) // 4])
        state[name] = state[name][np.column_stack([low, details.reshape(-1, 3)]).ravel()]
    return state
