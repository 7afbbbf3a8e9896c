"""Functions and closed systems, through the commands and the API."""

import numpy as np
import pandas as pd
import pytest

from explorer import api
from explorer.dataset.embeddings import PICTURE_COLUMNS, embed_pictures
from explorer.dataset.metadata import read_metadata
from explorer.models import store
from explorer.models.recognition.loading import load_recognizer
from explorer.models.recognition.recognizer import BUILT_IN, built_in_path
from explorer.studies.children.preprocessing import preprocessing_warnings

RATES = ["eer", "eer_low", "eer_high", "mated_count", "non_mated_count", "mated_failed", "non_mated_failed"]


@pytest.fixture(autouse=True)
def undrawn(built, monkeypatch):
    """Drawing would be most of these tests' time."""
    monkeypatch.setattr("explorer.evaluation.report.canvas.saved", lambda figure, form: b"")


@pytest.fixture(scope="module")
def embeddings(built):
    rows = read_metadata(built, PICTURE_COLUMNS)
    return pd.DataFrame(embed_pictures(built, load_recognizer(BUILT_IN), rows), rows["file_name"])


@pytest.fixture(scope="module")
def scored(built, embeddings, tmp_path_factory):
    """The pair list as a closed system would give it back, in its own order and on its own scale."""
    path = tmp_path_factory.mktemp("pairs") / "pairs.csv"
    count = api.write_pairs(built.path, path)
    pairs = pd.read_csv(path)
    cosines = (embeddings.loc[pairs["enrol"]].to_numpy() * embeddings.loc[pairs["probe"]].to_numpy()).sum(axis=1)
    assert len(pairs) == count == 2 * (6 + 18)
    return pairs.assign(score=100 * cosines).sample(frac=1, random_state=0)


def figures(metrics, columns):
    return {name: rows[columns].to_numpy(float) for name, rows in metrics.groupby("recognizer", sort=False)}


def test_every_way_in_gives_the_same_figures(copy, embeddings, scored, tmp_path):
    scored.assign(enrol="C:\\set\\" + scored["enrol"].str.replace("/", "\\")).to_csv(
        tmp_path / "vendor.csv", sep=";", decimal=","
    )
    scored.assign(score=100 - scored["score"]).to_csv(tmp_path / "distances.csv")
    scored[["enrol_subject", "probe_subject", "probe", "score"]].to_csv(
        tmp_path / "bob.txt", sep=" ", header=False, index=False
    )
    (3 * embeddings[::-1]).assign(quality=90, eye_1=40).to_csv(tmp_path / "table.csv")
    np.savez(tmp_path / "arrays.npz", file_name=list(embeddings.index), embeddings=embeddings)
    systems = [BUILT_IN, load_recognizer(BUILT_IN).embed, api.ScoreFile(tmp_path / "distances.csv", distances=True)]
    systems += [api.ScoreFile(tmp_path / name) for name in ("vendor.csv", "bob.txt")]
    systems += [api.EmbeddingFile(tmp_path / name) for name in ("table.csv", "arrays.npz")]
    found = figures(api.benchmark(copy.path, systems), [*RATES, "d_prime"])
    assert list(found) == [BUILT_IN, "embed", "distances", "vendor", "bob", "table", "arrays"]
    assert all(each == pytest.approx(found[BUILT_IN], rel=2e-3, nan_ok=True) for each in found.values())

    (copy.results / "paper/mine.tex").write_text("mine")
    assert set(api.benchmark(copy.path)["recognizer"]) == {BUILT_IN}
    assert not list(copy.results.glob("paper/*vendor*")) and (copy.results / "paper/mine.tex").exists()


@pytest.mark.parametrize("form", ["bob", "pyeer"])
def test_written_scores_come_back_as_the_same_system(copy, run, tmp_path, form):
    assert run("benchmark", copy.path, "--pairs", "exhaustive", "--write", form, tmp_path / "out")[0] == 0
    before, (written,) = pd.read_csv(copy.metrics_file), (tmp_path / "out").iterdir()
    assert api.scores(written)["non_mated_count"] == before["non_mated_count"].max() == 2 * 3 * 9
    assert "not in the study pair list" in run("benchmark", copy.path, "--pairs", "study", "--scores", written)[2]
    assert run("benchmark", copy.path, "--scores", written)[0] == 0
    columns = [*RATES, "mated_mean", "non_mated_std"]
    assert pd.read_csv(copy.metrics_file)[columns].equals(before[columns])


