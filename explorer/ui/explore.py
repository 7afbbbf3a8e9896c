"""The Explore tab: sliders, the edit beside its original, similarities and the anomaly map."""

import secrets
from typing import Any

import gradio as gr
import numpy as np

from explorer import pictures, templating
from explorer.dataset.sampling import SEED_RANGE
from explorer.errors import ExplorerError
from explorer.exploring import Explorer
from explorer.groups import RACES, display_name
from explorer.latent.settings import NUMERIC, RANGES
from explorer.models.camera import Shot
from explorer.readings import describe
from explorer.ui.anomaly_map import anomaly_map
from explorer.ui.controls import OWN_RACE, SLIDERS, resting_positions, settings_at
from explorer.ui.messages import notice_html, shown_errors

FIRST_SEED = 0


def _jpeg(image: np.ndarray) -> str:
    return pictures.data_uri(pictures.encode(image, 94))


def _caption(shot: Shot) -> str:
    row = describe(shot.reading).iloc[0]
    return (
        f"Reads as age {row.age:.0f}, {row.gender}, {display_name(row.race)} ({row.race_confidence:.0%}), "
        f"yaw {row.yaw:z.0f}°, pitch {row.pitch:z.0f}°, smile {row.smile:z.1f}, light {row.light:z.1f}"
    )


def explore_tab(explorer: Explorer, page: gr.Blocks) -> None:
    def slider(name: str, label: str, step: float, value: float = 0) -> gr.Slider:
        low, high, _ = RANGES[name]
        return gr.Slider(
            low, high, max(value, low), step=step, label=label, buttons=[], elem_id=name, elem_classes="slider"
        )

    with gr.Row(equal_height=False):
        with gr.Column(scale=3, min_width=280, elem_id="controls"):
            with gr.Row(elem_id="seed-row"):
                seed = gr.Number(FIRST_SEED, label="Seed", precision=0, min_width=100, elem_id="seed")
                shuffle = gr.Button("Shuffle", variant="primary", size="md", min_width=70)
                reset = gr.Button("Reset", size="md", min_width=60)
            sliders = {"age": slider("age", *SLIDERS["age"])}
            choices = [("As the seed has it", OWN_RACE), *((display_name(name), name) for name in RACES)]
            race = gr.Dropdown(choices, value=OWN_RACE, label="Race", filterable=False, elem_id="race")
            amount = slider("race_amount", "How far to that race", 0.05, 1)
            sliders |= {name: slider(name, *SLIDERS[name]) for name in NUMERIC[1:]}
        with gr.Column(scale=6, min_width=440):
            faces = gr.HTML(elem_id="faces", padding=False)
        with gr.Column(scale=4, min_width=300):
            plot = gr.Plot(show_label=False, elem_id="anomaly-map")
            gr.Markdown(
                "The grey dots are unedited faces; the limit holds 99% of them. An edit that leaves it is an anomaly.",
                elem_classes="hint",
            )
            notice = gr.HTML(elem_id="warnings", padding=False)
    # Pressed by `previews.js` when a slider rests. Drawing sooner would starve the previews.
    redraw = gr.Button(visible="hidden", elem_id="redraw")
    # It changes together with the sliders, so that one seed is never drawn with another's settings.
    loaded = gr.State()
    controls = [loaded, race, amount, *sliders.values()]

    def load(number: int | None) -> Any:
        if number is None:
            return gr.skip()
        with shown_errors():
            return number, OWN_RACE, 1, *resting_positions(explorer.original(number).shot.reading).values()

    def draw(number: int | None, target: str, *values: float) -> Any:
        if number is None or None in values:
            return gr.skip()
        positions = dict(zip(["race_amount", *sliders], values, strict=True))
        try:
            settings = settings_at(explorer.original(number).shot.reading, target, positions)
        except ExplorerError as error:
            return gr.skip(), gr.skip(), notice_html(f"{error} The picture has not changed.")
        view = explorer.view(number, settings)
        pictures_html = templating.render(
            "faces.html",
            controls={"seed": number, "race": target, "positions": positions},
            shots=[(_jpeg(shot.image), _caption(shot)) for shot in (view.original, view.edited)],
            strangers=[(stranger, _jpeg(stranger.image)) for stranger in view.strangers],
            view=view,
            recognizer=explorer.recognizer.name,
            stranger_count=explorer.stranger_count,
        )
        figure = anomaly_map(explorer.editor.space.population, view.path)
        return pictures_html, figure, notice_html(" ".join(view.warnings))

    quiet: dict[str, Any] = {"show_progress": "hidden", "trigger_mode": "always_last"}
    loading = gr.on([page.load, seed.change, reset.click], load, seed, controls, **quiet)
    loading.then(None, js="() => document.querySelector('#redraw').click()")
    shuffle.click(lambda: secrets.randbelow(SEED_RANGE), None, seed, **quiet)
    # Unprocessed, so that a typed value out of range meets this product's message, not Gradio's.
    gr.on([race.change, redraw.click], draw, controls, [faces, plot, notice], preprocess=False, **quiet)
