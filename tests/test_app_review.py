"""The Review tab, in a real Chromium against a real server."""

import io
import re
import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect

from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import exported_subjects, read_metadata
from explorer.dataset.review.audit import audit_of
from explorer.dataset.review.queue import reviewable
from explorer.dataset.review.records import ACCEPT, REJECT, Entry
from tests.app_server import choose, click, downloaded, open_tab


def idle(page):
    expect(page.locator("#review-desk")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#review-summary")).to_have_text(re.compile(r" Saved\.$"))


def sign(page, reviewer):
    page.locator("#reviewer").fill(reviewer)
    page.keyboard.press("Enter")
    idle(page)


def on_screen(page):
    return page.locator("#subject").get_attribute("data-subject")


def go_to(page, subject):
    page.locator(f"#queue [title={subject}]").click()


def decisions(folder, subject):
    return {entry.reviewer: entry.decision for entry in folder.reviews.current().entries[subject]}


@pytest.fixture
def folder(page, app, built, request):
    """A data set of the test's own, open in Review for a reviewer with no name."""
    folder = DataSetFolder(shutil.copytree(built.path, app.workspace / request.node.name[5:30].strip("_")))
    open_tab(page, "Story")
    open_tab(page, "Review")
    idle(page)
    page.locator("#review-data-set").select_option(folder.path.name)
    idle(page)
    sign(page, "")
    return folder


def test_reviewers_decide_blind_and_take_back_only_their_own(page, folder, tmp_path):
    worst = on_screen(page)
    assert worst == reviewable(folder).sort_values("anomaly_score")["subject"].iloc[-1]
    page.keyboard.press("a")
    sign(page, "Alice")
    page.locator("#label-race").select_option("indian")
    page.keyboard.press("1")
    page.keyboard.press("a")
    sign(page, "Bo")
    assert on_screen(page) == worst
    expect(page.locator("#review-summary")).to_contain_text("Decided by you: 0 of")
    for hidden in ("Rejected", "Alice", "Accepted"):
        expect(page.locator("#subject")).not_to_contain_text(hidden)
    expect(page.locator("#subject-groups")).not_to_contain_text("Indian")
    page.keyboard.press("a")
    for _ in range(2):
        page.keyboard.press("u")
    idle(page)
    assert decisions(folder, worst) == {"": ACCEPT, "Alice": REJECT, "Bo": "undecided"}

    for key in ("a", "a", "ArrowLeft", "ArrowLeft"):
        page.keyboard.press(key)
    expect(page.locator("#subject-entries")).to_contain_text("Alice: reject, Broken")
    expect(page.locator("#review-agreement")).to_contain_text("Alice and Bo agree on 1 of 2")
    sign(page, "alice")
    expect(page.locator("#reviewer")).to_have_value("Alice")
    page.locator("#filter-status").select_option("disputed")
    expect(page.locator("#queue-place")).to_have_text("1 of 1")
    expect(page.locator("#outcome")).to_have_text("Rejected")
    (tmp_path / "review.csv").write_text(f"Subject;Decision;Reviewer\n{worst};Reject;Bo\n")
    page.locator("#review-file").set_input_files(tmp_path / "review.csv")
    expect(page.locator("#review-agreement")).to_contain_text("Alice and Bo agree on 2 of 2")


def test_decisions_wait_out_a_lost_connection_and_a_refusal_stays_on_the_screen(page, folder, app):
    first = on_screen(page)
    page.route(f"{app.address}/**", lambda route: route.abort())
    page.keyboard.press("1")
    second = on_screen(page)
    page.keyboard.press("a")
    expect(page.locator("#lost")).to_be_visible()
    expect(page.locator("#review-unsaved")).to_contain_text("Changes not saved yet: 2")
    expect(page.locator("#review-summary")).to_contain_text("Not all saved.")
    page.unroute(f"{app.address}/**")
    idle(page)
    expect(page.locator("#lost")).to_be_hidden()
    assert folder.reviews.current().decisions == {first: REJECT, second: ACCEPT}
    page.wait_for_function("[...document.querySelectorAll('#subject-ages img')].every((each) => each.naturalWidth)")

    third = on_screen(page)
    page.route("**/entries*", lambda route: route.fulfill(status=400, body="The disk is full."), times=1)
    for key in ("a", "ArrowLeft", "a"):
        page.keyboard.press(key)
    page.wait_for_function("!outbox.waiting.length")
    expect(page.locator("#review-unsaved")).to_contain_text(f"{third} was not saved. The disk is full.")
    page.locator("#review-unsaved button").click()
    idle(page)
    assert page.request.post(f"{app.address}/review/small/entries", data="[]").status == 403


def test_repairs_are_undone_in_order_and_the_export_obeys_the_review(page, folder):
    note, before = "=1+1 <img src=x onerror=alert(1)>", set(exported_subjects(folder)["subject"])
    rejected, repaired = sorted(before)[:2]
    open_tab(page, "Batch")
    choose(page, "#batch-data-set", folder.path.name)
    expect(page.get_by_text("Download the data set")).to_have_attribute("href", re.compile(folder.path.name))
    folder.reviews.record([Entry(rejected, REJECT, reviewer="another")])
    page.get_by_text("Download the data set").click()
    expect(page.locator("#batch-report .notice")).to_contain_text(f"The review of {folder.path.name} has changed")

    open_tab(page, "Review")
    go_to(page, rejected)
    page.keyboard.press("n")
    page.keyboard.type(note)
    page.keyboard.press("Enter")
    page.keyboard.press("2")
    go_to(page, repaired)
    page.get_by_title("Repair turned").click()
    page.locator("#repair [name=yaw]").press("Escape")
    expect(page.locator("#repair")).to_be_hidden()
    for variation, yaw in (("turned", "-20"), ("reference", "5")):
        page.get_by_title(f"Repair {variation}").click()
        page.locator("#repair [name=yaw]").fill(yaw)
        expect(page.locator("#repair-warning")).to_have_text(re.compile("repair of turned" if yaw == "5" else "^$"))
        click(page, "Use the repair")
        expect(page.locator("#subject-sheet .repaired")).to_have_text([variation])
    page.keyboard.press("u")
    expect(page.locator("#subject-sheet .repaired")).to_have_text(["turned"])
    idle(page)
    go_to(page, rejected)
    expect(page.locator("#subject-entries")).to_contain_text(f"Unnamed: reject, Wrong age, {note}")
    assert pd.read_csv(io.BytesIO(downloaded(page, "Export CSV"))).dropna(subset="note")["note"].item() == f"'{note}"

    click(page, "Apply to the export")
    expect(page.locator("#review-root .job")).to_contain_text(f"{folder.path.name}: done.")
    metadata = read_metadata(folder)
    assert set(metadata["subject"]) & before == before - {rejected} and metadata["subject"].nunique() == 3
    assert metadata.query("repaired")["measured_yaw"].item() == pytest.approx(-20, abs=5)


def test_an_audit_counts_each_answer_once_and_takes_one_back(page, folder):
    click(page, "Audit")
    expect(page.locator("#audit-estimate")).to_contain_text("at random")

    def answered(text):
        expect(page.locator("#audit-estimate")).to_contain_text(text)
        expect(page.locator("#audit")).to_have_attribute("aria-busy", "false")

    page.locator("#audit-sound").focus()
    for _ in range(4):
        page.keyboard.down("Enter")
        answered("0 of 1 poor")
    page.keyboard.up("Enter")
    picture = page.locator("#audit-caption").inner_text()
    page.keyboard.press("r")
    answered("1 of 2 poor, so about 9 of the 18 pictures (95% interval 0 to 18)")
    page.keyboard.press("u")
    answered("0 of 1 poor")
    assert page.locator("#audit-caption").inner_text() == picture and audit_of(folder)[:2] == (1, 0)
    page.keyboard.press("Escape")
