"""How well search figures extrapolate: from a part of the subjects, to the gallery of all that was measured.

With `--data-set` they are a finished data set's subjects, at each age, and else simulated ones.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from explorer.core.progress import silent
from explorer.evaluation.cohorts.pairs import Pairs
from explorer.evaluation.loading import load_systems
from explorer.evaluation.search import FNIRS, galleries, search_figures
from explorer.evaluation.systems import AtAge
from explorer.models.recognition.recognizer import BUILT_IN
from explorer.studies.children.scorers import cohort_of, finished, open_scorers
from measurements import simulated

PARTS, FPIR = 4, 0.1


def trials(pairs: Pairs, at_age: AtAge, factors: list[int]) -> Iterator[dict]:
    """The threshold is that which gives the whole gallery an FPIR of 10%."""
    (references, probes), size, rng = pairs.mated(), pairs.cohort.size, np.random.default_rng(0)
    for scorer in map(at_age, range(len(pairs.cohort.ages))):
        whole = galleries(scorer, references[:, 0], probes, ()).by_size[size]
        truth = search_figures(whole, size, threshold := float(np.quantile(whole.stranger, 1 - FPIR)))
        for factor in np.repeat(factors, PARTS):
            part = rng.choice(size, size // factor, replace=False)
            guess = search_figures(
                galleries(scorer, references[part, 0], probes[part], (size,)).by_size[size], size, threshold
            )
            for name in ("rank_1", "fpir", *FNIRS):
                is_covered = guess[f"{name}_low"] <= truth[name] <= guess[f"{name}_high"]
                error, figures = guess[name] - truth[name], {"factor": factor, "figure": name, "measured": truth[name]}
                yield figures | {"bias": error, "error": abs(error), "covered": is_covered}


def main(data_set: Path | None = None, recognizer: str = BUILT_IN, subjects: int = 2400) -> None:
    if data_set:
        folder = finished(data_set)
        pairs = Pairs(cohort_of(folder))
        with open_scorers(folder, pairs, load_systems(recognizer), silent) as scorers:
            (at_age,) = scorers.values()
            rows = list(trials(pairs, at_age, [2, 4]))
    else:
        pairs = Pairs(simulated.cohort_of(subjects))
        rows = list(trials(pairs, simulated.People(pairs.cohort, np.random.default_rng(0)).release(1.0), [4, 10, 40]))
    print((pd.DataFrame(rows).dropna().groupby(["figure", "factor"]).mean() * 100).round(1).to_string())


if __name__ == "__main__":
    typer.run(main)
