"""One real server for all of the app's tests, and pages in a real Chromium."""

import os
import re
import shutil

import pytest

PATIENCE = int(os.environ.get("BROWSER_PATIENCE", 150_000))
# What Chromium logs for a refusal that the page then explains, and while a test keeps the server away.
EXPECTED = re.compile(r"Failed to load resource: (.* status of 40[09]|net::ERR_(CONNECTION|FAILED|EMPTY|INCOMPLETE))")


@pytest.fixture(scope="session")
def app(tmp_path_factory, built):
    from tests.app_server import Server

    server = Server(tmp_path_factory.mktemp("workspace"))
    shutil.copytree(built.path, server.workspace / "small")
    server.variables["GRADIO_TEMP_DIR"] = str(tmp_path_factory.mktemp("uploads"))
    server.start()
    yield server
    server.kill()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    from tests.app_server import CHROMIUM, launched

    if not CHROMIUM and not os.environ.get("CI"):
        pytest.skip("no Chromium on PATH or in the CHROMIUM variable")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield launched(playwright)


@pytest.fixture(scope="module")
def faults():
    """Errors in the console, and requests that try to leave the server."""
    return []


@pytest.fixture(scope="module")
def new_page(browser, faults, request):
    def new_page(query="", app=None):
        app = app or request.getfixturevalue("app")
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda said: said.type != "error" or EXPECTED.match(said.text) or faults.append(said.text))
        page.on("dialog", lambda dialog: dialog.accept())
        outside = re.compile(rf"^(?!(blob:)?{re.escape(app.address)}/)")
        page.context.route(outside, lambda route: (faults.append(route.request.url), route.abort()))
        page.goto(f"{app.address}/?{query}")
        return page

    return new_page


@pytest.fixture(scope="module")
def shared_page(new_page):
    return new_page()


@pytest.fixture
def page(shared_page, faults):
    """A page takes seconds to load, so a file's tests share one. Each fails on any fault in any page."""
    faults.clear()
    yield shared_page
    assert faults == []
