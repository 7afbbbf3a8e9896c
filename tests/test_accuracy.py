"""The shipped networks against photographs and outside models, where those are at hand."""

import pytest

from explorer.editing.settings import NEUTRAL, Settings
from explorer.models.analysis.face_detector import load_detector
from explorer.models.recognition.loading import load_recognizer
from training import grade
from training.teachers import Teachers


@pytest.mark.parametrize(("detector", "highest"), [("models/detector-yunet.onnx", 0.013), (None, 0.014)])
def test_the_built_in_recogniser_on_lfw(shared, detector, highest):
    figures = grade.grade_recognizer(shared / "data", load_detector(shared / detector if detector else "built-in"))
    assert figures["eer"] <= highest and figures["mated_count"] >= 297


def test_the_attribute_estimator_on_photographs(shared):
    figures = grade.grade_attributes(shared / "data", every=2)
    assert figures["gender_fairface"] >= 0.9 and figures["race"] >= 0.7
    assert figures["age_error"] <= 6 and figures["age_error_up_to_16"] <= 2.5


def test_the_attribute_estimator_on_generated_faces(shared):
    figures = grade.grade_generated(Teachers(shared / "models"), faces=30)
    assert figures["yaw_error"] <= 3 and figures["pitch_error"] <= 3


@pytest.mark.parametrize("seed", range(20, 26))
def test_edits_land_by_models_that_did_not_steer_them(shared, editor, seed):
    teachers, recognizer = Teachers(shared / "models"), load_recognizer(shared / "models/edgeface-xs.onnx")
    start = editor.edit(editor.original(seed), NEUTRAL)

    def edited(**settings):
        return editor.edit(start, Settings(**settings)).shot

    def similarity(shot):
        return recognizer.embed(shot.crop) @ recognizer.embed(start.shot.crop)

    turned = edited(yaw=-18, pitch=8)
    pose = teachers.pose_and_expression(turned.image)
    assert (pose["yaw"], pose["pitch"]) == pytest.approx((-18, 8), abs=5)
    assert teachers.pose_and_expression(edited(smile=1).image)["happy"] > 0.5
    assert teachers.light(edited(light=0.8).image) > teachers.light(edited(light=-0.8).image)
    assert similarity(turned) > 0.5 and similarity(turned) > similarity(edited(age=3))
