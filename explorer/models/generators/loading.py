"""Loads the generator that a user names."""

import functools
from pathlib import Path

from explorer.models import store
from explorer.models.generators.config import DEFAULT_GENERATOR
from explorer.models.generators.generator import Generator
from explorer.models.generators.mobile_generator import MobileGenerator

SUFFIXES = (".pkl", ".pt", ".pth", ".safetensors")


@functools.lru_cache(2)
def _from_file(path: Path, source: str, written: int, parallel: bool, precision: str | None, device: str) -> Generator:
    # Only these generators need torch, which takes seconds to load.
    from explorer.models.generators.checkpoint_generator import CheckpointGenerator

    return CheckpointGenerator(path, source, parallel, precision, device)


def load_generator(
    model: str | Path | None = None,
    parallel: bool = False,
    precision: str | None = None,
    exact: bool = False,
    device: str = "auto",
) -> Generator:
    """`model` is a known name, a file, its folder or `hf://owner/repo/file`."""
    if model is None or model == DEFAULT_GENERATOR:
        return MobileGenerator(parallel, precision, exact, device)
    path, source = store.locate("generator", str(model), (DEFAULT_GENERATOR, *store.NVIDIA_GENERATORS), SUFFIXES)
    return _from_file(path, source, path.stat().st_mtime_ns, parallel, precision, device)
