"""The app's tabs, in a real Chromium against a real server."""

import http.client
import io
import os
import re
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from explorer import api
from explorer.core.groups import display_name
from explorer.dataset.candidates import stored_candidate
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import exported_subjects, read_metadata
from explorer.dataset.subjects import read_candidates
from explorer.models.analysis.attributes import CHANNELS
from explorer.models.recognition.recognizer import BUILT_IN
from tests.app_server import CHROMIUM, Server, open_tab

pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="no Chromium on PATH or in the CHROMIUM variable"
)
PATIENCE = 150_000
expect.set_options(timeout=PATIENCE)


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
def new_page(browser, server):
    """Fails its test on any error in the console, or any request that tries to leave the server."""
    pages, faults = [], []

    def new_page(address=server.address):
        pages.append(page := browser.new_page(viewport={"width": 1366, "height": 768}))
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda message: message.type == "error" and faults.append((message.text, message.location)))
        outside = re.compile(rf"^(?!(blob:)?{re.escape(server.address)}/)")
        page.context.route(outside, lambda route: (faults.append(route.request.url), route.abort()))
        page.goto(address)
        return page

    yield new_page
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()


def settled(page, state="seed=0"):
    """The full picture for a state is on the screen. Returns it."""
    expect(page.locator("#explore")).to_have_attribute("data-viewed", state)
    return page.locator("#edited img").get_attribute("src")


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_text(button, exact=True).click()
    return download.value.path().read_bytes()


def reviewing(page, reviewer, name="small"):
    open_tab(page, "Review")
    page.locator("#review-data-set").select_option(name)
    expect(page.locator("#review-export")).to_have_attribute("href", f"review/{name}/review.csv")
    page.locator("#reviewer").fill(reviewer)
    page.keyboard.press("Enter")
    return page


def on_screen(page):
    return page.locator("#subject").get_attribute("data-subject")


def test_the_explorers_journey(page, new_page):
    original = settled(page)
    expect(page.locator("#verdict")).to_have_text("1.00 to the original: recognised")
    assert page.evaluate("document.querySelector('#explore').getBoundingClientRect().bottom") <= 768
    age = page.locator("#age input[type=number]")
    resting = age.input_value()

    age.fill("5")
    child = settled(page, "age=5&seed=0")
    expect(page.locator("#age output")).to_have_text(re.compile("reads [456]$"))
    assert float(page.locator("#similarity").inner_text()) < 0.9
    page.wait_for_function("document.querySelector('#curve polyline').points.length == 9")
    assert page.evaluate("document.querySelector('#edit-path polyline').points.length") > 2
    assert settled(new_page(page.locator("#link").get_attribute("href")), "age=5&seed=0") == child

    page.locator(".strangers button").first.click()
    expect(page.locator("#verdict")).to_contain_text("to the stranger")
    expect(page.locator("#pinned figcaption")).to_contain_text(re.compile("age [456],"))
    assert page.evaluate("document.querySelector('#explore').getBoundingClientRect().bottom") <= 768
    click(page, "Undo")
    assert settled(page, "age=5&seed=0") == child
    page.get_by_text("Advanced").click()
    page.locator("#method").select_option("straight")
    assert settled(page, "age=5&method=straight&seed=0") != child
    click(page, "Undo")

    for button, size in (("All ages", (1536, 256)), ("19 pictures", (1280, 1024)), ("1024 px", (1024, 1024))):
        image = Image.open(io.BytesIO(downloaded(page, button)))
        assert (image.format, image.size) == ("PNG", size) and "Synthetic" in str(image.info)
    assert Image.open(io.BytesIO(downloaded(page, "Animation"))).n_frames > 20

    age.fill("200")
    expect(page.locator("#warnings")).to_contain_text("between 1 and 80")
    age.fill(resting)
    assert settled(page, f"age={resting}&seed=0") == original
    page.locator("#race").select_option("asian")
    expect(page.locator("#edited figcaption")).to_contain_text("Asian")
    page.locator("#anomaly-map .face").nth(7).dispatch_event("click")
    assert settled(page, "seed=7") != original


def test_fifty_quick_moves_end_on_the_right_picture_and_disturb_no_other_tab(page, new_page, server):
    other = new_page(f"{server.address}/?seed=3&yaw=10")
    before, _ = settled(other, "seed=3&yaw=10"), settled(page)
    slider = page.locator("#yaw input[type=range]")
    box = slider.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    with page.expect_response("**/explore/preview*"):
        for across in [*np.random.default_rng(0).uniform(0.1, 0.9, 49), 0.2]:
            page.mouse.move(box["x"] + across * box["width"], box["y"] + box["height"] / 2)
    page.mouse.up()
    state = f"seed=0&yaw={slider.input_value()}"
    assert (
        settled(page, state) == page.request.get(f"{server.address}/explore/view?{state}").json()["edited"]["picture"]
    )
    assert int(slider.input_value()) < -20 and settled(other, "seed=3&yaw=10") == before


