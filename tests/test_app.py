"""The three tabs, in a real Chromium against a real server."""

import http.client
import os
import re
import shutil
import zipfile

import pytest
from playwright.sync_api import expect, sync_playwright

from explorer import api
from explorer.dataset.folder import DataSetFolder
from explorer.models.recognizer import BUILT_IN
from tests.app_server import CHROMIUM, Server

pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="no Chromium on PATH or in the CHROMIUM variable"
)
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def server(tmp_path_factory, built):
    server = Server(tmp_path_factory.mktemp("workspace"))
    shutil.copytree(built.path, server.workspace / "small")
    server.start()
    yield server
    server.kill()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, server):
    """Fails its test on a script error, or on any request that tries to leave the server."""
    page, faults = browser.new_page(viewport={"width": 1366, "height": 768}), []
    page.on("pageerror", lambda error: faults.append(error.message))
    outside = re.compile(rf"^(?!{re.escape(server.address)}/)")
    page.context.route(outside, lambda route: (faults.append(route.request.url), route.abort()))
    page.goto(server.address)
    yield page
    page.close()
    assert faults == []


def settled(page, text=""):
    expect(page.locator("html:not([data-preview]) #edited figcaption")).to_contain_text(text)


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_explore(page):
    settled(page)
    expect(page.locator("#similarity")).to_have_text("1.00")
    expect(page.locator(".similarity")).to_contain_text(BUILT_IN)
    expect(page.locator(".strangers img")).to_have_count(4)
    original, age = page.locator("#original img").get_attribute("src"), page.locator("#age input[type=number]")
    resting = age.input_value()

    for years in ("70", "12", "50", "5"):
        age.fill(years)
    settled(page, re.compile("age [456],"))
    assert float(page.locator("#similarity").inner_text()) < 0.9
    page.wait_for_function("document.querySelector('#anomaly-map .js-plotly-plot').data[2].x.length > 2")
    expect(page.locator("#anomaly-map")).to_contain_text("Limit")

    age.fill("200")
    expect(page.locator("#warnings")).to_contain_text("between 1 and 80")
    age.fill(resting)
    expect(page.locator("#edited img")).to_have_attribute("src", original)

    page.locator("#race input").click()
    page.get_by_role("option", name="Asian").click()
    settled(page, "Asian")
    click(page, "Shuffle")
    expect(page.locator("#original img")).not_to_have_attribute("src", original)
    expect(page.locator("#similarity")).to_have_text("1.00")


def test_a_preview_follows_the_slider_until_the_full_picture_replaces_it(page):
    settled(page)
    held = []
    page.route("**/queue/join*", lambda route: held.append(route))
    with page.expect_request("**/queue/join*"):
        for degrees in ("-30", "10", "25"):
            page.locator("#yaw input[type=number]").fill(degrees)
    expect(page.locator("html")).to_have_attribute("data-preview", re.compile(r"yaw=25\b"))
    expect(page.locator("#edited img")).to_have_css("content", re.compile("blob:"))
    expect(page.locator("#edited small")).to_be_visible()

    page.unroute("**/queue/join*")
    settled(page, re.compile("yaw 2[2-8]°"))
    expect(page.locator("#edited small")).to_be_hidden()
    assert held and page.request.get(f"{page.url}preview?seed=-1").status == 400


def test_review_survives_a_kill_and_the_export_obeys_it(page, server):
    folder = DataSetFolder(server.workspace / "small")
    reviewable = folder.candidates().query("status in ['kept', 'anomaly']")
    queue = reviewable.sort_values(["anomaly_score", "subject"], ascending=[False, True])["subject"].tolist()
    subject = folder.metadata()["subject"].iloc[0]
    open_tab(page, "Review")
    expect(page.locator("#subject")).to_contain_text(queue[0])
    page.locator("#queue").get_by_text(subject).last.click()
    expect(page.locator("#subject")).to_contain_text(subject)
    click(page, "Reject")
    expect(page.locator("#review-summary")).to_contain_text("Decided: 1")

    page.goto("about:blank")
    server.kill()
    server.start()
    page.goto(server.address)
    open_tab(page, "Review")
    expect(page.locator("#queue")).to_contain_text("Rejected")

    open_tab(page, "Batch")
    expect(page.locator("#results")).to_contain_text("review")
    assert page.request.get(f"{server.address}/data-sets/small/data-set.zip").status == 409
    page.locator("#name input").fill("small")
    expect(page.locator("#estimate")).to_contain_text("18 images")
    click(page, "Build")
    expect(page.locator("#job")).to_contain_text("done")
    assert subject not in set(folder.metadata()["subject"]) and folder.metadata()["subject"].nunique() == 3


def test_batch(page, server, recipe_file, tmp_path):
    open_tab(page, "Batch")
    expect(page.locator("#estimate")).to_contain_text(re.compile(r"1,368 images, in about \d+ .* MB of disk"))
    page.locator("#name input").fill("../<b>escape</b>")
    expect(page.locator("#estimate")).to_contain_text("cannot be called '../<b>escape</b>'")

    page.locator("#name input").fill("from the app")
    page.get_by_text("Recipe file", exact=True).click()
    page.locator("#recipe-file input[type=file]").set_input_files(recipe_file)
    expect(page.locator("#estimate")).to_contain_text("18 images")
    click(page, "Build")
    expect(page.locator("#job")).to_contain_text("Choosing subjects")
    click(page, "Cancel")
    expect(page.locator("#job")).to_contain_text("was cancelled")
    click(page, "Build")
    expect(page.locator("#job")).to_contain_text("done")
    expect(page.locator("#results")).to_contain_text("from the app")
    report = page.frame_locator("#results iframe")
    expect(report.locator("table").first).to_contain_text("EER %")
    expect(report.get_by_alt_text(f"{BUILT_IN}: DET by age", exact=True)).to_be_visible()

    with page.expect_download() as download:
        page.get_by_text("Download the data set").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        archive.extractall(tmp_path)
    assert api.verify(tmp_path / "from the app") == []
    page.goto(server.address + page.get_by_text("Open the whole report").get_attribute("href"))
    expect(page.locator(".verdict")).to_have_count(6)
    assert page.evaluate("document.images.length > 20 && [...document.images].every(image => image.naturalWidth > 0)")


@pytest.mark.parametrize(
    ("path", "host", "status"),
    [("/", "localhost", 200), ("/", "example.org", 400), ("/data-sets/small/review.sqlite", "localhost", 404)],
)
def test_the_server_answers_only_to_its_own_name_and_files(server, path, host, status):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request("GET", path, headers={"Host": host})
    assert connection.getresponse().status == status
    connection.close()
