"""The metrics of any system's score file, with no data set."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from explorer.core.errors import ExplorerError, check_choice, explained_os_errors
from explorer.core.files import user_path
from explorer.evaluation.comparisons import Comparisons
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
from explorer.evaluation.score_files import NO_HEADER, SUBJECTS, as_similarities, read_score_table
from explorer.evaluation.score_writing import FORMATS, write_scores

AT_FMR = "fnmr_at_fmr"


def _nested(figures: dict[str, Any]) -> dict[str, Any]:
    """With the rates at each target under one key."""
    for named in (str, with_failures):
        figures[named(AT_FMR)] = {target: figures.pop(named(name)) for name, target in FNMRS.items()}
    return figures


def _by_subject(table: pd.DataFrame, mated: np.ndarray, non_mated: np.ndarray, counted: Scores) -> dict[str, Any]:
    subjects, is_mated = np.stack([table[side].cat.codes for side in SUBJECTS]), table["mated"].to_numpy()
    owners = subjects[0, is_mated], subjects.compress(~is_mated, axis=1)
    counts = Comparisons(mated, non_mated, *owners, int(subjects.max()) + 1).counts()
    found = counts.at_points(operating_points(counted))
    limits = {name: [each.low, each.high] for name, each in found.items() if each.low <= each.high}
    count, scored = int(np.count_nonzero(counts.non_mated.attempted)), counted.scored.non_mated.count
    return {
        "subjects": count,
        "intervals": _nested(dict.fromkeys(ALL_RATES) | limits),
        "subjects_needed": {
            target: subjects_needed(target, scored / math.comb(count, 2))
            for target in FNMRS.values()
            if scored < comparisons_needed(target)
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
    file = user_path(file)
    table = read_score_table(file, user_path(impostors) if impostors else None, failures)
    if "mated" not in table:
        raise ExplorerError(f"{file} {NO_HEADER}.")
    is_mated = table["mated"].to_numpy()
    table["score"] = similarities = as_similarities(file, table["score"].to_numpy(), is_mated, distances)
    mated, non_mated = similarities[is_mated], similarities[~is_mated]
    counted = Scores.for_summary(mated, non_mated)
    figures = _nested({name: None if math.isnan(value) else value for name, value in summarise(counted).items()})
    at_eer = counted.rates(counted.scored.equal_error_threshold())
    figures["at_eer"] = {name: float(rate) for name, rate in at_eer.items()}
    figures |= {"subjects": None, "intervals": None, "subjects_needed": {}}
    if set(SUBJECTS) <= set(table):
        figures |= _by_subject(table, mated, non_mated, counted)
    if write:
        write_scores(user_path(write[1]), [table], write[0])
    return figures


def in_words(figures: dict[str, Any], name: str) -> Iterator[str]:
    limits = figures["intervals"] or {}

    def shown(rate: float, limits: list[float] | None) -> str:
        return f"{rate:.3%}" + (" (95% interval {:.3%} to {:.3%})".format(*limits) if limits else "")

    def unsupported(target: str) -> str:
        subjects = figures["subjects_needed"].get(target)
        needs = f", or about {subjects:,} subjects" if subjects else ""
        return f"unsupported (it needs {comparisons_needed(target):,} non-mated scores{needs})"

    def rates(named: Callable[[str], str]) -> Iterator[str]:
        yield f"{named('EER')} {shown(figures[named(EER)], limits.get(named(EER)))}"
        for target, rate in figures[named(AT_FMR)].items():
            found = unsupported(target) if rate is None else shown(rate, limits.get(named(AT_FMR), {}).get(target))
            yield f"{named('FNMR at FMR')} {float(target) * 100:g}%: {found}"

    yield f"{figures['mated_count']:,} mated and {figures['non_mated_count']:,} non-mated scores in {name}"
    yield from rates(str)
    yield "d′ undefined" if figures["d_prime"] is None else f"d′ {figures['d_prime']:.2f}"
    if figures["mated_failed"] or figures["non_mated_failed"]:
        yield "Those leave out the {mated_failed:,} and {non_mated_failed:,} failed comparisons".format(**figures)
        at_eer = (f"{name.upper()} {rate:.3%}" for name, rate in figures["at_eer"].items())
        yield f"At the EER's threshold: {', '.join(at_eer)}"
        yield from rates(with_failures)
    if not limits:
        yield f"Intervals need the columns {' and '.join(SUBJECTS)}"
