"""What an earlier release stored must open whole. Add to `tests/stored`, and never change what is there.

The workspace is as version 0.2.2 left it, but for its study's report, figures and all but one of its pictures.
"""

import json
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from explorer import api
from explorer.core import pictures
from explorer.core.files import write_file
from explorer.dataset.card import card_text, write_card
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import read_metadata
from explorer.dataset.review.audit import audit_of
from explorer.dataset.review.records import ACCEPT, REJECT, Entry
from explorer.dataset.subjects import read_candidates
from explorer.editing.space import load_space
from explorer.models.recognition.loading import load_recognizer
from explorer.models.recognition.recognizer import BUILT_IN
from explorer.studies.ageing.folder import PICTURES, StudyFolder
from explorer.ui.review.subjects import subject_views
from explorer.ui.workspace import Workspace

STORED = Path(__file__).with_name("stored")
ADDED, DISPUTED, REPAIRED, FLAGGED = "s0000000001", "s1133624501", "s1985281332", "s1708470057"
# In grey levels, on average. A processor may draw in 8 bits or in floats; a turn of 15 degrees differs by far more.
SAME_PICTURE = 3


@pytest.fixture
def workspace(tmp_path):
    shutil.unpack_archive(STORED / "workspace-0.2.2.zip", tmp_path)
    return Workspace(tmp_path)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and "lock" not in path.name)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def difference(first, second):
    return np.abs(pictures.decode(first).astype(int) - pictures.decode(second)).mean()


def test_a_stored_workspace_opens_whole(workspace, tmp_path):
    folder = workspace.data_set("small")
    assert workspace.reviewable_names() == ["small"] and workspace.recognizer.name == load_recognizer().name
    assert workspace.slider("smiling").examples == 16 and audit_of(folder)[:2] == (1, 1)
    review = folder.reviews.current()
    assert review.added == [[1, "white", "male"]]
    views = {each["subject"]: each for each in subject_views(folder, read_candidates(folder), review, "Ana")}
    assert all(view["isApplied"] for view in views.values())
    assert views[DISPUTED]["outcome"] == "reject" and views[DISPUTED]["mine"]["note"] == "a café note"
    assert views[REPAIRED]["repairs"]["age_04_07"]["variations"] == ["turned"]
    assert [(flag["age_group"], flag["sentence"]) for flag in views[FLAGGED]["flags"]] == [
        ("age_04_07", "Asked for age 5.5 but reached 12.7."),
        ("age_04_07", "The edit has added something like a hand."),
    ]
    # It has a probe that equals its reference, which a new data set may not.
    with pytest.raises(api.ExplorerError, match="changes nothing"):
        api.plan(tmp_path / "new", folder.recipe)
    assert api.verify(folder.path) == [] and len(api.convert(folder.path, "webdataset", tmp_path / "shards")) == 2


def test_a_stored_data_set_is_benchmarked_and_said_to_be_uncalibrated(workspace, capsys):
    folder = workspace.data_set("small")
    counts = pd.read_csv(folder.metrics_file)["mated_count"].tolist()
    assert api.benchmark(folder.path)["mated_count"].tolist() == counts and api.verify(folder.path) == []
    assert "retrained" in capsys.readouterr().err
    report = folder.report_file.read_text("utf-8")
    assert "not calibrated on real adults" in report and "helped to calibrate" not in report
    assert "equals its reference, which flatters" in report


def test_an_upgraded_data_set_renders_to_the_same_pictures(workspace, tmp_path, run):
    old, new = workspace.data_set("small"), DataSetFolder(tmp_path / "new")
    before = contents(old.path)
    with pytest.raises(api.ExplorerError, match="face-explorer upgrade"):
        api.build(old.path)
    assert run("upgrade", old.path, "-o", new.path)[0] == 0
    api.build(new.path, recognizers=[BUILT_IN])

    stored = {name: before[name] for name in read_metadata(old)["file_name"]}
    assert list(read_metadata(new)["file_name"]) == list(stored) and api.verify(new.path) == []
    assert max(difference(content, (new.path / name).read_bytes()) for name, content in stored.items()) < SAME_PICTURE
    assert difference(*list(stored.values())[:2]) > 2 * SAME_PICTURE
    assert new.subjects_file.read_bytes() == before["subjects.csv"] and audit_of(new).seen == 1
    assert new.reviews.current().entries == old.reviews.current().entries and contents(old.path) == before
    assert "not calibrated on real adults" in new.report_file.read_text("utf-8")


