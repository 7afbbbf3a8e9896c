"""Puts the tabs on one page and serves it on loopback."""

import sys
from pathlib import Path

import gradio as gr
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from threadpoolctl import threadpool_limits

from explorer import templating
from explorer.dataset.estimate import time_a_shot
from explorer.editor import Editor
from explorer.errors import ExplorerError
from explorer.exploring import Explorer
from explorer.models import store
from explorer.models.recognizer import BUILT_IN, BUILT_IN_NOTICE
from explorer.ui.batch import batch_tab
from explorer.ui.downloads import download_routes
from explorer.ui.explore import explore_tab
from explorer.ui.previews import HEAD, preview_route
from explorer.ui.review import review_tab
from explorer.workspace import Workspace

LOOPBACK = "127.0.0.1"


def make_page(workspace: Workspace, explorer: Explorer) -> gr.Blocks:
    editor, recognizer = explorer.editor, explorer.recognizer
    notice = BUILT_IN_NOTICE if recognizer.name == BUILT_IN else ""
    with gr.Blocks(title="Face Explorer", analytics_enabled=False, fill_width=True) as page:
        gr.HTML(
            templating.render("header.html", recognizer=recognizer.name, notice=notice),
            elem_id="header",
            padding=False,
        )
        with gr.Tab("Explore"):
            explore_tab(explorer, page)
        with gr.Tab("Review") as tab:
            review_tab(workspace, tab)
        with gr.Tab("Batch") as tab:
            batch_tab(workspace, time_a_shot(editor), editor.generator.device, page, tab)
    return page


def serve(path: Path | None, port: int | None, recognizer: str | None, device: str) -> None:
    workspace = Workspace(path, recognizer)
    print(f"Opening the workspace {workspace.path}…", file=sys.stderr)
    # The solver's products are small, and idle BLAS threads would spin on the cores that render.
    threadpool_limits(1, "blas")
    explorer = Explorer(Editor(device=device), workspace.recognizer, store.cache_folder())
    # So that the first slider move does not wait for the draft head to be converted.
    explorer.editor.generator.draft(explorer.editor.space.population.mean)
    page = make_page(workspace, explorer)
    # System fonts: Gradio's own come from Google.
    theme = gr.themes.Default(
        primary_hue="indigo", font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]
    )
    # Without this, a web page could reach the app by pointing its own name at loopback.
    own_host_only = Middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"])
    try:
        _, address, _ = page.launch(
            server_name=LOOPBACK,
            server_port=port,
            share=False,
            ssr_mode=False,
            quiet=True,
            prevent_thread_lock=True,
            theme=theme,
            css_paths=Path(__file__).with_name("style.css"),
            head=HEAD,
            footer_links=[],
            max_file_size="1mb",
            app_kwargs={
                "routes": [*download_routes(workspace), preview_route(explorer)],
                "middleware": [own_host_only],
            },
        )
    except OSError as error:
        raise ExplorerError(f"Port {port or 7860} is in use. Choose another with --port.") from error
    print(f"Face Explorer is running at {address} (Ctrl+C stops it)", flush=True)
    page.block_thread()
