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
from tests.app_server import open_tab

AGES = (35, 22, 18, 15, 12, 9, 7, 5, 3, 2)
SIZE = (1024, 576)


def main(workspace: Path, output: Path = Path("docs/pictures/app.webp")) -> None:
    """`workspace` holds a data set to show in Review."""
    explorer = Explorer(api.Editor(), load_recognizer(BUILT_IN), store.cache_folder())
    seed, stranger = crowd_of(explorer).pair
    frames, durations = [], []
    with opened_app(workspace) as page:

        def keep(milliseconds: int) -> None:
            page.wait_for_timeout(1500)
            frames.append(Image.open(io.BytesIO(page.screenshot())).resize(SIZE, Image.Resampling.LANCZOS))
            durations.append(milliseconds)

        page.goto(urljoin(page.url, f"/?seed={seed}&pin={stranger}"))
        page.wait_for_function("document.querySelector('#curve polyline')?.points.length == 9")
        for age in AGES:
            page.locator("#age input[type=range]").fill(str(age))
            page.wait_for_selector(f"#explore[data-viewed^='age={age}&']")
            keep(1400 if age in (AGES[0], AGES[-1]) else 350)
        open_tab(page, "Story")
        page.locator("[data-step=threshold]").click()
        page.wait_for_selector("#story .hundred", timeout=120_000)
        keep(2500)
        open_tab(page, "Review")
        page.wait_for_timeout(2000)
        keep(2500)
    frames[0].save(output, append_images=frames[1:], duration=durations, loop=0, quality=72)


if __name__ == "__main__":
    typer.run(main)
