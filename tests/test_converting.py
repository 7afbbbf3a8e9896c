import io
import json
import pickle
import re
import tarfile

import numpy as np
import pytest
from PIL import Image

from explorer import api
from explorer.core.files import sha256
from explorer.dataset import converting
from explorer.dataset.metadata import read_metadata
from explorer.dataset.review.records import ACCEPT, Entry, Reviews
from explorer.models.recognition.loading import load_recognizer
from explorer.models.recognition.recognizer import BUILT_IN


class DataOnly(pickle.Unpickler):
    def find_class(self, module, name):
        raise AssertionError(f"the pairs should need no {module}.{name}")


def test_shards_hold_whole_subjects_with_their_rows(built, tmp_path, monkeypatch):
    monkeypatch.setattr(converting, "SUBJECTS_A_SHARD", 2)
    _, *shards = api.convert(built.path, "webdataset", tmp_path)
    subjects = []
    for path in shards:
        with tarfile.open(path) as shard:
            contents = [(member.name, shard.extractfile(member).read()) for member in shard]
        rows = [json.loads(content) for _, content in contents[1::2]]
        for (name, content), row in zip(contents[::2], rows, strict=True):
            assert name == row["file_name"].replace(".jpg", ".png")
            assert np.array_equal(Image.open(io.BytesIO(content)), Image.open(built.path / row["file_name"]))
        subjects.append({row["subject"] for row in rows})
    assert list(map(len, subjects)) == [2, 1] and set.union(*subjects) == set(read_metadata(built)["subject"])


def test_verification_pairs_are_aligned_and_truly_labelled(built, tmp_path, run):
    assert run("convert", built.path, "--to", "insightface", "-o", tmp_path)[0] == 0
    pictures, is_same = DataOnly(io.BytesIO((tmp_path / "adult.bin").read_bytes())).load()
    crops, recognizer = [Image.open(io.BytesIO(content)) for content in pictures], load_recognizer(BUILT_IN)
    assert {crop.size for crop in crops} == {(112, 112)} and all("Synthetic" in str(crop.info) for crop in crops)
    embeddings = np.array([recognizer.embed(np.asarray(crop)) for crop in crops])
    assert (np.vecdot(embeddings[::2], embeddings[1::2]) > 0.65).tolist() == is_same == [True, False] * 6


@pytest.mark.parametrize("layout", converting.LAYOUTS)
def test_a_copys_card_lists_the_files_that_are_there(built, tmp_path, layout):
    card, *files = api.convert(built.path, layout, tmp_path)
    text = card.read_text(encoding="utf-8")
    listed = [re.sub("<.*>", "*", name) for name in re.findall(r"(?m)^\| `(.*?)`", text)]
    assert sorted(path for pattern in listed for path in tmp_path.glob(pattern)) == files
    assert "Every image here is synthetic" in text and not re.search(r"\.csv|\.toml|images/|benchmark/", text)


def test_a_damaged_picture_or_a_bad_place_is_refused(copy, tmp_path):
    with pytest.raises(api.ExplorerError, match="inside the data set"):
        api.convert(copy.path, "webdataset", copy.path / "shards")
    next(copy.path.glob("images/adult/*/reference.png")).write_text("scribble")
    with pytest.raises(api.ExplorerError, match="has changed"):
        api.convert(copy.path, "webdataset", tmp_path / "shards")


def test_croissant_describes_the_files_that_are_there(built):
    description = json.loads(built.croissant_file.read_bytes())
    assert all(description[name] for name in ("name", "description", "license", "url", "creator", "datePublished"))
    table, pictures = description["distribution"]
    assert table["sha256"] == sha256(built.path / table["contentUrl"])
    assert len(list(built.path.glob(pictures["includes"]))) == built.recipe.image_count
    assert {field["source"]["extract"]["column"] for field in description["recordSet"][0]["field"]} <= set(
        read_metadata(built)
    )


def test_the_review_in_a_download_keeps_its_decisions_and_no_name_or_note(tmp_path):
    reviews = Reviews(tmp_path / "review.sqlite")
    reviews.record([Entry("s1", ACCEPT, reviewer=name, note="private " * 99) for name in ("Secret One", "Secret Two")])
    reviews.record_audit("plan", "picture", True, "Secret One")
    (tmp_path / "shared.sqlite").write_bytes(content := reviews.anonymous())
    shared = Reviews(tmp_path / "shared.sqlite").current()
    assert b"Secret" not in content and b"private" not in content
    assert shared.decisions == reviews.current().decisions and len(shared.entries["s1"]) == 2
