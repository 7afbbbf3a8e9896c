import io
import unicodedata
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

from explorer import api
from explorer.models import store
from explorer.models.analysis.face_detector import BUILT_IN, load_detector, upright_face
from explorer.photos import collection, files, reading
from explorer.photos.names import Label, labels_from_names


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("0_MariaCallas_35_f.jpg", Label("MariaCallas", 35, "female")),
        ("00013_00M19.JPG", Label("00013", 19, "male")),
        ("001A43a.JPG", Label("001", 43)),
        ("George_W_Bush/George_W_Bush_0010.jpg", Label("George_W_Bush")),
        ("Jean-Marc_de_La_Sablière_0002.jpg", Label("Jean-Marc_de_La_Sablière")),
        (
            "9_1_2_20161219204347420.jpg.chip.jpg",
            Label("all/9_1_2_20161219204347420.jpg.chip.jpg", 9, "female", "asian"),
        ),
        ("Ana/holiday_2019.HEIC", Label("Ana")),
        ("IMG_0042.jpg", Label("all/IMG_0042.jpg")),
    ],
)
def test_names_give_the_person_and_the_age(name, label):
    assert labels_from_names([f"all/{name}", "all/other/1.png"])[0] == label


def listed(source, table=None):
    with collection.photographs(source, table) as entries:
        return {entry.name: entry.label for entry in entries}


def test_a_table_labels_a_folder_or_a_zip_however_they_were_saved(tmp_path):
    accented = unicodedata.normalize("NFD", "a/René.JPG")
    table = (
        "Our study\nFile;Person;Age;Sex\nC:\\photos\\a\\rené.jpg;007;25,5;M\n2.png;Zoë Li\xa0;;\ngone.png;Zoë;30;f\n"
    )
    contents = {accented: b"", "b/2.png": b"", "b/3.png": b"", "labels.csv": table.encode("utf-16")}
    contents |= {"__MACOSX/b/2.png": b"", "b/._2.png": b"", "Thumbs.db": b""}
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
        archive.extractall(tmp_path / "photos")
    expected = {accented: Label("007", 25.5, "male"), "b/2.png": Label("Zoë Li"), "b/3.png": Label("b/3.png")}
    for source in ("photos", "photos.zip", "photos/labels.csv"):
        assert listed(tmp_path / source) == expected | {"gone.png": Label("gone.png")}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a/1.png,x,1985", "line 2: an age of 1985"),
        ("a/1.png,x,twenty", "line 2: the age should be a number"),
        ("a/1.png,,20", "the person is empty"),
        ("1.png,x,20", "could be a/1.png or b/1.png"),
        ("a/1.png,x,20\na/1.png,y,20", "listed twice"),
        ("c/9.png,x,20", "None of the files"),
    ],
)
def test_a_wrong_table_names_its_line(tmp_path, rows, cause):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "1.png").touch()
    (tmp_path / "labels.csv").write_text(f"file,person,age\n{rows}\n")
    with pytest.raises(api.ExplorerError, match=f"labels.csv.*{cause}|{cause}.*labels.csv"):
        listed(tmp_path)


def test_an_oversized_or_broken_archive_is_refused_unread(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(3):
            archive.writestr(f"{number}.jpg", bytes(1000))
    (tmp_path / "cut.zip").write_bytes((tmp_path / "big.zip").read_bytes()[:-30])
    with pytest.raises(api.ExplorerError, match="cut off"):
        listed(tmp_path / "cut.zip")
    for limit in ("LARGEST_ARCHIVE", "MOST_FILES"):
        with monkeypatch.context() as patch, pytest.raises(api.ExplorerError, match="more than the limit"):
            patch.setattr(files, limit, 2)
            listed(tmp_path / "big.zip")


@pytest.fixture(params=[BUILT_IN, "yunet"])
def detector(request):
    is_own = request.param == BUILT_IN
    return load_detector(BUILT_IN if is_own else request.getfixturevalue("shared") / "models/detector-yunet.onnx")


def test_a_bystander_is_passed_over_and_a_second_sitter_is_not(editor, detector):
    first, second = (editor.original(seed).shot.image for seed in (14, 1))

    def found(image):
        content = io.BytesIO()
        Image.fromarray(image).save(content, "PNG")
        return reading.face_in(content.getvalue(), "it", detector)[1].mean(0)

    crowded = np.full((256, 456, 3), 128, np.uint8)
    crowded[:, 100:356], crowded[:128, -128:] = first, second[::2, ::2]
    assert found(crowded) == pytest.approx(found(first) + np.array([100, 0]), abs=8)
    assert found(first[80:224, 60:196]) == pytest.approx(found(first) - [60, 80], abs=8)
    for image, cause in ((np.hstack([first, second]), r"\d faces"), (np.full_like(first, 90), "No face")):
        with pytest.raises(api.ExplorerError, match=cause):
            found(image)


def test_a_turned_child_is_set_upright_or_refused(editor, detector):
    set_upright = 0
    for seed in (0, 1, 14):
        child = editor.edit(editor.original(seed), api.Settings(age=6)).shot.image
        upright, landmarks = upright_face(detector, child, "it")
        assert np.array_equal(upright, child)
        for quarters in (1, 2, 3):
            with suppress(api.ExplorerError):
                image, found = upright_face(detector, np.rot90(child, quarters), "it")
                assert np.array_equal(image, child) and np.array_equal(found, landmarks)
                set_upright += 1
    assert set_upright >= 6


def test_a_clear_upright_face_is_looked_for_once_even_in_the_dark(editor, detector):
    image, calls = editor.original(14).shot.image, []
    counting = detector._replace(faces_in=lambda image: calls.append(1) or detector.faces_in(image))
    for divisor in (1, 5):
        upright_face(counting, image // divisor, "it")
    assert len(calls) == 2


def test_the_fallback_to_the_built_in_detector_names_its_cause(monkeypatch, capsys):
    def refuse(*_):
        raise store.DownloadError("The proxy refused.")

    monkeypatch.setattr(store, "locate", refuse)
    assert load_detector().name == BUILT_IN and "The proxy refused." in capsys.readouterr().err


def test_a_file_that_is_not_yunet_is_refused():
    from explorer.models.recognition.recognizer import built_in_path

    with pytest.raises(api.ExplorerError, match="not YuNet"):
        load_detector(built_in_path())