def test_failures_are_counted_by_group_however_they_are_given(copy, embeddings, scored, tmp_path, capsys):
    lost = (
        read_metadata(copy)
        .query("age_group == 'age_04_07' and race == 'white' and variation == 'turned'")["file_name"]
        .item()
    )
    involved = (scored[["enrol", "probe"]] == lost).any(axis=1)
    scored[~involved].to_csv(tmp_path / "omitted.csv")
    scored.assign(score=scored["score"].astype(object).mask(involved, "FTE")).to_csv(tmp_path / "marked.csv")
    embeddings.drop(lost).to_csv(tmp_path / "table.csv")
    answers = iter(None if name == lost else row for name, row in embeddings.iterrows())
    systems = [api.ScoreFile(tmp_path / "omitted.csv"), api.ScoreFile(tmp_path / "marked.csv")]
    systems += [
        api.EmbeddingFile(tmp_path / "table.csv"),
        api.Function(lambda _: next(answers), "whole", aligned=False),
    ]
    metrics = api.benchmark(copy.path, systems)

    by_race = metrics[metrics["age_group"] == "age_04_07"].query("gender == 'all'").set_index("race")
    assert (by_race.loc["all", ["failed_pictures", "mated_failed", "non_mated_failed"]] == [1, 1, 4]).all(axis=None)
    assert (by_race.loc["white", "failure_rate"] == 1 / 3).all() and not by_race.loc["asian", "failed_pictures"].any()
    assert (by_race.loc["all", "mated_count"] == 6).all() and (by_race.loc["all", "eer_with_failures"] >= 1 / 12).all()
    assert "omitted failed on 1 pictures and 5 comparisons" in capsys.readouterr().err
    page = copy.report_file.read_text(encoding="utf-8")
    assert "Failures by age and race" in page and "FRR %" in page and "<b>whole.</b> It was given whole" in page


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda rows: rows[1:], "lacks 1 of the pairs"),
        (lambda rows: pd.concat([rows, rows[:1]]), "line 50: this pair was scored before"),
        (lambda rows: rows[rows["enrol"].str.contains("adult")], "no scores for the age group 4–7"),
        (lambda rows: rows.assign(enrol=rows["enrol"].str.replace("/s", "/t")), "not a picture of this data set"),
        (lambda rows: rows[["mated", "score"]], "should name the enrol and probe picture"),
        (lambda rows: rows.assign(score=-rows["score"]), "If they are distances"),
        (lambda rows: rows.assign(score=np.nan), "no mated scores"),
    ],
)
def test_scores_that_do_not_fit_are_refused_and_the_report_is_kept(built, copy, run, scored, tmp_path, spoil, cause):
    spoil(scored).to_csv(tmp_path / "vendor.csv")
    status, _, error = run("benchmark", copy.path, "--scores", tmp_path / "vendor.csv")
    assert status == 1 and cause in error and copy.report_file.read_bytes() == built.report_file.read_bytes()


def test_bad_embeddings_and_functions_are_refused(copy, embeddings, tmp_path):
    pd.concat([embeddings, embeddings[:1]]).to_csv(tmp_path / "twice.csv")
    embeddings.mask(embeddings == embeddings.iloc[2, 5]).to_csv(tmp_path / "gap.csv")
    np.savez(tmp_path / "objects.npz", file_name=embeddings.index.to_numpy(object), embeddings=embeddings)
    for system, cause in (
        (api.EmbeddingFile(tmp_path / "twice.csv"), "line 20: this picture was given before"),
        (api.EmbeddingFile(tmp_path / "gap.csv"), "line 4: this embedding lacks"),
        (api.EmbeddingFile(tmp_path / "objects.npz"), "not of objects"),
        (lambda crop: crop, "one row of numbers"),
        (lambda crop: None, "failed on every picture"),
        (5, "a name, a path or a function"),
    ):
        with pytest.raises(api.ExplorerError, match=cause):
            api.benchmark(copy.path, [system])


def test_a_pair_list_replaces_no_file_and_has_a_limit(built, run, tmp_path, monkeypatch):
    (tmp_path / "pairs.csv").write_text("scores from the vendor")
    assert "already exists" in run("pairs", built.path, "-o", tmp_path / "pairs.csv")[2]
    monkeypatch.setattr("explorer.evaluation.cohorts.pairs.MOST_LISTED", 30)
    assert "--pairs sparse" in run("pairs", built.path, "-o", tmp_path / "new.csv")[2]
    assert run("pairs", built.path, "-o", tmp_path / "new.csv", "--pairs", "sparse")[0] == 0


def test_the_wrong_scale_is_noticed_and_the_right_one_is_among_those_named(copy, monkeypatch):
    monkeypatch.setattr("explorer.studies.children.preprocessing.FEWEST_SUBJECTS", 3)
    (warning,) = preprocessing_warnings(copy, load_recognizer(f"{built_in_path()}:0..255"))
    assert "wrong preprocessing" in warning and warning.count(":0..255") == 1
    assert ":rgb:-1..1 or " in warning and "cannot tell apart" in warning


def test_a_manifest_cannot_have_other_files_removed(copy):
    copy.update_manifest(results=["../metadata.csv", "paper/../../subjects.csv", str(copy.subjects_file)])
    api.benchmark(copy.path)
    assert api.verify(copy.path) == []


def test_the_report_says_that_no_detector_ran(built):
    assert "failures to detect were not measured" in built.report_file.read_text(encoding="utf-8")


def test_a_file_that_only_has_the_name_of_a_result_is_never_lost(copy):
    def mine(crop):
        return crop[::8, ::8].ravel() - crop.mean()

    (path := copy.results / "paper/det-age-mine.pdf").write_text("mine")
    copy.report_file.write_text("edited")
    with pytest.raises(api.ExplorerError, match=r"det-age-mine\.pdf already exists"):
        api.benchmark(copy.path, mine)
    assert path.read_text() == "mine" and copy.metrics_file.exists()
    api.benchmark(copy.path)
    assert (copy.set_aside / "1/benchmark/report.html").read_text() == "edited" and api.verify(copy.path) == []


def test_a_data_set_keeps_its_pairs(copy, scored, tmp_path):
    api.benchmark(copy.path, pairs="sparse")
    # As version 0.2.2 left it.
    copy.update_manifest(pairs=None)
    assert api.write_pairs(copy.path, tmp_path / "pairs.csv") == 2 * (6 + 6)
    scored.to_csv(tmp_path / "vendor.csv")
    api.benchmark(copy.path, api.ScoreFile(tmp_path / "vendor.csv"), pairs="study")
    assert set(api.build(copy.path)["pairs"]) == {"sparse"}


def test_a_fallback_is_not_remembered(copy, monkeypatch):
    def offline(*_, **__):
        raise store.DownloadError("There is no network.")

    monkeypatch.setattr(store, "fetch", offline)
    copy.recognizers_file.unlink()
    assert set(api.benchmark(copy.path)["recognizer"]) == {BUILT_IN} and not copy.recognizers_file.exists()
