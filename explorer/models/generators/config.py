"""Which generator draws, and its limits. Importing this loads no inference runtime."""

from pathlib import Path
from typing import NamedTuple

DEFAULT_GENERATOR = "mobilestylegan"
LARGEST_SEED = 2**32 - 1
SMALLEST_SIZE, USUAL_SIZE, LARGEST_SIZE = 64, 256, 1024


class GeneratorConfig(NamedTuple):
    """Which generator draws, with which boundaries, and where. What is left out is the default."""

    generator: str | Path | None = None
    boundaries: str | Path | None = None
    device: str = "auto"
