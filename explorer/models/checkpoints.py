"""Reads the weights out of checkpoints, running nothing from them."""

import argparse
import io
import math
import pickle
import re
import warnings
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from explorer.core.errors import ExplorerError
from explorer.core.files import check_size

LARGEST_FILE = 4_000_000_000
MOST_VALUES = 500_000_000
DEEPEST = 12
TORCH_SIGNATURES = (b"PK\x03\x04", b"\x80\x02\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19.")
# Names that networks' settings mention and that nothing here needs.
IGNORED = re.compile(
    r"numpy\.(ndarray|_?core\.multiarray\._reconstruct)|torch\.(Size|device|float\d+|nn\.modules\.[\w.]+)"
    r"|(builtins|__builtin__)\.set"
)


class _Refusal(Exception):
    """Its message completes a sentence that begins with the file's name."""


def _wants_code(name: str) -> _Refusal:
    return _Refusal(f"asks to run code ({name[:80]}), so it was not loaded. Save the model's state_dict alone")


def _torch_load(source: Any) -> Any:
    # Training scripts save their command line beside the weights.
    with torch.serialization.safe_globals([argparse.Namespace]), warnings.catch_warnings(action="ignore"):
        try:
            return torch.load(source, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            if named := re.search(r"GLOBAL (\S+)", str(error)):
                raise _wants_code(named[1]) from None
            raise


class _Inert:
    """Stands in for an object, and only remembers what it was given."""

    arguments: tuple = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


def _scalar(kind: _Inert, content: bytes) -> Any:
    return np.frombuffer(content, code).item() if re.fullmatch(r"[fiub]\d", code := kind.arguments[0]) else None


def _view(storage: Any, offset: int, size: tuple, stride: tuple, *_: Any) -> Tensor:
    return torch.empty(0, dtype=storage.dtype).set_(storage._untyped_storage).as_strided(size, stride, offset)


STAND_INS: dict[str, Callable[..., Any]] = {
    # The original executes the source text that each of NVIDIA's layers carries.
    "torch_utils.persistence._reconstruct_persistent_obj": lambda meta: meta["state"],
    # The original would load its bytes with no restriction.
    "torch.storage._load_from_bytes": lambda content: _torch_load(io.BytesIO(content)),
    "torch._utils._rebuild_tensor_v2": _view,
    "torch._utils._rebuild_parameter": lambda values, *_: values,
    "numpy.core.multiarray.scalar": _scalar,
    "numpy._core.multiarray.scalar": _scalar,
    "_codecs.encode": lambda text, _: text.encode("latin-1"),
}


# The unpickler that is written in Python, because the other allocates whatever a damaged index asks for.
class _NvidiaUnpickler(pickle._Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        """Whatever it gives is new, so a file can change nothing that outlives its reading."""
        whole = f"{module}.{name}"
        if module.startswith("dnnlib.tflib"):
            raise _Refusal("is from TensorFlow StyleGAN. Convert it with legacy.py of NVIDIA's stylegan3")
        if whole in STAND_INS:
            return lambda *arguments: STAND_INS[whole](*arguments)
        if whole in ("collections.OrderedDict", "dnnlib.util.EasyDict"):
            return type("Mapping", (OrderedDict,), {})
        if whole == "numpy.dtype" or IGNORED.fullmatch(whole):
            return type("Inert", (_Inert,), {})
        raise _wants_code(whole)


def _flattened(saved: Any) -> dict[str, Any]:
    """Tensors and plain settings under dotted names. A pickled module's parts are named as in its state dict."""
    found: dict[str, Any] = {}
    seen = set()

    def visit(value: Any, prefix: str, depth: int) -> None:
        value = value.state if isinstance(value, _Inert) else value
        if isinstance(value, Tensor | int | float | str | None):
            found[prefix.rstrip(".")] = value
        elif isinstance(value, dict) and depth < DEEPEST and id(value) not in seen:
            seen.add(id(value))
            for name, part in value.items():
                is_own = name in ("_parameters", "_buffers", "_modules")
                visit(part, prefix if is_own else f"{prefix}{name}.", depth + 1)

    # The averaged generator comes first, in case the file holds one object under two names.
    visit({"G_ema": None} | saved if isinstance(saved, dict) else None, "", 0)
    return found


class Weights:
    """A checkpoint's entries under one prefix. A missing or unusable one is refused by name."""

    def __init__(self, path: Path, entries: dict[str, Any], prefix: str = "") -> None:
        self.path, self._entries, self.prefix = path, entries, prefix

    def under(self, name: str) -> "Weights":
        return Weights(self.path, self._entries, f"{self.prefix}{name}.")

    def beside(self, *landmarks: str) -> "Weights | None":
        """The first part that holds one of these names, whatever it is wrapped in."""
        found = (
            name.removesuffix(landmark)
            for name in self.names()
            for landmark in landmarks
            if f".{name}".endswith(f".{landmark}")
        )
        # Of a training snapshot's generators, the averaged one draws best.
        prefix = min(found, key=lambda prefix: "ema" not in prefix, default=None)
        return None if prefix is None else Weights(self.path, self._entries, self.prefix + prefix)

    def names(self) -> list[str]:
        tensors = (name for name, value in self._entries.items() if isinstance(value, Tensor))
        return [name.removeprefix(self.prefix) for name in tensors if name.startswith(self.prefix)]

    def __contains__(self, name: str) -> bool:
        return isinstance(self._entries.get(self.prefix + name), Tensor)

    def __getitem__(self, name: str) -> Tensor:
        if name not in self:
            raise ExplorerError(f"{self.path} lacks the weights {self.prefix}{name}.")
        values = self._entries[self.prefix + name].detach().float()
        if not values.isfinite().all():
            raise ExplorerError(f"{self.path} has values that are not numbers in {self.prefix}{name}.")
        return values

    def setting(self, name: str, default: Any) -> Any:
        """A pickled layer remembers its settings. A state dict has none, and so gets the maker's defaults."""
        return self._entries.get(self.prefix + name, default)


def read_weights(path: Path) -> Weights:
    """From `torch.save`, safetensors or one of NVIDIA's pickles."""
    check_size(path, path.stat().st_size, LARGEST_FILE)
    with path.open("rb") as file:
        is_torch = file.read(16).startswith(TORCH_SIGNATURES)
    try:
        if path.suffix.lower() == ".safetensors":
            saved = load_file(path)
        else:
            saved = _torch_load(path) if is_torch else _NvidiaUnpickler(io.BytesIO(path.read_bytes())).load()
        entries = _flattened(saved)
    except _Refusal as refusal:
        raise ExplorerError(f"{path} {refusal}.") from None
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise ExplorerError(f"{path} is cut off, damaged or not a checkpoint. Copy or download it again.") from error
    if any(math.prod(value.shape) > MOST_VALUES for value in entries.values() if isinstance(value, Tensor)):
        raise ExplorerError(f"{path} has a layer of more than {MOST_VALUES:,} values.")
    return Weights(path, entries)
