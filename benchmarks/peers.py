"""Our metrics beside bob.measure's, PyEER's and score-analysis's: do they agree, and how fast are they?

It needs the `peers` extra, and `pip install --no-deps bob.measure`, whose pins would downgrade NumPy.
"""

import statistics
import time
import warnings
from collections.abc import Callable
from typing import Any

import bob.measure
import numpy as np
import pandas as pd
import score_analysis
import typer
from pyeer import eer_stats

from explorer.evaluation.comparisons import Comparisons
from explorer.evaluation.metrics import RATES, TARGET_FMRS, Scores, operating_points, summarise

TARGETS = np.array(TARGET_FMRS, float)
SUBJECTS = 1652


def ours(mated: np.ndarray, non_mated: np.ndarray) -> list[float]:
    summary = summarise(Scores.for_summary(mated, non_mated))
    return [summary[name] for name in (*RATES, "d_prime")]


def d_prime(mated: np.ndarray, non_mated: np.ndarray) -> float:
    return eer_stats.get_decidability_value(mated.mean(), mated.std(), non_mated.mean(), non_mated.std())


def by_bob(mated: np.ndarray, non_mated: np.ndarray) -> list[float]:
    negatives, positives = np.sort(non_mated), np.sort(mated)
    equal = bob.measure.farfrr(negatives, positives, bob.measure.eer_threshold(negatives, positives, True))
    thresholds = (bob.measure.far_threshold(negatives, positives, target, True) for target in TARGETS)
    return [sum(equal) / 2, *(bob.measure.farfrr(negatives, positives, each)[1] for each in thresholds)]


def by_pyeer(mated: np.ndarray, non_mated: np.ndarray) -> list[float]:
    _, fmr, fnmr = eer_stats.calculate_roc(mated, non_mated)
    return [eer_stats.get_eer_values(fmr, fnmr)[3], *(eer_stats.get_fmr_op(fmr, fnmr, each)[1] for each in TARGETS)]


def rates_of(scores: score_analysis.Scores) -> np.ndarray:
    return np.array([scores.eer()[1], *scores.fnr(scores.threshold_at_fpr(TARGETS))])


def by_score_analysis(mated: np.ndarray, non_mated: np.ndarray) -> list[float]:
    return list(rates_of(score_analysis.Scores(pos=mated, neg=non_mated)))


PEERS = {"bob.measure": by_bob, "PyEER": by_pyeer, "score-analysis": by_score_analysis}


def in_their_conventions(scores: Scores) -> dict[str, list[float]]:
    """Our own curve, read where each peer reads its. What still differs would be a fault."""
    # bob's threshold for an FMR is a non-mated score, or just above the highest.
    allowed = scores.non_mated.next_above(np.nextafter(scores.threshold_for(TARGETS), -np.inf))
    stricter = np.minimum(allowed, np.nextafter(scores.non_mated.values[-1], np.inf))
    # PyEER has no infinite threshold, takes the nearest FMR even if too high, and for the EER the better neighbour.
    thresholds = np.union1d(scores.mated.values, scores.non_mated.values)
    fmr, fnmr = scores.fmr(thresholds), scores.fnmr(thresholds)
    after = int(np.argmax(fmr <= fnmr))
    neighbours = ((fmr + fnmr) / 2)[after - (fmr[after] != fnmr[after]) : after + 1]
    return {
        "bob.measure": [summarise(scores)[RATES[0]], *scores.fnmr(stricter)],
        "PyEER": [
            min(neighbours) if fmr[after] <= fnmr[after] else 1,
            *fnmr[np.abs(fmr[:, None] - TARGETS).argmin(axis=0)],
        ],
    }


def print_agreement(rng: np.random.Generator, trials: int) -> None:
    shapes: dict[str, Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]] = {
        "overlapping": lambda mated, non_mated: (mated, non_mated),
        "tied, in steps of σ/10": lambda mated, non_mated: (mated.round(1), non_mated.round(1)),
        "separated": lambda mated, non_mated: (mated + 20, non_mated),
        "all equal": lambda mated, non_mated: (0 * mated + 1, 0 * non_mated + 1),
    }
    rows = []
    for shape, change in shapes.items():
        for _ in range(trials):
            scores = change(rng.normal(4, 1, rng.integers(2000, 3000)), rng.normal(0, 1, rng.integers(30_000, 50_000)))
            theirs = {name: np.array(peer(*scores)) for name, peer in PEERS.items()}
            rows += [(shape, name, *np.abs(found - ours(*scores)[:-1])) for name, found in theirs.items()]
            for name, found in in_their_conventions(Scores.of(*scores)).items():
                rows.append((shape, f"{name}, by its convention", *np.abs(theirs[name] - found)))
    table = pd.DataFrame(rows, columns=["scores", "peer", *RATES]).groupby(["scores", "peer"], sort=False)
    print("The largest difference, in percentage points", (table.max() * 100).round(4).to_string(), sep="\n")


def seconds(work: Callable[..., Any], *arguments: Any, repeats: int) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def print_metric_times(rng: np.random.Generator, count: int) -> None:
    """Ours always include d′. The peers lack it, or compute it by NumPy, whose time is given apart."""
    for share in (0.01, 0.1, 0.5):
        scores = rng.normal(4.5, 1, int(count * share)), rng.normal(0, 1, count - int(count * share))
        timed = {"ours": ours, **PEERS, "d′ by NumPy": d_prime}
        if share != 0.1:
            del timed["PyEER"]  # It takes half a minute.
        times = {name: seconds(work, *scores, repeats=1 if name == "PyEER" else 7) for name, work in timed.items()}
        print(
            f"{share:.0%} mated, ms:",
            ", ".join(f"{name} {each * 1000:,.0f}" for name, each in times.items()),
            flush=True,
        )


def print_interval_times(rng: np.random.Generator, count: int, resamples: int) -> None:
    mated, non_mated = rng.normal(4.5, 1, count // 10), rng.normal(0, 1, count - count // 10)
    first = rng.integers(SUBJECTS, size=len(non_mated))
    pairs = np.stack([first, (first + rng.integers(1, SUBJECTS, len(first))) % SUBJECTS])
    subjects = rng.integers(SUBJECTS, size=len(mated))

    def by_subject() -> None:
        counts = Comparisons(mated, non_mated, subjects, pairs, int(pairs.max()) + 1).counts()
        counts.at_points(operating_points(Scores.for_summary(mated, non_mated)))

    def by_rows() -> None:
        config = score_analysis.BootstrapConfig(nb_samples=resamples)
        score_analysis.Scores(pos=mated, neg=non_mated).bootstrap_ci(rates_of, config=config)

    print(f"Intervals, s: ours {seconds(by_subject, repeats=3):.2f}, score-analysis {seconds(by_rows, repeats=1):.1f}")


def main(scores: int = 10_000_000, resamples: int = 100, trials: int = 20, seed: int = 0, timed: bool = True) -> None:
    """score-analysis's own default is 1,000 resamples."""
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    print_agreement(rng, trials)
    if timed:
        print_metric_times(rng, scores)
        print_interval_times(rng, scores, resamples)


if __name__ == "__main__":
    typer.run(main)
