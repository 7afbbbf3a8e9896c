"""Runs ONNX files and converted torch modules through OpenVINO on the CPU."""

import functools
import os
import sys
import tempfile
import threading
import warnings
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from joblib import cpu_count

from explorer.core.errors import ExplorerError
from explorer.core.files import atomic_path
from explorer.core.parallel import WORKERS

# Importing OpenVINO imports its converter, which reports usage. With this entry the converter
# takes its own silent stub instead.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402

if TYPE_CHECKING:
    import torch

# OpenVINO fills its NumPy type tables on first use, under a C++ lock, and lets go of the GIL meanwhile.
# Two threads that get there together deadlock, so the first use is here, in both directions.
ov.Tensor(np.zeros(1, np.float32)).data.fill(0)


@functools.cache
def core() -> ov.Core:
    return ov.Core()


def has_bf16() -> bool:
    # OpenVINO's kernels keep to the instructions that this variable allows, but its report ignores it.
    is_capped = os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper().startswith("AVX2")
    return not is_capped and "BF16" in core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def quickest_precision() -> str:
    return "bf16" if has_bf16() else "f32"


def read_graph(path: Path) -> ov.Model:
    # OpenVINO picks a reader by the suffix, and only ONNX is known to hold no code.
    if path.suffix.lower() != ".onnx":
        raise ExplorerError(f"{path} is not an ONNX file. Export the model to ONNX first.")
    try:
        return core().read_model(path)
    except RuntimeError as error:
        cause = (
            "has a weights file that is cut off" if "external" in str(error) else "is damaged or is not an ONNX model"
        )
        raise ExplorerError(f"{path} {cause}.") from error


def read_zipped_graph(archive_path: Path, stem: str = "graph") -> ov.Model:
    with zipfile.ZipFile(archive_path) as archive:
        return core().read_model(archive.read(f"{stem}.xml"), archive.read(f"{stem}.bin"))


def write_zipped_graph(graph: ov.Model, archive_path: Path) -> None:
    """A zip, so that the two files appear together and carry checksums."""
    with tempfile.TemporaryDirectory() as folder, atomic_path(archive_path) as partial:
        ov.save_model(graph, Path(folder, "graph.xml"), compress_to_fp16=False)
        with zipfile.ZipFile(partial, "w") as archive:
            for part in Path(folder).iterdir():
                archive.write(part, part.name)


def convert(module: "torch.nn.Module", *examples: "torch.Tensor") -> ov.Model:
    """Trace a torch module into a graph with the examples' fixed shapes."""
    shapes = [list(example.shape) for example in examples]
    # Newer releases of torch warn of OpenVINO's way of tracing, which users can do nothing about.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        return ov.convert_model(module.eval(), example_input=examples, input=shapes)


class Network:
    """A compiled graph that any thread may call.

    With `parallel`, each calling thread gets a core to itself, which gives more results a second
    than sharing every core for each call.
    """

    def __init__(self, graph: ov.Model, precision: str = "f32", parallel: bool = False) -> None:
        settings = {"INFERENCE_PRECISION_HINT": precision, "PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": "NO"}
        if parallel:
            settings |= {
                "PERFORMANCE_HINT": "THROUGHPUT",
                "NUM_STREAMS": str(WORKERS),
                "INFERENCE_NUM_THREADS": str(cpu_count()),
            }
        self._compiled = core().compile_model(graph, "CPU", settings)
        self._threads = threading.local()

    def outputs(self, *inputs: np.ndarray) -> tuple[Any, ...]:
        if not hasattr(self._threads, "request"):
            self._threads.request = self._compiled.create_infer_request()
        return self._threads.request.infer(dict(enumerate(inputs)), share_inputs=True).to_tuple()

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        return self.outputs(*inputs)[0]
