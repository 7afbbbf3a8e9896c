"""The Review tab. Its script runs it against these routes, so that the next subject waits for no server."""

import tempfile
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter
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
from explorer.dataset.review.records import LABELS, UNDECIDED, Entry, Repair, Review
from explorer.dataset.subjects import plan_checksum, read_candidates
from explorer.editing.editor import Editor
from explorer.ui.endpoints import endpoint
from explorer.ui.explore.controls import SLIDER_ROWS
from explorer.ui.jobs import Jobs
from explorer.ui.messages import in_app_terms
from explorer.ui.review.subjects import subject_views
from explorer.ui.workspace import Workspace

REASONS = ("Broken", "Wrong age", "Wrong pose", "Another person", "Covered", "Other")
SAMPLE = "sample"
CHANGES, ENTRY, ASKED = TypeAdapter(list[dict[str, str]]), TypeAdapter(Entry), TypeAdapter(dict[str, float])
ANSWER: TypeAdapter[bool | None] = TypeAdapter(bool | None)


def review_html() -> str:
    return templating.render("ui/review/tab.html", reasons=REASONS, labels=LABELS, sliders=SLIDER_ROWS)


class Restoring(BaseModel):
    """The digests of an age's repairs, which are empty where it has none."""

    before: str
    now: str


def _reviewer(request: Request, review: Review) -> str:
    return review.known_as(request.query_params.get("reviewer", ""))


def _is_blind(request: Request) -> bool:
    return not request.query_params.get("others")


def _views(request: Request, folder: DataSetFolder, subjects: list[str]) -> list[dict[str, Any]]:
    rows, review = read_candidates(folder), folder.reviews.current()
    rows = rows[rows["subject"].isin(subjects)]
    return subject_views(folder, rows, review, _reviewer(request, review), _is_blind(request))


def _digest(picture: Picture) -> str:
    repair = picture.folder.reviews.repair(picture.subject, picture.age_group)
    return repair.digest if repair else ""


def _record_repair(request: Request, picture: Picture, repair: Repair | None) -> dict[str, Any]:
    reviews = picture.folder.reviews
    reviews.record_repair(picture.subject, picture.age_group, repair, _reviewer(request, reviews.current()))
    return _views(request, picture.folder, [picture.subject])[0]


