"""The rule for a threshold that is set on some comparisons and carried to others."""

from explorer.evaluation.distribution import FAILED
from explorer.evaluation.metrics import EER, FNMRS, RATES, TARGET_FMRS, Scores, comparisons_needed, operating_points

PREFERRED_POINTS = ("fnmr_at_fmr_0.001", "fnmr_at_fmr_0.01", EER)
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
    """For each of `RATES` that the scored comparisons support."""
    return {
        name: _carried(scores, point.threshold) for name, point in operating_points(scores).items() if name in RATES
    }


def point_in_words(point: str) -> str:
    return f"an FMR of {float(FNMRS[point]) * 100:g}%" if point in FNMRS else "equal error rates"
