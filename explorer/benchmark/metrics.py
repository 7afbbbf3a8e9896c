"""Verification metrics, named as in ISO/IEC 19795-1. Rates are fractions.

A comparison matches when its score is at or above the threshold. The thresholds are the distinct
scores and +∞.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

TARGET_FMRS = ("0.0001", "0.001", "0.01")
# The rule of three: fewer comparisons than 3 / rate cannot show that the rate is that low.
EVIDENCE = 3


@dataclass(frozen=True)
class Scores:
    """How many mated and non-mated comparisons gave each distinct score, in rising order."""

    values: np.ndarray
    mated: np.ndarray
    non_mated: np.ndarray

    @classmethod
    def of(cls, mated: np.ndarray, non_mated: np.ndarray) -> "Scores":
        values, places = np.unique(np.concatenate([mated, non_mated]), return_inverse=True)
        return cls(values, *(np.bincount(part, minlength=len(values)) for part in np.split(places, [len(mated)])))

    @property
    def has_both(self) -> bool:
        return bool(self.mated.any() and self.non_mated.any())

    @cached_property
    def errors(self) -> tuple[np.ndarray, np.ndarray]:
        """False matches and false non-matches at each threshold."""
        below_non_mated, below_mated = (
            np.concatenate([[0], np.cumsum(counts)]) for counts in (self.non_mated, self.mated)
        )
        return below_non_mated[-1] - below_non_mated, below_mated


def error_rates(scores: Scores) -> tuple[np.ndarray, np.ndarray]:
    """FMR and FNMR at each threshold."""
    false_matches, false_non_matches = scores.errors
    return false_matches / false_matches[0], false_non_matches / false_non_matches[-1]


def eer(scores: Scores) -> float:
    """The mean of FMR and FNMR where they are closest; of two such thresholds, the lower."""
    if not scores.has_both:
        return math.nan
    false_matches, false_non_matches = scores.errors
    # In whole numbers, so that rounding cannot break a tie.
    closest = np.abs(false_matches * false_non_matches[-1] - false_non_matches * false_matches[0]).argmin()
    fmr, fnmr = error_rates(scores)
    return float(fmr[closest] + fnmr[closest]) / 2


def comparisons_needed(target_fmr: str) -> int:
    return math.ceil(EVIDENCE / Fraction(target_fmr))


def fnmr_at_fmr(scores: Scores, target_fmr: str) -> float | None:
    """At the lowest threshold whose FMR does not exceed the target; None where unsupported."""
    false_matches, _ = scores.errors
    if not scores.has_both or false_matches[0] < comparisons_needed(target_fmr):
        return None
    allowed = math.floor(Fraction(target_fmr) * int(false_matches[0]))
    return float(error_rates(scores)[1][np.argmax(false_matches <= allowed)])


def _mean_and_std(values: np.ndarray, counts: np.ndarray) -> tuple[float, float]:
    if not counts.any():
        return math.nan, math.nan
    mean = np.average(values, weights=counts)
    return float(mean), float(np.sqrt(np.average((values - mean) ** 2, weights=counts)))


def summarise(scores: Scores) -> dict[str, float | None]:
    """Every figure of one group. σ is the population's; what is undefined is NaN."""
    mated_mean, mated_std = _mean_and_std(scores.values, scores.mated)
    non_mated_mean, non_mated_std = _mean_and_std(scores.values, scores.non_mated)
    spread = math.sqrt((mated_std**2 + non_mated_std**2) / 2)
    return {
        "mated_mean": mated_mean,
        "mated_std": mated_std,
        "non_mated_mean": non_mated_mean,
        "non_mated_std": non_mated_std,
        "eer": eer(scores),
        "d_prime": abs(mated_mean - non_mated_mean) / spread if spread > 1e-12 else math.nan,
        **{f"fnmr_at_fmr_{target}": fnmr_at_fmr(scores, target) for target in TARGET_FMRS},
        "mated_count": int(scores.mated.sum()),
        "non_mated_count": int(scores.non_mated.sum()),
    }


def det_points(scores: Scores, most: int = 150) -> tuple[np.ndarray, np.ndarray]:
    """FMR and FNMR at some of the thresholds, evenly spread on logarithmic axes."""
    fmr, fnmr = error_rates(scores)
    levels = np.concatenate([[0], np.geomspace(1e-8, 1, most)])
    # For each level, the best other rate that goes with it.
    chosen = np.union1d(np.searchsorted(-fmr, -levels), np.searchsorted(fnmr, levels, "right") - 1)
    return fmr[chosen], fnmr[chosen]
