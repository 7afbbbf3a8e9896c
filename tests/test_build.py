import errno
import json
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from explorer import api
from explorer.core.files import sha256, write_arrays
from explorer.dataset.balancing import Cell
from explorer.dataset.candidates import Candidate, as_stored, evaluate, is_duplicate, stored_candidate
from explorer.dataset.card import write_card
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import exported_subjects, read_metadata
from explorer.dataset.plan import status_of
from explorer.dataset.review.audit import audit_of, plan_id
from explorer.dataset.review.records import ACCEPT, REJECT, UNDECIDED, Entry
from explorer.dataset.subjects import read_candidates
from explorer.dataset.workers import Workers
from explorer.editing.anomalies import Flag
from explorer.evaluation.systems import unit_length
from explorer.models.generators.config import GeneratorConfig
from explorer.models.generators.generator import Generator
from explorer.models.generators.mobile_generator import MobileGenerator
from explorer.models.recognition.recognizer import BUILT_IN
from tests.test_recognizers import write_model

ODD = Flag("latent", "It is odd.", "adult")


def contents(folder):
    return {name: sha256(folder.path / name) for name in folder.exported_names() if name != "review.sqlite"}


def kept(folder):
    return read_metadata(folder).drop_duplicates("subject").set_index("subject")


def test_the_export_has_the_documented_layout(built, editor):
    metadata = pd.read_csv(built.path / "metadata.csv")
    assert list(metadata)[:7] == ["file_name", "subject", "seed", "age_group", "variation", "race", "gender"]
    assert len(metadata) == len(list(built.path.glob("images/*/*/*"))) == 3 * 2 * 3
    for row in metadata.itertuples():
        suffix, form = (".jpg", "JPEG") if row.variation == "compressed" else (".png", "PNG")
        assert row.file_name == f"images/{row.age_group}/{row.subject}/{row.variation}{suffix}"
        with Image.open(built.path / row.file_name) as image:
            assert (image.size, image.format) == ((128, 128), form) and "Synthetic" in str(image.info)
    assert "Every image here is synthetic" in built.card_file.read_text(encoding="utf-8")
    assert api.load_recipe(built.path / "recipe.toml") == built.recipe and api.verify(built.path) == []

    row = metadata.iloc[4]
    latent = np.load(built.latents_file(row.subject))[1, 1]
    difference = editor.generator.render(latent, 128).astype(int) - np.asarray(Image.open(built.path / row.file_name))
    assert np.abs(difference).mean() < 3


def test_the_pictures_are_what_their_labels_say(built):
    metadata = read_metadata(built)
    references = metadata[metadata["variation"] == "reference"]
    assert references.query("age_group == 'age_04_07'")["measured_age"].between(3, 8).all()
    assert (references.query("age_group == 'adult'")["measured_age"] > 18).all()
    assert (references["measured_race"] == references["race"]).all() and references["measured_yaw"].abs().max() < 4
    assert metadata.query("variation == 'turned'")["measured_yaw"].between(10, 20).all()


def test_the_benchmark_names_its_recogniser_and_covers_every_group(built):
    metrics = pd.read_csv(built.path / "benchmark/metrics.csv").set_index(["age_group", "gender", "race"])
    assert set(metrics["recognizer"]) == {BUILT_IN} and len(metrics) == 3 * (1 + 2 + 2)
    adults = metrics.loc["adult", "all", "all"]
    assert (adults["mated_count"], adults["non_mated_count"]) == (3 * 2, 3 * 3 * 2)
    assert adults["mated_mean"] > 0.7 > adults["non_mated_mean"]
    assert "small built-in recogniser" in built.report_file.read_text(encoding="utf-8")


def test_a_killed_build_resumes_to_the_same_data_set(built, recipe_file, tmp_path):
    folder = DataSetFolder(tmp_path / "killed")
    options = ["--recipe", recipe_file, "--recognizer", BUILT_IN]
    with subprocess.Popen([sys.executable, "-m", "explorer", "build", folder.path, *options]) as process:
        while process.poll() is None and len(list(folder.path.glob("images/*/*/*.png"))) < 5:
            time.sleep(0.02)
        with pytest.raises(api.ExplorerError, match="Another build"), folder.locked():
            pass
        process.kill()
    assert "not finished" in api.verify(folder.path)[0]
    api.build(folder.path)
    assert contents(folder) == contents(built)


