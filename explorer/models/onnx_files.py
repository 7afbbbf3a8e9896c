"""The files that make up an ONNX model: its graph, and any weights that are kept beside it."""

import hashlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from explorer.core.errors import ExplorerError
from explorer.core.files import sha256


def _locations(part: Any) -> Iterator[str]:
    """Tensors lie in subgraphs, functions and attributes too, so every message is searched."""
    if part.DESCRIPTOR.name == "TensorProto":
        if part.data_location == part.EXTERNAL:
            yield from (entry.value for entry in part.external_data if entry.key == "location")
        return
    for field, value in part.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from _locations(inner)


def weights_names(path: Path) -> list[str]:
    """Relative to the model's folder, which none may leave."""
    if path.suffix.lower() != ".onnx":
        return []
    # Only users' own models are searched, so the usual start does not wait for this import.
    import onnx
    from google.protobuf.message import DecodeError

    try:
        names = sorted(set(map(str, _locations(onnx.ModelProto.FromString(path.read_bytes())))))
    except DecodeError as error:
        raise ExplorerError(f"{path} is damaged or is not an ONNX model.") from error
    for name in names:
        # A Windows path knows both kinds of separator.
        if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            raise ExplorerError(f"{path} asks for weights from outside its own folder: {name}.")
    return names


def whole_sha256(path: Path, own_sha256: str) -> str:
    """Of a model and its weights files. A model in one file keeps that file's hash."""
    hashes = []
    for file in (path.parent / name for name in weights_names(path)):
        if not file.is_file():
            raise ExplorerError(f"{path} keeps its weights in {file}, which is missing. Copy it beside the model.")
        if not file.resolve().is_relative_to(path.parent.resolve()):
            raise ExplorerError(f"{file} links to weights outside the model's own folder. Put a copy in its place.")
        hashes.append(sha256(file))
    return hashlib.sha256("".join([own_sha256, *hashes]).encode()).hexdigest() if hashes else own_sha256
