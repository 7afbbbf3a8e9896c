"""The default people differ as real ones do, and say how they came to."""

from dataclasses import replace

import numpy as np
import pytest

from explorer import api
from explorer.core.groups import CELLS
from explorer.dataset import building
from explorer.dataset.balancing import Cell
from explorer.dataset.candidates import screened_face
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.sampling import Sampler
from explorer.dataset.subjects import read_candidates
from explorer.editing.screening import people_of
from explorer.editing.settings import NEUTRAL
from explorer.editing.solver import predicted_edit
from explorer.models.recognition.loading import load_recognizer
from explorer.models.recognition.real_adults import real_adults, stranger_scores
from explorer.models.recognition.recognizer import BUILT_IN, built_in_sha256
from tests.test_recognizers import write_model


def test_a_grading_recogniser_tells_new_strangers_apart_and_confuses_truncated_ones(editor, shared):
    recipe, cell, seeds = api.Recipe(seed=77), Cell("asian", "male"), []
    sampler, grader = Sampler(recipe, editor, [cell]), load_recognizer(shared / "models/edgeface-xs.onnx")
    while len(seeds) < 8:
        seed = sampler.next_seed(cell)
        seeds += [] if screened_face(editor, recipe, seed, cell)[1] else [seed]

    def median(latents):
        shots = [editor.analyzer.render(predicted_edit(editor.space, w, NEUTRAL)) for w in latents]
        return np.median(stranger_scores(np.stack([grader.embed(shot.crop) for shot in shots])))

    unspread = replace(editor.space, spreading=None)
    truncated = people_of(unspread, editor.generator, [sampler.next_seed(cell) for _ in seeds])
    assert median(editor.latents(seeds)) < 0.18 and median(truncated) > 0.25


def test_the_shipped_calibration_is_of_the_shipped_recogniser(editor):
    calibration = editor.space.training["calibration"]
    assert calibration["recognizers"] == real_adults()["recognizers"]
    assert calibration["recognizers"][built_in_sha256()] == BUILT_IN and len(calibration["cells"]) == len(CELLS)


def test_typical_adults_are_dropped_and_no_race_is_edited(built):
    candidates = read_candidates(built)
    kept = candidates[candidates["status"] == "kept"]
    assert "typical" in set(candidates["status"]) and kept["original_race"].equals(kept["race"])


def test_the_report_marks_only_a_recogniser_that_helped_to_calibrate(copy, tmp_path):
    write_model(tmp_path / "mine.onnx")
    subjects = copy.subjects_file.read_bytes()
    api.benchmark(copy.path, [BUILT_IN, tmp_path / "mine.onnx"])
    report = copy.report_file.read_text("utf-8")
    assert f'{BUILT_IN}.</b> <span class="error">It helped to calibrate' in report
    assert "mine.</b>" in report and "mine.</b> <span" not in report and "not calibrated" not in report
    assert copy.subjects_file.read_bytes() == subjects and "were calibrated" in copy.card_file.read_text("utf-8")


def test_uncalibrated_boundaries_serve_the_published_method_alone(editor, tmp_path, monkeypatch):
    monkeypatch.setattr(editor, "space", replace(editor.space, spreading=None, distinctiveness=None))
    with pytest.raises(api.ExplorerError, match="never calibrated"):
        building.begin(DataSetFolder(tmp_path / "default"), api.Recipe(), editor)
    building.begin(study := DataSetFolder(tmp_path / "study"), api.load_recipe("study"), editor)
    assert study.exists and study.calibrated_by == {}
