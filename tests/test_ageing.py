import hashlib
import shutil
import threading

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from explorer import api
from explorer.core import pictures
from explorer.models.analysis.attributes import age_of
from explorer.models.recognition.recognizer import BUILT_IN
from explorer.studies.ageing.agers import LatentAger
from explorer.studies.ageing.folder import AGES, StudyFolder

OPTIONS = {"recognizers": BUILT_IN, "detector": "built-in"}


@pytest.fixture(scope="module")
def photos(editor, tmp_path_factory):
    """Generated faces stand in for photographs."""
    folder = tmp_path_factory.mktemp("photos")

    def save(name, seed, **settings):
        Image.fromarray(editor.edit(editor.original(seed), api.Settings(**settings)).shot.image).save(folder / name)

    save("1_Ana_24_f.jpg", 0, age=24)
    save("2_Ana_26_f.heic", 0, age=26, yaw=12)
    save("3_Ana_58_f.png", 0, age=58)
    save("4_Ben_28_m.WEBP", 1, age=28)
    save("5_Child_12_f.png", 0, age=30)
    save("=6_mislabelled.png", 14, age=6)
    (folder / "7_Cut_25_m.jpg").write_bytes((folder / "1_Ana_24_f.jpg").read_bytes()[:3000])
    shutil.copy(folder / "1_Ana_24_f.jpg", folder / "8_Ana_24_f.jpg")
    return folder


