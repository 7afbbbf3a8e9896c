"""The metrics of any system's score file, with no data set."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from explorer.core.errors import ExplorerError, check_choice, explained_os_errors
from explorer.evaluation.comparisons import Comparisons
from explorer.evaluation.metrics import EER, FNMRS, Scores, comparisons_needed, subjects_needed, summarise
from explorer.evaluation.score_files import NO_HEADER, SUBJECTS, as_similarities, read_score_table, subject_numbers
from explorer.evaluation.score_writing import FORMATS, write_scores


def _by_subject(table: pd.DataFrame, mated: np.ndarray, non_mated: np.ndarray, counted: Scores) -> dict[str, Any]:
    subjects, is_mated = subject_numbers(table), table["mated"].to_numpy()
    comparisons = Comparisons(mated, non_mated, subjects[0, is_mated], subjects.compress(~is_mated, axis=1))
    limits = {
        name: [each.low, each.high] for name, each in comparisons.estimates(counted).items() if each.low <= each.high
    }
    count = comparisons.subjects
    a_pair = len(non_mated) / math.comb(count, 2)
    return {
        "subjects": count,
        "intervals": {
            EER: limits.get(EER),
            "fnmr_at_fmr": {target: limits.get(name) for name, target in FNMRS.items()},
        },
        "subjects_needed": {
            target: subjects_needed(target, a_pair)
            for target in FNMRS.values()
            if len(non_mated) < comparisons_needed(target)
        },
    }


@explained_os_errors()
def scores(
    file: str | Path,
    impostors: str | Path | None = None,
    *,
    distances: bool = False,
    failures: bool = False,
    write: tuple[str, str | Path] | None = None,
) -> dict[str, Any]:
    """The figures that `face-explorer scores --json` prints. `write` is a format and a path to save the scores in."""
    if write:
        check_choice("score format", write[0], FORMATS)
    table = read_score_table(Path(file), Path(impostors) if impostors else None, failures)
    if "mated" not in table:
        raise ExplorerError(f"{file} {NO_HEADER}.")
    is_mated = table["mated"].to_numpy()
    table["score"] = similarities = as_similarities(Path(file), table["score"].to_numpy(), is_mated, distances)
    mated, non_mated = similarities[is_mated], similarities[~is_mated]
    counted = Scores.for_summary(mated, non_mated)
    figures: dict[str, Any] = {name: None if math.isnan(value) else value for name, value in summarise(counted).items()}
    figures["fnmr_at_fmr"] = {target: figures.pop(name) for name, target in FNMRS.items()}
    figures |= {"mated_failed": counted.mated.failed, "non_mated_failed": counted.non_mated.failed}
    figures |= {"subjects": None, "intervals": None, "subjects_needed": {}}
    if set(SUBJECTS) <= set(table):
        figures |= _by_subject(table, mated, non_mated, counted)
    if write:
        write_scores(Path(write[1]), [table], write[0])
    return figures


def in_words(figures: dict[str, Any], name: str) -> Iterator[str]:
    def shown(rate: float, limits: list[float] | None) -> str:
        return f"{rate:.3%}" + (" (95% interval {:.3%} to {:.3%})".format(*limits) if limits else "")

    limits = figures["intervals"] or {EER: None, "fnmr_at_fmr": {}}
    yield f"{figures['mated_count']:,} mated and {figures['non_mated_count']:,} non-mated scores in {name}"
    if figures["mated_failed"] or figures["non_mated_failed"]:
        yield "Of these, {mated_failed:,} and {non_mated_failed:,} failed, and count as non-matches".format(**figures)
    yield f"EER {shown(figures[EER], limits[EER])}"
    yield "d′ undefined" if figures["d_prime"] is None else f"d′ {figures['d_prime']:.2f}"
    for target, rate in figures["fnmr_at_fmr"].items():
        subjects = figures["subjects_needed"].get(target)
        needs = f"{comparisons_needed(target):,} non-mated scores" + (
            f", or about {subjects:,} subjects" if subjects else ""
        )
        found = f"unsupported (it needs {needs})" if rate is None else shown(rate, limits["fnmr_at_fmr"].get(target))
        yield f"FNMR at FMR {float(target) * 100:g}%: {found}"
    if figures["intervals"] is None:
        yield f"Intervals need the columns {' and '.join(SUBJECTS)}"
