"""Puts the tabs on one page and serves it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import gradio as gr
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from threadpoolctl import threadpool_limits

from explorer.core import templating
from explorer.core.errors import ExplorerError
from explorer.models import store
from explorer.models.generators.config import GeneratorConfig
from explorer.models.recognition.recognizer import BUILT_IN, BUILT_IN_NOTICE
from explorer.ui.ageing.tab import LARGEST_UPLOAD, ageing_routes, ageing_tab
from explorer.ui.batch.downloads import download_routes
from explorer.ui.batch.tab import batch_tab
from explorer.ui.explore.explorer import Explorer
from explorer.ui.explore.tab import ExploreRoutes, explore_html
from explorer.ui.jobs import Jobs
from explorer.ui.login import LOOPBACK, Login, password_for
from explorer.ui.review.tab import ReviewRoutes, review_html
from explorer.ui.slider.tab import slider_html, slider_routes
from explorer.ui.story.tab import story_html, story_routes
from explorer.ui.workspace import Workspace

STATIC = Path(__file__).parent
# Gradio keeps nothing but uploads. Every hour it clears those older than a day.
CACHE_SECONDS = (3600, 86_400)


def _scripted_tab(title: str, html: str, mount: str, root_id: str) -> None:
    """The script's function `mount` runs the tab, whose root hears when it is entered."""
    with gr.Tab(title) as tab:
        gr.HTML(html, padding=False, apply_default_css=False, js_on_load=f"{mount}(element)")
    tab.select(None, js=f"() => document.querySelector('#{root_id}')?.dispatchEvent(new Event('entered'))")


def make_page(workspace: Workspace, jobs: Jobs, is_private: bool) -> gr.Blocks:
    notice = BUILT_IN_NOTICE if workspace.recognizer.name == BUILT_IN else ""
    with gr.Blocks(title="Face Explorer", analytics_enabled=False, fill_width=True, delete_cache=CACHE_SECONDS) as page:
        header = templating.render("ui/header.html", recognizer=workspace.recognizer.name, notice=notice)
        gr.HTML(header, elem_id="header", padding=False)
        _scripted_tab("Explore", explore_html(), "mountExplore", "explore")
        _scripted_tab("Story", story_html(), "mountStory", "story")
        _scripted_tab("Review", review_html(), "mountReview", "review-root")
        with gr.Tab("Batch") as tab:
            batch_tab(workspace, is_private, jobs, page, tab)
        with gr.Tab("Ageing") as tab:
            ageing_tab(workspace, is_private, tab)
        _scripted_tab("New slider", slider_html(), "mountNewSlider", "new-slider")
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
    page = make_page(workspace, jobs, is_private=not password)
    routes = [*download_routes(workspace), *ExploreRoutes(workspace, explorer).routes(), *story_routes(explorer)]
    routes += ReviewRoutes(workspace, explorer.editor, jobs).routes()
    routes += [*ageing_routes(workspace), *slider_routes(workspace)]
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
