"""The Explore and Story tabs, in a real Chromium against a real server."""

import base64
import http.client
import io
import re
from urllib.parse import parse_qsl, urlencode, urlsplit

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from explorer.core import pictures
from explorer.dataset.review.queue import reviewable
from explorer.ui.messages import in_app_terms
from tests.app_server import click, downloaded, open_tab

# In grey levels, on average: what JPEG, a GIF's palette or another precision may change.
SAME_PICTURE = 6


def settled(page, **state):
    """The full picture for a state is on the screen. Returns it."""
    expect(page.locator("#explore")).to_have_attribute("data-viewed", urlencode(sorted(({"seed": 0} | state).items())))
    return page.locator("#edited img").get_attribute("src")


def typed(page, control, text):
    field = page.locator(f"#{control} input[type=number]")
    field.select_text()
    field.press_sequentially(str(text))
    field.press("Enter")


def pixels(uri):
    return pictures.decode(base64.b64decode(uri.partition(",")[2]))


def difference(first, second):
    return np.abs(first.astype(int) - pictures.resized(second, len(first))).mean()


@pytest.fixture
def explore(page):
    """Person 0, with nothing changed or pinned."""
    open_tab(page, "Explore")
    if page.locator("#unpin").is_visible():
        click(page, "Unpin")
    typed(page, "seed", 1)
    typed(page, "seed", 0)
    settled(page)
    return page


def test_the_explorers_journey(explore, new_page):
    page, original = explore, settled(explore)
    expect(page.locator("#verdict")).to_have_text("1.00 to the original: recognised")
    resting = page.locator("#age-typed").input_value()
    typed(page, "age", 8)
    child = settled(page, age=8)
    expect(page.locator("#age output")).to_have_text(re.compile("reads [6-9]$"))
    assert float(page.locator("#similarity").inner_text()) < 0.9
    page.wait_for_function("document.querySelector('#curve polyline')?.points.length == 9")
    page.wait_for_function("document.querySelector('#anomaly-map').layout?.shapes[1].path.split('L').length > 2")
    page.wait_for_function("document.querySelector('#edited img').naturalWidth > 256")
    other = new_page(urlsplit(page.locator("#link").get_attribute("href")).query)
    assert settled(other, age=8) == child
    other.close()

    page.get_by_text("Advanced").click()
    page.locator("#method").select_option("straight")
    assert settled(page, age=8, method="straight") != child
    click(page, "Undo")
    page.get_by_text("Advanced").click()
    assert settled(page, age=8) == child
    # Each picture of a sheet has a label below it, and so has the sheet.
    for button, size in (("All ages", (1536, 304)), ("19 pictures", (1280, 1144)), ("1024 px", (1024, 1024))):
        image = Image.open(io.BytesIO(downloaded(page, button)))
        assert (image.format, image.size) == ("PNG", size) and "Synthetic" in str(image.info)

    typed(page, "age", resting)
    assert settled(page, age=resting) == original
    page.locator("#race").select_option("black")
    expect(page.locator("#edited figcaption")).to_contain_text("Black")


def test_a_typed_number_counts_whole_and_stops_at_its_limit(explore):
    page = explore
    typed(page, "yaw", 45)
    settled(page, yaw=40)
    expect(page.locator("#yaw + .notice")).to_contain_text("between -40 and 40, so 40 is shown")
    expect(page.locator("#yaw-typed")).to_have_value("40")
    page.locator("#age-typed").fill("85")
    before = settled(page, age=80, yaw=40)
    expect(page.locator("#age + .notice")).to_contain_text("between 1 and 80")

    page.locator("#seed input").select_text()
    for count in range(1, 4):
        page.keyboard.type(str(count))
        settled(page, seed="123"[:count])
    click(page, "Undo")
    assert settled(page, age=80, yaw=40) == before


def test_a_pinned_face_follows_every_setting_and_has_its_own_warnings(explore, app):
    page = explore
    page.locator(".strangers button").first.click()
    expect(page.locator("#verdict")).to_contain_text("to the stranger")
    pin = dict(parse_qsl(urlsplit(page.url).query))["pin"]
    # Where the first person rests, the slider asks nothing of them, and still moves the other.
    faces = [page.request.get(f"{app.address}/explore/view?seed={seed}").json() for seed in range(8)]
    ages = [face["resting"]["age"] for face in faces]
    young, old = np.argmin(ages), np.argmax(ages)
    view = page.request.get(f"{app.address}/explore/view?seed={young}&pin={old}&age={ages[young]}").json()
    assert view["pinned"]["measured"]["age"] == pytest.approx(ages[young], abs=5) and ages[old] > ages[young] + 15

    extremes = {"age": 1, "yaw": -40, "pitch": 20, "smile": -1}
    for name, value in extremes.items():
        typed(page, name, value)
    settled(page, pin=pin, **extremes)
    page.get_by_text("Copy link").click()
    expect(page.locator("#history + .notice")).to_contain_text("link")
    for face in ("edited", "pinned"):
        expect(page.locator(f"#{face} .notice")).to_contain_text("Asked for")


def test_the_animation_begins_with_the_face_on_the_screen(explore):
    typed(explore, "age", 4)
    typed(explore, "smile", 0.5)
    shown = pixels(settled(explore, age=4, smile=0.5))
    animation = Image.open(io.BytesIO(downloaded(explore, "Animation")))
    assert difference(np.asarray(animation.convert("RGB"))[:256], shown) < SAME_PICTURE and animation.n_frames > 20


