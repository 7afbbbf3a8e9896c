"""Serves the previews that follow a moving slider. A trip through Gradio's queue takes longer than drawing one."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from explorer import pictures
from explorer.errors import ExplorerError
from explorer.exploring import Explorer
from explorer.latent.settings import RANGES
from explorer.ui.controls import settings_at

# Not in the page's style sheet, which Gradio confines to its own container.
HEAD = f"""
<script>{Path(__file__).with_suffix(".js").read_text()}</script>
<style>
[data-preview] #edited img {{ content: var(--preview); }}
[data-preview] #faces #edited small {{ visibility: visible !important; }}
[data-preview] :is(#edited figcaption, .similarity, .strangers, #warnings) {{ opacity: 0.35; }}
</style>
"""


def preview_route(explorer: Explorer) -> Route:
    def serve(request: Request) -> Response:
        query = request.query_params
        try:
            seed, positions = int(query["seed"]), {name: float(query[name]) for name in RANGES}
            settings = settings_at(explorer.original(seed).shot.reading, query["race"], positions)
        except (KeyError, ValueError, ExplorerError):
            return PlainTextResponse("A preview needs a seed, a race, and every slider within its range.", 400)
        jpeg = pictures.encode(explorer.preview(seed, settings), 90)
        return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "no-store"})

    return Route("/preview", serve)
