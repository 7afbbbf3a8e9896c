from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from explorer import api
from explorer.dataset.folder import DataSetFolder
from explorer.editing.slider_training import MarkedSlider, SliderTrainer, read_marks
from explorer.editing.sliders import slider_for
from explorer.models.analysis.attributes import CHANNELS, age_of
from explorer.models.recognition.recognizer import BUILT_IN

GLASSES = CHANNELS.index("glasses")


@pytest.fixture(scope="module")
def marked(editor, tmp_path_factory):
    marked = MarkedSlider(SliderTrainer(editor), tmp_path_factory.mktemp("sliders"), "glasses")
    for _ in range(5):
        marked.mark({seed: editor.original(seed).shot.attributes[GLASSES] > 3 for seed in marked.offered(12)})
    return marked


@pytest.fixture(scope="module")
def glasses(marked):
    return api.load_slider(marked.slider_file)


def has_bridge(face):
    """Whether a sharp edge crosses the top of the nose, as a frame does. No model is asked."""
    grey = np.asarray(Image.fromarray(face.shot.image).convert("L").resize((128, 128)), float)
    return np.abs(np.diff(grey[50:68, 60:68].mean(axis=1))).max() > 20


def test_sixty_marks_give_a_slider_that_works_on_new_people(editor, marked, glasses):
    # Glasses are on a sixth of all faces, so the offered ones were not random.
    assert glasses.examples == 60 and marked.marks()[12:].mean() > 0.25
    bare = [face for face in map(editor.original, range(5000, 5014)) if face.shot.attributes[GLASSES] < 1.5]
    edited = [editor.edit(face, api.Settings(sliders={glasses: 1})) for face in bare]
    assert np.mean([face.shot.attributes[GLASSES] > 3 for face in edited]) >= 0.7
    # The occlusion detector marked the examples, so the pixels have to agree with it.
    assert not any(map(has_bridge, bare)) and np.mean(list(map(has_bridge, edited))) >= 0.7
    assert (
        np.median(
            [abs(age_of(a.shot.attributes) - age_of(b.shot.attributes)) for a, b in zip(bare, edited, strict=True)]
        )
        < 6
    )
    assert not any(
        "glasses" in warning for pair in zip(bare, edited, strict=True) for warning in editor.warnings(*pair)
    )


@pytest.mark.parametrize("method", ["solved", "conditioned", "straight"])
def test_a_held_boundary_is_not_crossed_by_other_edits(editor, glasses, method):
    start, free = editor.original(14), api.Settings(age=70, yaw=0)
    drifts = [
        abs((editor.sketch(start, settings, method)[-1] - start.latent) @ glasses.vectors[0])
        for settings in (free, replace(free, sliders={glasses: 0}))
    ]
    assert drifts[1] < 0.02 < drifts[0] / 3


def test_a_table_of_scores_gives_the_same_slider_however_it_was_saved(editor, marked, glasses, tmp_path, run):
    marks = marked.marks()[::-1]
    rows = [f"{seed};{'Yes' if score else 'NO'};é" for seed, score in marks.items()]
    (tmp_path / "marks.csv").write_text("\r\n".join(["My marks", "Seed;Score;Note", *rows, ";;"]), encoding="utf-16")
    assert run("slider", tmp_path / "marks.csv", "-o", tmp_path / "glasses.json")[0] == 0
    assert np.allclose(api.load_slider(tmp_path / "glasses.json").vectors, glasses.vectors, atol=1e-4)
    assert "already exists" in run("slider", tmp_path / "marks.csv", "-o", tmp_path / "glasses.json")[2]
    with pytest.raises(api.ExplorerError, match="at least 3"):
        api.make_slider(editor, "none", dict.fromkeys(range(20), 0))