def test_a_late_picture_never_replaces_a_newer_one(page):
    settled(page)
    held = []
    page.route("**/explore/view*", lambda route: held.append(route), times=1)
    with page.expect_request("**/explore/view*"):
        page.locator("#yaw input[type=number]").fill("-30")
    page.locator("#yaw input[type=number]").fill("25")
    expect(page.locator("#explore")).to_have_attribute("data-preview", "seed=0&yaw=25")
    expect(page.locator("#edited small")).to_be_visible()
    page.evaluate("""() => new MutationObserver(([{ target }]) => (window.seen ??= []).push(target.dataset.viewed))
        .observe(document.querySelector("#explore"), { attributeFilter: ["data-viewed"] })""")
    held[0].continue_()
    settled(page, "seed=0&yaw=25")
    assert set(page.evaluate("window.seen")) == {"seed=0&yaw=25"}


def test_the_presenters_journey(page):
    open_tab(page, "Story")
    expect(page.locator("#story img")).to_have_count(6)
    expect(page.locator("#story")).to_contain_text("This person does not exist")
    page.locator("#story-next").click()
    expect(page.locator("#story img")).to_have_count(12)
    adults, *_, toddlers = map(float, page.locator("#story figcaption b").all_inner_texts())
    assert toddlers > adults
    page.locator("#story-next").click()
    expect(page.locator("#story .hundred")).to_have_count(4)
    adults, *_, toddlers = (each.locator(".wrong").count() for each in page.locator("#story .hundred").all())
    assert adults <= 1 < toddlers


def test_the_reviewers_journey_survives_a_kill_and_the_export_obeys_it(page, server):
    folder, note = DataSetFolder(server.workspace / "small"), "=1+1 <img src=x onerror=alert(1)>"
    queue = read_candidates(folder).query("status in ['kept', 'anomaly']")
    worst, before = queue.sort_values("anomaly_score")["subject"].iloc[-1], set(exported_subjects(folder)["subject"])
    rejected, repaired = sorted(before)[:2]
    reviewing(page, "first")
    expect(page.locator("#subject-name")).to_have_text(worst)
    flags = stored_candidate(folder, worst).flags
    expect(page.locator("#subject-ages .flagged")).to_have_text(
        [display_name(age) for age in dict.fromkeys(flag.age_group for flag in flags)]
    )
    page.keyboard.press("a")
    page.keyboard.press("u")
    expect(page.locator("#subject-name")).to_have_text(worst)

    page.locator(f"#queue [title={repaired}]").click()
    page.get_by_title("Repair turned").click()
    page.locator("#repair [name=yaw]").fill("-20")
    click(page, "Use the repair")
    expect(page.locator("#subject-sheet .repaired")).to_have_count(1)
    page.locator(f"#queue [title={rejected}]").click()
    page.keyboard.press("n")
    page.keyboard.type(note)
    page.keyboard.press("Enter")
    page.keyboard.press("2")
    expect(page.locator("#review-summary")).to_have_text(re.compile(r"Decided: 1 .* Saved\.$"))

    page.goto("about:blank")
    server.kill()
    server.start()
    page.goto(server.address)
    reviewing(page, "first").locator("#filter-status").select_option("reject")
    expect(page.locator("#subject-entries")).to_have_text(f"first: reject, Wrong age, {note}")
    assert on_screen(page) == rejected and page.locator("#subject-entries img").count() == 0
    assert pd.read_csv(io.BytesIO(downloaded(page, "Export CSV"))).dropna(subset="note")["note"].item() == f"'{note}"

    assert page.request.get(f"{server.address}/data-sets/small/data-set.zip").status == 409
    click(page, "Apply to the export")
    expect(page.locator("#review-summary")).to_contain_text("small: ")
    expect(page.locator("#review-summary")).to_contain_text("Decided: 1")
    metadata = read_metadata(folder)
    assert set(metadata["subject"]) & before == before - {rejected} and metadata["subject"].nunique() == 3
    assert metadata.query("repaired")["measured_yaw"].item() == pytest.approx(-20, abs=4)


