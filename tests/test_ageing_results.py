"""The study's arithmetic, on embeddings whose drift with the years is known."""

import numpy as np
import pandas as pd
import pytest

from explorer.core.progress import silent
from explorer.evaluation.findings import findings
from explorer.evaluation.systems import System
from explorer.studies.ageing import agers
from explorer.studies.ageing.evaluation import AgeingEvaluation, evaluate
from explorer.studies.ageing.findings import CLAIMS, advise
from explorer.studies.ageing.folder import AGES
from explorer.studies.ageing.pairs import all_series


def table(people, ages):
    rows = [(f"p{n}", age, ("female", "male")[n % 2]) for n in range(people) for age in ages]
    found = pd.DataFrame(rows, columns=["person", "age", "gender"]).assign(race="white", age_from="label")
    return found.assign(status=np.where(found["age"] <= 30, "aged", "not_selected"))


def study(drift, people=300, spread=0.6, failing=()):
    """`drift` gives the noise that so many years add."""
    rng, photographs = np.random.default_rng(0), table(people, (20, 21, 61))
    own = rng.normal(size=(people, 1, 64)).repeat(3, axis=0) + spread * rng.normal(size=(3 * people, 1, 64))
    noise = np.array([0, 0, *(drift(age - 20) for age in AGES)])[:, None] * rng.normal(size=(3 * people, 9, 64))
    embeddings = (own + noise) / np.linalg.norm(own + noise, axis=-1, keepdims=True)
    embeddings[:, list(failing)] = 0
    evaluation = AgeingEvaluation(System("x"), embeddings, photographs)
    evaluate([evaluation], photographs, silent)
    return evaluation, embeddings, [row["verdict"] for row in findings(evaluation, CLAIMS)]


def enrolment(evaluation, tolerance):
    advise(evaluation, tolerance)
    return evaluation.tables["enrolment"][-1]


def test_pairs_are_of_the_right_people_and_years():
    photographs = table(6, (22, 27, 58))
    people, ages = photographs["person"].to_numpy(), photographs["age"].to_numpy()
    curves = {(each.ageing, each.years): each for each in all_series(photographs)}
    original = curves["original", 0]
    assert (
        original.mated_pairs.shape == (2, 12)
        and (people[original.mated_pairs[0]] == people[original.mated_pairs[1]]).all()
    )
    assert (
        len(set(map(frozenset, original.non_mated_pairs.T.tolist())))
        == original.non_mated_pairs.shape[1]
        == 12 * 11 // 2 - 6
    )
    assert (people[original.non_mated_pairs[0]] != people[original.non_mated_pairs[1]]).all()
    longest, older = curves["synthetic", 60], curves["synthetic", 20]
    assert set(ages[longest.mated_pairs[1]]) == {22}
    assert [AGES[index - 2] for index in older.picture[:2]] == [40, 50]
    assert {key[1]: each.mated_pairs.shape[1] for key, each in curves.items() if key[0] == "real"} == {
        10: 6,
        30: 6,
        40: 6,
    }


def test_the_published_pattern_is_held_and_counted_by_hand():
    evaluation, embeddings, verdicts = study(lambda years: {30: 1.0, 40: 1.9, 50: 2.5, 60: 3}.get(years, 0.1))
    assert verdicts == ["held"] * 5
    metrics = pd.DataFrame(evaluation.tables["metrics"]).query("gender == race == 'all'").set_index(["ageing", "years"])
    first, second = embeddings[0::3], embeddings[1::3]
    scores = [np.vecdot(enrolled[:, 0], probe[:, 6]) for enrolled, probe in ((first, second), (second, first))]
    assert metrics.loc[("synthetic", 40), "fnmr"] == pytest.approx(np.mean(np.array(scores) < evaluation.threshold))
    assert metrics.loc[("original", 0), "fmr"] == pytest.approx(0.001, abs=1e-5)
    assert metrics.loc[("real", 40), "mated_count"] == 600
    assert enrolment(evaluation, 0.01)["years"] == 20


def test_other_patterns_are_contradicted():
    evaluation, _, verdicts = study(lambda years: 0.01)
    assert verdicts[2] == "contradicted" and enrolment(evaluation, 0.05)["years"] == 60
    evaluation, _, verdicts = study(lambda years: 3)
    assert verdicts[:2] == ["contradicted"] * 2 and enrolment(evaluation, 0.05)["years"] == 0


def test_originals_that_separate_perfectly_spare_the_control_and_support_no_advice():
    evaluation, _, verdicts = study(lambda years: 0.3, people=10, spread=0.05)
    assert not any(row["fnmr"] for row in evaluation.tables["metrics"])
    assert verdicts[:3] == ["undecided"] * 3 and "cannot say when to enrol again" in advise(evaluation, 0.05)
    assert not evaluation.tables["enrolment"]


def test_failing_on_old_faces_counts_against_a_recogniser():
    evaluation, _, verdicts = study(lambda years: 0.01, people=60, failing=range(6, 9))
    oldest = pd.DataFrame(evaluation.tables["metrics"]).query("ageing == 'synthetic' and years == 60")
    assert (oldest["frr"] == 1).all() and oldest["fnmr"].isna().all() and (oldest["failure_rate"] == 1).all()
    assert verdicts[2] == "held" and enrolment(evaluation, 0.2)["years"] == 30
    evaluation, _, verdicts = study(lambda years: 0.01, people=60, failing=range(1, 9))
    assert verdicts == ["undecided"] * 5 and "100% of the unaged control" in advise(evaluation, 0.05)


def test_a_cosine_of_two_people_has_its_interval_in_range():
    evaluation, *_ = study(lambda years: 1, people=2)
    rows = pd.DataFrame(evaluation.tables["identity"] + evaluation.tables["metrics"])
    assert rows.filter(regex="_(low|high)$").abs().max(axis=None) == 1


@pytest.mark.parametrize("steepness", [2, 4, 6])
def test_the_youngest_age_is_found_where_the_estimates_level_off_below_it(steepness):
    def trial(share):
        return agers.Trial(share, 19.5 + 35 * np.exp(steepness * share), None)

    assert 21 <= agers._searched(trial, [trial(0)], 22).age <= 24