def test_quick_moves_end_on_the_right_picture(explore, app):
    page = explore
    slider = page.locator("#yaw input[type=range]")
    box = slider.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    with page.expect_response("**/explore/preview*"):
        for across in [*np.random.default_rng(0).uniform(0.1, 0.9, 29), 0.2]:
            page.mouse.move(box["x"] + across * box["width"], box["y"] + box["height"] / 2)
    page.mouse.up()
    view = page.request.get(f"{app.address}/explore/view?yaw={slider.input_value()}").json()
    assert settled(page, yaw=slider.input_value()) == view["edited"]["picture"] and int(slider.input_value()) < -20


def test_a_late_picture_never_replaces_a_newer_one(explore):
    page, held = explore, []
    page.route("**/explore/view*", lambda route: held.append(route), times=1)
    with page.expect_request("**/explore/view*"):
        typed(page, "yaw", -30)
    typed(page, "yaw", 25)
    expect(page.locator("#explore")).to_have_attribute("data-preview", "seed=0&yaw=25")
    page.evaluate("""() => new MutationObserver(([{ target }]) => (window.seen ??= []).push(target.dataset.viewed))
        .observe(document.querySelector("#explore"), { attributeFilter: ["data-viewed"] })""")
    held[0].continue_()
    settled(page, yaw=25)
    assert set(page.evaluate("window.seen")) == {"seed=0&yaw=25"}


def test_the_map_shows_opens_and_sends_a_data_sets_own_subjects(explore, built, editor):
    page, subjects = explore, reviewable(built)
    page.locator("#data-set").select_option("small")
    click(page, "Enlarge")
    traces = page.locator("#anomaly-map .scatterlayer .trace")
    page.wait_for_function(
        "subject => JSON.stringify(document.querySelector('#anomaly-map').data).includes(subject)",
        arg=subjects["subject"].iloc[0],
    )
    expect(page.locator("#anomaly-map .scatterlayer .trace:not(:first-child) .point")).to_have_count(2 * len(subjects))
    page.wait_for_function("document.querySelector('#anomaly-map .main-svg').clientWidth > 600")

    page.locator("#anomaly-map .legendtoggle").first.click()
    expect(page.locator("#anomaly-map .point")).to_have_count(2 * len(subjects))
    traces.nth(1).locator(".point").last.hover(force=True)
    page.wait_for_function("document.querySelector('#map-tip img').naturalWidth > 0")
    # Another dot may lie on top.
    subject, age = re.search(r"(s\d+): .*?age (20\+|4–7)", page.locator("#map-tip").inner_text()).groups()
    place = ("20+", "4–7").index(age)
    page.mouse.down()
    page.mouse.up()
    shown = settled(
        page, data_set="small", subject=subject, age_group=built.recipe.age_groups[place], seed=int(subject[1:])
    )
    own = editor.generator.render(built.candidate_array(subject, "latents")[place, 0])
    assert difference(pixels(shown), own) < SAME_PICTURE

    page.wait_for_function("document.querySelector('#anomaly-map .main-svg').clientWidth < 600")
    box = page.locator("#anomaly-map .nsewdrag").bounding_box()
    for corner, (x, y) in enumerate([(0.02, 0.02), (0.98, 0.02), (0.98, 0.98), (0.02, 0.98)]):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=4)
        corner or page.mouse.down()
    page.mouse.up()
    expect(page.locator("#selection")).to_contain_text(f"from the map: {len(subjects)}.")
    expect(page.locator("#review-data-set")).to_have_value("small")


def test_the_faces_grow_with_the_window_and_nothing_is_cut_off(explore):
    widths = []
    for width, height in ((1024, 768), (1920, 1080), (1366, 768)):
        explore.set_viewport_size({"width": width, "height": height})
        assert explore.evaluate("document.documentElement.scrollWidth") <= width
        assert explore.locator("#evidence").evaluate("each => each.getBoundingClientRect().bottom") <= height
        assert explore.locator("#edited figcaption").evaluate("each => each.scrollWidth <= each.clientWidth")
        widths.append(explore.locator("#edited img").bounding_box()["width"])
    assert 240 < widths[0] < widths[2] < 500 < widths[1]


def test_the_presenters_journey(page):
    open_tab(page, "Story")
    expect(page.locator("#story")).to_contain_text("This person does not exist")
    expect(page.locator("#story img")).to_have_count(6)
    click(page, "Next")
    expect(page.locator("#story")).to_contain_text(re.compile(r"no longer knows\s+\d+% at 7–10"))
    soon, *_, late = map(float, page.locator("#story figcaption b").all_inner_texts())
    assert soon > late
    click(page, "Next")
    expect(page.locator("#story img")).to_have_count(12)
    adults, *_, toddlers = map(float, page.locator("#story figcaption b").all_inner_texts())
    assert toddlers > adults
    click(page, "Next")
    expect(page.locator("#story .hundred")).to_have_count(4)
    adults, *_, toddlers = (each.locator(".wrong").count() for each in page.locator("#story .hundred").all())
    assert 2 * adults < toddlers


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("Asked for race black but reached latino_hispanic.", "Asked for race Black but reached Latino Hispanic."),
        (
            "a is a study that differs in ages. Choose a new folder.",
            "a is a study that differs in ages. Choose another name.",
        ),
        ("Both a and b label them. Name one with --labels.", "Both a and b label them."),
        ("No face was found in latino_hispanic/white.jpg.", "No face was found in latino_hispanic/white.jpg."),
    ],
)
def test_messages_use_the_apps_own_terms(said, shown):
    assert in_app_terms(said) == shown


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
        ("/explore/view?data_set=..&subject=s0000000001&age_group=adult", "localhost", 400),
    ],
)
def test_the_server_answers_only_to_its_own_name_and_files(app, path, host, status):
    connection = http.client.HTTPConnection("127.0.0.1", app.port)
    connection.request("GET", path, headers={"Host": host})
    assert connection.getresponse().status == status
    connection.close()
