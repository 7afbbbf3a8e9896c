"""The figures of a score file, in words."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from explorer.evaluation.metrics import EER, comparisons_needed, with_failures
from explorer.evaluation.report.tables import RATE_TITLES, with_interval
from explorer.evaluation.score_files import SUBJECTS
from explorer.evaluation.scoring import AT_FMR
from explorer.evaluation.thresholds import GIVEN, point_in_words


def _group_table(title: str, groups: dict[str, dict[str, Any]], named: Callable[[str], str], sign: int) -> str:
    def cell(value: float | None, limits: list[float] | None) -> str:
        ends = dict(zip(("_low", "_high"), limits or [math.nan] * 2, strict=True))
        return "–" if value is None else with_interval({"": value} | ends, "").replace(" (no interval)", "")

    rows = []
    for value, figures in groups.items():
        limits = figures["intervals"] or {"at_threshold": {}}
        row = {title: value, "Mated": figures["mated_count"], "Non-mated": figures["non_mated_count"]}
        for rate in ("fmr", named("fnmr")):
            row[RATE_TITLES[rate]] = cell(figures["at_threshold"][rate], limits["at_threshold"].get(rate))
        row[RATE_TITLES[named(EER)]] = cell(figures[named(EER)], limits.get(named(EER)))
        for target, own in list(figures["threshold_at_fmr"].items())[:0:-1]:
            row[f"Threshold for {float(target) * 100:g}%"] = "–" if own is None else f"{sign * own:.5g}"
        rows.append(row)
    return pd.DataFrame(rows).to_string(index=False)


def _thresholds_in_words(figures: dict[str, Any], distances: bool) -> Iterator[str]:
    """On the file's own scale."""
    sign, own = -1 if distances else 1, figures["threshold_at_fmr"].items()
    if found := [f"{sign * at:.5g} for FMR {float(target) * 100:g}%" for target, at in own if at is not None]:
        yield f"Thresholds: {', '.join(found)}"
    if figures["threshold"] is None:
        return
    named = with_failures if figures["mated_failed"] or figures["non_mated_failed"] else str
    limits = (figures["intervals"] or {}).get("at_threshold", {})
    rates = (
        f"{name.upper()} {_shown(figures['at_threshold'][name], limits.get(name))}" for name in ("fmr", named("fnmr"))
    )
    why = "" if figures["set_at"] == GIVEN else f", set for {point_in_words(figures['set_at'])}"
    yield f"At the threshold {sign * figures['threshold']:.5g}{why}: {', '.join(rates)}"
    for title, groups in figures["groups"].items():
        yield f"\nBy {title}, with FMR and {named('FNMR')} at that threshold:"
        yield _group_table(title, groups, named, sign)


def _shown(rate: float, limits: list[float] | None) -> str:
    return f"{rate:.3%}" + (" (95% interval {:.3%} to {:.3%})".format(*limits) if limits else "")


def in_words(figures: dict[str, Any], name: str, distances: bool = False) -> Iterator[str]:
    limits = figures["intervals"] or {}

    def unsupported(target: str) -> str:
        subjects = figures["subjects_needed"].get(target)
        needs = f", or about {subjects:,} subjects" if subjects else ""
        return f"unsupported (it needs {comparisons_needed(target):,} non-mated scores{needs})"

    def rates(named: Callable[[str], str]) -> Iterator[str]:
        yield f"{named('EER')} {_shown(figures[named(EER)], limits.get(named(EER)))}"
        for target, rate in figures[named(AT_FMR)].items():
            found = unsupported(target) if rate is None else _shown(rate, limits.get(named(AT_FMR), {}).get(target))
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
    yield from _thresholds_in_words(figures, distances)
    if unused := figures["unused_columns"]:
        yield f"These figures pool every value of {', '.join(unused)}. To break one down, name it with --by."