def test_a_full_disk_is_named_and_loses_nothing(built, copy, monkeypatch, run):
    next(copy.path.glob("images/adult/*/turned.png")).unlink()
    write_bytes = Path.write_bytes

    def fail_on_pictures(path, content):
        if "images" in path.parts:
            write_bytes(path, content[:10])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fail_on_pictures)
        status, _, error = run("build", copy.path)
    assert status == 1 and "The disk is full" in error
    assert len(contents(built).items() - contents(copy).items()) == 1
    assert run("build", copy.path)[0] == 0 and contents(copy) == contents(built)


def test_a_build_that_cannot_fit_is_refused_before_it_starts(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: type("Usage", (), {"free": 1000}))
    with pytest.raises(api.ExplorerError, match="disk is too full"):
        api.build(tmp_path / "large")
    assert not (tmp_path / "large").exists()


def test_a_folder_of_other_files_is_never_written_to(tmp_path, run):
    (tmp_path / "README.md").write_text("mine")
    for target, cause in ((tmp_path, "already holds other files"), (tmp_path / "README.md", "is a file")):
        status, _, error = run("build", target)
        assert status == 1 and cause in error
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_another_recipe_or_model_never_mixes_in(built, copy, run):
    assert "differs in seed" in run("build", copy.path, "--seed", 9)[2]
    assert contents(copy) == contents(built)
    copy.update_manifest(models=copy.manifest["models"] | {"attribute-estimator.onnx": "0"})
    assert "different attribute-estimator.onnx" in run("build", copy.path)[2]
    copy.recipe_file.write_text("size = 64")
    assert "was edited" in run("build", copy.path)[2] and copy.recipe_file.read_text() == "size = 64"
    copy.update_manifest(format=99)
    assert "Upgrade" in run("verify", copy.path)[2]


def test_verify_finds_damage_and_a_build_repairs_it(built, copy, run):
    missing, changed, *_ = read_metadata(copy)["file_name"]
    (copy.path / missing).unlink()
    (copy.path / changed).write_text("scribble")
    (copy.path / "images/notes.txt").write_text("mine")
    stray = "images/notes.txt is not part of the data set."
    next(copy.path.glob("latents/*")).write_text("scribble")
    copy.metrics_file.write_text("from another run")
    assert api.verify(copy.path) == [
        *(f"{missing} is missing.", f"{changed} has changed.", stray),
        *("A file in latents/ has changed.", "benchmark/metrics.csv has changed."),
    ]
    assert run("verify", copy.path)[0] == 1
    api.build(copy.path)
    assert api.verify(copy.path) == [] and contents(copy) == contents(built)
    assert (copy.set_aside / "1/images/notes.txt").read_text() == "mine"


DAMAGE = {
    "byte order mark": lambda table: b"\xef\xbb\xbf" + table,
    "semicolons": lambda table: table.replace(b",", b";").replace(b"\n", b"\r\n"),
    "scientific seeds": lambda table: re.sub(rb",(\d)(\d\d)\d{5,},", rb",\1.\2E+09,", table),
    "UTF-16": lambda table: table.decode().encode("utf-16"),
    "cut in a row": lambda table: table[:-9],
    "cut after a row": lambda table: b"".join(table.splitlines(keepends=True)[:-1]),
    "empty": lambda table: b"",
}


@pytest.mark.parametrize("has_checksum", [True, False])
def test_a_damaged_table_of_subjects_is_named_and_restored_and_nothing_is_lost(built, copy, run, has_checksum):
    if not has_checksum:
        copy.update_manifest(subjects_sha256=None)
    assert api.verify(copy.path) == []
    copy.reviews.record_audit(plan_id(copy), "any", True, "")
    copy.subjects_file.unlink()
    assert "subjects.csv is missing" in api.verify(copy.path)[0]
    for damage in reversed(DAMAGE.values()):
        copy.subjects_file.write_bytes(edited := damage(built.subjects_file.read_bytes()))
        for command in ("verify", "benchmark"):
            status, _, error = run(command, copy.path)
            assert status == 1 and f"subjects.csv {'was edited, cut short or saved' if edited else 'is empty'}" in error
    copy.metadata_file.write_text("my own columns")
    api.build(copy.path)
    assert contents(copy) == contents(built) and audit_of(copy).poor == 1
    assert (copy.set_aside / "1/subjects.csv").read_bytes() == edited
    assert (copy.set_aside / "1/metadata.csv").read_text() == "my own columns"


