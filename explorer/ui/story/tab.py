"""The Story tab: four steps from one face to a whole crowd, measured when they are first opened."""

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import gradio as gr

from explorer.core import pictures, templating
from explorer.core.groups import AGE_GROUPS
from explorer.editing.settings import Settings
from explorer.ui.explore.downloads import through_the_ages
from explorer.ui.explore.explorer import Explorer
from explorer.ui.story.strangers import Crowd, crowd_of

PERSON = 14
STEPS = {
    "person": "One person grows younger",
    "later": "Recognised years later?",
    "strangers": "Strangers grow alike",
    "threshold": "Who pays",
}
WAITING = "<p>Drawing and measuring the faces. The first time takes up to a minute…</p>"


def _columns(explorer: Explorer, seeds: Sequence[int], groups: Sequence[str] = AGE_GROUPS) -> list[dict[str, Any]]:
    """Two people are compared with each other, and one with their own first picture."""
    rows = [dict(zip(AGE_GROUPS, through_the_ages(explorer, seed, Settings()), strict=True)) for seed in seeds]
    found = []
    for group in groups:
        faces = [row[group] for row in rows]
        first, second = (explorer.recognizer.embed(face.shot.crop) for face in [rows[0][groups[0]], *faces][-2:])
        images = [pictures.jpeg_uri(face.shot.image, 92) for face in faces]
        found.append({"group": group, "images": images, "similarity": float(first @ second)})
    return found


def story_tab(explorer: Explorer, tab: gr.Tab) -> None:
    measured, measuring, pages = cache(lambda: crowd_of(explorer)), threading.Lock(), dict[str, str]()

    def crowd() -> Crowd:
        with measuring:
            return measured()

    def prepare() -> None:
        """While the first step is read."""
        crowd()

    values: dict[str, Callable[[], dict[str, Any]]] = {
        "person": lambda: {"columns": _columns(explorer, [PERSON])},
        "later": lambda: {
            "columns": _columns(explorer, [PERSON], AGE_GROUPS[::-1]),
            "rates": crowd().false_non_matches,
        },
        "strangers": lambda: {"columns": _columns(explorer, crowd().pair)},
        "threshold": lambda: {"rates": crowd().false_matches},
    }

    def page(step: str) -> str:
        if step not in pages:
            pages[step] = templating.render("ui/story/step.html", step=step, explorer=explorer, **values[step]())
        return pages[step]

    def show(step: str) -> Iterator[tuple[str, gr.Button]]:
        button = gr.Button(interactive=step != list(STEPS)[-1])
        if step not in pages:
            yield WAITING, button
        yield page(step), button

    def after(step: str) -> str:
        return [*STEPS, step][list(STEPS).index(step) + 1]

    titles = [(f"{number}. {title}", step) for number, (step, title) in enumerate(STEPS.items(), 1)]
    with gr.Row(elem_classes="to-bottom"):
        chosen = gr.Radio(titles, value="person", show_label=False, container=False, scale=9, elem_id="story-steps")
        onward = gr.Button("Next", variant="primary", size="md", scale=0, min_width=80, elem_id="story-next")
    shown = gr.HTML(apply_default_css=False)
    quiet: dict[str, Any] = {"show_progress": "hidden", "trigger_mode": "always_last"}
    gr.on([tab.select, chosen.change], show, chosen, [shown, onward], **quiet).then(prepare, **quiet)
    onward.click(after, chosen, chosen, **quiet)