def test_marks_are_found_in_the_home_folder(editor, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    (tmp_path / "marks.csv").write_text("seed,score\n" + "".join(f"{seed},{seed % 2}\n" for seed in range(6)))
    assert api.make_slider(editor, "odd", "~/marks.csv").examples == 6


def test_seeds_are_numbers_however_they_are_written(tmp_path):
    (tmp_path / "marks.csv").write_text(",seed,score\n0,001,1\n1,1.0,yes\n2,4.000000001e+09,0\n")
    assert read_marks(tmp_path / "marks.csv").to_dict() == {1: 1, 4_000_000_001: 0}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n1;1\n001;0", "line 3: seed 1 has two different"),
        ("\n1.5;1", "whole number"),
        ("\n;1", "whole number"),
        ("\n1;maybe", "line 2"),
        ("\n12;1\n2,000;0", "line 3: .* thousands"),
        ("\n12;1\n2.000;0", "line 3: .* thousands"),
        (";score\n1;1;0", "one named score"),
    ],
)
def test_marks_that_could_be_misread_are_refused(tmp_path, text, cause):
    (tmp_path / "marks.csv").write_text(f"seed;score{text}\n")
    with pytest.raises(api.ExplorerError, match=cause):
        read_marks(tmp_path / "marks.csv")


def test_interfacegans_boundaries_go_out_and_come_in(editor, tmp_path, run):
    assert run("export-boundary", "age", "-o", tmp_path / "age.npy")[0] == 0
    normal = np.load(tmp_path / "age.npy")
    assert (normal.shape, normal.dtype) == ((1, 512), np.float32) and np.linalg.norm(normal) == pytest.approx(1)
    np.save(tmp_path / "age.npy", normal.astype(float))
    assert run("slider", tmp_path / "age.npy", "-o", tmp_path / "older.json")[0] == 0
    start = editor.original(14)
    moved = editor.edit(start, api.Settings(sliders={api.load_slider(tmp_path / "older.json"): 2}))
    assert np.allclose(moved.latent, start.latent + 2 * normal[0], atol=1e-5)
    assert run("face", "--seed", 14, "--slider", f"{tmp_path / 'older.json'}=2", "-o", tmp_path / "face.png")[0] == 0
    for array, cause in ((np.ones((18, 512)), "one direction"), (np.array([print], object), "not a NumPy array")):
        np.save(tmp_path / "bad.npy", array)
        assert cause in run("slider", tmp_path / "bad.npy", "-o", tmp_path / "bad.json")[2]


def test_another_generators_slider_is_refused_by_name(editor):
    foreign = slider_for(replace(editor.space, generator="mine", generator_sha256="0" * 64), "hat", *np.ones((2, 512)))
    with pytest.raises(api.ExplorerError, match=r"hat was made for mine .* not for mobilestylegan"):
        editor.edit(editor.original(1), api.Settings(sliders={foreign: 1}))


def test_a_recipe_carries_its_slider_into_the_export(editor, glasses, tmp_path):
    glasses.save(tmp_path / "glasses.json")
    text = 'subjects = 2\nsize = 128\nage_groups = ["adult"]\nraces = ["white"]\n'
    text += 'sliders = ["glasses.json"]\n'
    (tmp_path / "recipe.toml").write_text(f'{text}hold = ["glasses"]\n[variations.worn.sliders]\nglasses = 1\n')
    recipe = api.load_recipe(tmp_path / "recipe.toml")
    api.build(tmp_path / "set", recipe, BUILT_IN)
    folder = DataSetFolder(tmp_path / "set")
    assert not api.load_recipe(folder.recipe_file).differences(recipe) and not folder.recipe.differences(recipe)
    for subject in pd.read_csv(folder.metadata_file)["subject"].unique():
        reference, worn = np.load(folder.latents_file(subject))[0]
        assert np.allclose(worn - reference, glasses.vectors[1], atol=1e-5)
    (tmp_path / "recipe.toml").write_text(f'{text}hold = ["beard"]')
    with pytest.raises(api.ExplorerError, match="beard"):
        api.load_recipe(tmp_path / "recipe.toml")
