"""The New slider tab. `tab.js` runs it against these routes."""

from typing import Any, Literal

import numpy as np
from pydantic import TypeAdapter
from starlette.requests import Request
from starlette.routing import Route

from explorer.core import pictures, templating
from explorer.editing.slider_training import FEWEST_EACH, MarkedSlider, SliderTrainer
from explorer.ui.endpoints import endpoint
from explorer.ui.workspace import Workspace

OFFERED, SHOWN_ON = 12, (4_000_000_001, 4_000_000_002, 4_000_000_003)
AMOUNTS = (-1, 0, 1)
MARKS = TypeAdapter(dict[int, Literal[0, 1] | None])


def slider_html() -> str:
    return templating.render("ui/slider/tab.html", fewest=FEWEST_EACH, amounts=AMOUNTS)


def slider_routes(workspace: Workspace) -> list[Route]:
    trainer = SliderTrainer(workspace.editor)

    def picture(w: Any) -> str:
        return pictures.jpeg_uri(workspace.editor.generator.draft(w), 90)

    def next_round(request: Request, body: bytes) -> dict[str, Any]:
        found = MarkedSlider(trainer, workspace.sliders_folder, request.query_params.get("name", ""))
        slider = found.mark(MARKS.validate_json(body))
        marks, seeds = found.marks(), found.offered(OFFERED)
        moved = trainer.latents(SHOWN_ON)[:, None] + np.outer(AMOUNTS, slider.vectors[1]) if slider else []
        faces = zip(seeds, trainer.latents(seeds), strict=True)
        return {
            "faces": [{"seed": seed, "picture": picture(w)} for seed, w in faces],
            "counts": [int((marks > 0).sum()), int((marks <= 0).sum())],
            "accuracy": slider and slider.accuracy,
            "previews": [list(map(picture, row)) for row in moved],
            "file": str(found.slider_file),
        }

    return [endpoint("POST", "/marks", next_round)]
