"""The Story tab: three steps from one face to a whole crowd, measured when they are first opened."""

from functools import cache
from typing import Any

from starlette.responses import HTMLResponse
from starlette.routing import Route

from explorer.core import pictures, templating
from explorer.core.groups import AGE_GROUPS
from explorer.editing.editor import Face
from explorer.editing.settings import Settings
from explorer.ui.endpoints import endpoint
from explorer.ui.explore.downloads import through_the_ages
from explorer.ui.explore.explorer import Explorer
from explorer.ui.story.strangers import crowd_of

PERSON = 14
STEPS = {"person": "One person grows younger", "strangers": "Strangers grow alike", "threshold": "Who pays"}


def story_html() -> str:
    return templating.render("ui/story/tab.html", steps=STEPS)


def story_routes(explorer: Explorer) -> list[Route]:
    crowd = cache(lambda: crowd_of(explorer))

    def columns(*rows: list[Face], against_adult: bool = False) -> list[dict[str, Any]]:
        found = []
        for group, faces in zip(AGE_GROUPS, zip(*rows, strict=True), strict=True):
            compared = (rows[0][0], *faces) if against_adult else faces
            first, second = (explorer.recognizer.embed(face.shot.crop) for face in compared)
            images = [pictures.jpeg_uri(face.shot.image, 90) for face in faces]
            found.append({"group": group, "images": images, "similarity": float(first @ second)})
        return found

    @cache
    def page(step: str) -> str:
        values: dict[str, Any]
        if step == "person":
            values = {"columns": columns(through_the_ages(explorer, PERSON, Settings()), against_adult=True)}
        elif step == "strangers":
            values = {"columns": columns(*(through_the_ages(explorer, seed, Settings()) for seed in crowd().pair))}
        else:
            values = {"rates": crowd().false_matches}
        return templating.render("ui/story/step.html", step=step, explorer=explorer, **values)

    def route(step: str) -> Route:
        return endpoint("GET", f"/story/{step}", lambda request, body: HTMLResponse(page(step)))

    return list(map(route, STEPS))
