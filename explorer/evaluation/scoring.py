"""The metrics of any system's score file, with no data set."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from explorer.core.errors import ExplorerError, check_choice, explained_os_errors
from explorer.core.files import user_path
from explorer.evaluation.comparisons import Comparisons
from explorer.evaluation.distribution import Distribution
from explorer.evaluation.intervals import Estimate
from explorer.evaluation.metrics import (
    ALL_RATES,
    EER,
    FNMRS,
    Scores,
    comparisons_needed,
    operating_points,
    subjects_needed,
    summarise,
    with_failures,
)
from explorer.evaluation.outcomes import Counts
from explorer.evaluation.score_files import NO_HEADER, SUBJECTS, as_similarities, read_score_table
from explorer.evaluation.score_groups import GroupColumns
from explorer.evaluation.score_writing import FORMATS, write_scores
from explorer.evaluation.thresholds import GIVEN, PREFERRED_POINTS, carried_thresholds

AT_FMR = "fnmr_at_fmr"


def _nested(figures: dict[str, Any]) -> dict[str, Any]:
    """With the rates at each target under one key."""
    for named in (str, with_failures):
        figures[named(AT_FMR)] = {target: figures.pop(named(name)) for name, target in FNMRS.items()}
    return figures


def _counts(table: pd.DataFrame, mated: np.ndarray, non_mated: np.ndarray) -> Counts:
    subjects, is_mated = np.stack([table[side].cat.codes for side in SUBJECTS]), table["mated"].to_numpy()
    owners = subjects[0, is_mated], subjects.compress(~is_mated, axis=1)
    return Comparisons(mated, non_mated, *owners, int(subjects.max()) + 1).counts()


def _limits(estimates: dict[str, Estimate]) -> dict[str, list[float]]:
    return {name: [each.low, each.high] for name, each in estimates.items() if each.low <= each.high}


def _by_subject(counts: Counts, counted: Scores, threshold: float | None) -> dict[str, Any]:
    limits = _nested(dict.fromkeys(ALL_RATES) | _limits(counts.at_points(operating_points(counted))))
    limits["at_threshold"] = {} if threshold is None else _limits(counts.rates(threshold))
    count, scored = int(np.count_nonzero(counts.non_mated.attempted)), counted.scored.non_mated.count
    return {
        "subjects": count,
        "intervals": limits,
        "subjects_needed": {
            target: subjects_needed(target, scored / math.comb(count, 2))
            for target in FNMRS.values()
            if 0 < scored < comparisons_needed(target)
        },
    }


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _rates_at(mated: np.ndarray, non_mated: np.ndarray, threshold: float) -> dict[str, float | None]:
    """The scores are told apart only from the threshold up, which is all that these rates need."""
    with np.errstate(invalid="ignore"):
        rates = Scores(Distribution.of(mated, threshold), Distribution.of(non_mated, threshold)).rates(threshold)
    return {name: _finite(rate) for name, rate in rates.items()}


def _figures(table: pd.DataFrame, threshold: float | None, sets_threshold: bool = False) -> dict[str, Any]:
    """With no `threshold` it `sets_threshold` by the benchmark's rule, or gives no rates at one."""
    is_mated, similarities = table["mated"].to_numpy(), table["score"].to_numpy()
    mated, non_mated = similarities[is_mated], similarities[~is_mated]
    counted = Scores.for_summary(mated, non_mated)
    figures = _nested({name: None if math.isnan(value) else value for name, value in summarise(counted).items()})
    own, set_at = carried_thresholds(counted), None if threshold is None else GIVEN
    at_eer = counted.rates(counted.scored.equal_error_threshold()) if counted.scored.has_both else {}
    figures["at_eer"] = {name: float(rate) for name, rate in at_eer.items()}
    figures["eer_threshold"] = _finite(own.get(EER))
    figures["threshold_at_fmr"] = {target: _finite(own.get(name)) for name, target in FNMRS.items()}
    if threshold is None and sets_threshold:
        threshold = own[set_at := next(point for point in PREFERRED_POINTS if point in own)]
        threshold = min(threshold, math.nextafter(similarities.max(), math.inf))
    figures |= {"threshold": threshold, "set_at": set_at}
    figures["at_threshold"] = None if threshold is None else _rates_at(mated, non_mated, threshold)
    figures |= {"subjects": None, "intervals": None, "subjects_needed": {}}
    return figures | (
        _by_subject(_counts(table, mated, non_mated), counted, threshold) if set(SUBJECTS) <= set(table) else {}
    )


@explained_os_errors()
def scores(
    file: str | Path,
    impostors: str | Path | None = None,
    *,
    distances: bool = False,
    failures: bool = False,
    write: tuple[str, str | Path] | None = None,
    threshold: float | None = None,
    by: str | Sequence[str] = (),
) -> dict[str, Any]:
    """The figures that `face-explorer scores --json` prints. `write` is a format and a path to save the scores in.

    They are broken down `by` those columns, or else by any that has a few values.
    """
    if write:
        check_choice("score format", write[0], FORMATS)
    if threshold is not None and not math.isfinite(threshold):
        raise ExplorerError(f"The threshold should be a finite number, not {threshold}.")
    file, columns = user_path(file), GroupColumns([by] if isinstance(by, str) else by)
    table = read_score_table(file, user_path(impostors) if impostors else None, failures, columns)
    if "mated" not in table:
        raise ExplorerError(f"{file} {NO_HEADER}.")
    table["score"] = as_similarities(file, table["score"].to_numpy(), table["mated"].to_numpy(), distances)
    groups = columns.take(file, table)
    figures = _figures(table, -threshold if threshold and distances else threshold, bool(groups))
    shared = {"set_at": figures["set_at"]}
    figures["groups"] = {
        title: {value: _figures(table.iloc[rows], figures["threshold"]) | shared for value, rows in found.items()}
        for title, found in groups.items()
    }
    if write:
        write_scores(user_path(write[1]), [table], write[0])
    return figures | {"unused_columns": columns.unused}
