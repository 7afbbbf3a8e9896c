"""The Ageing tab: choose photographs or synthetic adults, run the study, and read its report."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any
from urllib.parse import quote

import gradio as gr
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from explorer.core import templating
from explorer.core.errors import ExplorerError
from explorer.core.progress import Progress
from explorer.studies.ageing.folder import AGES
from explorer.studies.ageing.study import SELECTED, ageing
from explorer.ui.ageing.uploads import Uploads
from explorer.ui.endpoints import endpoint
from explorer.ui.jobs import Jobs
from explorer.ui.messages import Notice, confirmed
from explorer.ui.status import job_panel
from explorer.ui.uploads import forget_when_removed
from explorer.ui.workspace import Workspace

TAB = "Ageing"
SYNTHETIC, UPLOAD, FOLDER = KINDS = ("Synthetic adults", "Upload", "A folder")


def ageing_routes(workspace: Workspace) -> list[Route]:
    def report(request: Request, body: bytes) -> Response:
        if (name := request.path_params["name"]) not in workspace.study_names():
            raise ExplorerError("This study is no longer in the workspace.")
        return FileResponse(workspace.study(name).report_file, headers={"Cache-Control": "no-store"})

    return [endpoint("GET", "/ageing/{name}/report.html", report)]


class AgeingTab:
    def __init__(self, workspace: Workspace, is_private: bool, jobs: Jobs, tab: gr.Tab, job_ended: Any) -> None:
        """Unless the app `is_private`, it reads no folder that a visitor names."""
        self._workspace, self._jobs = workspace, jobs
        with gr.Row(equal_height=False):
            with gr.Column(scale=1, min_width=360):
                fields = self._form(is_private)
                run = gr.Button("Run the study", variant="primary", size="md")
                notice = Notice("study-message")
                job_panel(TAB)
            with gr.Column(scale=2, min_width=500):
                with gr.Row(elem_classes="to-bottom"):
                    self._chosen = chosen = gr.Dropdown(
                        [], label="Study", filterable=False, scale=3, elem_id="study-shown"
                    )
                    self._delete = gr.Button("Delete it and its uploads", size="md", min_width=220, interactive=False)
                beside = Notice("study-shown-message")
                self._report = gr.HTML(elem_id="study-report", elem_classes="report")
        shown = [chosen, self._report, self._delete]
        notice.on(run.click, self._start, fields)
        beside.on([tab.select, chosen.input], self._show, chosen, shown)
        beside.on(job_ended, self._show_ended, chosen, shown)
        question = confirmed("Delete this study, its pictures and its uploads for good?")
        beside.on(self._delete.click, self._remove, chosen, [*shown, self._files], js=question)

    def _form(self, is_private: bool) -> list[Any]:
        name = gr.Textbox("first-study", label="Name", max_lines=1, elem_id="study-name")
        kinds = list(KINDS if is_private else KINDS[:2])
        kind = gr.Radio(kinds, value=SYNTHETIC, label="Who grows old", elem_id="study-kind")
        people = gr.Number(24, label="People", precision=0, elem_id="study-people")
        self._files = files = gr.File(
            label="Photographs, or one zip", file_count="multiple", height=150, visible=False, elem_id="study-files"
        )
        place = gr.Textbox(
            "", label="A folder, zip or CSV on this computer", max_lines=1, visible=False, elem_id="study-path"
        )
        with gr.Row():
            ends = [
                gr.Number(age, label=title, precision=0, min_width=90, elem_id=f"study-{title.lower()}")
                for age, title in zip(SELECTED, ("Youngest", "Oldest"), strict=True)
            ]
        gr.HTML(templating.render("ui/ageing/help.html", ages=AGES))

        def fields_for(chosen: str) -> list[Any]:
            return [gr.update(visible=chosen == each) for each in KINDS]

        kind.change(fields_for, kind, [people, files, place], show_progress="hidden")
        forget_when_removed(files)
        return [name, kind, people, files, place, *ends]

    def _uploads(self, name: str) -> Uploads:
        return Uploads(self._workspace.uploads(name), self._workspace.study(name))

    def _show(self, name: str | None) -> dict[Any, Any]:
        names, report = self._workspace.begun_study_names(), "<p>The report of a finished study appears here.</p>"
        if chosen := name if name in names else next(iter(names), None):
            address = f"/ageing/{quote(chosen, safe='')}" if chosen in self._workspace.study_names() else None
            folder, files = self._workspace.study(chosen), self._uploads(chosen).files
            report = templating.render(
                "ui/ageing/study.html", address=address, folder=folder, files=files, has_zip=False
            )
        chooser, delete = gr.Dropdown(names, value=chosen), gr.Button(interactive=bool(chosen))
        return {self._chosen: chooser, self._report: report, self._delete: delete}

    def _show_ended(self, name: str | None) -> dict[Any, Any]:
        return self._show(job.name if (job := self._jobs.latest) and job.tab == TAB else name)

    def _remove(self, name: str | None) -> dict[Any, Any]:
        if name is None:
            return {}
        if (job := self._jobs.running) and (job.tab, job.name) == (TAB, name):
            raise ExplorerError(f"{name} is running. Cancel it first.")
        self._uploads(name).delete_with_study()
        return self._show(None) | {self._files: None}

    def _start(self, name: str, kind: str, count: int | None, files: list[str] | None, path: str, *ages: int) -> None:
        folder, path = self._workspace.study(name := name.strip()), path.strip().strip('"')
        if None in ages or (kind == SYNTHETIC and count is None) or (kind == FOLDER and not path):
            raise ExplorerError("Fill in every field.")
        uploads, listed = self._uploads(name), list(map(Path, files or ()))
        if kind == UPLOAD:
            uploads.check(listed)
        # A study that has been scored before keeps its own recognisers.
        recognizers = [] if folder.exists else self._workspace.recognizers_for_new_work
        options: dict[str, Any] = {"ages": ages, "synthetic": count if kind == SYNTHETIC else None}

        def work(progress: Progress) -> None:
            with uploads.kept(listed) if kind == UPLOAD else nullcontext(path if kind == FOLDER else None) as source:
                ageing(source, folder.path, recognizers, progress, **options, **self._workspace.editor.config._asdict())

        self._jobs.start(name, TAB, work)
