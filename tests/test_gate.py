"""The release gate: its verdicts on simulated systems, and its command."""

import json

import numpy as np
import pandas as pd
import pytest

from explorer import api
from explorer.core.progress import silent
from explorer.evaluation.cohorts.benchmark import gate
from explorer.evaluation.cohorts.pairs import Pairs
from explorer.evaluation.report.verdicts import rise_in_words
from explorer.evaluation.systems import Cosines, System
from explorer.models.recognition.recognizer import BUILT_IN
from measurements.simulated import People, cohort_of

AGES = ["adult", "age_13_16"]


def world(subjects, seed=0):
    cohort = cohort_of(subjects, AGES, pictures=10)
    return cohort, People(cohort, np.random.default_rng(seed))


def verdict(cohort, old, new, tolerance=0.005, threshold=None):
    systems = {System("old", threshold=threshold): old, System("new", threshold=threshold): new}
    return gate(systems, Pairs(cohort), silent, tolerance)[0]


def black_teenagers(cohort):
    return np.outer([False, True], cohort.subjects["race"] == "black")


def test_a_planted_fault_is_named_first_unless_it_is_tolerated_and_mending_it_is_no_regression():
    cohort, people = world(60)
    sound, faulty = people.release(1.0, 0), people.release(np.where(black_teenagers(cohort), 2.2, 1.0), 0)
    found = verdict(cohort, sound, faulty)
    first = found.groups.iloc[0]
    assert found.verdict == "fail" and rise_in_words(first).startswith("Black subjects aged 13–16: false non-matches")
    assert first["difference_low"] < first["new"] - first["old"] < first["difference_high"]
    assert set(found.groups.query("verdict == 'fail'")["race"]) <= {"black", "all"}
    assert verdict(cohort, sound, faulty, tolerance=0.7).verdict != "fail"
    assert verdict(cohort, faulty, sound).verdict != "fail"


@pytest.mark.parametrize("fault", ["fnmr", "fmr"])
def test_giving_up_on_a_group_or_confusing_its_strangers_is_a_regression(fault):
    cohort, people = world(96)
    sound, is_hit = people.release(0.7, 0), black_teenagers(cohort).repeat(cohort.pictures, axis=1)

    def faulty(age):
        embeddings = sound(age)._embeddings.copy()
        embeddings[is_hit[age]] = 0 if fault == "fnmr" else embeddings[is_hit[age]] + np.eye(64)[-1]
        return Cosines(embeddings)

    first = verdict(cohort, sound, faulty, threshold=0.4).groups.iloc[0]
    assert first[["verdict", "rate", "race", "age_group"]].tolist() == ["fail", fault, "black", "age_13_16"]


def test_equal_releases_seldom_fail():
    verdicts = []
    for seed in range(12):
        cohort, people = world(36, seed)
        verdicts.append(verdict(cohort, people.release(1.2), people.release(1.2), tolerance=0).verdict)
    assert verdicts.count("fail") <= 1 and "pass" not in verdicts


def test_a_small_set_is_undecided_and_the_size_that_it_asks_for_passes():
    cohort, people = world(48)
    small = verdict(cohort, *[people.release(1.0)] * 2)
    assert small.verdict == "undecided" and 48 < small.subjects_needed <= 132
    cohort, people = world(small.subjects_needed)
    assert verdict(cohort, *[people.release(1.0)] * 2)[::2] == ("pass", None)


def test_the_command_takes_every_kind_of_system_and_leaves_the_data_set_intact(copy, run, tmp_path):
    api.write_pairs(copy.path, tmp_path / "pairs.csv")
    pairs = pd.read_csv(tmp_path / "pairs.csv")
    pairs.assign(score=5 - 4 * pairs["mated"]).to_csv(tmp_path / "distances.csv")
    pd.DataFrame(np.eye(18) + 1, pd.read_csv(copy.metadata_file)["file_name"]).to_csv(tmp_path / "table.csv")
    status, printed, _ = run("gate", copy.path, f"v1={BUILT_IN}", tmp_path / "table.csv", "--json")
    found = json.loads(printed)
    assert (status, found["verdict"], found["old"], found["new"]) == (0, "undecided", "v1", "table")
    assert found["regressions"] == [] and found["subjects_needed"] > 3 and api.verify(copy.path) == []

    both = (tmp_path / "distances.csv", f"strict={tmp_path / 'distances.csv'}", "--distances", "--json")
    found = json.loads(run("gate", copy.path, *both, "--threshold", "distances=2", "--threshold", "strict=0.5")[1])
    assert {(row["old"], row["new"]) for row in found["groups"] if row["rate"] == "fnmr"} == {(0, 1)}
    assert run("gate", copy.path, BUILT_IN, BUILT_IN)[1].startswith("UNDECIDED")


def test_a_regression_exits_with_3_and_bad_input_with_1_or_2(copy, run, monkeypatch):
    for options, status, cause in (
        (["--tolerance", "5"], 1, "a fraction"),
        (["--threshold", "35"], 1, "a cosine"),
        (["--threshold", "a=0.3"], 1, "b has no threshold"),
        (["--threshold", "c=0.3"], 1, "Unknown system 'c'"),
        (["--threshold", "high"], 2, "takes a number"),
    ):
        found = run("gate", copy.path, f"a={BUILT_IN}", f"b={BUILT_IN}", *options)
        assert found[0] == status and cause in found[2]
    # Three subjects can show nothing, so simulated ones stand in for the data set's.
    cohort, people = world(24)
    releases = people.release(0.8, 0), people.release(2.0, 0)
    module = "explorer.studies.children.gate.benchmark.gate"
    monkeypatch.setattr(module, lambda own, _, *rest: gate(dict(zip(own, releases, strict=True)), Pairs(cohort), *rest))
    status, printed, _ = run("gate", copy.path, f"a={BUILT_IN}", f"b={BUILT_IN}")
    assert status == 3 and printed.startswith("FAIL: b is worse than a") and "false non-matches go from" in printed
