"""The benchmark's arithmetic, on made-up embeddings whose right answers are known."""

import itertools

import numpy as np
import pandas as pd
import pytest

from explorer.core.groups import GENDERS, RACES
from explorer.core.progress import silent
from explorer.dataset.folder import image_name
from explorer.evaluation.cohorts import benchmark
from explorer.evaluation.cohorts.cohort import Cohort
from explorer.evaluation.cohorts.pair_lists import pair_list, read_listed_scores
from explorer.evaluation.cohorts.pairs import PROTOCOLS, Pairs
from explorer.evaluation.comparisons import Comparisons
from explorer.evaluation.intervals import columns
from explorer.evaluation.metrics import operating_points, summarise
from explorer.evaluation.results import Results
from explorer.evaluation.systems import Cosines, ScoreFile, System
from explorer.studies.children.findings import CLAIMS
from explorer.studies.children.report import selection_notes

AGES, PICTURES, SIZE = ["adult", "age_07_10", "age_01_04"], 4, 24


def cohort_of(count, races=RACES[:2]):
    cells = list(itertools.islice(itertools.cycle(itertools.product(races, GENDERS)), count))
    subjects = pd.DataFrame(cells, columns=["race", "gender"]).assign(seed=range(count))
    subjects["subject"] = [f"s{seed}" for seed in range(count)]
    return Cohort(subjects, AGES, {f"v{index}": ".png" for index in range(PICTURES)}, image_name)


