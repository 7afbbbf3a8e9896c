"""What an earlier release stored must open whole. Add to `tests/stored`, and never change what is there."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from explorer import api
from explorer.editing.space import load_space
from explorer.studies.ageing.folder import StudyFolder
from explorer.ui.workspace import Workspace

STORED = Path(__file__).with_name("stored")


@pytest.fixture
def workspace(tmp_path):
    shutil.unpack_archive(STORED / "workspace-1.zip", tmp_path)
    return Workspace(tmp_path)


def test_a_stored_workspace_opens_and_builds_to_the_same_pictures(workspace):
    folder = workspace.data_set("small")
    assert workspace.reviewable_names() == ["small"] and workspace.recognizer.name == "arcface-mini"
    review = folder.reviews.current()
    assert [entry.note for entries in review.entries.values() for entry in entries] == ["a note", ""]
    assert sorted(review.decisions.values()) == ["accept", "reject"] and len(review.repairs) == 1
    assert api.verify(folder.path) == []
    metadata, metrics = folder.metadata_file.read_bytes(), pd.read_csv(folder.metrics_file)
    workspace.work_on(folder, None, whole=True)()
    assert folder.metadata_file.read_bytes() == metadata and api.verify(folder.path) == []
    assert pd.read_csv(folder.metrics_file)["mated_mean"].tolist() == pytest.approx(
        metrics["mated_mean"].tolist(), abs=1e-3
    )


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
