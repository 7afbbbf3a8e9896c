"""Turns plain functions into routes for the page's own scripts."""

from collections.abc import Callable
from typing import Any

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from explorer.core.errors import ExplorerError, explained_os_errors
from explorer.ui.messages import in_app_terms

LARGEST_BODY = 20_000_000
# Another site's page cannot add a header without this server's leave.
OWN_HEADER = "X-Face-Explorer"


def _refusal(request: Request) -> Response | None:
    if OWN_HEADER not in request.headers or request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
        return PlainTextResponse("Only the app's own page may send this.", 403)
    if int(request.headers.get("Content-Length", LARGEST_BODY + 1)) > LARGEST_BODY:
        return PlainTextResponse(f"That is larger than the limit of {LARGEST_BODY / 1e6:g} MB.", 413)
    return None


def endpoint(method: str, path: str, work: Callable[[Request, bytes], Any]) -> Route:
    """`work` returns a response, or a value to be sent as JSON."""

    async def serve(request: Request) -> Response:
        if method == "POST" and (refusal := _refusal(request)):
            return refusal
        try:
            body = await request.body() if method == "POST" else b""
            result = await run_in_threadpool(explained_os_errors()(work), request, body)
        except ExplorerError as error:
            return PlainTextResponse(in_app_terms(str(error)), 400)
        except ValidationError as error:
            problem = error.errors()[0]
            return PlainTextResponse(f"Bad {'.'.join(map(str, problem['loc'])) or 'request'}: {problem['msg']}.", 400)
        return result if isinstance(result, Response) else JSONResponse(result)

    return Route(path, serve, methods=[method])