@pytest.fixture(scope="module")
def studied(photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study") / "out"
    return folder, api.ageing(photos, folder, **OPTIONS)


def test_adults_are_aged_and_everyone_else_is_listed_with_the_reason(studied):
    folder, study = studied
    assert study.photographs["status"].tolist() == ["aged", "aged", "not_selected", "aged", *["skipped"] * 4]
    for problem, cause in zip(
        study.photographs["problem"][4:], ("labelled as 12", "damaged", "a copy of 1_Ana", "like a child"), strict=True
    ):
        assert cause in problem and cause in (folder / "report.html").read_text(encoding="utf-8")
    assert len(list(folder.glob("pictures/*"))) == 3
    assert pd.read_csv(folder / "photographs.csv")["file"].iloc[-1] == "./=6_mislabelled.png"
    assert set(study.metrics["ageing"]) == {"original", "control", "synthetic", "real"}
    assert set(study.findings["verdict"]) == {"undecided"}


def test_faces_grow_older_stay_themselves_and_are_marked_as_edited(studied):
    folder, _ = studied
    for _, rows in pd.read_csv(folder / "pictures.csv").groupby("file"):
        _, control, *aged = rows.itertuples()
        assert control.similarity > 0.92 and aged[2].similarity > 0.6 and aged[-1].similarity < aged[2].similarity
        attributes = np.array([each.measured_age for each in aged])
        assert min(*attributes, control.measured_age) >= 20 and np.abs(attributes - AGES).mean() < 7
        for each in (control, *aged):
            with Image.open(folder / each.file_name) as picture:
                assert picture.info["Description"] == pictures.EDITED_NOTE and picture.getpixel((0, 0)) == (0, 0, 0)


def test_a_face_that_reads_under_twenty_is_aged_even_as_its_own_control(editor):
    shot = editor.edit(editor.original(0), api.Settings(age=17)).shot
    assert age_of(shot.attributes) < 19
    for edited in LatentAger(editor).at_ages(editor.analyzer.measure(shot.image), 21, [21, 20]):
        assert 20 <= age_of(editor.analyzer.measure(edited.image).attributes) < 25


def test_a_second_run_ages_nobody_again_and_forgets_whoever_has_left(studied, photos, tmp_path, monkeypatch, run):
    fewer = shutil.copytree(photos, tmp_path / photos.name)
    folder = shutil.copytree(studied[0], fewer / "among them")
    monkeypatch.delattr(LatentAger, "at_ages")
    assert run("ageing", fewer, "-o", folder)[0] == 0
    assert (folder / "metrics.csv").read_bytes() == (studied[0] / "metrics.csv").read_bytes()
    assert "differs in ages" in run("ageing", fewer, "-o", folder, "--ages", 20, 80)[2]
    (fewer / "4_Ben_28_m.WEBP").unlink()
    assert "no error rates" in run("ageing", fewer, "-o", folder)[1]
    assert len(list(folder.glob("pictures/*"))) == 2 and not (folder / "metrics.csv").exists()


def test_a_function_fails_alone_and_a_study_resumes_whatever_its_models_were_called(studied, photos, tmp_path):
    folder, calls = StudyFolder(shutil.copytree(studied[0], tmp_path / "out")), []
    settings = folder.manifest["settings"]
    settings["an earlier name.onnx"] = settings.pop("attribute-estimator.onnx")
    folder.update_manifest(settings=settings)

    def pixels(crop):
        calls.append(threading.current_thread())
        return None if len(calls) == 9 else crop[::8, ::8].ravel() - crop.mean()

    study = api.ageing(photos, folder.path, [BUILT_IN, pixels])
    assert set(calls) == {threading.current_thread()} and study.photographs.equals(studied[1].photographs)
    ours, its = (rows.reset_index(drop=True) for _, rows in study.metrics.groupby("recognizer", sort=False))
    assert ours.equals(studied[1].metrics) and its["mated_failed"].any() and "failed on 1 pictures" in study.summary[-1]
    assert [record["name"] for record in folder.manifest["recognizers"]] == [BUILT_IN]
    with pytest.raises(api.ExplorerError, match="raised ZeroDivisionError"):
        api.ageing(photos, folder.path, lambda crop: 1 / 0)
    folder.update_manifest(settings=settings | {"an earlier name.onnx": "0"})
    # A finished study could still be scored, but this one would have to age somebody with the missing model.
    next(folder.path.glob("pictures/*/control.png")).unlink()
    with pytest.raises(api.ExplorerError, match="differs in an earlier name"):
        api.ageing(photos, folder.path)


def test_what_would_harm_or_mislead_is_refused(photos, built, tmp_path, run):
    (tmp_path / "mine.txt").touch()
    for arguments, cause in (
        (["-o", tmp_path / "new", "--ages", 10, 30], "between 20 and 80"),
        (["-o", built.path / "study"], "synthetic data set"),
        (["-o", tmp_path], "other files"),
        (["-o", tmp_path / "new", "--synthetic", 5], "either"),
        (["-o", tmp_path / "new", "--ages", 70, 80, "--recognizer", BUILT_IN, "--detector", "built-in"], "24 to 58"),
    ):
        status, _, said = run("ageing", photos, *arguments)
        assert status == 1 and cause in said


def test_synthetic_adults_need_no_photographs(tmp_path):
    study = api.ageing(None, tmp_path, BUILT_IN, synthetic=2)
    assert (
        study.photographs["person"].value_counts().tolist() == [3, 3] and study.photographs["age"].between(20, 30).all()
    )
    means = study.metrics.query("gender == race == 'all'").set_index(["ageing", "years"])["mated_mean"]
    assert means["control", 0] > means["synthetic", 50] + 0.1
    with Image.open(next(tmp_path.glob("pictures/*/age_80.png"))) as picture:
        assert picture.info["Description"] == pictures.SYNTHETIC_NOTE


def test_a_turned_photograph_never_reuses_pictures_that_were_aged_from_it_sideways(photos, tmp_path):
    """Version 0.2.2 named a photograph's pictures by its age and content alone."""
    (tmp_path / "photos").mkdir()
    with Image.open(photos / "1_Ana_24_f.jpg") as upright:
        upright.rotate(180).save(turned := tmp_path / "photos/1_Ana_24_f.png")
    shutil.copy(photos / "4_Ben_28_m.WEBP", turned.parent)
    keys = api.ageing(turned.parent, tmp_path / "out", **OPTIONS).photographs.set_index("file")
    assert (keys["status"] == "aged").all()
    for name, row in keys.iterrows():
        earlier = hashlib.sha256(f"{row.age} ".encode() + (turned.parent / name).read_bytes()).hexdigest()[:16]
        assert (row.pictures == earlier) == (name != turned.name)
