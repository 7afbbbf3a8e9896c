"""Guards an app that others can reach: a password on every request, and none from another site's page."""

import base64
import os
import secrets

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from explorer.core.errors import ExplorerError

PASSWORD_VARIABLE = "FACE_EXPLORER_PASSWORD"
SHORTEST_PASSWORD = 12
LOOPBACK = ("127.0.0.1", "localhost")
# Gradio calls this on itself as it starts. It gives nothing away.
START_UP = "/gradio_api/startup-events"


def password_for(host: str) -> str | None:
    """One that is set applies on loopback too, since that is where a tunnel or a proxy points."""
    password = os.environ.get(PASSWORD_VARIABLE)
    if password is None and host not in LOOPBACK:
        raise ExplorerError(
            f"On {host} other people can reach the app, so it needs a login. "
            f"Set {PASSWORD_VARIABLE} to a password of {SHORTEST_PASSWORD} characters or more."
        )
    if password is not None and len(password) < SHORTEST_PASSWORD:
        raise ExplorerError(f"{PASSWORD_VARIABLE} is set, but has fewer than {SHORTEST_PASSWORD} characters.")
    return password


def _is_foreign(scope: Scope) -> bool:
    """A browser adds a remembered password to the requests of any page. A link from elsewhere may open the app."""
    headers = Headers(scope=scope)
    if site := headers.get("Sec-Fetch-Site"):
        is_link = scope.get("method") == "GET" and headers.get("Sec-Fetch-Dest") == "document"
        return site not in ("same-origin", "none") and not is_link
    # Browsers send that header only over HTTPS and to loopback.
    hosts = (headers.get("Host"), headers.get("X-Forwarded-Host", "").partition(",")[0].strip() or None)
    return "Origin" in headers and headers["Origin"].partition("://")[2] not in hosts


class Login:
    """HTTP's basic scheme, with any user name. Gradio's own login would leave this product's routes open."""

    def __init__(self, app: ASGIApp, password: str) -> None:
        self._app, self._password = app, os.fsencode(password)

    def _is_allowed(self, scope: Scope) -> bool:
        try:
            credentials = base64.b64decode(Headers(scope=scope).get("Authorization", "").partition(" ")[2])
        except ValueError:
            return False
        return secrets.compare_digest(credentials.partition(b":")[2], self._password)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and _is_foreign(scope):
            refusal = "Only the app's own page may send this. A proxy must pass on Host, or set X-Forwarded-Host."
            return await PlainTextResponse(refusal, 403)(scope, receive, send)
        if scope["type"] == "lifespan" or scope["path"] == START_UP or self._is_allowed(scope):
            return await self._app(scope, receive, send)
        challenge = {"WWW-Authenticate": 'Basic realm="Face Explorer", charset="UTF-8"'}
        await PlainTextResponse("Face Explorer needs its password.", 401, challenge)(scope, receive, send)
