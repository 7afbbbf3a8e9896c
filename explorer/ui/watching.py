"""Shows a background job's progress in a tab."""

from typing import Any

import gradio as gr

from explorer.core import templating
from explorer.ui.jobs import Jobs

POLL_SECONDS = 0.7


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"


class Watch:
    """A handler that starts a job returns `poll()` to `outputs`."""

    def __init__(self, jobs: Jobs, tab: gr.Tab, cancel: gr.Button, elem_id: str) -> None:
        self._jobs = jobs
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

    def _stop(self) -> None:
        if self._jobs.latest:
            self._jobs.latest.cancel.set()