def made_up(cohort, noise=0.9, alike=(0, 0, 0), failing=0, lasting=True):
    """`noise` may differ by [age, subject], and `alike` draws each age's subjects together."""
    rng = np.random.default_rng(0)
    people = rng.normal(size=(1 if lasting else len(AGES), cohort.size, 1, SIZE)) + np.reshape(alike, (-1, 1, 1, 1))
    noise = np.broadcast_to(noise, (len(AGES), cohort.size))[..., None, None]
    spread = noise * np.hypot(1, np.reshape(alike, (-1, 1, 1, 1)))
    embeddings = (people + spread * rng.normal(size=(len(AGES), cohort.size, PICTURES, SIZE))).astype(np.float32)
    embeddings.reshape(-1, SIZE)[rng.choice(embeddings.size // SIZE, failing, replace=False)] = np.nan
    return lambda age: Cosines(embeddings[age].reshape(-1, SIZE).copy())


def evaluate(pairs, **at_age):
    systems = {System(name): each for name, each in at_age.items()}
    return Results(benchmark.evaluate(systems, pairs, silent), CLAIMS)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_each_protocol_lists_the_pairs_that_it_describes(protocol, monkeypatch):
    monkeypatch.setattr("explorer.evaluation.cohorts.pairs.BLOCK", 2)
    pairs = Pairs(cohort_of(11), protocol)
    listed = pd.concat(pairs.listed())
    assert len(listed) * len(AGES) == pairs.count and not listed.duplicated().any()
    owners = listed // PICTURES
    mated, others = (listed[(owners["enrol"] == owners["probe"]).to_numpy() == same] for same in (True, False))
    assert len(mated) == 11 * 3 and (mated["enrol"] % PICTURES == 0).all()
    if protocol == "exhaustive":
        assert len(set(map(frozenset, others.to_numpy().tolist()))) == len(others) == 55 * PICTURES**2
    else:
        met = others.assign(probe=others["probe"] // PICTURES)
        assert not met.duplicated().any() and len(met) == 11 * 10 * (PICTURES if protocol == "study" else 1)


@pytest.mark.parametrize(("protocol", "block", "failing"), [("study", 3, 0), ("exhaustive", 1000, 9), ("sparse", 4, 9)])
def test_counting_in_blocks_equals_working_on_the_whole_list(protocol, block, failing, monkeypatch):
    monkeypatch.setattr("explorer.evaluation.cohorts.pairs.BLOCK", block)
    cohort = cohort_of(26)
    pairs, system = Pairs(cohort, protocol), made_up(cohort, failing=failing)
    results = evaluate(pairs, system=system)
    listed = pd.concat(pair_list(pairs, system), ignore_index=True).astype({"score": float, "mated": bool})
    listed["age"] = listed["enrol"].str.split("/").str[1]
    people = cohort.subjects.reset_index().set_index("subject")
    sides = [people.loc[listed[f"{side}_subject"]].reset_index() for side in ("enrol", "probe")]

    def rows_of(row):
        inside = [(side[name] == row[name]) | (row[name] == "all") for side in sides for name in ("gender", "race")]
        return np.all(inside, axis=0) & ((listed["age"] == row["age_group"]) | (row["age_group"] == "all"))

    for row in results.tables["metrics"].to_dict("records"):
        mated, others = (rows_of(row) & (listed["mated"] == same) for same in (True, False))
        subjects = np.array([side["index"] for side in sides])
        of_kinds = (listed["score"][kind].to_numpy() for kind in (mated, others))
        whole = Comparisons(*of_kinds, subjects[0, mated], subjects[:, others], cohort.size)
        counts, points = whole.counts(), operating_points(whole.scores())
        expected = columns(counts.means((-1, 1)) | counts.at_points(points)) | summarise(whole.scores())
        assert {name: row[name] for name in expected} == pytest.approx(expected, nan_ok=True, rel=1e-5, abs=1e-6)
    for row in results.tables["deployment"].to_dict("records"):
        for rates, counted in ((("far", "frr"), True), (("fmr", "fnmr"), np.isfinite(listed["score"]))):
            matches = (listed["score"] >= row["threshold"])[rows_of(row) & counted].groupby(listed["mated"]).mean()
            assert [row[rate] for rate in rates] == pytest.approx([matches[False], 1 - matches[True]])

    threshold = results.of("deployment", set_at=results.set_at)["threshold"].iloc[0]
    cells = [side["gender"] + side["race"] for side in sides]
    for row in results.of("between_groups", age_group="all").itertuples():
        one, other = row.gender + row.race, row.other_gender + row.other_race
        between = ((cells[0] == one) & (cells[1] == other)) | ((cells[0] == other) & (cells[1] == one))
        assert row.far == pytest.approx((listed["score"][between & ~listed["mated"]] >= threshold).mean())
    for kind, same, worst in (("highest_non_mated", False, "idxmax"), ("lowest_mated", True, "idxmin")):
        scored = listed[(listed["mated"] == same) & np.isfinite(listed["score"])]
        expected = listed.loc[scored.groupby("age", sort=False)["score"].agg(worst)]
        found = results.of("examples", kind=kind).drop_duplicates("age_group")
        assert found["score"].tolist() == pytest.approx(expected["score"].tolist(), abs=1e-5)
    assert results.of("metrics", age_group="all", gender="all", race="all")["failed_pictures"].item() == failing


def test_thinning_imported_scores_keeps_every_fnmr(tmp_path, monkeypatch):
    cohort = cohort_of(24)
    pairs, system = Pairs(cohort), made_up(cohort)
    pd.concat(pair_list(pairs, system)).to_csv(tmp_path / "scores.csv")
    monkeypatch.setattr("explorer.evaluation.cohorts.pair_lists.LEVELS", 300)
    scorers = read_listed_scores(ScoreFile(tmp_path / "scores.csv"), pairs)
    differences = evaluate(pairs, whole=system, thinned=scorers.__getitem__).of("differences", between="recognizer")
    assert len(scorers[0].values) < 1000 and not differences.query("figure == 'fnmr_at_fmr_0.01'")["difference"].any()
    assert differences["difference"].abs().max() < 0.005


def test_a_system_gains_nothing_by_failing_on_hard_pictures():
    cohort = cohort_of(60)
    is_hard = np.arange(60) % 3 == 0
    honest = made_up(cohort, noise=np.where(is_hard, 1.5, 0.4))

    def picky(age):
        embeddings = honest(age)._embeddings.reshape(60, PICTURES, SIZE)
        embeddings[is_hard, 1:] = 0
        return Cosines(embeddings.reshape(-1, SIZE))

    results = evaluate(Pairs(cohort), honest=honest, picky=picky)
    whole = results.of("metrics", age_group="all", gender="all", race="all").set_index("recognizer")
    assert whole["eer"].idxmin() == "picky" and whole[results.shown("eer")].idxmin() == "honest"
    worse = results.of("differences", between="recognizer", age_group="all", gender="all", race="all")
    assert not worse["figure"].str.contains("^far|fnmr|eer$").any()
    assert (worse.loc[worse["figure"] != "fmr", "difference"] > 0).all()


def test_systems_share_the_operating_point_that_all_of_them_support():
    cohort = cohort_of(30)
    results = evaluate(Pairs(cohort), whole=made_up(cohort), failing=made_up(cohort, failing=60))
    assert results.set_at == "fnmr_at_fmr_0.01" and len(results.of("deployment", set_at="fnmr_at_fmr_0.001"))


def test_adults_who_separate_perfectly_do_not_put_the_threshold_on_their_lowest_score():
    cohort = cohort_of(6)
    rows = evaluate(Pairs(cohort), system=made_up(cohort, noise=0.1)).of("deployment", gender="all", race="all")
    assert set(rows["set_at"]) == {"eer"} and not rows[["fmr", "fnmr"]].any(axis=None) and rows["threshold"].max() < 0.9


def verdicts(cohort, **world):
    return evaluate(Pairs(cohort), system=made_up(cohort, **world)).tables["findings"]["verdict"].tolist()


def test_the_findings_follow_the_data():
    cohort = cohort_of(720, RACES)
    female, dark = cohort.subjects["gender"] == "female", cohort.subjects["race"].isin(["black", "asian"])
    burden = 0.2 * np.outer([1, 1, 0], female) + 0.3 * dark.to_numpy()
    assert verdicts(cohort, noise=0.8 + burden + [[0], [0], [0.2]], alike=(0, 0.4, 0.8))[1:5] == ["held"] * 4
    reverse = verdicts(cohort, noise=1.3 - burden - [[0], [0.1], [0.5]], alike=(0.5, 0.25, 0), lasting=False)
    assert reverse == ["contradicted"] * 6
    assert verdicts(cohort, noise=0.6) == ["held", *["undecided"] * 4, "held"]


def test_the_report_gives_the_shares_of_selection_by_race_and_by_gender():
    rows = [
        ("asian", "female", "asian", "duplicate"),
        ("asian", "female", "white", "kept"),
        ("asian", "male", "asian", "kept"),
        ("asian", "male", "white", "anomaly"),
        ("white", "female", "white", "kept"),
        ("white", "male", "white", "kept"),
    ]
    candidates = pd.DataFrame(rows, columns=["race", "gender", "original_race", "status"])
    assert [note.split(": ")[1] for note in selection_notes(candidates)] == [
        "Asian 33%, White 0%.",
        "Asian 50%, White 0%.",
        "Female 33%, Male 0%.",
        "Female 50%, Male 0%.",
    ]
    assert not selection_notes(candidates[candidates["race"] == "white"])
