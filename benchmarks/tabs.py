"""Times the app's tabs in a real Chromium, on a small and a large data set, and during a build."""

import secrets
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen

import numpy as np
import typer
from playwright.sync_api import Page

from benchmarks.sliders import click_sliders, opened_app
from benchmarks.speed import best_maker, seconds_each
from tests.app_server import open_tab

# Counted from the key to the end of the frame in which every age of the next subject is drawn.
NEXT_SUBJECT = """() => {
  const before = document.querySelector("#subject").dataset.subject;
  const isShown = () => document.querySelector("#subject").dataset.subject !== before
    && [...document.querySelectorAll("#subject-ages img")].every((image) => image.complete && image.naturalWidth);
  window.shown = new Promise((done) => addEventListener("keydown", ({ timeStamp }) => {
    const stop = () => done(performance.now() - timeStamp);
    const look = () => requestAnimationFrame(() => isShown() ? setTimeout(stop) : look());
    look();
  }, { once: true }));
}"""


@contextmanager
def timed(action: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    print(f"  {action}: {time.perf_counter() - started:.2f} s", flush=True)


def wait_for(page: Page, selector: str, text: str) -> None:
    page.wait_for_function(
        "([at, text]) => document.querySelector(at)?.textContent.includes(text)", arg=[selector, text]
    )


def time_explore(page: Page) -> None:
    open_tab(page, "Explore")
    before = page.locator("#original img").get_attribute("src")
    with timed("Explore, a new seed"):
        page.get_by_role("button", name="Shuffle").click()
        page.wait_for_function("before => document.querySelector('#original img').src !== before", arg=before)


def time_review(page: Page, baseline: float) -> None:
    with timed("Review, opening"):
        open_tab(page, "Review")
        wait_for(page, "#queue-place", "1 of")
    times = []
    for _ in range(10):
        page.wait_for_timeout(1000)
        page.evaluate(NEXT_SUBJECT)
        page.keyboard.press("ArrowRight")
        times.append(page.evaluate("window.shown") / 1000)
    print(f"  Review, the next subject: {np.median(times):.3f} s; the maker's render: {baseline:.3f} s")


def time_a_crowd(page: Page, people: int = 5, moves: int = 20) -> None:
    """Each drags a slider as the page does, with one preview at a time and then the full picture."""

    def drag(seed: int) -> list[float]:
        times = []
        for kind, age in [*(("preview", age) for age in range(moves, 0, -1)), ("view", 1)]:
            started = time.perf_counter()
            with urlopen(urljoin(page.url, f"/explore/{kind}?seed={seed}&age={age}")) as answer:
                answer.read()
            times.append(time.perf_counter() - started)
        return times

    with ThreadPoolExecutor(people) as pool:
        times = np.array(list(pool.map(drag, range(100, 100 + people))))
    previews, full = times[:, :-1], times[:, -1]
    print(f"  {people} at once: previews {np.median(previews):.2f} s, at worst {previews.max():.2f}", end="")
    print(f"; the last full picture {full.max():.2f} s")


def time_batch(page: Page) -> None:
    with timed("Batch, opening its results"):
        open_tab(page, "Batch")
        page.frame_locator("#batch-report iframe").get_by_role("heading").first.wait_for()
    with (
        timed("Batch, the first bytes of the zip"),
        urlopen(urljoin(page.url, "/data-sets/timed/data-set.zip")) as archive,
    ):
        archive.read(1000)


def time_results(page: Page) -> None:
    with timed("Results, opening"):
        open_tab(page, "Results")
        page.wait_for_selector("#results-pairs h3", timeout=300_000)
    before = page.locator("#results-errors .chart").text_content()
    with timed("Results, the errors at another threshold"):
        page.locator("#results-threshold input[type=number]").fill("0.1")
        page.wait_for_function(
            "before => document.querySelector('#results-errors .chart').textContent !== before", arg=before
        )


def time_during_a_build(page: Page) -> None:
    open_tab(page, "Batch")
    page.locator("#name input").fill("during")
    page.locator("#subjects input").fill("48")
    page.locator("#batch-seed input").fill(str(secrets.randbelow(2**31)))
    wait_for(page, "#estimate", "5,472 images")
    print(f"  The app expects {page.locator('#estimate').inner_text()}")
    page.get_by_role("button", name="Build", exact=True).click()
    wait_for(page, "#batch-job", "Choosing subjects")
    time_explore(page)
    print("  A slider to its preview: {:.2f} s; to the full picture: {:.2f} s".format(*click_sliders(page, 10)))
    open_tab(page, "Batch")
    wait_for(page, "#batch-job", "in this step")


def main(small: Path, large: Path, plan: Path) -> None:
    """Two finished data sets, and one whose subjects are only chosen. They are only read."""
    (baseline,) = seconds_each([best_maker(False).render], False)
    for data_set in (small, plan, large):
        with tempfile.TemporaryDirectory() as workspace:
            Path(workspace, "timed").symlink_to(data_set.absolute())
            print(data_set)
            started = time.perf_counter()
            with opened_app(Path(workspace)) as page:
                print(f"  Starting the app and the browser, to the first face: {time.perf_counter() - started:.1f} s")
                time_explore(page)
                time_a_crowd(page)
                time_review(page, baseline)
                if data_set is not plan:
                    time_batch(page)
                    time_results(page)
                if data_set is large:
                    print("During a build")
                    time_during_a_build(page)


if __name__ == "__main__":
    typer.run(main)
