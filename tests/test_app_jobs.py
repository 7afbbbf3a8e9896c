"""The Batch, Ageing and New slider tabs, in a real Chromium against a real server."""

import io
import re
import shutil
import zipfile
from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

from explorer import api
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.recipe import PRESETS
from tests.app_server import choose, click, downloaded, open_tab


def test_the_form_builds_what_it_shows(page, app):
    hard = DataSetFolder(app.workspace / "hard")
    hard.update_manifest(
        recipe=api.load_recipe("hard").changed(subjects=24).model_dump(exclude_none=True), exported=None
    )
    open_tab(page, "Batch")
    name, recipe = page.locator("#name input"), page.locator("#recipe input")
    choose(page, "#batch-data-set", "hard")
    expect(name).to_have_value("hard")
    expect(recipe).to_have_value(re.compile("^Hard"))
    name.fill("../<b>escape</b>")
    expect(page.locator("#estimate")).to_contain_text("cannot be called '../<b>escape</b>'")
    name.fill("small")
    expect(page.locator("#estimate")).to_contain_text("small exists already, and differs in Subjects")
    name.fill("smaller")
    expect(page.locator("#estimate")).to_contain_text(re.compile(r"2,736 images, in about \d+ .* MB of disk"))
    expect(recipe).to_have_value(re.compile("^Hard"))
    recipe.click()
    expect(page.get_by_role("option")).to_have_count(len(PRESETS))
    recipe.blur()
    choose(page, "#batch-data-set", "small")
    expect(recipe).to_have_value("As in small")
    name.fill("other")
    expect(page.locator("#estimate")).to_contain_text("18 images")
    shutil.rmtree(hard.path)


def test_a_build_survives_a_cancel_a_reload_and_a_restart(page, app, recipe_file, tmp_path, faults):
    open_tab(page, "Batch")
    page.locator("#name input").fill("from the app")
    page.get_by_text("Recipe file", exact=True).click()
    page.locator("#recipe-file input[type=file]").set_input_files(recipe_file)
    expect(page.locator("#recipe input")).to_have_value("From small.toml")
    click(page, "Build")
    job = page.locator("#batch-job")
    expect(job).to_contain_text("Choosing subjects")
    job.get_by_text("Cancel").click()
    expect(job).to_contain_text("was cancelled")
    page.reload()
    expect(page.locator("#name input")).to_have_value("from the app")
    click(page, "Resume")
    expect(job.locator("progress")).to_be_visible()

    open_tab(page, "Ageing")
    click(page, "Run the study")
    expect(page.locator("#study-message")).to_contain_text("from the app is still running")
    open_tab(page, "Review")
    app.kill()
    expect(page.locator("#lost")).to_be_visible()
    app.start()
    expect(page.locator("#restarted")).to_contain_text("stopped from the app")
    expect(page.locator("#subject")).to_be_visible()
    # Gradio logs the stream that it lost.
    faults[:] = [fault for fault in faults if "network error" not in fault and "Failed to fetch" not in fault]
    open_tab(page, "Batch")
    click(page, "Resume")
    expect(job).to_contain_text("from the app: done")
    expect(page.frame_locator("#batch-report iframe").locator("body")).to_contain_text("EER")
    with zipfile.ZipFile(io.BytesIO(downloaded(page, "Download the data set (zip)"))) as archive:
        archive.extractall(tmp_path)
    assert api.verify(tmp_path / "from the app") == []


def test_a_study_takes_the_uploads_that_are_listed_and_can_be_deleted(page, app, built, tmp_path):
    first, second, *_ = (sorted(subject.glob("*.png")) for subject in sorted(built.path.glob("images/adult/*")))
    with zipfile.ZipFile(tmp_path / "people.zip", "w") as archive:
        archive.write(second[0], "loose.png")
        for path in first:
            archive.write(path, f"people/ana/{path.name}")
    (tmp_path / "broken.png").write_text("not a picture")
    files, rows = page.locator("#study-files input[type=file]"), page.locator("#study-files tr")

    def stored():
        places = (app.workspace / "photographs", Path(app.variables["GRADIO_TEMP_DIR"]))
        return [sorted(path.name for path in place.rglob("*") if path.suffix in (".png", ".zip")) for place in places]

    open_tab(page, "Ageing")
    page.get_by_label("Upload", exact=True).check()
    page.fill("#study-oldest input", "80")
    files.set_input_files(tmp_path / "broken.png")
    expect(rows).to_have_count(1)
    click(page, "Run the study")
    expect(page.locator("#ageing-job")).to_contain_text("broken.png is damaged")
    assert stored()[0] == []
    files.set_input_files(tmp_path / "people.zip")
    expect(rows).to_have_count(2)
    click(page, "Run the study")
    expect(page.locator("#study-message")).to_contain_text("either loose photographs or one zip")
    rows.first.get_by_role("button").click()
    expect(rows).to_have_count(1)
    click(page, "Run the study")
    report = page.frame_locator("#study-report iframe")
    expect(report.locator(".strips img")).to_have_count(len(first))
    expect(report.locator("body")).to_contain_text("loose.png is in no person's folder")
    expect(page.locator("#study-uploads")).to_contain_text("people.zip")
    assert stored() == [["people.zip"], ["people.zip"]]
    assert page.request.get(f"{app.address}/data-sets/ageing/data-set.zip").status == 404

    page.locator("#study-files").get_by_label("Clear").click()
    files.set_input_files(second[0])
    expect(rows).to_contain_text([second[0].stem])
    click(page, "Run the study")
    expect(page.locator("#study-message")).to_contain_text("first-study is a study of other people")
    click(page, "Delete it and its uploads")
    expect(rows).to_have_count(0)
    assert stored()[0] == [] and not (app.workspace / "ageing" / "first-study").exists()


def test_a_slider_is_taught_corrected_used_and_deleted(page, app):
    tiles, counts = page.locator("#new-slider-faces .tile"), page.locator("#new-slider-counts")

    def teach(marked, expected):
        for place in marked:
            tiles.nth(place).click()
        click(page, "Save and show more")
        expect(counts).to_have_text(expected)

    def explored(state):
        open_tab(page, "Explore")
        expect(page.locator("#explore")).to_have_attribute("data-viewed", state)
        return page.locator("#edited img").get_attribute("src")

    open_tab(page, "New slider")
    click(page, "Begin or resume")
    expect(tiles).to_have_count(12)
    page.fill("#new-slider-name input", "Long hair")
    teach(range(5), "long hair: 5 faces with it, 7 without")
    click(page, "Undo a round")
    expect(counts).to_have_text("long hair: 0 faces with it, 0 without")
    expect(page.locator("#new-slider-faces [data-mark='1']")).to_have_count(5)
    teach([0], "long hair: 4 faces with it, 7 without")
    expect(page.locator("#new-slider-previews img")).to_have_count(9)
    (marks,) = app.workspace.glob("sliders/*/*.csv")
    assert marks.stem == "long_hair" and len(pd.read_csv(marks)) == 12

    plain = explored("seed=0")
    page.fill("#own_long_hair-typed", "1")
    first = explored("own_long_hair=1&seed=0")
    open_tab(page, "New slider")
    teach(range(6), "long hair: 10 faces with it, 13 without")
    click(page, "Show all marks")
    expect(tiles).to_have_count(24)
    open_tab(page, "Explore")
    expect(page.locator("#edited img")).not_to_have_attribute("src", first)
    assert first != plain

    open_tab(page, "New slider")
    click(page, "Delete")
    expect(tiles).to_have_count(0)
    assert explored("seed=0") == plain and page.locator("#own_long_hair").count() == 0 and not marks.exists()
