"""The New slider tab: rounds of faces to mark, and the slider that the marks so far give."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal

import gradio as gr
import numpy as np
from pydantic import TypeAdapter

from explorer.core import pictures, templating
from explorer.core.errors import ExplorerError
from explorer.editing.slider_training import FEWEST_EACH, SliderTrainer
from explorer.editing.sliders import NAME
from explorer.ui.messages import Notice, confirmed
from explorer.ui.slider.marks import EditableSlider
from explorer.ui.workspace import Workspace

OFFERED, MOST_LISTED, SHOWN_ON = 12, 240, (4_000_000_001, 4_000_000_002, 4_000_000_003)
AMOUNTS = (-1, 0, 1)
MARKS = TypeAdapter(dict[int, Literal[0, 1] | None])
HELP = (
    '<p class="aside">Click every face that has it, and a second time if you cannot tell. The others count as not '
    "having it. The least certain faces come next. About five rounds are enough.</p>"
)


def _stored_name(typed: str) -> str:
    if not re.fullmatch(NAME, name := "_".join(typed.lower().split())):
        raise ExplorerError("A slider's name takes up to 30 plain letters, digits and spaces, with a letter first.")
    return name


class SliderTab:
    def __init__(self, workspace: Workspace, tab: gr.Tab) -> None:
        self._workspace, self._trainer = workspace, SliderTrainer(workspace.editor)
        self._face = lru_cache(MOST_LISTED)(lambda seed: self._picture(self._trainer.latents([seed])[0]))
        with gr.Row(equal_height=False):
            with gr.Column(scale=3):
                with gr.Row(elem_classes="to-bottom"):
                    self._name = name = gr.Textbox(
                        "glasses", label="What should the slider add?", max_lines=1, scale=2, elem_id="new-slider-name"
                    )
                    begin = gr.Button("Begin or resume", size="md")
                gr.HTML(HELP)
                self._faces = gr.HTML(
                    apply_default_css=False, js_on_load="mountMarks(element)", elem_id="new-slider-faces"
                )
                with gr.Row(visible=False) as self._buttons:
                    save = gr.Button("Save and show more", variant="primary", size="md", min_width=190)
                    undo = gr.Button("Undo a round", size="md", min_width=140)
                    everyone = gr.Button("Show all marks", size="md", min_width=150)
                notice = Notice("new-slider-message")
            with gr.Column(scale=2):
                with gr.Row(elem_classes="to-bottom"):
                    self._saved = saved = gr.Dropdown(
                        [], label="Saved sliders", filterable=False, scale=2, elem_id="saved-sliders"
                    )
                    delete = gr.Button("Delete", size="md", min_width=90)
                beside = Notice("saved-sliders-message")
                self._previews = gr.HTML(apply_default_css=False, elem_id="new-slider-previews")
        marks = gr.Textbox(visible="hidden")
        outputs = [name, saved, self._faces, self._buttons, self._previews]
        working: dict[str, Any] = {"outputs": outputs, "show_progress": "minimal", "show_progress_on": self._faces}
        notice.on([begin.click, name.submit], self._next_round, name, **working)
        notice.on(save.click, self._next_round, [name, marks], js="(name) => [name, shownMarks()]", **working)
        notice.on(undo.click, self._undo, name, **working)
        notice.on(everyone.click, self._all_marks, name, **working)
        notice.on(saved.select, self._next_round, saved, **working)
        beside.on(
            delete.click, self._delete, saved, outputs, js=confirmed("Delete this slider and its marks for good?")
        )
        beside.on(tab.select, lambda chosen: {saved: self._chooser(chosen)}, saved, [saved])

    def _picture(self, w: np.ndarray) -> str:
        return pictures.jpeg_uri(self._workspace.editor.generator.draft(w), 90)

    def _slider(self, typed: str) -> EditableSlider:
        return EditableSlider(self._trainer, self._workspace.sliders_folder, _stored_name(typed))

    def _chooser(self, chosen: str | None) -> gr.Dropdown:
        """Also those that have too few marks so far."""
        files = self._workspace.sliders_folder.glob("*.csv")
        names = sorted(
            {*self._workspace.slider_names(), *(each.stem for each in files if re.fullmatch(NAME, each.stem))}
        )
        return gr.Dropdown(
            [(each.replace("_", " "), each) for each in names], value=chosen if chosen in names else None
        )

    def _shown(self, found: EditableSlider, faces: Mapping[Any, Any]) -> dict[Any, Any]:
        """`faces` has a mark for each seed."""
        name, marks, previews = found.slider_file.stem, found.marks(), []
        if slider := self._workspace.slider(name) if found.slider_file.exists() else None:
            moved = self._trainer.latents(SHOWN_ON)[:, None] + np.outer(AMOUNTS, slider.vectors[1])
            previews = [self._picture(w) for row in moved for w in row]
        tiles = [(seed, "null" if np.isnan(mark) else int(mark > 0), self._face(seed)) for seed, mark in faces.items()]
        facts = {"title": name.replace("_", " "), "counts": [(marks > 0).sum(), (marks <= 0).sum()], "slider": slider}
        return {
            self._name: facts["title"],
            self._saved: self._chooser(name),
            self._faces: templating.render("ui/slider/faces.html", tiles=tiles),
            self._buttons: gr.Row(visible=True),
            self._previews: templating.render(
                "ui/slider/previews.html", previews=previews, amounts=AMOUNTS, fewest=FEWEST_EACH, **facts
            ),
        }

    def _next_round(self, typed: str, marks: str = "") -> dict[Any, Any]:
        found = self._slider(typed)
        if marks:
            found.mark(MARKS.validate_json(marks))
        return self._shown(found, dict.fromkeys(found.offered(OFFERED), 0))

    def _undo(self, typed: str) -> dict[Any, Any]:
        """That round comes back as it was marked, to be corrected."""
        if (found := self._slider(typed)).marks().empty:
            raise ExplorerError("This slider has no saved marks to take back.")
        taken = found.take_back(OFFERED)
        found.mark({})
        return self._shown(found, taken.to_dict())

    def _all_marks(self, typed: str) -> dict[Any, Any]:
        if (marks := (found := self._slider(typed)).marks()).empty:
            raise ExplorerError("This slider has no saved marks yet.")
        return self._shown(found, marks.iloc[-MOST_LISTED:].to_dict())

    def _delete(self, name: str | None) -> dict[Any, Any]:
        if name is None:
            return {}
        self._slider(name).delete()
        return {
            self._saved: self._chooser(None),
            self._faces: "",
            self._previews: "",
            self._buttons: gr.Row(visible=False),
        }
