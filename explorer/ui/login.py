"""Asks for a password on every request, for an app that others can reach."""

import base64
import os
import secrets

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from explorer.core.errors import ExplorerError

PASSWORD_VARIABLE = "FACE_EXPLORER_PASSWORD"
SHORTEST_PASSWORD = 12
# Gradio calls this on itself as it starts. It gives nothing away.
START_UP = "/gradio_api/startup-events"


def required_password(host: str) -> str:
    if len(password := os.environ.get(PASSWORD_VARIABLE, "")) < SHORTEST_PASSWORD:
        raise ExplorerError(
            f"On {host} other people can reach the app, so it needs a login. "
            f"Set {PASSWORD_VARIABLE} to a password of {SHORTEST_PASSWORD} characters or more."
        )
    return password


class Login:
    """HTTP's basic scheme, with any user name. Gradio's own login would leave this product's routes open."""

    def __init__(self, app: ASGIApp, password: str) -> None:
        self._app, self._password = app, password.encode()

    def _is_allowed(self, scope: Scope) -> bool:
        try:
            credentials = base64.b64decode(Headers(scope=scope).get("Authorization", "").partition(" ")[2])
        except ValueError:
            return False
        return secrets.compare_digest(credentials.partition(b":")[2], self._password)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] == START_UP or self._is_allowed(scope):
            return await self._app(scope, receive, send)
        challenge = {"WWW-Authenticate": 'Basic realm="Face Explorer", charset="UTF-8"'}
        await PlainTextResponse("Face Explorer needs its password.", 401, challenge)(scope, receive, send)
