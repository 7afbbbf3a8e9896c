"""Every file that a user brings is used or named with a reason, and gets the right person."""

import errno
import io
import os
import sys
import unicodedata
import zipfile

import numpy as np
import pytest
from PIL import Image

from explorer.core.errors import ExplorerError
from explorer.photos.collection import photographs
from explorer.photos.names import labels_from_names
from explorer.photos.reading import decoded

GRADIENT = np.tile(np.arange(256, dtype=np.uint8), (32, 1))


def saved(image, kind="PNG", **options):
    image.save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


def write(folder, *names, kind="PNG"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(saved(Image.fromarray(GRADIENT), kind))


def outcomes(source, table=None):
    """Each file's person, or its problem."""
    found = {}
    with photographs(source, table) as entries:
        for entry in entries:
            try:
                decoded(entry.read(), entry.name)
                found[entry.name] = entry.label.person
            except ExplorerError as error:
                found[entry.name] = str(error)
    assert len(found) == len(entries)
    return found


def assert_outcomes(found, expected):
    assert set(found) == set(expected)
    for name, said in expected.items():
        assert found[name] == said or (" " in said and said in found[name]), name


@pytest.mark.skipif(sys.platform != "linux", reason="it needs links, pipes and names that are not Unicode")
def test_every_file_of_a_folder_is_used_or_named(tmp_path, monkeypatch):
    top = tmp_path / "photos"
    write(top, "ana/a.jfif", "ana/bare", "ana/b.dat", "shut/c.jpg", "../elsewhere/d.jpg", ".hidden/e.jpg", kind="JPEG")
    write(top, "ana/f.gif", os.fsdecode(b"ren\xe9/g.gif"), os.fsdecode(b"ren\xe8/g.gif"), kind="GIF")
    for link, target in {"ben": "../elsewhere", "alias": "ana", "ana/up": "../..", "gone": "absent", "o": "o"}.items():
        (top / link).symlink_to(target)
    for name in ("notes.txt", "more.zip", "who.csv", "Thumbs.db"):
        (top / name).write_text("words")
    os.mkfifo(top / "ana/pipe.jpg")
    scandir = os.scandir

    def refusing(path):
        if path == top / "shut":
            raise PermissionError(errno.EACCES, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    expected = dict.fromkeys(["ana/a.jfif", "ana/bare", "ana/b.dat", "ana/f.gif"], "ana") | {"ben/d.jpg": "ben"}
    expected |= {r"ren\xe9/g.gif": r"ren\xe9", r"ren\xe8/g.gif": r"ren\xe8", "shut": "Permission denied"}
    expected |= {"alias": "link to ana", "ana/up": "a folder above", "gone": "broken link", "o": "broken link"}
    expected |= {"notes.txt": "not a JPEG", "more.zip": "zip inside", "ana/pipe.jpg": "not an ordinary file"}
    assert_outcomes(outcomes(top), expected | {"who.csv": "columns file and person"})


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_every_member_of_a_zip_is_used_or_named(tmp_path):
    picture = saved(Image.fromarray(GRADIENT))
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
        archive.writestr("all/ana/1.png", b"earlier")
        for name in ("all/ana/1.png", "all\\ben\\bare", "cover.png", "old/ageing.json", "old/pictures/1.png"):
            archive.writestr(name, picture)
    expected = {"all/ana/1.png": "ana", "all/ben/bare": "ben", "cover.png": "cover.png", "old/": "ageing study"}
    assert_outcomes(outcomes(tmp_path / "photos.zip"), expected | {"all/ana/1.png (member 1)": "zip twice"})


def people(names):
    """A dash stands for a person of the photograph's own."""
    labels = labels_from_names([f"{name}.jpg" for name in names.split()])
    return " ".join("-" if label.person.endswith(".jpg") else label.person for label in labels)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("SAM_0001 SAM_0002 DSCF_0001 _MG_0001 gopro_0001 DJI_AIR_0001", "- - - - - -"),
        ("Scan_0001 Scan_0002 SAM_0001", "- - -"),
        ("AJ_Cook_0001 Al_Gore_0001 Cher_0001 Cher_0002 SAM_0001", "AJ_Cook Al_Gore Cher Cher -"),
        ("cover lfw/AJ_Cook_0001 lfw/Al_Gore_0001", "- AJ_Cook Al_Gore"),
        ("a/Cher/Cher_0001 b/Cher/Cher_0002", "Cher Cher"),
        ("ana/Summer_Trip_0001 ben/Summer_Trip_0002", "ana ben"),
        ("ana/2019/a ana/2020-06/b ben/2019/c eva/d", "ana ana ben eva"),
        ("2019/ana/a 2020/ana/b 2020/ben/c", "ana ana ben"),
        ("ana/2019/a ana/2020/b x y", "ana ana - -"),
        ("1899/a 2019/b", "1899 2019"),
        ("cover all/ana/a all/ben/b all/c", "- ana ben -"),
        (f"Zoë/a {unicodedata.normalize('NFD', 'Zoë')}/b ben/c", "Zoë Zoë ben"),
    ],
)
def test_names_and_folders_give_the_right_people(names, expected):
    assert people(names) == expected


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("ana/home/a ben/work/b", "which folder"),
        ("ana/a ben/b ben/old/c", "which folder names the person in ben/old"),
        ("ana/home/a ana/work/b x y", "which folder"),
        ("ana/2019/a ana/2020/b", "which folder"),
        ("Scan_0001 Scan_0002 Ana_0001", "named Scan_"),
        ("ana/a Ana/b", "letter case"),
        ("7/a 007/b", "form of a number"),
    ],
)
def test_people_are_never_guessed(names, cause):
    with pytest.raises(ExplorerError, match=cause):
        people(names)


