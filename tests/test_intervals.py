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


def test_no_errors_count_as_one_trial_a_subject():
    assert rate(tally([0] * 30))[:3] == pytest.approx((0, *binomtest(0, 30).proportion_ci()))


def test_errors_that_gather_in_one_subject_widen_the_interval():
    spread, gathered = rate(tally([1] * 10 + [0] * 40)), rate(tally([10] + [0] * 49))
    assert spread.value == gathered.value == 0.02
    assert gathered.low < spread.low < 0.02 < spread.high < 0.06 < gathered.high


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
