"""How often the gate fails a release that is as good as the old one, and one that is worse for one race.

The two releases share half of their variance, so they differ on every picture and every pair of strangers.
"""

from collections import Counter

import numpy as np
import typer

from explorer.core.progress import silent
from explorer.evaluation.cohorts.benchmark import gate
from explorer.evaluation.cohorts.pairs import Pairs
from explorer.evaluation.groups import Group
from explorer.evaluation.regressions import FAIL, TOLERANCE
from explorer.evaluation.systems import System
from measurements.simulated import People, cohort_of

# The noise that gives an FNMR of 2%, and that which gives 6%.
USUAL, WORSE = 1.0, 1.17
RACE = "black"


def trial(pairs: Pairs, rng: np.random.Generator, noise: float, tolerance: float) -> Counter:
    people, is_changed = People(pairs.cohort, rng), pairs.cohort.subjects["race"].to_numpy() == RACE
    systems = {System("old"): people.release(USUAL), System("new"): people.release(np.where(is_changed, noise, USUAL))}
    found, evaluations = gate(systems, pairs, silent, tolerance)
    rates = {
        f"{each.system.name} FNMR": each.rates[Group("all", race=RACE), "fnmr"].plain.tally.value
        for each in evaluations
    }
    is_named = RACE in set(found.groups.loc[found.groups["verdict"] == FAIL, "race"])
    return Counter({found.verdict: 1, "names the race": is_named} | rates)


def main(
    subjects: int = 240, trials: int = 100, worse: bool = False, tolerance: float = TOLERANCE, seed: int = 0
) -> None:
    pairs, rng, totals = Pairs(cohort_of(subjects)), np.random.default_rng(seed), Counter[str]()
    for _ in range(trials):
        totals.update(trial(pairs, rng, WORSE if worse else USUAL, tolerance))
    print(", ".join(f"{name} {total / trials:.1%}" for name, total in sorted(totals.items())))


if __name__ == "__main__":
    typer.run(main)
