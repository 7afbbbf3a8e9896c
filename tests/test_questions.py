"""Thresholds, ages, galleries and the summary, on simulated embeddings whose answers can be counted directly."""

import numpy as np
import pandas as pd
import pytest

from explorer.core.progress import silent
from explorer.evaluation.cohorts import benchmark
from explorer.evaluation.cohorts.pair_lists import further_pairs, pair_list, read_listed_scores
from explorer.evaluation.cohorts.pairs import Pairs
from explorer.evaluation.cohorts.scored import Scored
from explorer.evaluation.groups import Group
from explorer.evaluation.report.summary import Summary
from explorer.evaluation.results import Results
from explorer.evaluation.search import galleries, search_figures
from explorer.evaluation.systems import Cosines, ScoreFile, System
from measurements.simulated import SIZE, People, cohort_of

AGES, PICTURES, SUBJECTS, THRESHOLD = ["adult", "age_10_13", "age_04_07"], 7, 60, 0.35
EVERYONE = {"gender": "all", "race": "all"}


@pytest.fixture(scope="module")
def pairs():
    return Pairs(cohort_of(SUBJECTS, AGES, PICTURES))


@pytest.fixture(scope="module")
def faces(pairs):
    """[ages, subjects, pictures, values]. Adults are unlike their childhood, and young Asian subjects are alike."""
    rng = np.random.default_rng(0)
    releases = [People(pairs.cohort, rng).release(0.9) for _ in range(2)]
    found = np.stack([releases[age > 0](age)._embeddings for age in range(3)]).reshape(3, SUBJECTS, PICTURES, SIZE)
    found[2, pairs.cohort.subjects["race"] == "asian", :, -1] += 0.5
    found[2, -1, 1] = found[2, 0, 0] + 0.6 * found[2, -1, 0]
    return found / np.linalg.norm(found, axis=3, keepdims=True)


def scorer_of(faces):
    return lambda age: Cosines(faces[age].reshape(-1, SIZE).copy())


@pytest.fixture(scope="module")
def evaluations(pairs, faces):
    return benchmark.evaluate({System("mine", threshold=THRESHOLD): scorer_of(faces)}, pairs, silent, (10, 500))


@pytest.fixture(scope="module")
def results(evaluations):
    return Results(evaluations, ())


@pytest.fixture(scope="module")
def listed(pairs, faces):
    table = pd.concat(pair_list(pairs, scorer_of(faces)), ignore_index=True).astype({"score": float, "mated": bool})
    return table.assign(age_group=table["enrol"].str.split("/").str[1])


def test_a_given_threshold_is_used_and_each_group_gets_its_own(results, listed):
    young = listed[listed["age_group"] == "age_04_07"]
    mated, others = (young.loc[young["mated"] == same, "score"] for same in (True, False))
    row = results.of("deployment", set_at=results.set_at, age_group="age_04_07", **EVERYONE).iloc[0]
    assert [row.fmr, row.fnmr] == pytest.approx([(others >= THRESHOLD).mean(), (mated < THRESHOLD).mean()])
    row = results.of("metrics", age_group="age_04_07", **EVERYONE).iloc[0]
    own, low, high = (row[f"threshold_at_fmr_0.001{end}"] for end in ("", "_low", "_high"))
    assert (
        (others >= own).sum() == len(others) // 1000 and low < own < high and np.isnan(row["threshold_at_fmr_0.0001"])
    )
    assert (mated < own).mean() == pytest.approx(row["fnmr_at_fmr_0.001"])
    curve = results.of("det", age_group="age_04_07", **EVERYONE)
    assert curve["fmr"].tolist() == pytest.approx([(others >= each).mean() for each in curve["threshold"]])


def test_every_pair_of_ages_is_counted_and_says_when_to_enrol_again(results, faces):
    refused = (np.einsum("asv,bspv->absp", faces[:, :, 0], faces[:, :, 1:]).round(5) < THRESHOLD).mean(axis=(2, 3))
    assert results.of("cross_age")["fnmr"].tolist() == pytest.approx(refused.ravel())
    advice = results.of("enrolment", enrol_age_group="age_04_07").iloc[0]
    assert advice[["lasts_to", "enrol_again_by", "frr"]].tolist() == [
        "age_10_13",
        "adult",
        pytest.approx(refused[2, 0]),
    ]


