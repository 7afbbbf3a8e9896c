"""Our search figures beside bob.measure's, on the same scores, with every subject in the gallery.

It needs `pip install --no-deps bob.measure`, and numba.
"""

from pathlib import Path

import bob.measure
import numpy as np
import pandas as pd
import typer

from explorer.core.progress import silent
from explorer.evaluation.cohorts.pairs import Pairs
from explorer.evaluation.loading import load_systems
from explorer.evaluation.search import FNIRS, galleries, search_figures
from explorer.evaluation.systems import Scorer
from explorer.models.recognition.recognizer import BUILT_IN
from explorer.studies.children.scorers import cohort_of, finished, open_scorers
from measurements import simulated


def both(pairs: Pairs, scorer: Scorer, threshold: float) -> pd.DataFrame:
    (references, probes), size = pairs.mated(), pairs.cohort.size
    ours = search_figures(galleries(scorer, references[:, 0], probes, ()).by_size[size], size, threshold)
    scores = scorer.values[scorer.levels(scorer.scores(references.T, probes.reshape(1, -1))[0].T)]
    owners = np.arange(size).repeat(probes.shape[1])
    enrolled = [(np.delete(row, own), row[[own]]) for row, own in zip(scores, owners, strict=True)]
    searches = enrolled + [(others, None) for others, _ in enrolled]
    theirs = {
        "rank_1": bob.measure.recognition_rate(enrolled),
        "fpir": bob.measure.false_alarm_rate(searches, threshold),
    }
    thresholds = {"fnir": threshold} | {name: ours[f"threshold_at_fpir_{target}"] for name, target in FNIRS.items()}
    for name, at in thresholds.items():
        theirs[name] = 1 - bob.measure.detection_identification_rate(searches, at)
    return pd.DataFrame({"ours": {name: ours[name] for name in theirs}, "bob.measure": theirs})


def main(data_set: Path | None = None, recognizer: str = BUILT_IN, threshold: float = 0.45) -> None:
    """Without a data set, on 240 simulated subjects."""
    if data_set:
        folder = finished(data_set)
        pairs = Pairs(cohort_of(folder))
        with open_scorers(folder, pairs, load_systems(recognizer), silent) as scorers:
            (at_age,) = scorers.values()
            found = {age: both(pairs, at_age(index), threshold) for index, age in enumerate(pairs.cohort.ages)}
    else:
        pairs = Pairs(simulated.cohort_of(240))
        at_age = simulated.People(pairs.cohort, np.random.default_rng(0)).release(1.2)
        found = {age: both(pairs, at_age(index), threshold) for index, age in enumerate(pairs.cohort.ages)}
    table = pd.concat(found)
    print(table.to_string(), f"The largest difference: {table.diff(axis=1).abs().max(axis=None):.2g}", sep="\n")


if __name__ == "__main__":
    typer.run(main)
