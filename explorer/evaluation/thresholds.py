"""The rule for a threshold that is set on some comparisons and carried to others."""

import math

import numpy as np
from scipy.special import ndtri

from explorer.evaluation.distribution import FAILED
from explorer.evaluation.intervals import UNKNOWN, Estimate
from explorer.evaluation.metrics import EER, FNMRS, TARGET_FMRS, Scores, comparisons_needed, target_threshold

GIVEN, NO_FALSE_MATCH = "given", "no_false_match"
PREFERRED_POINTS = (GIVEN, "fnmr_at_fmr_0.001", "fnmr_at_fmr_0.01", EER, NO_FALSE_MATCH)
MAKESHIFT = (EER, NO_FALSE_MATCH)
THRESHOLD_COLUMNS = {name: f"threshold_at_fmr_{target}" for name, target in FNMRS.items()}
UNSUPPORTED = (
    f"A threshold needs {comparisons_needed(TARGET_FMRS[-1])} non-mated scores to be set for a false match rate, "
    "and there are fewer."
)


def _carried(scores: Scores, threshold: float) -> float:
    """One that rests on a mated score would refuse that pair after the slightest change.

    Halfway down to the next score, both error rates are the same.
    """
    below = max(float(kind.at_rank(kind.under(threshold) - 1)) for kind in (scores.mated, scores.non_mated))
    return (below + threshold) / 2 if below > FAILED and threshold in scores.mated.values else threshold


def carried_thresholds(scores: Scores) -> dict[str, float]:
    """For each of `RATES` that the scored comparisons support. A target FMR needs no mated ones."""
    scored = scores.scored
    found = {EER: scored.equal_error_threshold() if scored.has_both else None}
    found |= {name: target_threshold(scored, target) for name, target in FNMRS.items()}
    if not scores.mated.count and scored.non_mated.count and found[PREFERRED_POINTS[2]] is None:
        return {NO_FALSE_MATCH: math.nextafter(scored.non_mated.values[-1], math.inf)}
    return {name: _carried(scores, threshold) for name, threshold in found.items() if threshold is not None}


def threshold_estimate(threshold: float, target_fmr: float, fmr: Estimate, non_mated_mean: float) -> Estimate:
    """Where the target would truly be met, if the FMR seen at `threshold` is off by as much as its interval allows.

    Non-mated scores are taken to have a normal tail.
    """
    if math.isinf(threshold):
        return UNKNOWN
    rates = np.clip([min(fmr.low, target_fmr), max(fmr.high, target_fmr)], target_fmr**2, 0.49)
    low, high = non_mated_mean + (threshold - non_mated_mean) * ndtri(target_fmr) / ndtri(rates)
    return UNKNOWN._replace(value=threshold, low=low, high=high)


def point_in_words(point: str) -> str:
    if point in FNMRS:
        return f"a false match rate of {float(FNMRS[point]) * 100:g}%"
    return {EER: "equal error rates", NO_FALSE_MATCH: "no false match", GIVEN: "your own purpose"}[point]