def test_verify_loads_no_inference_runtime(built):
    program = (
        "import sys, explorer.cli\ntry: explorer.cli.main()\n"
        "finally: print({'openvino', 'torch', 'onnxruntime'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", program, "verify", built.path], capture_output=True, check=True)
    assert done.stdout.split()[-2:] == [b"whole.", b"set()"]


def test_verify_finds_broken_balance(copy):
    copy.metadata_file.write_text(copy.metadata_file.read_text().replace(",female,", ",male,"))
    assert "has changed since it was exported" in api.verify(copy.path)[0]
    copy.update_manifest(exported=copy.manifest["exported"] | {"metadata_sha256": sha256(copy.metadata_file)})
    assert api.verify(copy.path) == ["The subjects are not balanced as the recipe asks."]
    api.build(copy.path)
    assert api.verify(copy.path) == []


def test_a_rejected_subject_is_replaced_in_its_cell_and_the_rest_are_left_alone(built, copy):
    before = kept(copy)
    rejected, *others = before.index
    copy.reviews.record([Entry(others[0], ACCEPT)])
    assert api.verify(copy.path) == []
    copy.reviews.record([Entry(rejected, REJECT)])
    with pytest.raises(api.ExplorerError, match=r"review .* has changed"):
        api.benchmark(copy.path)
    untouched = {path: path.stat().st_mtime_ns for path in copy.path.glob(f"images/*/{others[0]}/*")}

    api.build(copy.path)
    (replacement,) = set(kept(copy).index) - set(others)
    assert replacement != rejected and not [name for name in contents(copy) if rejected in name]
    assert kept(copy).loc[replacement, ["race", "gender"]].tolist() == before.loc[rejected, ["race", "gender"]].tolist()
    assert {path: path.stat().st_mtime_ns for path in untouched} == untouched and api.verify(copy.path) == []

    copy.reviews.record([Entry(rejected, UNDECIDED)])
    api.build(copy.path)
    assert contents(copy) == contents(built)


@pytest.mark.parametrize(
    ("flags", "decision", "status"),
    [([], None, "kept"), ([], REJECT, "rejected"), ([ODD], None, "anomaly"), ([ODD], ACCEPT, "kept")],
)
def test_who_is_kept(flags, decision, status):
    assert status_of(Candidate("s1", 1, "white", "male", "white", 0, "", 0.5, flags), decision) == status


def test_flags_keep_their_age_in_a_candidate_of_either_release(copy):
    flags = [ODD, Flag("missed", "Age 20+: is only text here.", "age_04_07")]
    candidate = Candidate("s1", 1, "white", "male", "white", 0, "", 1.1, flags)
    write_arrays(copy.candidate_file("s1"), **as_stored(candidate))
    assert stored_candidate(copy, "s1") == candidate

    reasons = ["Age 20+: It is odd.", "Age 4–7: Age 20+: is only text here."]
    released = {name: value for name, value in vars(candidate).items() if name != "flags"} | {"reasons": reasons}
    write_arrays(copy.candidate_file("s2"), candidate=json.dumps(released))
    assert stored_candidate(copy, "s2").flags == [flag._replace(kind="unknown") for flag in flags]
    assert stored_candidate(copy, "s2").reasons == candidate.reasons == " ".join(reasons)


@pytest.mark.parametrize(("preset", "limit"), [("paper", 0.54), ("study", 0.8)])
def test_adults_are_duplicates_from_a_limit(preset, limit):
    for nearest in (0.2, limit - 0.001, limit):
        adults = np.array([[0.1, 0.9], [nearest, 0.6]])
        assert is_duplicate(np.array([1.0, 0.0]), adults, api.load_recipe(preset)) is (nearest == limit)


def test_a_duplicate_gets_no_children_until_its_twin_is_gone(built, tmp_path):
    row, saved = exported_subjects(built).iloc[0], tmp_path / "candidate.npz"
    arguments = (Workers(GeneratorConfig()), built.recipe, int(row.seed), Cell(row.race, row.gender))
    twin = built.candidate_array(row.subject, "embedding")[None]
    candidate, arrays = evaluate(*arguments, twin, saved)
    assert candidate.filtered == "duplicate" and "latents" not in arrays
    candidate, arrays = evaluate(*arguments, twin[:0], saved)
    assert not candidate.filtered
    assert arrays["latents"] == pytest.approx(built.candidate_array(row.subject, "latents"), abs=0.02)


