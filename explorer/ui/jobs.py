"""Runs one long job at a time in the background, so that it outlives the page that began it."""

import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from explorer.core.errors import ExplorerError
from explorer.core.progress import Progress


class Cancelled(Exception):
    pass


@dataclass
class Job:
    number: int
    name: str
    tab: str
    """Where it was begun."""
    state: Literal["running", "finished", "cancelled", "failed"] = "running"
    stage: str = "Loading the models"
    done: int = 0
    total: int = 1
    problem: str = ""
    cancel: threading.Event = field(default_factory=threading.Event)
    _recent: list[tuple[float, int]] = field(default_factory=list)

    def report(self, stage: str, done: int, total: int) -> None:
        if self.cancel.is_set():
            raise Cancelled
        # Recent progress only, because a resumed stage races through what it had finished.
        self._recent = [*(self._recent[-24:] if stage == self.stage else []), (time.monotonic(), done)]
        self.stage, self.done, self.total = stage, done, total

    @property
    def seconds_left(self) -> float | None:
        """In this stage."""
        if len(recent := self._recent) < 3 or recent[-1][1] == recent[0][1]:
            return None
        return (self.total - self.done) * (recent[-1][0] - recent[0][0]) / (recent[-1][1] - recent[0][1])

    def run(self, work: Callable[[Progress], object]) -> None:
        try:
            work(self.report)
            self.state = "finished"
        except Cancelled:
            self.state = "cancelled"
        except Exception as error:
            if not isinstance(error, ExplorerError):
                traceback.print_exc()
            self.problem, self.state = str(error), "failed"


class Jobs:
    def __init__(self) -> None:
        self.latest: Job | None = None
        self._starting = threading.Lock()

    @property
    def running(self) -> Job | None:
        return job if (job := self.latest) and job.state == "running" else None

    def check_free(self) -> None:
        if job := self.running:
            raise ExplorerError(f"{job.name} is still running, and one job runs at a time. Wait for it, or cancel it.")

    def start(self, name: str, tab: str, work: Callable[[Progress], object]) -> None:
        with self._starting:
            self.check_free()
            self.latest = Job(self.latest.number + 1 if self.latest else 1, name, tab)
            threading.Thread(target=self.latest.run, args=[work], daemon=True).start()

    def cancel(self) -> None:
        if job := self.running:
            job.cancel.set()
