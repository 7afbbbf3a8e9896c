"""Shows a background job's progress, and then its results, in a tab."""

from collections.abc import Callable
from typing import Any

import gradio as gr

from explorer.core import templating
from explorer.ui.jobs import Jobs
from explorer.ui.messages import shown_errors

POLL_SECONDS = 0.7


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"


class Watch:
    """A handler that starts a job returns `poll()` to `outputs`."""

    def __init__(self, jobs: Jobs, tab: gr.Tab, cancel: gr.Button, elem_id: str) -> None:
        self._jobs, self._tab = jobs, tab
        # The job that this page last saw end; its results are loaded when this changes.
        self.ended = gr.State()
        timer = gr.Timer(POLL_SECONDS, active=False)
        self.outputs = [gr.HTML(elem_id=elem_id, elem_classes="job", padding=False), self.ended, timer]
        cancel.click(self._stop)
        gr.on([timer.tick, tab.select], self.poll, None, self.outputs, show_progress="hidden")

    def poll(self) -> tuple[Any, ...]:
        if (job := self._jobs.latest) is None:
            return "", gr.skip(), gr.Timer(active=False)
        running, left = job.state == "running", job.seconds_left
        text = templating.render("ui/job.html", job=job, left=left and duration(left))
        return text, None if running else job.name, gr.Timer(active=running)

    def show_results(
        self, chooser: gr.Dropdown, elem_id: str, names: Callable[[], list[str]], show: Callable[[str | None], str]
    ) -> None:
        """Lays out the results of whichever of `names` is chosen, or has just ended."""
        outputs = [chooser, gr.HTML(elem_id=elem_id, elem_classes="results", padding=False)]

        @shown_errors()
        def refresh(current: str | None) -> tuple[gr.Dropdown, str]:
            known = names()
            chosen = current if current in known else next(iter(known), None)
            return gr.Dropdown(known, value=chosen), show(chosen)

        self.ended.change(refresh, self.ended, outputs, show_progress="hidden")
        gr.on([self._tab.select, chooser.input], refresh, chooser, outputs, show_progress="hidden")

    def _stop(self) -> None:
        if self._jobs.latest:
            self._jobs.latest.cancel.set()
