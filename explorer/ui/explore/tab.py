"""The Explore tab. Its script runs it against these routes, because a trip through Gradio's queue takes
longer than drawing a face. A request carries the whole state, so no two pages share any."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from explorer.core import pictures, templating
from explorer.core.errors import ExplorerError, check_choice
from explorer.core.groups import COLOURS, RACES, display_name
from explorer.dataset.review.added_subjects import add_subject
from explorer.dataset.sampling import SEED_RANGE
from explorer.dataset.subjects import KEPT, read_candidates
from explorer.editing.settings import NUMERIC, RANGES, Method, Settings
from explorer.editing.sliders import FURTHEST
from explorer.models.analysis.analyzer import AnalyzedImage
from explorer.models.analysis.attributes import describe
from explorer.ui.endpoints import endpoint
from explorer.ui.explore import downloads
from explorer.ui.explore.controls import SLIDER_ROWS, resting_positions, settings_at
from explorer.ui.explore.explorer import Explorer
from explorer.ui.workspace import Workspace

CROWD, MOST_SUBJECTS_MAPPED = 500, 2000
STILLS = {"ages.png": downloads.ages_strip, "sheet.png": downloads.variations_sheet, "face.png": downloads.portrait}
ANIMATION = "animation.gif"
# Before the name of a slider that was made in the workspace.
OWN = "own_"


class State(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    seed: int = 0
    pin: int | None = None
    method: Method = "solved"
    race: str = ""
    race_amount: float | None = None
    age: float | None = None
    yaw: float | None = None
    pitch: float | None = None
    smile: float | None = None
    light: float | None = None
    sliders: dict[str, float] = {}


class Edit(NamedTuple):
    seed: int
    settings: Settings
    method: Method


def explore_html() -> str:
    controls = {"sliders": SLIDER_ROWS, "races": RACES, "seeds": SEED_RANGE, "furthest": FURTHEST}
    return templating.render("ui/explore/tab.html", **controls)


def _jpeg(image: np.ndarray) -> str:
    return pictures.jpeg_uri(image, 94)


def _shown(shot: AnalyzedImage) -> dict[str, Any]:
    row = describe(shot.attributes).iloc[0]
    return {
        "picture": _jpeg(shot.image),
        "measured": {name: float(row[name]) for name in NUMERIC},
        "caption": f"Reads as age {row.age:.0f}, {row.gender}, {display_name(row.race)} ({row.race_confidence:.0%})",
    }


class ExploreRoutes:
    def __init__(self, workspace: Workspace, explorer: Explorer) -> None:
        self._workspace, self._explorer = workspace, explorer

    def routes(self) -> list[Route]:
        return [
            endpoint("GET", "/explore/preview", self._preview),
            endpoint("GET", "/explore/view", self._view),
            endpoint("GET", "/explore/similarities", self._similarities),
            endpoint("GET", "/explore/sliders", lambda request, body: self._workspace.slider_names()),
            endpoint("GET", "/explore/map", self._map),
            endpoint("GET", "/explore/files/{file}", self._file),
            endpoint("POST", "/explore/subjects", self._add),
        ]

    def _edits(self, request: Request) -> list[Edit]:
        """The face's, and the same for the pinned one if there is one."""
        asked = request.query_params
        own = {name.removeprefix(OWN): amount for name, amount in asked.items() if name.startswith(OWN)}
        state = State.model_validate({**asked, "sliders": own})
        positions = state.model_dump(include=set(RANGES), exclude_none=True)
        settings = settings_at(self._explorer.original(state.seed).shot.attributes, state.race, positions)
        sliders = {self._workspace.slider(name): state.sliders[name] for name in sorted(own)}
        settings = replace(settings, sliders=sliders)
        return [Edit(seed, settings, state.method) for seed in (state.seed, state.pin) if seed is not None]

    def _preview(self, request: Request, body: bytes) -> list[str]:
        return [pictures.jpeg_uri(self._explorer.preview(*edit), 90) for edit in self._edits(request)]

    def _view(self, request: Request, body: bytes) -> dict[str, Any]:
        explorer = self._explorer
        view, *others = (explorer.view(*edit) for edit in self._edits(request))
        pinned = [_shown(each.edited) | {"similarity": float(each.embedding @ view.embedding)} for each in others]
        return {
            "original": _shown(view.original),
            "edited": _shown(view.edited),
            "pinned": pinned[0] if pinned else None,
            "resting": resting_positions(view.original.attributes),
            "similarity": view.similarity,
            "threshold": explorer.threshold,
            "strangers": [
                {"seed": seed, "picture": _jpeg(image), "similarity": score} for seed, image, score in view.strangers
            ],
            "path": explorer.editor.space.population.on_map(np.stack(view.path)).tolist(),
            "warnings": view.warnings,
        }

    def _similarities(self, request: Request, body: bytes) -> list[float]:
        """To the original, and to the pinned face: one point of the curve."""
        edits = self._edits(request)
        edited, *pinned = (self._explorer.embedding(*edit) for edit in edits)
        return [float(edited @ other) for other in (self._explorer.original_embedding(edits[0].seed), *pinned)]

    def _points(self, seeds: list[int]) -> list[dict[str, Any]]:
        return [{"seed": seed, "at": at} for seed, at in zip(seeds, self._explorer.on_map(seeds).tolist(), strict=True)]

    @cached_property
    def _crowd(self) -> list[dict[str, Any]]:
        return self._points(list(range(CROWD)))

    def _map(self, request: Request, body: bytes) -> dict[str, Any]:
        names, subjects = self._workspace.reviewable_names(), []
        if (name := request.query_params.get("name")) not in names:
            name = next(iter(names), None)
        if name:
            candidates = read_candidates(self._workspace.data_set(name))
            kept = candidates[candidates["status"] == KEPT][:MOST_SUBJECTS_MAPPED]
            for point, race in zip(self._points(kept["seed"].tolist()), kept["race"], strict=True):
                subjects.append(point | {"race": race, "title": display_name(race), "colour": COLOURS[race]})
        limit = float(self._explorer.editor.space.population.map_limit)
        return {"crowd": self._crowd, "limit": limit, "names": names, "name": name, "subjects": subjects}

    def _file(self, request: Request, body: bytes) -> Response:
        file, edit = request.path_params["file"], self._edits(request)[0]
        check_choice("file", file, [*STILLS, ANIMATION])
        if file == ANIMATION:
            own = {OWN + name: name for name in self._workspace.slider_names()}
            check_choice("slider", named := request.query_params.get("slider", ""), [*RANGES, *own])
            slider = self._workspace.slider(own[named]) if named in own else named
            return Response(downloads.animation(self._explorer, *edit, slider), media_type="image/gif")
        return Response(STILLS[file](self._explorer, *edit), media_type="image/png")

    def _add(self, request: Request, body: bytes) -> str:
        if (name := request.query_params.get("name", "")) not in self._workspace.reviewable_names():
            raise ExplorerError("There is no data set to add to yet. Begin one in the Review or Batch tab.")
        seed, settings, _ = self._edits(request)[0]
        race, gender = add_subject(self._workspace.data_set(name), self._explorer.editor, seed, settings.race)
        return f"Added to {name} as a {display_name(race)} {gender} candidate. Update its subjects in Review."
