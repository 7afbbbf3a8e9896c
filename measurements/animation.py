"""Records the README's animation from the real app."""

import io
from pathlib import Path
from urllib.parse import urljoin

import typer
from PIL import Image

from benchmarks.sliders import opened_app
from explorer import api
from explorer.models import store
from explorer.models.recognition.loading import load_recognizer
from explorer.models.recognition.recognizer import BUILT_IN
from explorer.ui.explore.explorer import Explorer
from explorer.ui.story.strangers import crowd_of
from tests.app_server import click, open_tab

AGES = (18, 13, 9, 6, 3)
THRESHOLD_STEPS = (0.06, 0.12, 0.18)
SIZE = (1024, 576)
ARE_LOADED = "[...document.images].every((image) => image.complete)"


def main(workspace: Path, output: Path = Path("docs/pictures/app.webp")) -> None:
    """`workspace` holds one finished data set."""
    explorer = Explorer(api.Editor(), load_recognizer(BUILT_IN), store.cache_folder())
    seed, stranger = crowd_of(explorer).pair
    frames, durations = [], []
    with opened_app(workspace) as page:
        page.set_default_timeout(300_000)

        def keep(milliseconds: int) -> None:
            page.wait_for_timeout(2500)
            page.wait_for_function(ARE_LOADED)
            frames.append(Image.open(io.BytesIO(page.screenshot())).resize(SIZE, Image.Resampling.LANCZOS))
            durations.append(milliseconds)

        page.goto(urljoin(page.url, f"/?seed={seed}&pin={stranger}"))
        page.wait_for_function("document.querySelector('#curve polyline')?.points.length == 9")
        keep(1400)
        for age in AGES:
            page.locator("#age input[type=range]").fill(str(age))
            page.wait_for_selector(f"#explore[data-viewed^='age={age}&']")
            keep(1400 if age == AGES[-1] else 450)
        click(page, "Enlarge")
        page.wait_for_function("document.querySelector('#anomaly-map .main-svg').clientWidth > 600")
        page.wait_for_timeout(1500)
        children = page.locator("#anomaly-map .scatterlayer .trace").nth(-3).locator(".point").all()
        max(children, key=lambda dot: dot.evaluate("dot => dot.getBoundingClientRect().x")).hover(force=True)
        keep(2000)
        click(page, "Close")

        open_tab(page, "Results")
        page.wait_for_selector("#results-pairs h3")
        keep(2000)
        threshold = page.locator("#results-threshold input[type=number]")
        usual = float(threshold.input_value())
        for step in THRESHOLD_STEPS:
            before = page.locator("#results-pairs h3").inner_text()
            threshold.fill(f"{usual + step:.2f}")
            page.locator("#results-pairs h3").filter(has_not_text=before).wait_for()
            keep(700)
        page.locator("#results-pairs .tile").first.click()
        page.locator("#selection button").click()
        keep(2500)
    frames[0].save(output, append_images=frames[1:], duration=durations, loop=0, quality=72, kmax=1)


if __name__ == "__main__":
    typer.run(main)
