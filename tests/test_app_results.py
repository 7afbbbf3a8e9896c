"""The Results tab, in a real Chromium against a real server."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from explorer import api
from explorer.models.recognition.recognizer import BUILT_IN, built_in_path
from tests.app_server import choose, click, downloaded, open_tab


def cells(page, chart):
    return page.locator(f"#results-{chart} .heatmap-label")


def add(page, path, name=""):
    if not page.locator("#system-files").is_visible():
        page.get_by_text("Add a system of your own").click()
    if (clear := page.locator("#system-files").get_by_label("Clear")).count():
        clear.click()
    page.locator("#system-files input[type=file]").set_input_files(path)
    expect(page.locator("#system-files tr")).to_contain_text([path.suffix])
    page.fill("#system-name input", name)
    click(page, "Add and score it")


@pytest.fixture
def results(page):
    open_tab(page, "Results")
    expect(page.locator("#results-system input")).not_to_have_value("")
    choose(page, "#results-data-set", "small")
    expect(page.locator("#results-pairs [data-name=small]")).to_be_visible()
    return page


def test_errors_follow_the_threshold_and_lead_to_their_pairs_and_to_review(results, built):
    page, threshold = results, results.locator("#results-threshold input[type=number]")
    expect(cells(page, "refusals")).to_have_count(9)
    page.locator("#results-groups").get_by_label("White").uncheck()
    expect(cells(page, "refusals")).to_have_count(6)

    line, area = (
        page.locator(f"#results-scores {part}").first.bounding_box() for part in (".shapelayer path", ".nsewdrag")
    )
    before = float(threshold.input_value())
    page.mouse.move(line["x"] + line["width"] / 2, line["y"] + line["height"] / 2)
    page.mouse.down()
    page.mouse.move(area["x"] + 0.9 * area["width"], line["y"] + line["height"] / 2, steps=4)
    page.mouse.up()
    page.wait_for_function(f"document.querySelector('#results-threshold [type=number]').value > {before + 0.05}")
    with api.scored(built.path) as scored:
        expected = scored.errors(at := float(threshold.input_value())).set_index(["age_group", "gender", "race"])
        worst = scored.pairs(True, "adult", between=(-np.inf, at)).iloc[0]
    rate, low, high = expected.loc[("adult", "all", "all"), ["fnmr", "fnmr_low", "fnmr_high"]]
    expect(cells(page, "refusals").first).to_have_text(f"{100 * rate:.0f}")
    cells(page, "refusals").first.click(force=True)
    heading = page.locator("#results-pairs h3")
    expect(heading).to_have_text(
        f"False non-matches of adults: {100 * rate:.3g}% (95% interval {100 * low:.3g}% to {100 * high:.3g}%)"
    )
    expect(page.locator("#results-pairs figure")).to_have_count(round(rate * 6))
    page.wait_for_function("[...document.querySelectorAll('#results-pairs img')].every((each) => each.naturalWidth)")

    page.locator("#results-pairs .tile").nth(1).click()
    expect(page.locator("#subject-name")).to_have_text(worst["probe_subject"])
    expect(page.locator("#subject-sheet .current")).to_have_text(re.split("[/.]", worst["probe"])[-2])
    open_tab(page, "Results")
    expect(threshold).to_have_value(f"{at:g}")
    bars = page.locator("#results-scores .subplot.xy .point path").all()
    highest = [box for bar in bars if (box := bar.bounding_box())["height"] > 1][-1]
    page.mouse.click(highest["x"] + highest["width"] / 2, highest["y"] + 3)
    expect(heading).to_contain_text("Non-mated pairs of adults that score")
    expect(page.locator("#results-pairs figure").first).to_be_visible()
    click(page, "Usual threshold")
    expect(threshold).to_have_value(f"{before:g}")


def test_a_users_own_files_are_scored_compared_and_removed(results, app, tmp_path):
    page, job = results, results.locator("#results-job")
    page.get_by_text("Add a system of your own").click()
    pairs = pd.read_csv(io.BytesIO(downloaded(page, "Download the pair list")))
    # As distances, of a release that refuses every child.
    pairs["score"] = np.linspace(0, 0.1, len(pairs)) + 1 - pairs["mated"] * pairs["enrol"].str.contains("adult")
    pairs["score"] -= 0.2 * pairs["mated"] - 0.2
    pairs.to_csv(tmp_path / "v2.csv", index=False)
    add(page, tmp_path / "v2.csv")
    expect(job).to_contain_text(re.compile("^\\s*[^/]*v2.csv.* tick “Lower scores are more alike”"))
    assert not any(app.workspace.glob("systems/small/*"))
    page.get_by_label("Lower scores are more alike").check()
    click(page, "Add and score it")
    expect(page.locator("#results-system input")).to_have_value("v2")
    expect(page.locator("#results-baseline input")).to_have_value(BUILT_IN)
    expect(page.locator("#results-verdict")).to_contain_text(re.compile(f"v2 is .*worse than {BUILT_IN}"))
    expect(cells(page, "refusals").filter(has_text=re.compile(r"100.*\(\+")).first).to_be_visible()
    page.locator("#results-threshold input[type=number]").fill("-0.5")
    expect(page.locator("#results-verdict .notice")).to_have_count(0)
    click(page, "Compare at these thresholds")
    expect(page.locator("#results-verdict")).to_contain_text("v2 is")

    choose(page, "#system-channels", "bgr")
    add(page, built_in_path(), "v2")
    expect(page.locator("#system-message")).to_contain_text("already has a system called v2")
    page.fill("#system-name input", "swapped")
    click(page, "Add and score it")
    expect(page.locator("#results-verdict")).to_contain_text(re.compile("swapped is .*worse than v2"))
    click(page, "Remove system")
    expect(page.locator("#results-system input")).to_have_value(BUILT_IN)
    assert [path.name for path in app.workspace.glob("systems/small/*")] == ["v2"]
