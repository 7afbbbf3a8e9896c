"""Times the app's tabs in a real Chromium, on a small and a large data set, and during a build."""

import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

import typer
from playwright.sync_api import Page

from benchmarks.sliders import click_sliders, opened_app


@contextmanager
def timed(action: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    print(f"  {action}: {time.perf_counter() - started:.2f} s", flush=True)


def wait_for(page: Page, selector: str, text: str) -> None:
    page.wait_for_function(
        "([at, text]) => document.querySelector(at)?.textContent.includes(text)", arg=[selector, text]
    )


def open_tab(page: Page, name: str) -> None:
    page.get_by_role("tab", name=name).click()


def time_explore(page: Page) -> None:
    open_tab(page, "Explore")
    before = page.locator("#original img").get_attribute("src")
    with timed("Explore, a new seed"):
        page.get_by_role("button", name="Shuffle").click()
        page.wait_for_function("before => document.querySelector('#original img').src !== before", arg=before)


def time_review(page: Page) -> None:
    with timed("Review, opening"):
        open_tab(page, "Review")
        wait_for(page, "#review-summary", "Subject 1 of")
    page.wait_for_timeout(1000)
    with timed("Review, five subjects on"):
        for place in range(2, 7):
            page.get_by_role("button", name="Next", exact=True).click()
            wait_for(page, "#review-summary", f"Subject {place} of")


def time_batch(page: Page) -> None:
    with timed("Batch, opening its results"):
        open_tab(page, "Batch")
        page.frame_locator("#results iframe").get_by_role("heading", name="Findings").wait_for()
    with timed("Batch, the first bytes of the zip"), urlopen(f"{page.url}data-sets/timed/data-set.zip") as archive:
        archive.read(1000)


def time_during_a_build(page: Page) -> None:
    open_tab(page, "Batch")
    page.locator("#subjects input").fill("48")
    page.locator("#batch-seed input").fill(str(secrets.randbelow(2**31)))
    wait_for(page, "#estimate", "5,472 images")
    print(f"  The app expects {page.locator('#estimate').inner_text()}")
    page.get_by_role("button", name="Build", exact=True).click()
    wait_for(page, "#job", "Choosing subjects")
    time_explore(page)
    print("  A slider to its preview: {:.2f} s; to the full picture: {:.2f} s".format(*click_sliders(page, 10)))
    open_tab(page, "Batch")
    wait_for(page, "#job", "in this step")


def main(small: Path, large: Path) -> None:
    """Both are finished data sets, and are only read."""
    for data_set in (small, large):
        with tempfile.TemporaryDirectory() as workspace:
            Path(workspace, "timed").symlink_to(data_set.absolute())
            print(data_set)
            started = time.perf_counter()
            with opened_app(Path(workspace)) as page:
                print(f"  Starting the app and the browser, to the first face: {time.perf_counter() - started:.1f} s")
                time_explore(page)
                time_review(page)
                time_batch(page)
                if data_set is large:
                    print("During a build")
                    time_during_a_build(page)


if __name__ == "__main__":
    typer.run(main)
