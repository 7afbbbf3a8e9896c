"""Puts the tabs on one page and serves it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.utils import get_upload_folder
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from threadpoolctl import threadpool_limits

from explorer.core import templating
from explorer.core.errors import ExplorerError
from explorer.models import store
from explorer.models.generators.config import GeneratorConfig
from explorer.models.recognition.recognizer import BUILT_IN, BUILT_IN_NOTICE
from explorer.ui.ageing.tab import AgeingTab, ageing_routes
from explorer.ui.batch.downloads import download_routes
from explorer.ui.batch.tab import BatchTab
from explorer.ui.charts import chart_routes
from explorer.ui.explore.explorer import Explorer
from explorer.ui.explore.tab import ExploreRoutes, explore_html
from explorer.ui.jobs import Jobs
from explorer.ui.login import LOOPBACK, Login, password_for
from explorer.ui.messages import hide_folders
from explorer.ui.results.pairs import pair_routes
from explorer.ui.results.tab import ResultsTab
from explorer.ui.review.tab import ReviewRoutes, review_html
from explorer.ui.slider.tab import SliderTab
from explorer.ui.status import status_routes
from explorer.ui.story.tab import story_tab
from explorer.ui.workspace import Workspace

STATIC = Path(__file__).parent
LARGEST_UPLOAD = "2gb"
# Gradio keeps nothing but uploads. Every hour it clears those older than a day.
CACHE_SECONDS = (3600, 86_400)


def _scripted(html: str, mount: str, **options: Any) -> gr.HTML:
    """The scripts' function `mount` runs it."""
    return gr.HTML(html, apply_default_css=False, js_on_load=f"{mount}(element, trigger)", **options)


@contextmanager
def _tab(title: str) -> Iterator[gr.Tab]:
    with gr.Tab(title) as tab:
        yield tab
    tab.select(None, js=f"() => sessionStorage.setItem('tab', '{title}')")


def make_page(workspace: Workspace, explorer: Explorer, jobs: Jobs, is_private: bool) -> gr.Blocks:
    notice = BUILT_IN_NOTICE if workspace.recognizer.name == BUILT_IN else ""
    with gr.Blocks(title="Face Explorer", analytics_enabled=False, fill_width=True, delete_cache=CACHE_SECONDS) as page:
        header = templating.render("ui/header.html", recognizer=workspace.recognizer.name, notice=notice)
        job_ended = _scripted(header, "mountStatus", elem_id="header").stop
        with _tab("Explore"):
            _scripted(explore_html(), "mountExplore")
        with _tab("Story") as tab:
            story_tab(explorer, tab)
        with _tab("Review"):
            _scripted(review_html(), "mountReview")
        with _tab("Batch") as tab:
            BatchTab(workspace, is_private, jobs, page.load, tab, job_ended)
        with _tab("Results") as tab:
            ResultsTab(workspace, jobs, tab, job_ended)
        with _tab("Ageing") as tab:
            AgeingTab(workspace, is_private, jobs, tab, job_ended)
        with _tab("New slider") as tab:
            SliderTab(workspace, tab)
    return page


@contextmanager
def _without_proxy() -> Iterator[None]:
    """Gradio calls itself as it starts, and would do so through any proxy. Later downloads do need that."""
    before, os.environ["no_proxy"] = os.environ.get("no_proxy"), "*"
    try:
        yield
    finally:
        del os.environ["no_proxy"]
        os.environ.update({} if before is None else {"no_proxy": before})


def serve(path: Path | None, host: str, port: int | None, recognizer: str | None, config: GeneratorConfig) -> None:
    password = password_for(host)
    # With no login, a web page could reach the app by pointing its own name at loopback.
    guard = Middleware(Login, password) if password else Middleware(TrustedHostMiddleware, allowed_hosts=LOOPBACK)
    workspace = Workspace(path, recognizer, config)
    print(f"Opening the workspace {workspace.path}…", file=sys.stderr)
    # The solver's products are small, and idle BLAS threads would spin on the cores that render.
    threadpool_limits(1, "blas")
    explorer = Explorer(workspace.editor, workspace.recognizer, store.cache_folder())
    # So that the first slider move does not wait for the draft head to be converted.
    explorer.editor.generator.draft(explorer.editor.space.population.mean)
    jobs = Jobs()
    hide_folders(workspace.folders)
    hide_folders([Path(get_upload_folder())], depth=1)
    page = make_page(workspace, explorer, jobs, is_private=not password)
    routes = [*status_routes(jobs), *chart_routes(), *download_routes(workspace), *ageing_routes(workspace)]
    routes += pair_routes(workspace)
    routes += [*ExploreRoutes(workspace, explorer).routes(), *ReviewRoutes(workspace, explorer.editor, jobs).routes()]
    # System fonts: Gradio's own come from Google.
    theme = gr.themes.Default(
        primary_hue="indigo", font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]
    )
    try:
        app, address, _ = _without_proxy()(page.launch)(
            server_name=host,
            server_port=port,
            share=False,
            ssr_mode=False,
            quiet=True,
            prevent_thread_lock=True,
            theme=theme,
            css_paths=[*sorted(STATIC.rglob("*.css"), key=lambda path: path.name != "style.css")],
            head="".join(f"<script>{path.read_text('utf-8')}</script>" for path in sorted(STATIC.rglob("*.js"))),
            footer_links=[],
            run_history=False,
            max_file_size=LARGEST_UPLOAD,
            app_kwargs={"routes": routes, "middleware": [guard]},
        )
    except OSError as error:
        raise ExplorerError(
            f"Port {port or 7860} is in use, or {host} is not this machine. Choose another with --port."
        ) from error
    if password and app.middleware_stack:
        # Gradio puts its own CORS outside any middleware that it is given, and that welcomes every origin.
        app.middleware_stack = Login(app.middleware_stack, password)
    print(f"Face Explorer is running at {address} (Ctrl+C stops it)", flush=True)
    page.block_thread()
