"""Verification metrics, named as in ISO/IEC 19795-1. Rates are fractions.

A comparison matches when its score is at or above the threshold. The thresholds are the distinct
scores and +∞. A comparison that failed has the score −∞, and matches at no threshold.
FMR, FNMR and the EER are of the scored comparisons. FAR and FRR are of all that were attempted.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from explorer.evaluation.distribution import Distribution

TARGET_FMRS = ("0.0001", "0.001", "0.01")
EER = "eer"
FNMRS = {f"fnmr_at_fmr_{target}": target for target in TARGET_FMRS}
RATES = (EER, *FNMRS)
# The rule of three: fewer comparisons than 3 / rate cannot show that the rate is that low.
EVIDENCE = 3
# The curve's slope at a point is taken between this many times its FMR and as many times less.
SLOPE_SPAN = 2
PILOT, DET_LEVELS = 20_000, 150
COUNTING_FAILURES = {"fnmr": "frr", "fmr": "far", "FNMR": "FRR", "FMR": "FAR", "EER": "EER with failures"}
COUNTING_FAILURES |= {"False non-match": "False reject", "False match": "False accept"}


def with_failures(text: str) -> str:
    """A figure's name, or words about it, once failed comparisons count as refused."""
    for scored, attempted in COUNTING_FAILURES.items():
        text = text.replace(scored, attempted)
    return text + "_with_failures" * (text in (EER, "fdr", "inequity_rate", "garbe"))


ALL_RATES = (*RATES, *map(with_failures, RATES))


