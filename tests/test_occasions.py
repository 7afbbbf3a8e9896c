"""Probes from other days and other cameras, and children without their adults' traits."""

import cv2
import numpy as np
import pytest

from explorer import api
from explorer.api import ExplorerError, Recipe, Settings
from explorer.core import pictures
from explorer.dataset.camera import Camera
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import LANDMARK_COLUMNS, read_metadata
from explorer.editing import anomalies
from explorer.editing.occasions import scene_of
from explorer.editing.settings import NEUTRAL
from explorer.models.analysis.alignment import transform_points
from explorer.models.analysis.attributes import ADULT_TRAITS, CHANNELS
from explorer.models.recognition.loading import load_recognizer
from explorer.models.recognition.recognizer import BUILT_IN

GREY = np.full((64, 64, 3), 100, np.uint8)


@pytest.fixture(scope="module")
def adults(editor):
    cells = editor.space.training["calibration"]["cells"].values()
    return [editor.edit(editor.original(cell["seeds"][0]), NEUTRAL) for cell in list(cells)[::2]]


def test_another_occasion_changes_the_scene_and_keeps_the_face(editor, adults, shared):
    grader, scores, changes = load_recognizer(shared / "models/edgeface-xs.onnx"), [], []
    for adult in adults:
        shot = editor.analyzer.render(editor.sketch(adult, Settings(occasion=1))[-1])
        scores.append(grader.embed(shot.crop) @ grader.embed(adult.shot.crop))
        changes.append(cv2.absdiff(shot.image, adult.shot.image)[:, np.r_[:32, -32:0]].mean())
    assert np.mean(scores) > 0.72 and np.mean(changes) > 25


def test_scenes_differ_by_face_and_by_occasion_but_not_by_rounding(adults):
    first, second = (adult.latent for adult in adults[:2])
    assert scene_of(first + np.float32(1e-6), 1) == pytest.approx(scene_of(first, 1), abs=1e-3)
    assert min(np.abs(scene_of(first, 1) - other).mean() for other in (scene_of(first, 2), scene_of(second, 1))) > 0.5


def test_a_camera_s_settings_have_their_documented_signs():
    assert Camera(exposure=1).degrade(GREY).mean() == pytest.approx(100 * 2 ** (1 / 2.2), abs=1)
    red, green, blue = Camera(white_balance=1).degrade(GREY).mean((0, 1))
    assert red > green == 100 > blue
    noisy = Camera(noise=5).degrade(GREY)
    assert noisy.std() == pytest.approx(5, abs=0.3) and np.array_equal(noisy, Camera(noise=5).degrade(GREY))
    assert abs(np.corrcoef(noisy.ravel(), Camera(noise=5).degrade(GREY + 1).ravel())[0, 1]) < 0.1
    dot = cv2.circle(np.zeros_like(GREY), (32, 16), 2, (255, 255, 255), cv2.FILLED)
    for camera, place in (
        (Camera(roll=30), (39.7, 18.3)),
        (Camera(distance=1.5), (31.8, 21.2)),
        (Camera(shift_x=0.1, shift_y=-0.05), (38.4, 12.8)),
    ):
        assert np.argwhere(camera.degrade(dot)[..., 0] > 127).mean(0)[::-1] == pytest.approx(place, abs=0.7)


def test_a_build_records_the_landmarks_of_a_reframed_probe(tmp_path):
    variations = {"tilted": {"roll": 28, "distance": 1.45, "shift_x": 0.1}, "later": {"occasion": 1}}
    recipe = Recipe(subjects=2, age_groups=["adult"], races=["white"], variations=variations)
    api.build(tmp_path / "set", recipe, BUILT_IN)
    rows = read_metadata(DataSetFolder(tmp_path / "set"))
    reference, tilted, _ = rows[LANDMARK_COLUMNS].to_numpy().reshape(2, 3, 5, 2).swapaxes(0, 1)
    assert tilted == pytest.approx(transform_points(recipe.variations["tilted"].framing(256), reference), abs=4)
    first, _, later = (pictures.decode((tmp_path / "set" / name).read_bytes()) for name in rows["file_name"][:3])
    assert cv2.absdiff(first, later).mean() > 10 and api.verify(tmp_path / "set") == []


def test_only_solved_edits_draw_other_occasions():
    assert Recipe().is_one_sitting and not api.load_recipe("realistic").is_one_sitting
    with pytest.raises(ExplorerError, match="Only solved edits"):
        Recipe(edits="straight", variations="realistic")


@pytest.mark.parametrize("trait", ADULT_TRAITS)
def test_a_child_loses_an_adult_s_trait_and_is_flagged_with_it(editor, trait):
    people, channel = editor.latents(range(400)), CHANNELS.index(trait)
    likeliest = people[np.argsort(-editor.space.regressor(people)[:, channel])[:3]]
    adult = max(map(editor.face_at, likeliest), key=lambda face: face.shot.attributes[channel])
    child = editor.edit(adult, Settings(age=9))
    assert child.shot.attributes[channel] < ADULT_TRAITS[trait] < adult.shot.attributes[channel]
    assert anomalies.trait_verdict(adult.shot.attributes, Settings(age=9)).flags
    assert not anomalies.trait_verdict(adult.shot.attributes, Settings(age=30)).flags


def test_a_washed_out_or_overexposed_picture_is_flagged(editor):
    image = editor.generator.render(editor.space.population.mean)
    for gain, lift, reasons in ((1, 0, []), (0.4, 90, ["washed out"]), (1.8, 0, ["overexposed"])):
        shot = editor.analyzer.measure(cv2.convertScaleAbs(image, alpha=gain, beta=lift))
        assert [each.split(" is ")[1][:-1] for each in anomalies.exposure_verdict(shot).reasons] == reasons
