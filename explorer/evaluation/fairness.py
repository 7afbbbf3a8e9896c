"""How unequal several groups' error rates are at one threshold. False matches and false non-matches weigh the same."""

import math

import numpy as np


def _ratio(above: float, below: float) -> float:
    return float(above / below) if below > 0 else math.nan


def _gini(rates: np.ndarray) -> float:
    count = len(rates)
    return _ratio(np.abs(rates[:, None] - rates).sum(), 2 * count * (count - 1) * rates.mean())


def _worst_over_geometric_mean(rates: np.ndarray) -> float:
    return _ratio(rates.max(), np.exp(np.log(rates).mean()) if rates.all() else 0)


def fairness(fmr: np.ndarray, fnmr: np.ndarray) -> dict[str, float]:
    """A ratio with a zero below it is NaN."""
    return {
        "fdr": float(1 - (np.ptp(fmr) + np.ptp(fnmr)) / 2),
        "inequity_rate": math.sqrt(_ratio(fmr.max(), fmr.min()) * _ratio(fnmr.max(), fnmr.min())),
        "garbe": (_gini(fmr) + _gini(fnmr)) / 2,
        "fmr_worst_over_geometric_mean": _worst_over_geometric_mean(fmr),
        "fnmr_worst_over_geometric_mean": _worst_over_geometric_mean(fnmr),
    }
