"""Where a build's rendering runs: on this machine's cores, or on a Ray cluster's."""

import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from explorer.editor import Editor
from explorer.models.generator import default_precision
from explorer.models.runtime import WORKERS, Item, Result, parallel_map


class Workers:
    """Threads on this machine. A task takes an editor and plain values, and touches no file, so
    that it can as well run on another machine."""

    width = WORKERS

    def __init__(self, device: str = "auto") -> None:
        self.device = device
        self._editors: dict[tuple[str, bool], Editor] = {}
        self._loading = threading.Lock()

    def editor(self, precision: str | None = "f32", exact: bool = False) -> Editor:
        """By default the one that plans. It is float32, so that a recipe gives the same subjects
        on processors with and without bf16."""
        precision = precision or default_precision(exact)
        with self._loading:
            if (precision, exact) not in self._editors:
                self._editors[precision, exact] = Editor(True, precision, exact=exact, device=self.device)
            return self._editors[precision, exact]

    def run(self, task: Callable[..., Result], *arguments: Any, **kind: Any) -> Result:
        """`task(editor(**kind), *arguments)`"""
        return task(self.editor(**kind), *arguments)

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Calls `work` here, on enough threads for its calls to `run` to keep every worker busy."""
        return parallel_map(work, items, self.width)