def test_the_review_of_an_upgraded_data_set_goes_on(workspace, tmp_path):
    old, new = workspace.data_set("small"), DataSetFolder(tmp_path / "new")
    for refused in (old.path, old.path / "inside"):
        with pytest.raises(api.ExplorerError, match="Choose a new folder"):
            api.upgrade(old.path, refused)
    api.upgrade(old.path, new.path)
    new.reviews.record([Entry(FLAGGED, ACCEPT, reviewer="Ana"), Entry(ADDED, REJECT, reviewer="Ana")])
    kept = set(api.plan(new.path).query("status == 'kept'")["subject"])
    assert FLAGGED in kept and ADDED not in kept and len(kept) == old.recipe.subjects


def test_a_copy_without_working_files_is_upgraded_too(workspace, tmp_path):
    old = workspace.data_set("small")
    shutil.rmtree(old.work)
    kept = api.upgrade(old.path, tmp_path / "new").query("status == 'kept'")
    assert set(kept["subject"]) == set(read_metadata(old)["subject"])


def test_a_stored_card_keeps_its_notes(workspace):
    folder = workspace.data_set("small")
    card = folder.card_file.read_text("utf-8").replace("## Asked", "Cite us.\n\n## Asked")
    folder.card_file.write_text(card, "utf-8")
    write_card(folder)
    now, last_table = folder.card_file.read_text("utf-8"), card_text(folder).partition("| Group")[2]
    assert "Cite us.\n\n## Asked" in now and now.endswith(last_table) and not card.endswith(last_table)


def test_a_stored_study_is_scored_again_and_loses_nothing(workspace):
    study = workspace.study("adults")
    (picture,) = study.path.glob("pictures/*/*.png")
    stored, before = pd.read_csv(study.path / "photographs.csv"), contents(study.path)
    with pytest.raises(api.ExplorerError, match="differs in boundaries"):
        api.ageing(None, study.path, synthetic=2)
    assert contents(study.path) == before
    # Its one picture stands in for those that were left out to keep the archive small.
    for number, (key, name) in enumerate(product(stored["pictures"], PICTURES)):
        image = np.roll(pictures.decode(before[picture.relative_to(study.path).as_posix()]), number // 9, axis=1)
        write_file(study.picture(key, name), pictures.encode(image))
    before, settings = contents(study.path / "pictures"), study.manifest["settings"]
    again = api.ageing(None, study.path, synthetic=2)
    columns = ["file", "person", "age", "gender", "race", "status", "pictures"]
    assert again.photographs[columns].to_dict("records") == stored[columns].to_dict("records")
    assert contents(study.path / "pictures") == before and study.manifest["settings"] == settings
    assert "scored as they are" in " ".join(again.summary) and workspace.study_names() == ["adults"]


def test_a_stored_slider_opens(editor):
    slider = api.load_slider(STORED / "glasses-1.json")
    slider.check_fits(editor.space)
    assert (slider.name, slider.examples, slider.vectors.shape) == ("glasses", 60, (2, 512))


def test_a_newer_format_is_refused_wherever_it_appears(tmp_path):
    readers = {
        "workspace.json": lambda: Workspace(tmp_path),
        "face-explorer.json": lambda: api.verify(tmp_path),
        "boundaries.json": lambda: load_space(tmp_path, "any", ""),
        "ageing.json": lambda: StudyFolder(tmp_path).manifest,
        "slider.json": lambda: api.load_slider(tmp_path / "slider.json"),
        "recipe.toml": lambda: api.load_recipe(tmp_path / "recipe.toml"),
    }
    for name, read in readers.items():
        (tmp_path / name).write_text("format = 99" if name.endswith(".toml") else json.dumps({"format": 99}))
        with pytest.raises(api.ExplorerError, match=f"{name} has format 99.*Upgrade"):
            read()


def test_an_upgrade_keeps_the_choice_of_pairs(workspace, tmp_path):
    folder = workspace.data_set("small")
    folder.metrics_file.write_bytes(folder.metrics_file.read_bytes().replace(b",study", b",sparse"))
    api.upgrade(folder.path, tmp_path / "new")
    assert DataSetFolder(tmp_path / "new").pairs == "sparse"
