"""The Explore tab. Its script runs it against these routes, because a trip through Gradio's queue takes
longer than drawing a face. A request carries the whole state, so no two pages share any."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from explorer.core import pictures, templating
from explorer.core.errors import ExplorerError, check_choice, explained_os_errors
from explorer.core.files import array_bytes
from explorer.core.groups import RACES, display_name
from explorer.dataset.review.added_subjects import add_subject
from explorer.dataset.review.pictures import Picture
from explorer.dataset.sampling import SEED_RANGE, seed_latents
from explorer.dataset.variations import REFERENCE
from explorer.editing.settings import RANGES, Method, Settings
from explorer.editing.sliders import FURTHEST
from explorer.editing.targets import measured
from explorer.models.analysis.analyzer import AnalyzedImage
from explorer.models.analysis.attributes import MALE, age_of, race_chances, race_of
from explorer.models.generators.config import LARGEST_SEED
from explorer.ui.charts import as_json
from explorer.ui.endpoints import endpoint
from explorer.ui.explore import downloads
from explorer.ui.explore.anomaly_map import anomaly_map
from explorer.ui.explore.controls import SLIDER_ROWS, resting_positions, settings_at
from explorer.ui.explore.explorer import Explorer, Interrupted, Person
from explorer.ui.messages import in_app_terms
from explorer.ui.workspace import Workspace

SHARP_SIZE = 768
STILLS = {"ages.png": downloads.ages_strip, "sheet.png": downloads.variations_sheet, "face.png": downloads.portrait}
ANIMATION = "animation.gif"
# Before the name of a slider that was made in the workspace.
OWN = "own_"


class State(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    seed: int = 0
    # A subject of a data set, at one age, takes the place of the seed's own face.
    data_set: str = ""
    subject: str = ""
    age_group: str = ""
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
    person: Person
    settings: Settings
    method: Method


def explore_html() -> str:
    controls = {"sliders": SLIDER_ROWS, "races": RACES, "seeds": SEED_RANGE, "furthest": FURTHEST}
    return templating.render("ui/explore/tab.html", largest_seed=LARGEST_SEED, **controls)


def _jpeg(image: np.ndarray) -> str:
    return pictures.jpeg_uri(image, 94)


def _shown(shot: AnalyzedImage, warnings: list[str]) -> dict[str, Any]:
    attributes = shot.attributes
    gender, race = "male" if attributes[MALE] > 0 else "female", display_name(race_of(attributes))
    return {
        "picture": _jpeg(shot.image),
        "measured": measured(attributes),
        "caption": f"Reads as age {age_of(attributes):.0f}, {gender}, {race} ({race_chances(attributes).max():.0%})",
        "warnings": list(map(in_app_terms, warnings)),
    }


def _state(request: Request) -> State:
    asked = request.query_params
    own = {name.removeprefix(OWN): amount for name, amount in asked.items() if name.startswith(OWN)}
    return State.model_validate({**asked, "sliders": own})


class ExploreRoutes:
    def __init__(self, workspace: Workspace, explorer: Explorer) -> None:
        self._workspace, self._explorer = workspace, explorer
        self._enlarged = lru_cache(16)(self._enlarge)

    def routes(self) -> list[Route]:
        return [
            endpoint("GET", "/explore/preview", self._preview),
            endpoint("GET", "/explore/view", self._view),
            endpoint("GET", "/explore/sharp/{face}", self._sharp),
            endpoint("GET", "/explore/similarities", self._similarities),
            endpoint("GET", "/explore/sliders", self._sliders),
            endpoint("GET", "/explore/map", self._map),
            endpoint("GET", "/explore/person/{seed:int}", self._person),
            endpoint("GET", "/explore/files/{file}", self._file),
            endpoint("POST", "/explore/subjects", self._add),
        ]

    def _person_of(self, state: State) -> Person:
        if not state.subject:
            return state.seed
        picture = Picture(self._workspace.reviewable(state.data_set), state.subject, state.age_group, REFERENCE)
        return array_bytes(picture.checked().current().latents[0])

    def _edits(self, request: Request) -> list[Edit]:
        """The face's, and the pinned one's if there is one. Each goes to where the sliders stand."""
        state = _state(request)
        positions = state.model_dump(include=set(RANGES), exclude_none=True)
        sliders = {self._workspace.slider(name): amount for name, amount in sorted(state.sliders.items())}

        def edit(person: Person) -> Edit:
            settings = settings_at(self._explorer.original(person).shot.attributes, state.race, positions)
            return Edit(person, replace(settings, sliders=sliders), state.method)

        return [edit(person) for person in (self._person_of(state), state.pin) if person is not None]

    def _preview(self, request: Request, body: bytes) -> list[str]:
        return [pictures.jpeg_uri(self._explorer.preview(*edit), 90) for edit in self._edits(request)]

    def _view(self, request: Request, body: bytes) -> dict[str, Any]:
        explorer, state = self._explorer, _state(request)
        view, *others = (explorer.view(*edit) for edit in self._edits(request))
        pinned = [
            _shown(each.edited, each.warnings) | {"similarity": float(each.embedding @ view.embedding)}
            for each in others
        ]
        return {
            "origin": f"as in {state.data_set}, age {display_name(state.age_group)}" if state.subject else "",
            "original": _shown(view.original, []),
            "edited": _shown(view.edited, view.warnings),
            "pinned": pinned[0] if pinned else None,
            "resting": resting_positions(view.original.attributes),
            "similarity": view.similarity,
            "threshold": explorer.threshold,
            "strangers": [
                {"seed": seed, "picture": _jpeg(image), "similarity": score} for seed, image, score in view.strangers
            ],
            "path": explorer.editor.space.population.on_map(np.stack(view.path)).tolist(),
        }

    def _enlarge(self, edit: Edit) -> str:
        latent = self._explorer.edited(*edit).latent
        return pictures.jpeg_uri(self._explorer.editor.generator.render(latent, SHARP_SIZE), 90)

    def _sharp(self, request: Request, body: bytes) -> str:
        edited, *pinned = self._edits(request)
        edits = [edited._replace(settings=Settings()), edited, *pinned]
        faces = dict(zip(("original", "edited", "pinned"), edits, strict=False))
        check_choice("face", face := request.path_params["face"], faces)
        return self._enlarged(faces[face])

    def _similarities(self, request: Request, body: bytes) -> list[float] | None:
        """To the original, and to the pinned face: one point of the curve. None if it is to be asked for again."""
        edits = self._edits(request)
        try:
            edited, *pinned = (self._explorer.embedding_unless_busy(*edit) for edit in edits)
        except Interrupted:
            return None
        return [float(edited @ other) for other in (self._explorer.original_embedding(edits[0].person), *pinned)]

    def _sliders(self, request: Request, body: bytes) -> dict[str, str]:
        """Each with the time when it was last taught."""
        folder, names = self._workspace.sliders_folder, self._workspace.slider_names()
        return {OWN + name: str((folder / f"{name}.json").stat().st_mtime_ns) for name in names}

    def _map(self, request: Request, body: bytes) -> dict[str, Any]:
        names = self._workspace.reviewable_names()
        if (name := request.query_params.get("name")) not in names:
            name = next(iter(names), None)
        try:
            with explained_os_errors():
                figure, note = anomaly_map(self._explorer.editor, self._workspace.data_set(name) if name else None)
        except ExplorerError as error:
            # The other data sets can then still be chosen.
            figure, note = anomaly_map(self._explorer.editor, None)[0], in_app_terms(str(error))
        return {"names": names, "name": name, "figure": as_json(figure), "note": note}

    def _person(self, request: Request, body: bytes) -> Response:
        editor = self._explorer.editor
        image = editor.generator.draft(editor.latents([request.path_params["seed"]])[0])
        return Response(pictures.encode(image, 90), media_type="image/jpeg")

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
        state, folder, editor = _state(request), self._workspace.data_set(name), self._explorer.editor
        race, gender = add_subject(folder, editor, state.seed, state.race or None)
        added = f"Added to {name} as a {display_name(race)} {gender} candidate. Update its subjects in Review."
        is_same = np.allclose(seed_latents(editor, folder.recipe, [state.seed]), editor.latents([state.seed]))
        return added if is_same else f"{added} Its recipe draws this person somewhat differently."
