import math

import numpy as np
import pytest
from scipy.stats import binomtest

from explorer.evaluation.intervals import Tally, difference, mean, rate
from measurements.coverage import World, coverage


def tally(errors, each=10):
    return Tally(np.array(errors), np.full(len(errors), each))


def test_intervals_by_subject_hold_the_truth_where_resampled_rows_do_not():
    covered = coverage(World(24, 3.5, 0.4, 0.5), trials=150, seed=0)["covered"]
    assert covered["subjects"].min() >= 0.92 and covered["rows"].max() < 0.8


def test_one_comparison_a_subject_gives_no_less_than_the_binomial_limit():
    for errors in (0, 1, 10):
        limit = binomtest(errors, 30).proportion_ci().high
        assert limit - 1e-9 <= rate(tally([1] * errors + [0] * (30 - errors), 1)).high < limit + 0.05


@pytest.mark.parametrize("sides", [1, 2])
@pytest.mark.parametrize("seed", range(6))
def test_no_further_error_lowers_the_upper_limit(seed, sides):
    rng = np.random.default_rng(seed)
    subjects = rng.choice([3, 8, 30])
    owners = np.array([rng.choice(subjects, sides, replace=False) for _ in range(200)])
    counts, pairs = np.bincount(owners.ravel()), len(np.unique(np.sort(owners), axis=0)) if sides == 2 else None
    # The errors fall at random, or on one subject after another.
    owners = owners[np.argsort(owners[:, 0])] if seed % 2 else owners
    limits = [
        rate(Tally(np.bincount(owners[:errors].ravel(), minlength=len(counts)), counts, sides, pairs)).high
        for errors in range(201)
    ]
    assert np.diff(limits).min() > -1e-6 and 0 < limits[0] < limits[20] < limits[-1] == 1


def test_intervals_and_differences_stay_in_their_range():
    high, low = (mean(tally(each, 1), (-1, 1)) for each in ([0.99, 0.6], [-0.2, -0.9]))
    assert (
        high[:3] == pytest.approx((0.795, -1, 1)) and -2 <= difference(high, low).low < difference(high, low).high <= 2
    )
    rng = np.random.default_rng(0)
    for _ in range(100):
        found = difference(*(rate(tally(rng.choice([0, 1, 10], 3))) for _ in range(2)))
        assert -1 - 1e-6 <= found.low <= found.value <= found.high <= 1 + 1e-6


def test_errors_that_gather_in_one_subject_widen_the_interval():
    spread, gathered = rate(tally([1] * 10 + [0] * 40)), rate(tally([10] + [0] * 49))
    assert spread.value == gathered.value == 0.02
    assert gathered.low < spread.low < 0.02 < spread.high < 0.08 < gathered.high


def test_influence_is_the_change_from_leaving_a_subject_out():
    errors = np.array([0, 3, 1, 7, 2])
    left_out = [np.delete(errors, each).mean() / 10 for each in range(5)]
    assert np.sum(tally(errors).influence ** 2) == pytest.approx(4 * np.var(left_out))


def test_a_lone_subject_has_no_interval():
    assert math.isnan(rate(tally([3])).low) and math.isnan(mean(tally([3])).high)


def test_a_difference_on_shared_subjects_is_tighter_than_on_others():
    values = np.random.default_rng(0).normal(size=200)
    first, shifted, unrelated = (mean(tally(each, 1)) for each in (values, values - 0.1, values[::-1] - 0.1))
    assert difference(first, shifted)[:3] == pytest.approx((0.1, 0.1, 0.1), abs=1e-3)
    assert difference(first, unrelated).low < 0
