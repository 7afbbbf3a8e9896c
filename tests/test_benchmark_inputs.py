"""The benchmark's other inputs and outputs: photographs, detectors, a folder of its own, and groups in score files."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from explorer import api
from explorer.core.files import files_under
from explorer.dataset.metadata import LANDMARK_COLUMNS
from explorer.models.recognition.recognizer import BUILT_IN
from explorer.photos.collection import photographs
from explorer.photos.names import age_group_of

PEOPLE, EVERYONE = 40, "gender == 'all' and race == 'all'"
FLAT = api.Function(lambda image: image[0, :, 0] - 128.0, "flat", aligned=False)


@pytest.fixture(autouse=True)
def undrawn(built, monkeypatch):
    """Drawing would be most of these tests' time."""
    monkeypatch.setattr("explorer.evaluation.report.canvas.saved", lambda figure, form: b"")


def state(folder):
    return {path: path.stat().st_mtime_ns for path in files_under(folder)}


@pytest.fixture(scope="module")
def album(tmp_path_factory):
    """Stripes stand for faces. Each person has two pictures as an adult, and half have one aged 5 too."""
    folder, rng, rows = tmp_path_factory.mktemp("album"), np.random.default_rng(0), []
    for person in range(PEOPLE):
        face = rng.normal(size=32)
        for age in (30, 31, 5)[: 2 + person % 2]:
            stripes = np.uint8(np.clip(128 + 25 * (face + rng.normal(size=32) * (0.4 + 2 * (age == 5))), 0, 255))
            Image.fromarray(np.tile(stripes, (32, 1))).save(folder / f"{person}-{age}.png")
            rows.append((f"{person}-{age}.png", f"p{person}", age, "East Asian" if person < 20 else "Māori", *stripes))
    table = pd.DataFrame(rows).rename(columns=dict(enumerate(["file", "person", "age", "race"])))
    table.iloc[:, :4].to_csv(folder / "labels.csv", index=False)
    shutil.copy(folder / "0-30.png", folder / "unlisted.png")
    return folder, table


def test_photographs_get_the_same_report_with_no_face_and_are_only_read(album, tmp_path):
    (folder, table), before = album, state(album[0])
    embeddings = table.iloc[:, 4:] - 128.0
    embeddings.set_axis(table["file"].rename("file_name")).to_csv(tmp_path / "table.csv")
    systems = [FLAT, api.EmbeddingFile(tmp_path / "table.csv")]
    metrics = api.benchmark(folder, systems, output=tmp_path / "out", threshold=0.5, gallery_sizes=[10])
    unit = embeddings.to_numpy() / np.linalg.norm(embeddings, axis=1, keepdims=True)
    scores, is_same = unit @ unit.T, np.equal.outer(*[table["person"].to_numpy()] * 2)
    is_adult, is_child = (table["age"] > 20).to_numpy(), (table["age"] == 5).to_numpy()
    adults = metrics.query(f"age_group == 'adult' and {EVERYONE}")
    assert adults["mated_count"].tolist() == [PEOPLE] * 2 and set(metrics["race"]) == {"all", "asian", "māori"}
    rates = pd.read_csv(tmp_path / "out/deployment.csv").query(
        f"set_at == 'given' and age_group == 'adult' and {EVERYONE}"
    )
    expected = (scores >= 0.5)[np.outer(is_adult, is_adult) & ~is_same].mean()
    assert rates["fmr"].tolist() == pytest.approx([expected] * 2, rel=1e-5) and expected > 0
    across = pd.read_csv(tmp_path / "out/cross_age.csv").query("enrol_age_group == 'age_04_07'")
    assert across["fnmr"].tolist() == pytest.approx([(scores < 0.5)[np.outer(is_child, is_adult) & is_same].mean()] * 2)
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "image/jpeg" not in page and "unlisted.png is not in the table" in page and state(folder) == before
    assert not list(tmp_path.glob("out/paper/highest*"))


