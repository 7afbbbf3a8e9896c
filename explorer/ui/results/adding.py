"""The form in which users add a system of their own to a data set's results."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import gradio as gr

from explorer.core import templating
from explorer.core.errors import ExplorerError
from explorer.core.text import safe_name
from explorer.models.recognition.preprocessing import COLOURS, SCALES
from explorer.models.recognition.recognizer import BUILT_IN, DOWNLOADED
from explorer.ui.jobs import Jobs
from explorer.ui.messages import Notice
from explorer.ui.results.pairs import address_of
from explorer.ui.results.systems import MODEL_SUFFIXES, Systems, main_file
from explorer.ui.status import job_panel
from explorer.ui.uploads import forget_when_removed

TAB = "Results"


def _choices(names: Iterable[str]) -> list[tuple[str, str]]:
    return [("Usual", ""), *((name, f":{name}") for name in names)]


def add_system_form(systems: Systems, jobs: Jobs, data_set: gr.Dropdown) -> None:
    with gr.Accordion("Add a system of your own", open=False):
        files = gr.File(label="Model or results", file_count="multiple", height=130, elem_id="system-files")
        models = [("None", ""), *((each, each) for each in (BUILT_IN, *DOWNLOADED))]
        known = gr.Dropdown(models, value="", label="Or a known model", filterable=False, elem_id="system-known")
        name = gr.Textbox("", label="Name", placeholder="The file's or the model's", max_lines=1, elem_id="system-name")
        with gr.Row():
            pixels = [
                gr.Dropdown(_choices(names), value="", label=label, filterable=False, min_width=110, elem_id=elem_id)
                for label, names, elem_id in (("Channels", COLOURS, "system-channels"), ("Pixel scale", SCALES, None))
            ]
        distances = gr.Checkbox(label="Lower scores are more alike")
        pair_list = gr.HTML()
        add = gr.Button("Add and score it", variant="primary", size="md")
        notice = Notice("system-message")
    job_panel(TAB)

    def start(chosen: str | None, listed: list[str] | None, model: str, title: str, lower: bool, *stated: str) -> None:
        uploads = list(map(Path, listed or ()))
        if chosen is None:
            raise ExplorerError("Build a data set in the Batch tab first.")
        if bool(uploads) == bool(model):
            raise ExplorerError("Either upload a file or choose a known model.")
        file = main_file(uploads) if uploads else Path(model)
        is_model = bool(model) or file.suffix.lower() in MODEL_SUFFIXES
        systems.check_new(chosen, title := title.strip() or safe_name(file.stem)[:60].strip(" .-"))
        record = {"file": file.name * bool(uploads), "known": model, "preprocessing": "".join(stated) * is_model}
        jobs.start(title, TAB, partial(systems.add, chosen, title, uploads, record | {"distances": lower}))

    def link(chosen: str | None) -> str:
        return templating.render("ui/results/pair_list.html", address=address_of(chosen)) if chosen else ""

    forget_when_removed(files)
    data_set.change(link, data_set, pair_list, show_progress="hidden")
    notice.on(add.click, start, [data_set, files, known, name, distances, *pixels])
