import math
import subprocess
import sys

import numpy as np
import pytest

from explorer.evaluation.distribution import FAILED
from explorer.evaluation.fairness import fairness
from explorer.evaluation.metrics import Scores, det_points, operating_points, subjects_needed, summarise, with_failures
from explorer.evaluation.thresholds import carried_thresholds


def scores(mated, non_mated):
    return Scores.of(np.array(mated, float), np.array(non_mated, float))


def eer(counted):
    return summarise(counted)["eer"]


def fnmr_at_fmr(counted, target):
    return summarise(counted)[f"fnmr_at_fmr_{target}"]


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
    assert math.isnan(fnmr_at_fmr(scores([400], range(299)), "0.01"))
    # Three false matches are allowed: 297, 298 and 299. The lowest such threshold is 296.5.
    assert fnmr_at_fmr(scores([296, 296.5, 400, 500], range(300)), "0.01") == 0.25


def test_an_empty_class_gives_no_rates():
    summary = summarise(scores([0.9], []))
    assert math.isnan(summary["eer"]) and math.isnan(summary["d_prime"])
    assert math.isnan(summary["fnmr_at_fmr_0.01"]) and summary["mated_mean"] == 0.9


@pytest.mark.parametrize("seed", range(20))
def test_rates_equal_the_definitions_on_tied_scores(seed):
    rng = np.random.default_rng(seed)
    mated, non_mated = rng.normal(1.5, 1, 64).round(1), rng.normal(0, 1, 512).round(1)
    mated[: seed % 4], non_mated[: 50 * (seed % 3)] = FAILED, FAILED
    counted, summary = Scores.of(mated, non_mated), summarise(Scores.of(mated, non_mated))
    thresholds, curve = [*sorted({*mated, *non_mated} - {FAILED}), np.inf], det_points(counted)
    for named, kinds in (
        (with_failures, (mated, non_mated)),
        (str, [each[each > FAILED] for each in (mated, non_mated)]),
    ):
        rates = [(np.mean(kinds[1] >= each), np.mean(kinds[0] < each)) for each in thresholds]
        assert summary[named("eer")] == pytest.approx(np.mean(min(rates, key=lambda pair: abs(pair[0] - pair[1]))))
        assert summary[named("fnmr_at_fmr_0.01")] == next(fnmr for fmr, fnmr in rates if fmr <= 0.01)
        assert set(zip(curve[named("fmr")], curve[named("fnmr")], strict=True)) <= set(rates)


@pytest.mark.parametrize("seed", range(20))
def test_a_carried_threshold_keeps_its_rates_and_rests_on_no_mated_score(seed):
    rng = np.random.default_rng(seed)
    counted = scores(rng.normal(rng.choice([1, 4, 20]), 1, 50).round(2), rng.normal(0, 1, 400).round(2))
    points = operating_points(counted)
    for name, threshold in carried_thresholds(counted).items():
        assert counted.rates(threshold) == counted.rates(points[name].threshold)
        assert threshold not in counted.mated.values


def test_scores_gives_both_pairs_of_rates_and_loads_no_inference_runtime(tmp_path):
    rows = [f"1 {score}" for score in (0.3, 0.7, 0.8, 0.9, "nan")]
    rows += [f"-1 {score}" for score in (0.1, 0.2, 0.4, 0.6, "nan", "nan", "nan", "nan")]
    (tmp_path / "scores.txt").write_text("\n".join(rows))
    program = (
        "import sys; from explorer.evaluation import scoring; "
        "from explorer.evaluation.report.score_summary import in_words; "
        "print(*in_words(scoring.scores(sys.argv[1], failures=True), '')); "
        "print({'openvino', 'torch'} & {*sys.modules})"
    )
    said = subprocess.check_output([sys.executable, "-X", "utf8", "-c", program, tmp_path / "scores.txt"]).decode()
    assert "EER 25.000%" in said and "FMR 25.000%, FNMR 25.000%, FAR 12.500%, FRR 40.000%" in said
    assert said.strip().endswith("set()")


@pytest.mark.parametrize("seed", range(24))
def test_sorting_only_the_tail_changes_no_figure(seed):
    rng = np.random.default_rng(seed)
    mated = rng.normal(rng.choice([0.1, 3, 5, 20]), 1, 500)
    non_mated = rng.normal(0, 1, 80_000).round(rng.choice([0, 2, 9]))
    non_mated[: rng.choice([0, 40_000, 79_990])] = FAILED
    # The pilot sees every fourth score, and is misled.
    non_mated[::4] += rng.choice([0, 3])
    quick, whole = Scores.for_summary(mated, non_mated), Scores.of(mated, non_mated)
    assert [each[:5] for each in operating_points(quick).values()] == [
        each[:5] for each in operating_points(whole).values()
    ]
    scored = non_mated[non_mated > FAILED]
    assert (quick.non_mated.mean, quick.non_mated.std) == pytest.approx((scored.mean(), scored.std()))


def test_a_large_offset_does_not_spoil_the_deviation():
    assert summarise(scores([1e9 + 3, 1e9 + 5], [1e9 - 1, 1e9 + 1]))["d_prime"] == 4


def test_subjects_needed_are_the_fewest_that_give_enough_comparisons():
    count = subjects_needed("0.0001", 38)
    assert math.comb(count - 1, 2) * 38 < 30_000 <= math.comb(count, 2) * 38


def test_fairness_by_hand():
    found = fairness(np.array([0.01, 0.04]), np.array([0.1, 0.1]))
    assert list(found.values()) == pytest.approx([1 - 0.015, 2, 0.3, 2, 1])
    found = fairness(np.array([0, 0.04]), np.array([0.1, 0.2]))
    assert math.isnan(found["inequity_rate"]) and math.isnan(found["fmr_worst_over_geometric_mean"])
    assert found["garbe"] == pytest.approx((1 + 1 / 3) / 2)
