"""The Ageing tab: choose photographs or synthetic adults, run the study, and read its report."""

import shutil
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import gradio as gr
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from explorer.core import templating
from explorer.core.errors import ExplorerError
from explorer.studies.ageing.folder import AGES
from explorer.studies.ageing.study import SELECTED, ageing
from explorer.ui.endpoints import endpoint
from explorer.ui.jobs import Jobs
from explorer.ui.messages import shown_errors
from explorer.ui.watching import Watch
from explorer.ui.workspace import Workspace

SYNTHETIC, UPLOAD, FOLDER = "Synthetic adults", "Upload", "A folder"
LARGEST_UPLOAD = "2gb"


def _kept(workspace: Workspace, name: str, uploads: list[str]) -> Path:
    """Moved out of Gradio's cache, to where the study finds them again when it resumes."""
    folder = workspace.uploads(name)
    names = [Path(upload).name for upload in uploads]
    if twice := next((each for each in names if names.count(each) > 1), None):
        raise ExplorerError(f"Two of the files are called {twice}. Upload them in a zip, which keeps their folders.")
    for upload in map(Path, uploads):
        if upload.exists():
            folder.mkdir(parents=True, exist_ok=True)
            if (folder / upload.name).exists() and (folder / upload.name).read_bytes() != upload.read_bytes():
                raise ExplorerError(f"{name} already has another file called {upload.name}. Choose a new name.")
            shutil.move(upload, folder / upload.name)
    if not (files := sorted(folder.glob("*"))):
        raise ExplorerError("Choose the photographs to upload, or one zip of them.")
    if len(files) > 1 and any(file.suffix.lower() == ".zip" for file in files):
        raise ExplorerError(f"A study takes either loose photographs or one zip, and {folder} now holds both or more.")
    return files[0] if files[0].suffix.lower() == ".zip" else folder


def ageing_routes(workspace: Workspace) -> list[Route]:
    def report(request: Request, body: bytes) -> Response:
        if (name := request.path_params["name"]) not in workspace.study_names():
            raise ExplorerError("There is no such study.")
        return FileResponse(workspace.study(name).report_file, headers={"Cache-Control": "no-store"})

    return [endpoint("GET", "/ageing/{name}/report.html", report)]


def _results(workspace: Workspace, name: str | None) -> str:
    if name is None:
        return "<p>The report of a finished study appears here.</p>"
    address = f"/ageing/{quote(name, safe='')}"
    return templating.render("ui/results.html", address=address, folder=workspace.study(name), has_zip=False)


def ageing_tab(workspace: Workspace, is_private: bool, tab: gr.Tab) -> None:
    """Unless the app `is_private`, it reads no folder that a visitor names."""
    jobs, kinds = Jobs(), [SYNTHETIC, UPLOAD, *[FOLDER] * is_private]
    with gr.Row(equal_height=False):
        with gr.Column(scale=1, min_width=400):
            name = gr.Textbox("first-study", label="Name", max_lines=1, elem_id="study-name")
            kind = gr.Radio(kinds, value=SYNTHETIC, label="Who grows old", elem_id="study-kind")
            people = gr.Number(24, label="People", precision=0, elem_id="study-people")
            uploads = gr.File(
                label="Photographs, or one zip", file_count="multiple", height=130, visible=False, elem_id="study-files"
            )
            place = gr.Textbox(
                label="A folder, zip or CSV on this computer", max_lines=1, visible=False, elem_id="study-path"
            )
            with gr.Row():
                ends = [
                    gr.Number(age, label=title, precision=0, min_width=90, elem_id=f"study-{title.lower()}")
                    for age, title in zip(SELECTED, ("Youngest", "Oldest"), strict=True)
                ]
            gr.HTML(templating.render("ui/ageing/help.html", ages=AGES), padding=False)
            with gr.Row():
                run = gr.Button("Run the study", variant="primary", size="md")
                cancel = gr.Button("Stop", variant="stop", size="md")
            watch = Watch(jobs, tab, cancel, "study-job")
        with gr.Column(scale=2, min_width=500):
            shown = gr.Dropdown([], label="Report of", filterable=False, elem_id="study-shown")
            watch.show_results(shown, "study-report", workspace.study_names, partial(_results, workspace))

    @shown_errors()
    def start(title: str, chosen: str, count: int | None, files: list[str] | None, path: str, *ages: int) -> tuple:
        folder = workspace.study(title.strip())
        if None in ages or (chosen == SYNTHETIC and count is None) or (chosen == FOLDER and not path.strip()):
            raise ExplorerError("Fill in every field.")
        photographs = path.strip().strip('"') if chosen == FOLDER else None
        if chosen == UPLOAD:
            photographs = str(_kept(workspace, folder.path.name, files or []))
        # A study that has been scored before keeps its own recognisers.
        recognizers = [] if folder.exists else workspace.recognizers_for_new_work
        options = {"ages": ages, "synthetic": None if photographs else count} | workspace.editor.config._asdict()
        jobs.start(folder.path.name, partial(ageing, photographs, folder.path, recognizers, **options))  # type: ignore[arg-type]
        return *watch.poll(), None

    def fields_for(chosen: str) -> list[Any]:
        return [gr.update(visible=chosen == each) for each in (SYNTHETIC, UPLOAD, FOLDER)]

    kind.change(fields_for, kind, [people, uploads, place], show_progress="hidden")
    run.click(start, [name, kind, people, uploads, place, *ends], [*watch.outputs, uploads], show_progress="hidden")