def test_duplicates_are_the_same_whether_or_not_their_children_were_made(built, copy, tmp_path, monkeypatch):
    adults = np.stack([built.candidate_array(name, "embedding") for name in exported_subjects(built)["subject"]])
    monkeypatch.setattr("explorer.dataset.candidates.SAME_PERSON", np.triu(adults @ adults.T, 1).max() - 0.001)
    again, afresh = api.plan(copy.path), api.plan(tmp_path / "afresh", built.recipe)
    assert again.equals(afresh) and "duplicate" in set(again["status"])


def test_a_second_recogniser_renders_nothing_and_is_remembered(copy, tmp_path, monkeypatch, run):
    monkeypatch.delattr(Generator, "render_many")
    write_model(tmp_path / "mine.onnx")
    status, out, _ = run("benchmark", copy.path, "--recognizer", BUILT_IN, "--recognizer", tmp_path / "mine.onnx")
    assert status == 0 and "mine" in out and BUILT_IN in out
    assert set(api.benchmark(copy.path)["recognizer"]) == {BUILT_IN, "mine"}
    assert not any(str(tmp_path).encode() in (copy.path / name).read_bytes() for name in copy.exported_names())


def test_exact_rendering_draws_the_same_subjects_with_the_whole_network(recipe, built, tmp_path):
    api.build(tmp_path / "exact", recipe.changed(rendering="exact"), [BUILT_IN])
    folder = DataSetFolder(tmp_path / "exact")
    assert exported_subjects(folder).equals(exported_subjects(built))
    row = read_metadata(folder).iloc[0]
    whole = MobileGenerator(parallel=True, exact=True).render(np.load(folder.latents_file(row.subject))[0, 0], 128)
    assert np.array_equal(Image.open(folder.path / row.file_name), whole)
    assert not np.array_equal(Image.open(built.path / row.file_name), whole)


def test_results_do_not_depend_on_how_much_is_held_at_once(built, copy, monkeypatch):
    monkeypatch.setattr("explorer.dataset.metadata.SUBJECTS_A_PART", 2)
    api.benchmark(copy.path)
    assert contents(copy) == contents(built) and api.verify(copy.path) == []


def test_embeddings_kept_from_the_export_are_those_of_its_files(built, copy):
    shutil.rmtree(copy.work / "embeddings")
    api.benchmark(copy.path)
    kept = list((built.work / "embeddings").rglob("*.npz"))
    assert len(kept) == 6
    for path in kept:
        with np.load(path) as exported, np.load(copy.path / path.relative_to(built.path)) as read:
            assert exported["embeddings"] == pytest.approx(unit_length(read["embeddings"]), abs=1e-6)


def test_planning_again_screens_no_seed(built, copy, monkeypatch):
    monkeypatch.delattr("explorer.dataset.sampling.Sampler._screen")
    api.plan(copy.path)
    assert contents(copy) == contents(built)


def test_the_card_counts_a_measured_race_that_the_recipe_lacks(copy):
    metadata = pd.read_csv(copy.metadata_file).assign(measured_race="indian", measured_gender="male")
    metadata.to_csv(copy.metadata_file, index=False)
    copy.update_manifest(exported=copy.manifest["exported"] | {"metadata_sha256": sha256(copy.metadata_file)})
    write_card(copy)
    rows = [line for line in copy.card_file.read_text(encoding="utf-8").splitlines() if line.startswith("| 20+ |")]
    assert [row.split(" | ")[4] for row in rows] == ["0 of 2", "0 of 1"]


def test_the_published_edits_can_be_chosen(recipe, built, tmp_path):
    api.plan(tmp_path / "study", recipe.changed(edits="straight", screening=3, subjects=2))
    folder = DataSetFolder(tmp_path / "study")
    subject = read_candidates(folder).query("status == 'kept'")["subject"].iloc[0]
    adult, child = folder.candidate_array(subject, "latents")[:, 0]
    normal = api.Editor().space.boundaries["age"].normal
    assert (adult - child) @ normal == pytest.approx(np.linalg.norm(adult - child), rel=1e-4)
    assert not folder.metadata_file.exists()
