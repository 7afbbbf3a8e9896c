"""A command replaces only its own earlier output, and a build keeps what people have written."""

import json
import shutil

import numpy as np
import pytest

from explorer import api
from explorer.core.files import sha256
from explorer.dataset.card import card_text, write_card
from explorer.dataset.croissant import write_croissant
from explorer.dataset.metadata import exported_subjects, results_problem
from explorer.dataset.review.records import REJECT, Entry
from explorer.editing.sliders import export_npy

SLIDER = api.Slider(name="mine", generator="any", generator_sha256="0", normal=(1, 0), step=(3, 4))
FACE = ("face", "--size", 64, "--truncation", 1, "--seed")


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    yield tmp_path / "home"
    assert not (tmp_path / "~").exists()


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_face_replaces_its_own_picture_and_not_a_data_sets(copy, tmp_path, run, suffix):
    path, checksums = tmp_path / f"face.{suffix}", set()
    for seed in (1, 2):
        assert run(*FACE, seed, "-o", path)[0] == 0
        checksums.add(sha256(path))
    status, _, error = run(*FACE, 1, "-o", next(copy.path.glob(f"images/*/*/*.{suffix}")))
    assert len(checksums) == 2 and status == 1 and "already exists" in error and api.verify(copy.path) == []


def test_a_boundary_or_a_slider_replaces_only_its_like(tmp_path):
    for direction in ([0, 2], [3, 4]):
        export_npy(np.array(direction), tmp_path / "ours.npy")
        SLIDER.save(tmp_path / "ours.json")
    np.save(tmp_path / "theirs.npy", unit := np.load(tmp_path / "ours.npy"))
    assert unit.tolist() == np.float32([[0.6, 0.8]]).tolist()
    (tmp_path / "theirs.json").write_text('{"format": 1}')
    for name, write in (("theirs.npy", lambda path: export_npy(np.ones(2), path)), ("theirs.json", SLIDER.save)):
        before = sha256(tmp_path / name)
        with pytest.raises(api.ExplorerError, match="already exists"):
            write(tmp_path / name)
        assert sha256(tmp_path / name) == before


def test_a_tilde_is_the_home_folder(built, home, run):
    SLIDER.save("~/mine.json")
    shutil.copytree(built.path, home / "set")
    api.convert("~/set", "webdataset", "~/shards")
    assert run("export-boundary", "~/mine.json", "--output=~/mine.npy")[0] == 0
    assert run("pairs", "~/set", "-o", "~/pairs.csv")[0] == 0
    assert {path.name for path in home.iterdir()} == {"mine.json", "mine.npy", "pairs.csv", "set", "shards"}
    assert run("export-boundary", "~/mine.json", "-o", "~draft.npy")[0] == 0 and (home.parent / "~draft.npy").exists()


def test_notes_outlive_a_review_while_the_figures_follow_it(copy):
    def annotated(card):
        card = card.replace("license: other", "license: cc-by-nc-4.0").replace("## How", "Café \\1 notes.\n\n## How")
        return f"{card.rstrip()}\nRight under the table.\n\n| Group | Mine |\n|---|---|\n| a | b |\n"

    copy.card_file.write_text(before := annotated(card_text(copy)), "utf-8-sig", newline="\r\n")
    copy.recipe_file.write_text(recipe := f"# For the spring paper\n{copy.recipe_file.read_text()}")
    published = {"creator": {"@type": "sc:Person", "name": "Ana"}, "datePublished": "2030-01-01", "sameAs": "doi:1"}
    copy.croissant_file.write_text(json.dumps(json.loads(copy.croissant_file.read_bytes()) | published))
    copy.reviews.record([Entry(exported_subjects(copy)["subject"][0], REJECT)])
    api.plan(copy.path)
    api.build(copy.path)

    assert copy.card_file.read_text("utf-8") == annotated(card_text(copy)) != before
    assert copy.recipe_file.read_text() == recipe and not copy.set_aside.exists()
    description, checksum = json.loads(copy.croissant_file.read_bytes()), sha256(copy.metadata_file)
    assert description | published == description and description["distribution"][0]["sha256"] == checksum
    assert description["name"].endswith(checksum[:8])


def test_what_cannot_stay_in_place_is_set_aside(built, copy):
    fresh = card_text(copy)
    for number, content in enumerate((f"{fresh.rstrip()} too few!\n".encode(), fresh.encode() + b"Caf\xe9"), 1):
        copy.card_file.write_bytes(content)
        write_card(copy)
        assert (copy.set_aside / f"{number}/README.md").read_bytes() == content
        assert copy.card_file.read_text("utf-8").startswith(fresh.rstrip() + "\n")
    copy.card_file.write_text("Only mine.\n")
    copy.croissant_file.write_text("{half")
    for write in (write_card, write_card, write_croissant):
        write(copy)
    assert copy.card_file.read_text("utf-8") == f"{fresh}\nOnly mine.\n"
    assert sha256(copy.croissant_file) == sha256(built.croissant_file)
    assert (copy.set_aside / "1/croissant.json").read_text() == "{half"


def test_results_that_no_benchmark_wrote_are_never_removed(copy):
    copy.update_manifest(results=[], result_checksums={})
    before = sorted(copy.results.rglob("*"))
    copy.remove_results()
    assert sorted(copy.results.rglob("*")) == before and copy.metrics_file in before
    assert "no benchmark yet" in results_problem(copy)