def test_one_unlabelled_photograph_a_person_gives_the_false_matches_alone(album, tmp_path):
    for path in album[0].glob("*-30.png"):
        shutil.copy(path, (tmp_path / "loose").mkdir(exist_ok=True) or tmp_path / "loose")
    shutil.copy(tmp_path / "loose/0-30.png", tmp_path / "loose/copy.png")
    (row,) = api.benchmark(tmp_path / "loose", FLAT, output=tmp_path / "out", show_faces=True).to_dict("records")
    assert (row["age_group"], row["mated_count"], row["non_mated_count"]) == ("all", 0, PEOPLE * (PEOPLE - 1) // 2)
    assert np.isnan(row["eer"]) and 0 < row["threshold_at_fmr_0.01"] < 1
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "only false matches" in page and "is a copy of" in page and "image/jpeg" in page


def test_a_table_of_bands_needs_no_people_unless_folders_might_be_people(album, tmp_path):
    bands = {"0-2": "age_00_02", "3-9": "age_03_09", "more than 70": "adult", "16": "age_16_20", "0.5": "age_00_01"}
    rows = pd.DataFrame({"file": [f"{person}-30.png" for person in range(5)], "age": list(bands)})
    rows.to_csv(tmp_path / "bands.csv", index=False)
    with photographs(album[0], tmp_path / "bands.csv", for_groups=True) as entries:
        labels = {entry.name: entry.label for entry in entries}
    assert [age_group_of(labels[name]) for name in rows["file"]] == list(bands.values())
    for name in ("ana", "bo"):
        shutil.copytree(album[0], tmp_path / "people" / name, ignore=shutil.ignore_patterns("*.csv"))
    (tmp_path / "people/ages.csv").write_text("file,age\nana/0-30.png,3\nbo/0-30.png,4\n")
    with pytest.raises(api.ExplorerError, match="Add a person column"):
        api.benchmark(tmp_path / "people", FLAT, output=tmp_path / "out")


def test_an_output_folder_leaves_the_data_set_as_it_was_and_holds_every_figure(copy, album, tmp_path):
    shutil.rmtree(copy.work / "embeddings")
    before, out = state(copy.path), tmp_path / "out"
    middle = np.array([[11, 13], [21, 13], [16, 18], [12, 23], [20, 23]])
    api.benchmark(
        copy.path, f"mine={BUILT_IN}", output=out, real=album[0], detector=lambda image: middle * len(image) / 32
    )
    assert state(copy.path) == before
    both = pd.read_csv(out / "real.csv").query(f"age_group == 'adult' and {EVERYONE}").set_index("faces")
    assert both["subjects"].to_dict() == {"synthetic": 3, "real": PEOPLE} and set(both["recognizer"]) == {"mine"}
    ages = pd.read_csv(out / "real.csv")["age_group"]
    assert ages[ages != ages.shift()].tolist() == ["adult", "age_04_07", "all"]
    page, document = ((out / name).read_text(encoding="utf-8") for name in ("report.html", "paper/report.tex"))
    named = set(re.findall(r'\\(?:input|includegraphics)\{"?([^"}]+)', document))
    assert named == {path.name for path in (out / "paper").iterdir()} - {"report.tex"}
    assert sum(name.endswith(".pdf") for name in named) == page.count("image/svg") + page.count('class="pairs"')
    assert sum(name.endswith(".tex") for name in named) == page.count("<table") + 1
    assert page.index("one sitting") < page.index("Who is served worst") < page.index("cannot say") < page.index("FMR")


def test_a_detectors_failures_are_counted_by_group(copy, capsys):
    rows = pd.read_csv(copy.metadata_file)
    is_missed = (rows["age_group"] == "age_04_07") & (rows["race"] == "white")
    stored = rows[LANDMARK_COLUMNS].to_numpy().reshape(-1, 5, 2)
    answers = iter(None if missed else face for missed, face in zip(is_missed, stored, strict=True))
    metrics = api.benchmark(copy.path, [BUILT_IN, FLAT], detector=lambda image: next(answers))
    found = pd.read_csv(copy.results / "detection.csv").query("gender == 'all'").set_index(["age_group", "race"])
    assert found.loc["age_04_07", "failure_to_detect"].to_dict() == pytest.approx(
        {"all": 1 / 3, "asian": 0, "white": 1}, rel=1e-5
    )
    whole = metrics.query(f"age_group == 'all' and {EVERYONE}").set_index("recognizer")
    assert whole["failed_pictures"].to_dict() == {BUILT_IN: 3, "flat": 0}
    with pytest.raises(api.ExplorerError, match="five"):
        api.benchmark(copy.path, detector=lambda image: [0, 0, 50, 50])


def test_the_first_system_on_the_command_line_is_the_baseline(copy, run, tmp_path):
    pd.DataFrame(np.eye(18) + 1, pd.read_csv(copy.metadata_file)["file_name"]).to_csv(tmp_path / "table.csv")
    systems = "--embeddings", f"v1={tmp_path / 'table.csv'}", "--recognizer", f"v2={BUILT_IN}"
    assert run("benchmark", copy.path, *systems, "--detector", "built-in", "-o", tmp_path / "out")[0] == 0
    rows = pd.read_csv(tmp_path / "out/regressions.csv")
    assert set(rows["baseline"] + rows["recognizer"]) == {"v1v2"}
    assert not pd.read_csv(tmp_path / "out/detection.csv")["undetected"].any()


def test_options_that_do_not_fit_are_refused_before_anything_is_written(copy, album, run, tmp_path):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/metrics.csv").write_text("mine")
    before, out = state(tmp_path), ("-o", tmp_path / "out")
    for arguments, cause in (
        ([album[0]], "name a folder for the results with -o"),
        ([album[0], "-o", album[0] / "out"], "only read"),
        ([album[0], *out, "--pairs", "sparse"], "--pairs does not apply"),
        ([copy.path, "-o", copy.path / "out"], "only read"),
        ([copy.path, "-o", tmp_path / "taken"], "already holds other files"),
        ([copy.path, *out, "--gallery-size", "1"], "from 2 to"),
        ([copy.path, *out, "--real", album[0], "--scores", copy.metadata_file], "takes models and functions"),
    ):
        status, _, error = run("benchmark", *arguments, "--recognizer", BUILT_IN)
        assert status == 1 and cause in error
    assert state(tmp_path) == before


def test_a_score_file_is_broken_down_by_its_group_columns(run, tmp_path):
    rng, people = np.random.default_rng(0), np.indices((40, 40)).reshape(2, -1)
    table = pd.DataFrame({"enrol_subject": people[0], "probe_subject": people[1], "trial": range(1600)})
    table["enrol_race"], table["probe_race"] = np.where(people < 20, "a", "b")
    table["Camera"], is_mated = rng.choice(["near", "far"], 1600), np.equal(*people)
    table["kind"], table["score"] = is_mated, rng.normal(size=1600) + 4 * is_mated + (people >= 20).all(axis=0)
    table.to_csv(tmp_path / "scores.csv", index=False)
    found = api.scores(tmp_path / "scores.csv", threshold=2)
    assert list(found["groups"]) == ["race", "camera"] and found["unused_columns"] == ["trial", "kind"]
    own = table.query("enrol_race == probe_race == 'b'")
    own.to_csv(tmp_path / "own.csv", index=False)
    group, alone = found["groups"]["race"]["b"], api.scores(tmp_path / "own.csv")
    assert [group[name] for name in ("eer", "threshold_at_fmr")] == [alone["eer"], alone["threshold_at_fmr"]]
    assert group["at_threshold"]["fmr"] == pytest.approx((own.query("not kind")["score"] >= 2).mean())
    table.assign(score=-table["score"]).to_csv(tmp_path / "distances.csv", index=False)
    printed = run("scores", tmp_path / "distances.csv", "--distances", "--threshold", "-2", "--by", "race")[1]
    assert f"threshold -2: FMR {found['at_threshold']['fmr']:.3%}" in printed and "camera" not in printed
    assert "Did you mean race?" in run("scores", tmp_path / "scores.csv", "--by", "raec")[2]