class ReviewRoutes:
    def __init__(self, workspace: Workspace, editor: Editor, jobs: Jobs) -> None:
        self._workspace, self._editor, self._renderer, self._jobs = workspace, editor, ReviewRenderer(editor), jobs

    def routes(self) -> list[Route]:
        one, picture = "/review/{name}", "/review/{name}/pictures/{subject}/{age_group}/{variation}"
        return [
            endpoint("GET", "/review", lambda request, body: self._workspace.reviewable_names()),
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
            endpoint("POST", f"{picture}/restore", self._restore),
            endpoint("POST", f"{picture}/audit", self._record_audit),
        ]

    def _folder(self, request: Request) -> DataSetFolder:
        return self._workspace.reviewable(request.path_params["name"])

    def _named(self, request: Request) -> Picture:
        return Picture(self._folder(request), *map(request.path_params.__getitem__, Picture._fields[1:])).checked()

    def _start(self, folder: DataSetFolder, whole: bool) -> None:
        self._jobs.start(folder.path.name, "Review", self._workspace.work_on(folder, None, whole))

    def _plan_sample(self, request: Request, body: bytes) -> None:
        self._start(self._workspace.data_set(SAMPLE), whole=False)

    def _queue(self, request: Request, body: bytes) -> dict[str, Any]:
        folder = self._folder(request)
        review = folder.reviews.current()
        reviewer = _reviewer(request, review)
        # An order that had learnt from the others would give their decisions away.
        queue, has_learnt = review_queue(folder, review.seen_by(reviewer))
        names = [*folder.recipe.age_groups, *(name for known in LABELS.values() for name in known)]
        return {
            "reviewer": reviewer,
            "subjects": subject_views(folder, queue, review, reviewer, _is_blind(request)),
            "unnamed": sum(review.entry_of(subject, "").decision != UNDECIDED for subject in review.entries),
            "ages": {age: age_span(age) for age in folder.recipe.age_groups},
            "variations": list(folder.recipe.pictures),
            "groups": {name: {"title": display_name(name), "colour": COLOURS.get(name, "gray")} for name in names},
            "plan": plan_checksum(folder),
            "hasLearnt": has_learnt,
            "agreements": [each._asdict() for each in agreements(review)],
            "audit": audit.audit_of(folder)._asdict(),
            "isAwaiting": not {seed for seed, *_ in review.added[-1:]} <= set(read_candidates(folder)["seed"]),
            "wasExported": folder.has_images,
            "isCurrent": export_problem(folder) is None,
        }

    def _record(self, request: Request, body: bytes) -> list[dict[str, Any]]:
        """Each change names a subject and some fields of the reviewer's entry. Returns them as they then stand."""
        folder, entries = self._folder(request), []
        reviewer = _reviewer(request, before := folder.reviews.current())
        for change in CHANGES.validate_json(body):
            check_subject(folder, subject := change.get("subject", ""))
            fields = vars(before.entry_of(subject, reviewer)) | change | {"reviewer": reviewer, "time": ""}
            entries.append(ENTRY.validate_python(fields))
        read_candidates(folder)  # Refuses a damaged plan before anything is stored.
        folder.reviews.record(entries)
        return _views(request, folder, [entry.subject for entry in entries])

    def _apply(self, request: Request, body: bytes) -> None:
        folder = self._folder(request)
        self._start(folder, whole=folder.has_images)

    def _export(self, request: Request, body: bytes) -> Response:
        headers = {"Content-Disposition": "attachment; filename=review.csv"}
        return Response(as_csv(self._folder(request).reviews.current()), headers=headers, media_type="text/csv")

    def _import(self, request: Request, body: bytes) -> dict[str, int]:
        folder = self._folder(request)
        with tempfile.TemporaryDirectory() as place:
            (path := Path(place, "The file")).write_bytes(body)
            try:
                new, outdated = import_csv(folder, path, _reviewer(request, folder.reviews.current()))
            except ExplorerError as error:
                raise ExplorerError(str(error).replace(str(path), path.name)) from None
        return {"new": new, "outdated": outdated}

    def _picture(self, request: Request, body: bytes) -> Response:
        # The page puts the plan and any repair in the address, so a kept copy is never stale.
        headers = {"Cache-Control": "private, max-age=600"}
        return Response(self._renderer.jpeg(self._named(request)), headers=headers, media_type="image/jpeg")

    def _preview(self, request: Request, body: bytes) -> dict[str, Any]:
        jpeg, missed = self._renderer.preview(self._named(request), ASKED.validate_json(body))
        return {"src": pictures.data_uri(jpeg), "missed": list(map(in_app_terms, missed))}

    def _repair(self, request: Request, body: bytes) -> dict[str, Any]:
        """With no settings, the age's repairs are taken back."""
        picture, asked = self._named(request), ASKED.validate_json(body)
        before = _digest(picture)
        row = _record_repair(request, picture, self._renderer.repair(picture, asked) if asked else None)
        return {"before": before, "now": _digest(picture), "row": row}

    def _restore(self, request: Request, body: bytes) -> dict[str, Any]:
        picture, asked = self._named(request), Restoring.model_validate_json(body)
        if _digest(picture) != asked.now:
            raise ExplorerError(f"Someone has repaired {picture.subject} at this age since, so nothing was undone.")
        earlier = picture.folder.reviews.earlier_repair(picture.subject, picture.age_group, asked.before)
        return _record_repair(request, picture, earlier)

    def _audit(self, request: Request, body: bytes) -> dict[str, Any]:
        folder = self._folder(request)
        return {"picture": audit.draw_picture(folder), "audit": audit.audit_of(folder)._asdict()}

    def _record_audit(self, request: Request, body: bytes) -> None:
        folder, *names = self._named(request)
        poor, reviewer = ANSWER.validate_json(body), _reviewer(request, folder.reviews.current())
        folder.reviews.record_audit(audit.plan_id(folder), "/".join(names), poor, reviewer)