def test_a_table_keeps_people_and_files_apart(tmp_path):
    write(tmp_path, "1.png", "2.png", "é.png")

    def labelled(rows, encoding="utf-8"):
        (tmp_path / "labels.csv").write_text(f"file,person\n{rows}", encoding)
        return outcomes(tmp_path)

    found = labelled("1.png,Иван\n2.png,Олег", "cp1251")
    assert found["1.png"] != found["2.png"] and "not in the table" in found["é.png"] and "labels.csv" not in found
    for first, second in (("s0", "S0"), ("1", "1.0"), ("Ana Li", "Ana  Li"), ("Strauß", "Strauss")):
        with pytest.raises(ExplorerError, match=r"labels\.csv.*differ only"):
            labelled(f"1.png,{first}\n2.png,{second}")
    with pytest.raises(ExplorerError, match=r"line 3.*CSV UTF-8"):
        labelled("1.png,a\né.png,b", "cp1252")


def test_deep_and_animated_pictures_decode_as_they_show():
    plain = Image.fromarray(GRADIENT)
    for content in (
        saved(Image.fromarray(GRADIENT.astype(np.float32) / 255), "TIFF"),
        saved(Image.fromarray(GRADIENT.astype(np.float32)), "TIFF"),
        saved(Image.fromarray(GRADIENT.astype(np.int32) * 16), "TIFF"),
        saved(plain, "GIF", save_all=True, append_images=[plain.rotate(180)]),
        saved(plain, "PNG", save_all=True, append_images=[plain.rotate(180)]),
    ):
        assert np.array_equal(decoded(content, "it")[..., 0], GRADIENT)


@pytest.mark.filterwarnings("ignore")
def test_a_damaged_header_never_gives_a_traceback():
    rng, refused = np.random.default_rng(0), 0
    content = np.frombuffer(saved(Image.fromarray(GRADIENT).convert("RGB"), "JPEG"), np.uint8)
    for _ in range(1000):
        damaged = content.copy()
        damaged[rng.integers(200, size=2)] = rng.integers(256, size=2)
        try:
            decoded(damaged.tobytes(), "it")
        except ExplorerError:
            refused += 1
    assert 0 < refused < 1000