def test_the_whole_gallery_gives_what_plain_searches_do(results, faces):
    scores = np.einsum("spv,gv->spg", faces[2, :, 1:], faces[2, :, 0]).round(5)
    is_own = np.broadcast_to(np.eye(SUBJECTS, dtype=bool)[:, None], scores.shape)
    mated, best = scores[is_own], np.where(is_own, -1, scores).max(axis=2).ravel()
    rows = results.of("search", age_group="age_04_07", **EVERYONE).set_index("gallery_size")
    whole, is_first = rows.loc[SUBJECTS], mated > best
    expected = [is_first.mean(), 1 - (is_first & (mated >= THRESHOLD)).mean(), (best >= THRESHOLD).mean()]
    assert whole[["rank_1", "fnir", "fpir"]].tolist() == pytest.approx(expected) and not is_first.all()
    at = whole["threshold_at_fpir_0.1"]
    assert (best >= at - 1e-6).mean() == pytest.approx(0.1)
    assert whole["fnir_at_fpir_0.1"] == pytest.approx(1 - (is_first & (mated >= at - 1e-6)).mean())
    assert rows["extrapolated"].to_dict() == {10: False, SUBJECTS: False, 500: True} and rows["fpir"].diff().min() > 0
    asian = results.of("search", age_group="age_04_07", race="asian", gallery_size=SUBJECTS)
    assert asian["fpir"].item() == pytest.approx((best >= THRESHOLD)[: 10 * (PICTURES - 1)].mean())


def test_a_gallery_extrapolated_from_a_tenth_of_it_is_near_the_measured_one():
    pairs = Pairs(cohort_of(1200, ["adult"], PICTURES))
    scorer, (references, probes) = People(pairs.cohort, np.random.default_rng(0)).release(1.1)(0), pairs.mated()
    truth, guess = (
        search_figures(galleries(scorer, references[::step, 0], probes[::step], (1200,)).by_size[1200], 1200, 0.45)
        for step in (1, 10)
    )
    for name in ("rank_1", "fpir", "fnir_at_fpir_0.1"):
        assert guess[f"{name}_low"] < truth[name] < guess[f"{name}_high"]
    # Without the extrapolation it would be a tenth.
    assert 0.5 < guess["fpir"] / truth["fpir"] < 2


def test_a_score_file_with_the_further_pairs_gives_the_same_tables(faces, tmp_path):
    pairs, few = Pairs(cohort_of(12, AGES, PICTURES)), faces[:, ::5]
    table = pd.concat([*pair_list(pairs), *further_pairs(pairs, True, True)], ignore_index=True)
    enrol, probe = (
        few.reshape(-1, SIZE)[pairs.cohort.numbers_of(pd.Index(table[side]))] for side in ("enrol", "probe")
    )
    table.assign(score=1 - np.vecdot(enrol, probe).astype(float).round(5)).to_csv(tmp_path / "scores.csv")
    file = ScoreFile(tmp_path / "scores.csv", distances=True)
    systems = {
        System("model"): scorer_of(few),
        System("file", bounds=(-2, 0)): read_listed_scores(file, pairs).__getitem__,
    }
    results = Results(benchmark.evaluate(systems, pairs, silent, (5,)), ())
    for name, figures in (("cross_age", ["fnmr", "fnmr_high"]), ("search", ["rank_1", "fnir", "fpir"])):
        model, closed = (results.of(name, recognizer=each)[figures].to_numpy() for each in ("model", "file"))
        assert len(model) >= 9 and closed == pytest.approx(model)


def test_look_alikes_are_not_those_who_only_share_a_race_and_gender():
    pairs, rng = Pairs(cohort_of(120, AGES[:2], 2), "sparse"), np.random.default_rng(0)
    faces = rng.normal(size=(2, 120, 1, SIZE)) + 0.1 * rng.normal(size=(2, 120, 2, SIZE))
    faces += (np.eye(SIZE)[pairs.cohort.cell_of] * (6 + pairs.cohort.cell_of[:, None]))[:, None]
    correlations = benchmark.PairCorrelations(pairs)
    for index, age in enumerate(AGES[:2]):
        correlations.add(age, scorer_of(faces)(index))
    (row,) = correlations.correlations()
    assert row["correlation_low"] < 0 < row["correlation_high"] < 0.3


def test_the_summary_names_the_worst_group_without_abbreviations(results, evaluations):
    accepted, refused = Summary(results, evaluations, Group("adult")).lines[evaluations[0].system]
    assert accepted.text.startswith("Worst for Asian subjects aged 4–7") and "gap is clear" in accepted.text
    assert "may be chance" in refused.text and "FMR" not in accepted.text + refused.text


def test_scores_at_hand_give_the_reports_errors_and_the_pairs_behind_them(pairs, faces, results, listed):
    found = Scored(System("mine"), scorer_of(faces), pairs)
    errors = found.errors(THRESHOLD)
    assert errors.equals(results.of("deployment", set_at="given")[list(errors)].reset_index(drop=True))
    for mated, between in ((False, (THRESHOLD, 0.5)), (True, (0.5, 0.7))):
        expected = listed[(listed["mated"] == mated) & listed["score"].between(*between)]
        worst = found.pairs(mated, between=between, most=5).merge(expected, on=["enrol", "probe", "score"])
        assert worst["score"].tolist() == expected["score"].sort_values(ascending=mated)[:5].tolist()
    across = found.pairs(True, "age_04_07", race="black", probe_age_group="adult", most=1000)
    assert len(across) == 10 * (PICTURES - 1) and across["probe"].str.contains("adult").all()
