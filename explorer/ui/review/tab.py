"""The Review tab. Its script runs it against these routes, so that the next subject waits for no server."""

import tempfile
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from explorer.core import pictures, templating
from explorer.core.errors import ExplorerError
from explorer.core.groups import COLOURS, age_span, display_name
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
from explorer.ui.review.subjects import subject_views
from explorer.ui.workspace import Workspace

REASONS = ("Broken", "Wrong age", "Wrong pose", "Another person", "Covered", "Other")
SAMPLE = "sample"
CHANGES, ENTRY, ASKED = TypeAdapter(list[dict[str, str]]), TypeAdapter(Entry), TypeAdapter(dict[str, float])


def review_html() -> str:
    return templating.render("ui/review/tab.html", reasons=REASONS, labels=LABELS, sliders=SLIDER_ROWS)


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
        shown = job and {name: getattr(job, name) for name in ("name", "state", "stage", "done", "total", "problem")}
        return {"names": self._workspace.reviewable_names(), "job": shown}

    def _start(self, folder: DataSetFolder, whole: bool) -> None:
        self._jobs.start(folder.path.name, self._workspace.work_on(folder, None, whole))

    def _plan_sample(self, request: Request, body: bytes) -> None:
        self._start(self._workspace.data_set(SAMPLE), whole=False)

    def _queue(self, request: Request, body: bytes) -> dict[str, Any]:
        folder = self._folder(request)
        review = folder.reviews.current()
        queue, has_learnt = review_queue(folder, review)
        names = [*folder.recipe.age_groups, *(name for known in LABELS.values() for name in known)]
        return {
            "subjects": subject_views(folder, queue, review, _reviewer(request)),
            "ages": {age: age_span(age) for age in folder.recipe.age_groups},
            "variations": list(folder.recipe.pictures),
            "groups": {name: {"title": display_name(name), "colour": COLOURS.get(name, "gray")} for name in names},
            "plan": audit.plan_id(folder),
            "hasLearnt": has_learnt,
            "agreements": [each._asdict() for each in agreements(review)],
            "audit": audit.audit_of(folder)._asdict(),
            "isAwaiting": not {seed for seed, *_ in review.added[-1:]} <= set(read_candidates(folder)["seed"]),
            "wasExported": folder.has_images,
            "isCurrent": export_problem(folder) is None,
        }

    def _record(self, request: Request, body: bytes) -> list[dict[str, Any]]:
        """Each change names a subject and some fields of the reviewer's entry. Returns them as they then stand."""
        folder, reviewer, entries = self._folder(request), _reviewer(request), []
        before = folder.reviews.current()
        for change in CHANGES.validate_json(body):
            check_subject(folder, subject := change.get("subject", ""))
            fields = vars(before.entry_of(subject, reviewer)) | change | {"reviewer": reviewer, "time": ""}
            entries.append(ENTRY.validate_python(fields))
        rows = read_candidates(folder)
        folder.reviews.record(entries)
        changed = rows[rows["subject"].isin([entry.subject for entry in entries])]
        return subject_views(folder, changed, folder.reviews.current(), reviewer)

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
