"""Asks questions of a finished data set without writing a report: the release gate, and scores to explore."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from explorer.core.errors import explained_os_errors
from explorer.core.progress import Progress, silent
from explorer.dataset.embeddings import usual_recognizers
from explorer.evaluation import regressions
from explorer.evaluation.cohorts import benchmark
from explorer.evaluation.cohorts.pairs import Pairs
from explorer.evaluation.cohorts.scored import Scored
from explorer.evaluation.loading import Named, Thresholds, give_thresholds, load_systems, of_any_kind
from explorer.studies.children.scorers import chosen_pairs, cohort_of, finished, open_scorers


@explained_os_errors()
def gate(
    folder: str | Path,
    old: Named,
    new: Named,
    progress: Progress = silent,
    *,
    tolerance: float = regressions.TOLERANCE,
    threshold: Thresholds = None,
    pairs: str | None = None,
    distances: bool = False,
) -> dict[str, Any]:
    """Whether `new` is worse than `old` for any group, as `face-explorer gate --json` prints it.

    `distances` is said of score files that are given as plain paths.
    """
    regressions.check_tolerance(tolerance)
    data_set = finished(folder)
    listed = Pairs(cohort_of(data_set), chosen_pairs(data_set, pairs))
    systems = load_systems([of_any_kind(each, distances) for each in (old, new)], once=False)
    give_thresholds(systems, threshold)
    with open_scorers(data_set, listed, systems, progress) as scorers:
        found, evaluations = benchmark.gate(scorers, listed, progress, tolerance)
    for warning in (warning for system in systems for warning in system.warnings):
        print(warning, file=sys.stderr)
    groups = json.loads(found.groups.to_json(orient="records"))
    return {
        "verdict": found.verdict,
        "regressions": [group for group in groups if group["verdict"] == regressions.FAIL],
        "subjects": listed.cohort.size,
        "subjects_needed": found.subjects_needed,
        "old": systems[0].name,
        "new": systems[1].name,
        "tolerance": tolerance,
        "set_at": evaluations[0].set_at,
        "thresholds": {each.system.name: min(each.threshold, sys.float_info.max) for each in evaluations},
        "groups": groups,
    }


@contextmanager
def scored(
    folder: str | Path, system: Named | None = None, progress: Progress = silent, *, pairs: str | None = None
) -> Iterator[Scored]:
    """One system's scores, for as long as the block lasts. With none, the first that was last used here."""
    with explained_os_errors():
        data_set = finished(folder)
        listed = Pairs(cohort_of(data_set), chosen_pairs(data_set, pairs))
        first, *_ = load_systems([] if system is None else [of_any_kind(system)], partial(usual_recognizers, data_set))
        with open_scorers(data_set, listed, [first], progress) as scorers:
            yield Scored(first, scorers[first], listed)
