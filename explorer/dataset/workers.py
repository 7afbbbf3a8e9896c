"""Where a build's rendering runs: on this machine's cores, or on a Ray cluster's."""

import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from explorer.core.parallel import WORKERS, Item, Result, parallel_map
from explorer.editing.editor import Editor
from explorer.models.generators.config import GeneratorConfig
from explorer.models.generators.generator import INT8

PLANNING = "planning"
# Planning keeps to float32, so that a recipe gives the same subjects on every processor.
PRECISIONS = {PLANNING: "f32", "fast": INT8, "exact": "f32"}


class Workers:
    """Threads on this machine. A task takes an editor and plain values, and touches no file, so
    that it can as well run on another machine."""

    # One more than the cores, to fill the moments when a thread waits for the disk or the GIL.
    width = WORKERS + 1

    def __init__(self, config: GeneratorConfig) -> None:
        self.config = config
        self._editors: dict[str, Editor] = {}
        self._loading = threading.Lock()

    def editor(self, purpose: str = PLANNING) -> Editor:
        """`purpose` is planning, or a recipe's `rendering`."""
        with self._loading:
            if purpose not in self._editors:
                is_exact = purpose == "exact"
                self._editors[purpose] = Editor(True, PRECISIONS[purpose], exact=is_exact, **self.config._asdict())
            return self._editors[purpose]

    def run(self, task: Callable[..., Result], *arguments: Any, purpose: str = PLANNING) -> Result:
        """`task(editor(purpose), *arguments)`"""
        return task(self.editor(purpose), *arguments)

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Calls `work` here, on enough threads for its calls to `run` to keep every worker busy."""
        return parallel_map(work, items, self.width)
