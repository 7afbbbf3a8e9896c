import threading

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
    for name in ("a.png", "b.jpg"):
        Image.open(planted).save(tmp_path / "twice" / name)
    for seed in (1, 2):
        Image.fromarray(editor.original(seed).shot.image).save(tmp_path / f"{seed}.png")
    nearest, real_nearest, _ = api.leakage(built.path, tmp_path)
    closest = nearest.iloc[0]
    assert (closest["subject"], closest["real_share_closer"]) == (planted.parent.name, 0)
    assert "twice" in closest["photograph"] and real_nearest.max() < 0.6
    assert "closest real stranger" in run("leakage", built.path, "--against", tmp_path)[1]


def test_leakage_refuses_a_subject_that_the_recogniser_fails_on(copy, strangers):
    references = read_metadata(copy).query("variation == 'reference'")
    kept = copy.embeddings_file(built_in_sha256(), references["sha256"])
    write_arrays(kept, embeddings=np.full((len(references), BUILT_IN_SIZE), np.nan, np.float32))
    with pytest.raises(api.ExplorerError, match="empty or invalid embedding"):
        api.leakage(copy.path, strangers)


@pytest.fixture
def strangers(editor, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for seed in (1, 2):
        Image.fromarray(editor.original(seed).shot.image).save(folder / f"{seed}.png")
    return folder


def test_any_picture_gets_a_row(tmp_path, run):
    for width, height in ((5000, 2), (2, 5000), (1, 1), (16, 16), (1024, 16), (20, 1200)):
        Image.new("RGB", (width, height), "tan").save(tmp_path / f"{width}x{height}.png")
    Image.fromarray(np.full((64, 64), np.nan, np.float32)).save(tmp_path / "nan.tif")
    again = tmp_path / "1x1.png"
    assert run("measure", tmp_path, again, "-o", tmp_path / "out.csv", "--detector", "built-in")[0] == 1
    table = pd.read_csv(tmp_path / "out.csv")
    assert len(table) == 8 and table["problem"].str.contains("too small or narrow|No face").all()


@pytest.mark.parametrize("command", ["measure", "leakage"])
def test_only_a_commands_own_table_is_replaced(command, copy, strangers, run, monkeypatch):
    monkeypatch.setenv("HOME", str(strangers))
    monkeypatch.setenv("USERPROFILE", str(strangers))
    inputs = ["~"] if command == "measure" else [copy.path, "--against", "~"]
    start, written = [command, "--detector", "built-in", *inputs], []
    for _ in range(2):
        assert run(*start, "-o", "~/out.csv")[0] == 0
        written.append((strangers / "out.csv").read_bytes())
    assert written[0] == written[1]
    assert "an input" in run(*start, *["--labels"] * (command == "leakage"), "~/out.csv", "-o", "~/out.csv")[2]
    (strangers / "out.csv").write_bytes(written[0].replace(b"\n", b",person\n", 1))
    for path in (copy.path / "metadata.csv", strangers / "out.csv"):
        before = path.read_bytes()
        status, _, said = run(*start, "-o", path)
        assert status == 1 and "own output" in said and "Reading" not in said and path.read_bytes() == before


def test_leakage_knows_a_person_by_folder_name_or_table(built, editor, strangers):
    face = editor.original(14).shot.image
    Image.fromarray(editor.original(1).shot.image).save(strangers / "copy.bmp")

    def leakage(*names, **options):
        for name, image in zip(names, (face, face[:, ::-1]), strict=True):
            (strangers / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(strangers / name)
        found = api.leakage(built.path, strangers, detector="built-in", **options)
        for name in names:
            (strangers / name).unlink()
        assert len(found.real_nearest) == 4 and "copy.bmp" in found.skipped[0]
        return found.real_nearest.max()

    (table := strangers.parent / "people.csv").write_text("file,person\na.png,x\nb.png,x\n1.png,y\n2.png,z\n")
    apart = leakage("ana/2019/a.png", "ana/2020/b.png")
    assert apart == leakage("001A20.png", "001A21.png") == leakage("a.png", "b.png", labels=table) < 0.6
    assert leakage("SAM_0001.png", "SAM_0002.png") > 0.8


def test_a_function_is_a_recogniser(built, strangers):
    threads = set()

    def pixels(crop):
        threads.add(threading.current_thread())
        return crop[::8, ::8].ravel() - crop.mean()

    first, second, options = strangers / "1.png", strangers / "2.png", {"detector": "built-in"}
    assert api.compare(first, first, pixels, **options) == (pytest.approx(1), "pixels")
    found = api.leakage(built.path, strangers, api.Function(pixels, "mine"), **options)
    assert found.real_nearest == pytest.approx(api.compare(first, second, pixels, **options).similarity, abs=1e-5)
    assert set(found.nearest["recognizer"]) == {"mine"} and threads == {threading.current_thread()}
    with pytest.raises(api.ExplorerError, match=r"no valid embedding of .*1\.png"):
        api.compare(first, second, lambda _: None, **options)
    with pytest.raises(api.ExplorerError, match=r"^The recogniser lambda raised"):
        api.leakage(built.path, strangers, lambda _: 1 / 0, **options)
