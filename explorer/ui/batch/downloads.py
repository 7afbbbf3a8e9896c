"""Serves a finished data set's report, and the data set as a zip that is never stored."""

from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route
from zipstream import ZipStream

from explorer.dataset.metadata import results_problem
from explorer.ui.messages import in_app_terms
from explorer.ui.workspace import Workspace

PREFIX = "/data-sets"


def address_of(name: str) -> str:
    return f"{PREFIX}/{quote(name, safe='')}"


def download_routes(workspace: Workspace) -> list[Route]:
    def serve(request: Request) -> Response:
        name, file = request.path_params["name"], request.path_params["file"]
        if name not in workspace.data_set_names() or file not in ("report.html", "data-set.zip"):
            return PlainTextResponse("This data set is no longer in the workspace.", 404)
        folder = workspace.data_set(name)
        if problem := results_problem(folder):
            return PlainTextResponse(in_app_terms(problem), 409)
        if file == "report.html":
            return FileResponse(folder.report_file)
        archive = ZipStream(sized=True)
        for inner in folder.exported_names():
            if inner == folder.reviews.path.name:
                archive.add(folder.reviews.anonymous(), f"{name}/{inner}")
            else:
                archive.add_path(f"{folder.path}/{inner}", f"{name}/{inner}", recurse=False)
        headers = {
            "Content-Length": str(len(archive)),
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}.zip",
        }
        return StreamingResponse(archive, headers=headers, media_type="application/zip")

    return [Route(PREFIX + "/{name}/{file}", serve)]
