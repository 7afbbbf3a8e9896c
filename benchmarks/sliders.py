"""Times the Explore tab's sliders in a real Chromium."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import typer
from playwright.sync_api import Page, sync_playwright

from tests.app_server import Server, launched

THIS_CHECKOUT = Path(__file__).parents[1]
# Counted from the press, which moves the slider, to the end of the frame that shows each picture.
STOPWATCH = """() => {
  const root = document.querySelector("#explore"), picture = () => document.querySelector("#edited img")?.src;
  const before = picture();
  const painted = (test) => new Promise((done) => {
    const look = () => requestAnimationFrame(() => test() ? setTimeout(() => done(performance.now())) : look());
    look();
  });
  const isFull = () => picture() !== before && !root.dataset.preview;
  window.times = new Promise((done) => addEventListener("pointerdown", async ({ timeStamp }) => {
    const times = await Promise.all([painted(() => root.dataset.preview || isFull()), painted(isFull)]);
    done(times.map((time) => time - timeStamp));
  }, { once: true }));
}"""


def click_sliders(page: Page, moves: int = 20) -> np.ndarray:
    """Median seconds to a new picture, and to the full one. Each click lands well away from the knob."""
    rng, times = np.random.default_rng(0), []
    for name in rng.choice(["age", "yaw", "pitch", "smile", "light"], moves):
        slider = page.locator(f"#{name} input[type=range]")
        place, width = slider.evaluate("s => [(s.value - s.min) / (s.max - s.min), s.clientWidth]")
        across = rng.uniform(0.1, 0.35) if place > 0.5 else rng.uniform(0.65, 0.9)
        page.wait_for_timeout(700)
        page.evaluate(STOPWATCH)
        slider.click(position={"x": across * width, "y": 4})
        times.append(page.evaluate("window.times"))
    return np.median(times, axis=0) / 1000


@contextmanager
def opened_app(workspace: Path, checkout: Path = THIS_CHECKOUT) -> Iterator[Page]:
    server = Server(workspace)
    server.command[0] = str(checkout.absolute() / "app.py")
    server.start()
    try:
        with sync_playwright() as playwright:
            page = launched(playwright).new_page(viewport={"width": 1366, "height": 768})
            page.goto(server.address)
            page.wait_for_selector("#explore[data-viewed]")
            yield page
    finally:
        server.kill()


def main(checkouts: list[Path], moves: int = 40) -> None:
    """Gives the same clicks to the app of each checkout."""
    for checkout in checkouts:
        with tempfile.TemporaryDirectory() as workspace, opened_app(Path(workspace), checkout) as page:
            preview, full = 1000 * click_sliders(page, moves)
            print(f"{checkout}: {preview:.0f} ms to the preview, {full:.0f} ms to the finished picture")


if __name__ == "__main__":
    typer.run(main)
