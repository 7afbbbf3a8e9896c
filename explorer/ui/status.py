"""Tells the page that the server is there, and how its job is going. `status.js` asks every second, because
Gradio's timer raises an error for every tick that finds no server."""

import secrets
from typing import Any

import gradio as gr
from starlette.requests import Request
from starlette.routing import Route

from explorer.ui.endpoints import endpoint
from explorer.ui.jobs import Job, Jobs
from explorer.ui.messages import in_app_terms


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 2):.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"


def _in_words(job: Job) -> str:
    left = f", {duration(seconds)} left in this step" if (seconds := job.seconds_left) else ""
    return {
        "running": f"{job.name}: {'Stopping' if job.cancel.is_set() else job.stage}, {job.done} of {job.total}{left}",
        "finished": f"{job.name}: done.",
        "cancelled": f"{job.name} was cancelled. Finished work is kept, so it can be resumed.",
        "failed": in_app_terms(job.problem),
    }[job.state]


def status_routes(jobs: Jobs) -> list[Route]:
    run = secrets.token_hex(8)

    def status(request: Request, body: bytes) -> dict[str, Any]:
        job, shown = jobs.latest, ("number", "name", "tab", "state", "done", "total")
        return {"run": run, "job": job and {name: getattr(job, name) for name in shown} | {"text": _in_words(job)}}

    return [endpoint("GET", "/status", status), endpoint("POST", "/cancel", lambda request, body: jobs.cancel())]


def job_panel(tab: str) -> None:
    """Shows any running job, and how the last one ended if this `tab` began it."""
    gr.HTML(f'<div class="job panel" data-tab="{tab}"></div>', elem_id=f"{tab.lower()}-job")
