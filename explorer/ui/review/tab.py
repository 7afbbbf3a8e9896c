"""The Review tab. `review.js` runs it against these routes, so that the next subject waits for no server."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import gradio as gr
from pydantic import TypeAdapter
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from explorer.core import pictures, templating
from explorer.core.errors import ExplorerError
from explorer.core.groups import COLOURS, age_span, display_name
from explorer.dataset.candidates import planned_cell, stored_candidate
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import export_problem
from explorer.dataset.review import audit
from explorer.dataset.review.exchange import as_csv, import_csv
from explorer.dataset.review.pictures import Picture, ReviewRenderer, check_subject
from explorer.dataset.review.queue import agreements, review_queue
from explorer.dataset.review.records import LABELS, Entry
from explorer.dataset.subjects import read_candidates
from explorer.editing.editor import Editor
from explorer.ui.endpoints import endpoint
from explorer.ui.explore.controls import SLIDER_ROWS
from explorer.ui.jobs import Jobs
from explorer.ui.workspace import Workspace

REASONS = ("Broken", "Wrong age", "Wrong pose", "Another person", "Covered", "Other")
SAMPLE = "sample"
ENTRIES, ASKED = TypeAdapter(list[Entry]), TypeAdapter(dict[str, float])


def review_tab(tab: gr.Tab) -> None:
    page = templating.render(
        "ui/review/tab.html", reasons=REASONS, labels=LABELS, sliders=SLIDER_ROWS, display_name=display_name
    )
    gr.HTML(page, elem_id="review", padding=False, apply_default_css=False, js_on_load="mountReview(element)")
    tab.select(None, js="() => document.querySelector('#review-root')?.dispatchEvent(new Event('entered'))")


def _reviewer(request: Request) -> str:
    return request.query_params.get("reviewer", "").strip()


class ReviewRoutes:
    def __init__(self, workspace: Workspace, editor: Editor, jobs: Jobs) -> None:
        self._workspace, self._editor, self._renderer, self._jobs = workspace, editor, ReviewRenderer(editor), jobs

    def routes(self) -> list[Route]:
        one, picture = "/review/{name}", "/review/{name}/pictures/{subject}/{age_group}/{variation}"
        return [
            endpoint("GET", "/review", self._overview),
            endpoint("POST", "/review", self._plan_sample),
            endpoint("GET", one, self._queue),
            endpoint("POST", f"{one}/entries", self._record),
            endpoint("POST", f"{one}/apply", self._apply),
            endpoint("GET", f"{one}/review.csv", self._export),
            endpoint("POST", f"{one}/review.csv", self._import),
            endpoint("GET", f"{one}/audit", self._audit),
            endpoint("GET", picture, self._picture),
            endpoint("GET", f"{picture}/settings", lambda request, _: self._named(request).settings().asked),
            endpoint("POST", f"{picture}/preview", self._preview),
            endpoint("POST", f"{picture}/repair", self._repair),
            endpoint("POST", f"{picture}/audit", self._record_audit),
        ]

    def _folder(self, request: Request) -> DataSetFolder:
        folder = self._workspace.data_set(request.path_params["name"])
        if not folder.can_be_reviewed:
            raise ExplorerError(f"{folder.path.name} has no subjects to review.")
        if not self._workspace.can_review(folder):
            raise ExplorerError(
                f"{folder.path.name} was drawn by {folder.generator_name}. Start the app with that generator."
            )
        return folder

    def _named(self, request: Request) -> Picture:
        return Picture(self._folder(request), *map(request.path_params.__getitem__, Picture._fields[1:])).checked()

    def _overview(self, request: Request, body: bytes) -> dict[str, Any]:
        job = self._jobs.latest
        return {
            "names": self._workspace.reviewable_names(),
            "job": job
            and {name: getattr(job, name) for name in ("name", "state", "stage", "done", "total", "problem")},
        }

    def _start(self, folder: DataSetFolder, whole: bool) -> None:
        self._jobs.start(folder.path.name, self._workspace.work_on(folder, None, whole))

    def _plan_sample(self, request: Request, body: bytes) -> None:
        self._start(self._workspace.data_set(SAMPLE), whole=False)

    def _queue(self, request: Request, body: bytes) -> dict[str, Any]:
        folder = self._folder(request)
        review = folder.reviews.current()
        queue, has_learnt = review_queue(folder, review)
        subjects: list = queue[["subject", "race", "gender", "anomaly_score", "reasons", "status"]].to_dict("records")
        for row in subjects:
            flags = stored_candidate(folder, row["subject"]).flags if row.pop("reasons") else []
            row["flags"] = [flag._asdict() for flag in flags]
            row["entries"] = list(map(vars, review.entries.get(row["subject"], [])))
            if row["subject"] in review.relabelled:
                row["planned"] = planned_cell(folder, row["subject"])._asdict()
            repairs = review.repairs.get(row["subject"], {})
            row["repairs"] = {
                age: {"digest": each.digest, "variations": list(each.asked)} for age, each in repairs.items()
            }
        names = [*folder.recipe.age_groups, *(name for known in LABELS.values() for name in known)]
        return {
            "subjects": subjects,
            "ages": {age: age_span(age) for age in folder.recipe.age_groups},
            "variations": list(folder.recipe.pictures),
            "groups": {name: {"title": display_name(name), "colour": COLOURS.get(name, "gray")} for name in names},
            "plan": audit.plan_id(folder),
            "hasLearnt": has_learnt,
            "agreements": [each._asdict() for each in agreements(review)],
            "audit": audit.audit_of(folder)._asdict(),
            "isAwaiting": not {seed for seed, *_ in review.invited[-1:]} <= set(read_candidates(folder)["seed"]),
            "wasExported": folder.has_images,
            "isCurrent": export_problem(folder) is None,
        }

    def _record(self, request: Request, body: bytes) -> None:
        folder, entries = self._folder(request), ENTRIES.validate_json(body)
        for entry in entries:
            check_subject(folder, entry.subject)
        folder.reviews.record(replace(entry, reviewer=entry.reviewer.strip(), time="") for entry in entries)

    def _apply(self, request: Request, body: bytes) -> None:
        folder = self._folder(request)
        self._start(folder, whole=folder.has_images)

    def _export(self, request: Request, body: bytes) -> Response:
        headers = {"Content-Disposition": "attachment; filename=review.csv"}
        return Response(as_csv(self._folder(request).reviews.current()), headers=headers, media_type="text/csv")

    def _import(self, request: Request, body: bytes) -> dict[str, int]:
        with tempfile.TemporaryDirectory() as place:
            (path := Path(place, "The file")).write_bytes(body)
            try:
                new, outdated = import_csv(self._folder(request), path, _reviewer(request))
            except ExplorerError as error:
                raise ExplorerError(str(error).replace(str(path), path.name)) from None
        return {"new": new, "outdated": outdated}

    def _picture(self, request: Request, body: bytes) -> Response:
        # The page puts the plan and any repair in the address, so a kept copy is never stale.
        headers = {"Cache-Control": "private, max-age=600"}
        return Response(self._renderer.jpeg(self._named(request)), headers=headers, media_type="image/jpeg")

    def _preview(self, request: Request, body: bytes) -> dict[str, Any]:
        jpeg, missed = self._renderer.preview(self._named(request), ASKED.validate_json(body))
        return {"picture": pictures.data_uri(jpeg), "missed": missed}

    def _repair(self, request: Request, body: bytes) -> None:
        """With no settings, the age's repairs are taken back."""
        picture, asked = self._named(request), ASKED.validate_json(body)
        repair = self._renderer.repair(picture, asked) if asked else None
        picture.folder.reviews.record_repair(picture.subject, picture.age_group, repair, _reviewer(request))

    def _audit(self, request: Request, body: bytes) -> dict[str, Any]:
        folder = self._folder(request)
        return {"picture": audit.draw_picture(folder), "audit": audit.audit_of(folder)._asdict()}

    def _record_audit(self, request: Request, body: bytes) -> None:
        folder, *names = self._named(request)
        poor = TypeAdapter(bool).validate_json(body)
        folder.reviews.record_audit(audit.plan_id(folder), "/".join(names), poor, _reviewer(request))
