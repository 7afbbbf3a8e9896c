"""What an earlier release stored must open whole. Add to `tests/stored`, and never change what is there.

The workspace is as version 0.2.2 left it, but for its study's report, figures and all but one of its pictures.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from explorer import api
from explorer.core import pictures
from explorer.dataset.card import card_text
from explorer.dataset.metadata import read_metadata
from explorer.dataset.review.audit import audit_of
from explorer.dataset.review.records import ACCEPT, Entry
from explorer.dataset.subjects import read_candidates
from explorer.editing.space import load_space
from explorer.models.recognition.loading import load_recognizer
from explorer.studies.ageing.folder import StudyFolder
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


def test_a_stored_data_set_renders_to_the_same_pictures(workspace):
    folder = workspace.data_set("small")
    stored = {name: (folder.path / name).read_bytes() for name in read_metadata(folder)["file_name"]}
    subjects, metrics = folder.subjects_file.read_bytes(), pd.read_csv(folder.metrics_file)
    for place in (folder.path / "images", folder.work / "shards", folder.work / "embeddings"):
        shutil.rmtree(place)
    workspace.work_on(folder, None, whole=True)()

    assert list(read_metadata(folder)["file_name"]) == list(stored) and api.verify(folder.path) == []
    assert (
        max(difference(content, (folder.path / name).read_bytes()) for name, content in stored.items()) < SAME_PICTURE
    )
    assert difference(*list(stored.values())[:2]) > 2 * SAME_PICTURE
    assert folder.subjects_file.read_bytes() == subjects and audit_of(folder).seen == 1
    assert "equals its reference, which flatters" in folder.report_file.read_text("utf-8")
    means = pd.read_csv(folder.metrics_file)["mated_mean"]
    assert means.tolist() == pytest.approx(metrics["mated_mean"].tolist(), abs=0.03)


def test_a_stored_card_keeps_its_notes_through_a_review(workspace):
    folder = workspace.data_set("small")
    card = folder.card_file.read_text("utf-8").replace("## Asked", "Cite us.\n\n## Asked")
    folder.card_file.write_text(card, "utf-8")
    folder.reviews.record([Entry(FLAGGED, ACCEPT, reviewer="Ana")])
    workspace.work_on(folder, None, whole=True)()
    now, last_table = folder.card_file.read_text("utf-8"), card_text(folder).partition("## How")[2]
    assert "Cite us.\n\n## Asked" in now and now.endswith(last_table) and not card.endswith(last_table)
    assert {ADDED, FLAGGED} < set(read_metadata(folder)["subject"])


def test_a_stored_study_resumes(workspace):
    study = workspace.study("adults")
    (picture,) = study.path.glob("pictures/*/*.png")
    stored, content = pd.read_csv(study.path / "photographs.csv"), picture.read_bytes()
    resumed = api.ageing(None, study.path, synthetic=2)
    assert resumed.photographs["pictures"].tolist() == stored["pictures"].tolist()
    assert difference(content, picture.read_bytes()) < SAME_PICTURE and workspace.study_names() == ["adults"]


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


def test_planning_a_stored_data_set_again_keeps_its_pairs_and_edited_results(workspace):
    folder = workspace.data_set("small")
    folder.metrics_file.write_bytes(edited := folder.metrics_file.read_bytes().replace(b",study", b",sparse"))
    folder.reviews.record([Entry(FLAGGED, ACCEPT, reviewer="Ana")])
    api.plan(folder.path)
    assert folder.pairs == "sparse" and not folder.metrics_file.exists() and not folder.report_file.exists()
    assert (folder.set_aside / "1/benchmark/metrics.csv").read_bytes() == edited