def test_two_reviewers_work_at_once_and_an_audit_counts_poor_pictures(page, new_page, server, built, tmp_path):
    shutil.copytree(built.path, server.workspace / "shared")
    first, second = reviewing(page, "first", "shared"), reviewing(new_page(), "second", "shared")
    disputed = on_screen(first)
    first.on("dialog", lambda dialog: dialog.accept())
    click(first, "Accept all")
    held = []
    second.route("**/entries*", lambda route: held.append(route), times=1)
    with second.expect_request("**/entries*"):
        second.keyboard.press("1")
    assert on_screen(second) != disputed
    second.keyboard.press("a")
    expect(second.locator("#queue .reject, #queue .accept")).to_have_count(2)
    expect(second.locator("#review-summary")).to_contain_text("Saving")
    held[0].continue_()
    expect(first.locator("#review-agreement")).to_contain_text("first and second agree on 1 of 2")
    first.locator("#filter-status").select_option("disputed")
    expect(first.locator("#queue-place")).to_have_text("1 of 1")
    expect(first.locator("#outcome")).to_have_text("Rejected")

    (tmp_path / "review.csv").write_text(f"Subject;Decision;Reviewer\n{disputed};Accept;second\n")
    first.locator("#review-file").set_input_files(tmp_path / "review.csv")
    expect(first.locator("#review-agreement")).to_contain_text("agree on 2 of 2")

    click(second, "Audit")
    expect(second.locator("#audit-estimate")).to_contain_text("at random")
    for seen, key in enumerate("ra", 1):
        second.keyboard.press(key)
        expect(second.locator("#audit-estimate")).to_contain_text(f"1 of {seen} poor")
    expect(second.locator("#audit-estimate")).to_contain_text("about 9 of the 18 pictures (95% interval 0 to 18)")
    assert page.request.post(f"{server.address}/review/shared/entries", data="[]").status == 403


def test_a_build_outlives_its_page(page, new_page, server, recipe_file, tmp_path):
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
    expect(page.locator("#job progress")).to_be_visible()
    page.close()
    page = new_page()
    open_tab(page, "Batch")
    expect(page.locator("#job")).to_contain_text("done")
    expect(page.locator("#builds tr", has_text="from the app")).to_contain_text("Report")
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
    [
        ("/", "localhost", 200),
        ("/", "example.org", 400),
        ("/data-sets/small/review.sqlite", "localhost", 404),
        (f"/gradio_api/file={__file__}", "localhost", 403),
        ("/review/small/pictures/..%2Fscreened/adult/reference", "localhost", 404),
        ("/explore/view?seed=-1", "localhost", 400),
        ("/explore/view?age=nan", "localhost", 400),
    ],
)
def test_the_server_answers_only_to_its_own_name_and_files(server, path, host, status):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request("GET", path, headers={"Host": host})
    assert connection.getresponse().status == status
    connection.close()


def test_a_slider_is_learnt_and_then_moves_and_holds_a_face(page, server, editor):
    open_tab(page, "New slider")
    click(page, "Begin or resume")
    for _ in range(3):
        expect(page.locator("#new-slider-faces .tile")).to_have_count(12)
        for tile in page.locator("#new-slider-faces .tile").all():
            if editor.original(int(tile.get_attribute("data-seed"))).shot.attributes[CHANNELS.index("glasses")] > 3:
                tile.click()
        with page.expect_response(re.compile("/marks")):
            click(page, "Save these and show more")
        expect(page.locator("#new-slider")).not_to_have_attribute("inert", "")
    expect(page.locator("#new-slider-previews img")).to_have_count(9)
    assert len(pd.read_csv(next(server.workspace.glob("sliders/*/glasses.csv")))) == 36

    open_tab(page, "Explore")
    plain = settled(page)
    page.fill("#own_glasses-typed", "1")
    assert settled(page, "own_glasses=1&seed=0") != plain
    page.locator("#own_glasses [type=checkbox]").uncheck()
    assert settled(page) == plain


def test_uploaded_photographs_are_aged_and_stay_out_of_the_data_sets(page, server, built):
    open_tab(page, "Ageing")
    page.get_by_label("Upload", exact=True).check()
    page.locator("#study-files input[type=file]").set_input_files(
        sorted(next(built.path.glob("images/adult/*")).iterdir())
    )
    expect(page.locator("#study-files tr")).to_have_count(3)
    page.fill("#study-oldest input", "80")
    click(page, "Run the study")
    expect(page.frame_locator("#study-report iframe").locator(".strips img")).to_have_count(3)
    assert len(list(server.workspace.glob("photographs/first-study/*"))) == 3
    assert page.request.get(f"{server.address}/data-sets/ageing/data-set.zip").status == 404
