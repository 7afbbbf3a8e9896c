import itertools
import math

import numpy as np
import pandas as pd
import pytest

from explorer.benchmark.metrics import Scores, det_points, eer, fnmr_at_fmr, summarise
from explorer.benchmark.pairs import as_scores, count_scores


def scores(mated, non_mated):
    return Scores.of(np.array(mated, float), np.array(non_mated, float))


@pytest.mark.parametrize(
    ("mated", "non_mated", "expected"),
    [
        ([0.8, 0.9], [0.1, 0.2], 0),
        ([0.1, 0.2], [0.8, 0.9], 1),
        ([0.5, 0.5], [0.5, 0.5], 0.5),
        # At 0.6, one of four non-mated scores matches and one of four mated ones does not.
        ([0.3, 0.7, 0.8, 0.9], [0.1, 0.2, 0.4, 0.6], 0.25),
    ],
)
def test_eer_by_hand(mated, non_mated, expected):
    assert eer(scores(mated, non_mated)) == expected


def test_d_prime_uses_the_population_deviation():
    assert summarise(scores([3, 5], [-1, 1]))["d_prime"] == 4


def test_fnmr_needs_three_over_the_target_comparisons():
    assert fnmr_at_fmr(scores([400], range(299)), "0.01") is None
    # Three false matches are allowed: 297, 298 and 299. The lowest such threshold is 296.5.
    assert fnmr_at_fmr(scores([296, 296.5, 400, 500], range(300)), "0.01") == 0.25


def test_an_empty_class_gives_no_rates():
    summary = summarise(scores([0.9], []))
    assert math.isnan(summary["eer"]) and math.isnan(summary["d_prime"])
    assert summary["fnmr_at_fmr_0.01"] is None and summary["mated_mean"] == 0.9


@pytest.mark.parametrize("seed", range(20))
def test_rates_equal_the_definitions_on_tied_scores(seed):
    rng = np.random.default_rng(seed)
    mated, non_mated = rng.normal(1.5, 1, 64).round(1), rng.normal(0, 1, 512).round(1)
    thresholds = [*sorted({*mated, *non_mated}), np.inf]
    rates = [(np.mean(non_mated >= each), np.mean(mated < each)) for each in thresholds]
    counted = Scores.of(mated, non_mated)
    assert eer(counted) == np.mean(min(rates, key=lambda pair: abs(pair[0] - pair[1])))
    assert fnmr_at_fmr(counted, "0.01") == next(fnmr for fmr, fnmr in rates if fmr <= 0.01)
    assert set(zip(*det_points(counted), strict=True)) <= set(rates)


@pytest.mark.parametrize("block", [2, 1000])
def test_each_picture_meets_one_picture_of_every_other_subject(block, monkeypatch):
    monkeypatch.setattr("explorer.benchmark.pairs.BLOCK", block)
    rng, count, pictures = np.random.default_rng(0), 9, 4
    subjects = pd.DataFrame(
        {"seed": range(count), "gender": ["female", "male", "male"] * 3, "race": ["asian"] * 7 + ["black"] * 2}
    )
    embeddings = rng.normal(size=(count, pictures, 3))
    embeddings /= np.linalg.norm(embeddings, axis=2, keepdims=True)
    shuffles = [np.random.default_rng(seed).permuted(np.tile(range(pictures), (2, 1)), axis=1) for seed in range(count)]
    for (gender, race), counts in count_scores(embeddings, subjects).items():
        members = [
            row.Index for row in subjects.itertuples() if gender in ("all", row.gender) and race in ("all", row.race)
        ]
        expected = [
            (embeddings[one, shuffles[one][0]] * embeddings[other, shuffles[other][1]]).sum(1)
            for one, other in itertools.permutations(members, 2)
        ]
        mated = [embeddings[one, 1:] @ embeddings[one, 0] for one in members]
        for found, wanted in zip(counts, (mated, expected), strict=True):
            assert np.repeat(np.linspace(-1, 1, len(found)), found) == pytest.approx(np.sort(wanted, None), abs=1e-5)


def test_pairs_follow_the_protocol():
    subjects = pd.DataFrame(
        {"seed": [1, 2, 3], "gender": ["female", "female", "male"], "race": ["asian", "black", "black"]}
    )
    # Every picture of a subject is the same point, at 0°, 60° and 90°.
    angles = np.radians([0, 60, 90])
    embeddings = np.repeat(np.column_stack([np.cos(angles), np.sin(angles)])[:, None], 4, axis=1)
    figures = {subset: summarise(as_scores(each)) for subset, each in count_scores(embeddings, subjects).items()}

    assert (figures["all", "all"]["mated_count"], figures["all", "all"]["non_mated_count"]) == (3 * 3, 3 * 4 * 2)
    assert figures["all", "all"]["mated_mean"] == 1
    assert figures["female", "all"]["non_mated_mean"] == pytest.approx(0.5)
    assert figures["all", "black"]["non_mated_mean"] == pytest.approx(math.cos(math.radians(30)), abs=1e-5)
    assert figures["male", "all"]["non_mated_count"] == 0