@dataclass(frozen=True)
class Scores:
    """Its rates are of all its comparisons, and so are FAR and FRR unless it is `scored`."""

    mated: Distribution
    non_mated: Distribution

    @classmethod
    def of(cls, mated: np.ndarray, non_mated: np.ndarray) -> "Scores":
        return cls(Distribution.of(mated), Distribution.of(non_mated))

    @classmethod
    def for_summary(cls, mated: np.ndarray, non_mated: np.ndarray) -> "Scores":
        """Gives the same summary and operating points as `of`, but no whole curve: only the non-mated
        scores that are high enough to matter are sorted."""
        ours = Distribution.of(mated)
        pilot = cls(ours, Distribution.of(non_mated[:: max(1, len(non_mated) // PILOT)]))
        if pilot.scored.has_both:
            floor = min(float(view.threshold_for(1.3 * view._reach())) for view in pilot._views)
            scores = cls(ours, Distribution.of(non_mated, floor))
            if len(scores.non_mated.values) and all(
                view.fmr(floor) > max(view._reach(), view.fnmr(floor)) for view in scores._views
            ):
                return scores
        return cls(ours, Distribution.of(non_mated))

    @property
    def failed(self) -> int:
        return self.mated.failed + self.non_mated.failed

    @cached_property
    def scored(self) -> "Scores":
        return Scores(self.mated.scored, self.non_mated.scored)

    @property
    def _views(self) -> list["Scores"]:
        return [self, self.scored] if self.failed else [self]

    def _reach(self) -> float:
        """The highest FMR that an operating point reads."""
        return SLOPE_SPAN * max(self.fmr(self.equal_error_threshold()), float(TARGET_FMRS[-1]))

    @property
    def has_both(self) -> bool:
        return bool(self.mated.count and self.non_mated.count)

    def false_matches(self, threshold: Any) -> Any:
        return self.non_mated.count - self.non_mated.under(threshold)

    def fmr(self, threshold: Any) -> Any:
        return self.false_matches(threshold) / self.non_mated.count

    def fnmr(self, threshold: Any) -> Any:
        return self.mated.under(threshold) / self.mated.count

    def rates(self, threshold: Any) -> dict[str, Any]:
        scored = {"fmr": self.scored.fmr(threshold), "fnmr": self.scored.fnmr(threshold)}
        return scored | {"far": self.fmr(threshold), "frr": self.fnmr(threshold)}

    def threshold_for(self, fmr: Any) -> Any:
        """The lowest threshold at which FMR is no higher. A `Fraction` is taken exactly."""
        allowed = np.floor(np.asarray(fmr * self.non_mated.count // 1, float))
        last_refused = self.non_mated.at_rank(self.non_mated.count - allowed - 1)
        return np.minimum(self.mated.next_above(last_refused), self.non_mated.next_above(last_refused))

    def equal_error_threshold(self) -> float:
        """Where FMR and FNMR are closest; of two such thresholds, the lower."""

        def gap(threshold: float) -> int:
            # In whole numbers, so that rounding cannot break a tie.
            false_matches, false_non_matches = int(self.false_matches(threshold)), int(self.mated.under(threshold))
            return false_matches * self.mated.count - false_non_matches * self.non_mated.count

        around = {math.inf}
        for values in (self.mated.values, self.non_mated.values):
            crossing = bisect_left(values, True, key=lambda value: gap(value) <= 0)
            around.update(values[max(crossing - 1, 0) : crossing + 1].tolist())
        return min(sorted(around), key=lambda threshold: abs(gap(threshold)))


class OperatingPoint(NamedTuple):
    """An error rate, with how far it moves for a small change in each rate at its threshold."""

    value: float
    threshold: float
    by_fnmr: float
    by_fmr: float
    target_fmr: float | None
    mated: Distribution
    non_mated_mean: float


def comparisons_needed(target_fmr: str) -> int:
    return math.ceil(EVIDENCE / Fraction(target_fmr))


def subjects_needed(target_fmr: str, comparisons_a_pair: float) -> int:
    """The fewest whose pairs give enough non-mated comparisons."""
    return math.ceil((1 + math.sqrt(1 + 8 * comparisons_needed(target_fmr) / comparisons_a_pair)) / 2)


def _steepness(scores: Scores, fmr: float) -> float:
    """How much FNMR falls as FMR rises."""
    stricter, laxer = scores.fnmr(scores.threshold_for(np.array([fmr / SLOPE_SPAN, fmr * SLOPE_SPAN])))
    return float((stricter - laxer) / (2 * fmr * math.log(SLOPE_SPAN))) if fmr else 0.0


def target_threshold(scores: Scores, target_fmr: str) -> float | None:
    """None where the scores are too few to support the target."""
    is_supported = scores.non_mated.count >= comparisons_needed(target_fmr)
    return float(scores.threshold_for(Fraction(target_fmr))) if is_supported else None


def point_at(scores: Scores, target_fmr: str, threshold: float) -> OperatingPoint:
    fmr, fnmr = float(target_fmr), float(scores.fnmr(threshold))
    return OperatingPoint(fnmr, threshold, 1, _steepness(scores, fmr), fmr, scores.mated, scores.non_mated.mean)


def _points(scores: Scores) -> dict[str, OperatingPoint]:
    if not scores.has_both:
        return {}
    threshold = scores.equal_error_threshold()
    fmr, fnmr = float(scores.fmr(threshold)), float(scores.fnmr(threshold))
    slope = _steepness(scores, fmr)
    weights = 1 / (1 + slope), slope / (1 + slope)
    points = {EER: OperatingPoint((fmr + fnmr) / 2, threshold, *weights, None, scores.mated, scores.non_mated.mean)}
    for name, target in FNMRS.items():
        if (at := target_threshold(scores, target)) is not None:
            points[name] = point_at(scores, target, at)
    return points


def operating_points(scores: Scores) -> dict[str, OperatingPoint]:
    """Those of `ALL_RATES` that the scores support."""
    points = _points(scores.scored)
    return points | {with_failures(name): each for name, each in (_points(scores) if scores.failed else points).items()}


def summarise(scores: Scores) -> dict[str, float]:
    """Every figure of one group. σ is the population's; what is undefined or unsupported is NaN."""
    mated, non_mated = scores.mated, scores.non_mated
    rates = dict.fromkeys(ALL_RATES, math.nan) | {name: point.value for name, point in operating_points(scores).items()}
    spread = math.sqrt((mated.std**2 + non_mated.std**2) / 2)
    return {
        "mated_mean": mated.mean,
        "mated_std": mated.std,
        "non_mated_mean": non_mated.mean,
        "non_mated_std": non_mated.std,
        EER: rates.pop(EER),
        "d_prime": abs(mated.mean - non_mated.mean) / spread if spread > 1e-12 else math.nan,
        **{name: rates.pop(name) for name in FNMRS},
        "mated_count": mated.count,
        "non_mated_count": non_mated.count,
        "mated_failed": mated.failed,
        "non_mated_failed": non_mated.failed,
        **rates,
    }


def det_points(scores: Scores) -> dict[str, np.ndarray]:
    """The four rates at some of the thresholds, evenly spread on logarithmic axes."""
    levels, scored = np.concatenate([[0], np.geomspace(1e-8, 1, DET_LEVELS)]), scores.scored
    # For each level of one rate, the best other rate that goes with it.
    thresholds = np.union1d(scored.threshold_for(levels), scored.mated.at_rank(np.floor(levels * scored.mated.count)))
    thresholds = thresholds[thresholds > -np.inf]
    return scores.rates(thresholds) | {"threshold": thresholds}
