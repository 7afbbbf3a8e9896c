import numpy as np
import pandas as pd
import pytest
from PIL import Image

from explorer import api
from explorer.core.files import write_arrays
from explorer.dataset.metadata import read_metadata
from explorer.models.recognition.recognizer import BUILT_IN, BUILT_IN_SIZE, built_in_sha256


@pytest.fixture(scope="module")
def portrait(editor):
    return Image.fromarray(editor.generator.render(editor.original(14).latent, 400))


def test_a_picture_as_people_save_it_is_the_same_face(portrait, tmp_path):
    portrait.save(tmp_path / "clean.png")
    turned = Image.Exif()
    turned[0x0112] = 6
    portrait.rotate(90).save(tmp_path / "phone.JPG", exif=turned, quality=95)
    portrait.convert("CMYK").save(tmp_path / "print.jpg", quality=95)
    portrait.convert("RGBA").save(tmp_path / "alpha é.webp", lossless=True)
    Image.fromarray(np.asarray(portrait.convert("L")).astype(np.uint16) * 257).save(tmp_path / "deep grey.png")
    portrait.crop((70, 90, 330, 380)).save(tmp_path / "tight.bmp")
    wide = Image.new("RGB", (1100, 620), "grey")
    wide.paste(portrait, (600, 100))
    wide.save(tmp_path / "wide.tif")
    for path in tmp_path.iterdir():
        assert api.compare(tmp_path / "clean.png", path, BUILT_IN).similarity > 0.85, path.name


def test_measure_lists_what_it_cannot_read_and_goes_on(portrait, tmp_path, run, monkeypatch):
    monkeypatch.chdir(tmp_path)
    portrait.save("=face.png")
    Image.new("RGB", (300, 300), "skyblue").save("sky.png")
    Image.new("1", (10_000, 10_000)).save("vast.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "=face.png").read_bytes()[:5000])
    (tmp_path / "._face.png").write_text("a resource fork")
    assert run("measure", ".", "-o", "out.csv")[0] == 0
    table = pd.read_csv("out.csv").set_index("file")
    assert list(table)[:8] == ["age", "gender", "race", "yaw", "pitch", "smile", "light", "quality"]
    assert len(table) == 4 and 18 < table.loc["./=face.png", "age"] < 60
    for name, cause in {"sky.png": "No face", "cut.png": "damaged", "vast.png": "80 megapixels"}.items():
        assert cause in table.loc[name, "problem"] and pd.isna(table.loc[name, "age"])


def test_compare_prints_one_number_and_names_its_recogniser(built, run, tmp_path):
    first, second, _ = sorted(built.path.glob("images/adult/*"))
    _, same, named = run("compare", first / "reference.png", first / "turned.png", "--recognizer", BUILT_IN)
    _, other, _ = run("compare", first / "reference.png", second / "reference.png", "--recognizer", BUILT_IN)
    assert float(same) > 0.65 > float(other) and BUILT_IN in named
    assert run("compare", first / "reference.png", tmp_path / "absent.png")[0] == 1


def test_leakage_finds_a_planted_face_and_pairs_nobody_with_themselves(built, editor, tmp_path, run):
    planted = next(built.path.glob("images/adult/*/turned.png"))
    (tmp_path / "twice").mkdir()
    for name in ("a.png", "b.png"):
        (tmp_path / "twice" / name).write_bytes(planted.read_bytes())
    for seed in (1, 2):
        Image.fromarray(editor.original(seed).shot.image).save(tmp_path / f"{seed}.png")
    nearest, real_nearest, _ = api.leakage(built.path, tmp_path)
    closest = nearest.iloc[0]
    assert (closest["subject"], closest["real_share_closer"]) == (planted.parent.name, 0)
    assert "twice" in closest["photograph"] and real_nearest.max() < 0.6
    assert "closest real stranger" in run("leakage", built.path, "--against", tmp_path)[1]


def test_leakage_refuses_a_subject_that_the_recogniser_fails_on(copy, editor, tmp_path):
    (tmp_path / "photos").mkdir()
    for seed in (1, 2):
        Image.fromarray(editor.original(seed).shot.image).save(tmp_path / "photos" / f"{seed}.png")
    references = read_metadata(copy).query("variation == 'reference'")
    kept = copy.embeddings_file(built_in_sha256(), references["sha256"])
    write_arrays(kept, embeddings=np.full((len(references), BUILT_IN_SIZE), np.nan, np.float32))
    with pytest.raises(api.ExplorerError, match="empty or invalid embedding"):
        api.leakage(copy.path, tmp_path / "photos")
