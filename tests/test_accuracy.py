"""The shipped networks against photographs and outside models, where those are at hand."""

from training import grade
from training.teachers import Teachers


def test_the_built_in_recogniser_on_lfw(shared):
    figures = grade.grade_recognizer(shared / "data", Teachers(shared / "models"))
    assert figures["arcface-mini"]["eer"] <= 0.05 and figures["arcface-mini"]["mated_count"] >= 297


def test_the_attribute_estimator_on_photographs(shared):
    figures = grade.grade_attributes(shared / "data", every=2)
    assert figures["gender_fairface"] >= 0.9 and figures["race"] >= 0.7
    assert figures["age_error"] <= 6 and figures["age_error_up_to_16"] <= 2.5


def test_the_attribute_estimator_on_generated_faces(shared):
    figures = grade.grade_generated(Teachers(shared / "models"), faces=30)
    assert figures["yaw_error"] <= 3 and figures["pitch_error"] <= 3
