from dataclasses import replace
from itertools import compress

import numpy as np
import pytest
from PIL import Image

from explorer.api import Settings
from explorer.core import pictures
from explorer.editing.solver import LONGEST_PATH
from explorer.editing.targets import gaps, measured
from explorer.editing.training.boundaries import random_settings
from explorer.models.analysis.attributes import OCCLUSIONS, SKIN, describe, occlusion


@pytest.fixture(scope="module")
def original(editor):
    return editor.original(14)


@pytest.mark.parametrize(
    "settings",
    [Settings(age=6), Settings(age=70), Settings(yaw=-20, pitch=8), Settings(smile=-0.5, light=0.8)],
    ids=lambda settings: "+".join(settings.asked),
)
def test_an_edit_lands_and_leaves_the_rest_alone(editor, original, settings):
    face = editor.edit(original, settings)
    assert face.missed == []
    before, after = measured(original.shot.attributes), measured(face.shot.attributes)
    for name, allowed in {"age": 5, "yaw": 3, "pitch": 3, "smile": 0.3, "light": 0.25}.items():
        assert after[name] == pytest.approx(settings.asked.get(name, before[name]), abs=allowed)
    assert np.linalg.norm((face.shot.attributes - original.shot.attributes)[SKIN]) < 6


def test_a_race_edit_goes_as_far_as_asked_and_keeps_gender(editor, original):
    faces = [editor.edit(original, Settings(race="black", race_amount=amount)) for amount in (0, 0.5, 1)]
    attributes = np.stack([face.shot.attributes for face in faces])
    assert describe(attributes)["race"].tolist()[::2] == ["white", "black"]
    assert describe(attributes)["gender"].nunique() == 1
    assert (np.diff(attributes[:, SKIN.start]) < 0).all()


def test_most_uncorrected_sad_probes_read_as_sad(editor):
    latents = [editor.sketch(editor.original(seed), Settings(smile=-0.6))[-1] for seed in range(9)]
    assert np.median([measured(editor.analyzer.render(w).attributes)["smile"] for w in latents]) < -0.2


def test_the_occlusion_detector_sees_glasses_and_hats(editor, original):
    glasses, hat = (editor.original(seed) for seed in (2, 11))
    seen = [list(compress(OCCLUSIONS, occlusion(face.shot.attributes) > 1)) for face in (original, glasses, hat)]
    assert seen == [[], ["glasses"], ["hat"]]
    assert "The edit has added something like a hat." in editor.verdict(original, hat).reasons
    assert not any("hat." in reason for reason in editor.verdict(hat, hat).reasons)


def test_a_face_depends_on_its_settings_and_not_on_what_came_before(editor, original):
    first = editor.edit(original, Settings(yaw=10)).latent
    editor.edit(original, Settings(age=3))
    assert np.array_equal(editor.edit(original, Settings(yaw=10)).latent, first)
    assert np.array_equal(editor.edit(original, Settings()).shot.image, original.shot.image)


def test_signs_hold_in_the_pixels(editor, original):
    def shot(**settings):
        return editor.analyzer.render(editor.sketch(original, Settings(**settings))[-1])

    def nose_from_eyes(**settings):
        landmarks = shot(**settings).landmarks
        return landmarks[2] - landmarks[:2].mean(0)

    assert nose_from_eyes(yaw=20)[0] < 0 < nose_from_eyes(yaw=-20)[0]
    assert nose_from_eyes(pitch=12)[1] < nose_from_eyes(pitch=-12)[1]
    for light in (-1, 1):
        cheeks = shot(yaw=0, light=light).crop[60:85, 26:86].astype(float)
        assert np.sign(cheeks[:, 30:].mean() - cheeks[:, :30].mean()) == light


def test_straight_and_conditioned_edits_are_the_published_ones(editor, original):
    boundaries = editor.space.boundaries
    moves = {
        method: editor.sketch(original, Settings(age=8), method)[-1] - original.latent
        for method in ("straight", "conditioned")
    }
    assert moves["straight"] @ boundaries["age"].normal == pytest.approx(-np.linalg.norm(moves["straight"]), rel=1e-4)
    assert moves["conditioned"] @ boundaries["gender"].normal == pytest.approx(0, abs=1e-4)
    frontal = editor.sketch(original, Settings(yaw=0), "straight")[-1]
    assert boundaries["yaw"].distance(frontal) == pytest.approx(0, abs=1e-4)


def test_a_missed_target_is_reported(editor, original):
    unmoved = original._replace(settings=Settings(age=2, race="black"))
    assert [sentence.split(" but")[0] for sentence in unmoved.missed] == ["Asked for age 2", "Asked for race black"]
    assert editor.verdict(original, unmoved).score > 1 > editor.verdict(original, original).score


def test_the_face_command(run, tmp_path):
    assert run("face", "--seed", 5, "--smile", -0.3, "--size", 200, "-o", tmp_path / "face.png")[0] == 0
    with Image.open(tmp_path / "face.png") as image:
        assert (image.format, image.size) == ("PNG", (200, 200)) and "Synthetic" in image.info["Description"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--age", 0], "age must be between 1 and 80"),
        (["--age", "nan"], "age must be between"),
        (["--yaw", 90], "yaw must be between"),
        (["--race", "blak"], "Did you mean black"),
        (["--size", 5000], "size must be between"),
        (["--seed", -1], "seed must be between"),
    ],
)
def test_bad_settings_get_a_sentence_and_spare_the_old_file(run, tmp_path, options, cause):
    earlier = pictures.encode(np.zeros((8, 8, 3), np.uint8), note=pictures.SINGLE_FACE_NOTE)
    (tmp_path / "face.png").write_bytes(earlier)
    status, _, error = run("face", "--seed", 5, *options, "-o", tmp_path / "face.png")
    assert status == 1 and cause in error and (tmp_path / "face.png").read_bytes() == earlier


@pytest.mark.parametrize("seed", range(25))
def test_any_sketch_is_repeatable_bounded_and_nearer_its_target(editor, original, seed):
    rng = np.random.default_rng(seed)
    settings, space = replace(random_settings(rng), race=None), editor.space
    path = editor.sketch(original, settings)
    assert np.array_equal(path, editor.sketch(original, settings)) and np.array_equal(path[0], original.latent)
    assert np.isfinite(path).all() and space.population.length(path[-1] - path[0]) <= LONGEST_PATH
    predicted = original.shot.attributes + space.regressor(path[-1]) - space.regressor(path[0])
    before, after = (sum(gaps(attributes, settings).values()) for attributes in (original.shot.attributes, predicted))
    assert after <= max(before / 2, len(settings.asked))
