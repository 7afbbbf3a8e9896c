"""The pairs behind a cell or a bar, and the routes to their pictures and to the whole pair list."""

import math
from pathlib import PurePosixPath
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.routing import Route

from explorer.core import templating
from explorer.core.errors import ExplorerError, check_choice
from explorer.core.groups import display_name
from explorer.dataset.candidates import is_subject_name
from explorer.evaluation.cohorts.pair_lists import pair_list
from explorer.evaluation.cohorts.pairs import Pairs
from explorer.evaluation.report.verdicts import group_in_words
from explorer.studies.children.scorers import chosen_pairs, cohort_of, finished
from explorer.ui.endpoints import endpoint
from explorer.ui.results.figures import ERRORS, RATES, Pick
from explorer.ui.results.systems import OpenSystem
from explorer.ui.workspace import Workspace

SHOWN = 12


def pair_routes(workspace: Workspace) -> list[Route]:
    def picture(request: Request, body: bytes) -> Response:
        name, age, subject, variation = request.path_params.values()
        folder = workspace.data_set(name)
        check_choice("age group", age, folder.recipe.age_groups)
        if not is_subject_name(subject):
            raise ExplorerError(f"{name} has no subject {subject!r}.")
        files = dict(zip(folder.recipe.pictures, folder.image_names(subject, age), strict=True))
        check_choice("variation", variation, files)
        path = folder.path / files[variation]
        return FileResponse(path, headers={"Cache-Control": "no-cache"}, stat_result=path.stat())

    def listed(request: Request, body: bytes) -> Response:
        folder = finished(workspace.data_set(request.path_params["name"]).path)
        (pairs := Pairs(cohort_of(folder), chosen_pairs(folder, None))).check_listable()
        parts = (part.to_csv(index=False, header=not place) for place, part in enumerate(pair_list(pairs)))
        return StreamingResponse(parts, headers={"Content-Disposition": "attachment"}, media_type="text/csv")

    one = "/results/{name}"
    return [endpoint("GET", one + "/{age}/{subject}/{variation}", picture), endpoint("GET", one + "/pairs.csv", listed)]


def address_of(data_set: str) -> str:
    return f"/results/{quote(data_set, safe='')}"


def _heading(system: OpenSystem, pick: Pick, threshold: float) -> str:
    who = group_in_words(pick.group._asdict())
    if pick.between:
        return "{} pairs of {} that score {:.3g} to {:.3g}".format(
            "Mated" if pick.mated else "Non-mated", who, *pick.between
        )
    if pick.probe_age_group:
        who += f", probed at {display_name(pick.probe_age_group)}"
        table = system.cross_age(threshold)
        labels = {"enrol_age_group": pick.group.age_group, "probe_age_group": pick.probe_age_group}
    else:
        table, labels = system.errors(threshold), pick.group._asdict()
    rows, rate = table[(table[list(labels)] == list(labels.values())).all(axis=1)], RATES[pick.mated]
    value, low, high = rows.reindex(columns=[rate, f"{rate}_low", f"{rate}_high"]).max().mul(100).round(3)
    if math.isnan(value):
        return f"There are no such pairs of {who}"
    interval = "" if math.isnan(low) else f" (95% interval {low:.3g}% to {high:.3g}%)"
    return f"{ERRORS[pick.mated]} of {who}: {value:.3g}%{interval}"


def pairs_html(system: OpenSystem, pick: Pick, threshold: float) -> str:
    errors = (-math.inf, math.nextafter(threshold, -math.inf)) if pick.mated else (threshold, math.inf)
    options = {"probe_age_group": pick.probe_age_group, "between": pick.between or errors, "most": SHOWN}
    found = system.scored.pairs(pick.mated, *pick.group, **options)  # type: ignore[arg-type]
    pairs = [
        (score, [PurePosixPath(name).with_suffix("").parts[-3:] for name in names])
        for score, *names in found[["score", "enrol", "probe"]].itertuples(index=False)
    ]
    data_set = system.folder.name
    heading, address = _heading(system, pick, threshold), address_of(data_set)
    return templating.render("ui/results/pairs.html", heading=heading, pairs=pairs, data_set=data_set, address=address)
