"""A report's first screen: who is served worst, by how much, and how sure that is. It uses no abbreviation."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import pandas as pd

from explorer.core.groups import POOLED
from explorer.evaluation.deployment import GroupedEvaluation
from explorer.evaluation.groups import Group
from explorer.evaluation.regressions import FAIL, TOLERANCE
from explorer.evaluation.report import overview
from explorer.evaluation.report.items import Plot
from explorer.evaluation.report.tables import with_interval
from explorer.evaluation.report.verdicts import group_in_words, rise_in_words, verdict_in_words
from explorer.evaluation.results import Results

# Failing lowers the FAR and hides from the FNMR, so these are the two that it cannot flatter.
ERRORS = {"fmr": "Strangers accepted", "frr": "The right person refused"}
MOST_REGRESSIONS = 2


class Line(NamedTuple):
    title: str
    text: str


def _is(rows: pd.DataFrame, group: Group) -> pd.Series:
    return (rows[list(Group._fields)] == list(group)).all(axis=1)


def _worst(rows: pd.DataFrame, rate: str, baseline: Group) -> pd.Series | None:
    """Of the groups of one age, where ages are known. A tiny group's bad luck may not hide a gap that is clear."""
    usual, low = rows.loc[_is(rows, baseline), f"{rate}_high"].iloc[0], f"{rate}_low"
    rows = rows[(rows["age_group"] != POOLED) | (rows["age_group"] == POOLED).all()]
    for candidates in (rows[rows[low] > usual], rows.dropna(subset=low), rows.dropna(subset=rate)):
        if len(candidates):
            return candidates.sort_values([rate, low], ascending=False, kind="stable").iloc[0]
    return None


def _in_words(rows: pd.DataFrame, rate: str, baseline: Group) -> str:
    if (worst := _worst(rows, rate, baseline)) is None:
        return "Not measured, since nobody has two pictures."
    usual, low, high = rows[_is(rows, baseline)].iloc[0], f"{rate}_low", f"{rate}_high"
    overall = f"{with_interval(usual, rate, '%')} for {group_in_words(baseline._asdict())} overall"
    if not worst[rate]:
        return f"None in any group: {overall}."
    if worst.name == usual.name:
        return f"{overall}, and no group fares worse." if len(rows) > 1 else f"{overall}."
    text = f"Worst for {group_in_words(worst.to_dict())}: {with_interval(worst, rate, '%')}"
    if pd.isna(usual[rate]):
        return f"{text}."
    if not worst[low] > usual[high]:
        return f"{text}, against {overall}. With so few subjects, that gap may be chance."
    rivals = int(((rows[high] >= worst[low]) & (rows["age_group"] != POOLED)).sum() - (worst["age_group"] != POOLED))
    rank = f", though {rivals} other group{'s' * (rivals > 1)} may fare as badly" * (rivals > 0)
    return f"{text}, against {overall}. That gap is clear{rank}."


def _regressions(evaluations: Sequence[GroupedEvaluation]) -> Iterator[tuple[str, str]]:
    for evaluation in evaluations:
        if found := evaluation.verdict:
            names = evaluations[0].system.name, evaluation.system.name
            text = verdict_in_words(found.verdict, *names, TOLERANCE, found.subjects_needed)
            worse = found.groups[found.groups["verdict"] == FAIL][:MOST_REGRESSIONS].to_dict("records")
            yield found.verdict, text + "".join(f" For {rise_in_words(row)}." for row in worse)


class Summary:
    """`baseline` is the group that the thresholds were set on."""

    def __init__(self, results: Results, evaluations: Sequence[GroupedEvaluation], baseline: Group) -> None:
        self.baseline, self.regressions = group_in_words(baseline._asdict()), list(_regressions(evaluations))
        self.thresholds = {each.system: each.threshold for each in evaluations}
        rows = results.of("deployment", set_at=results.set_at)
        self.lines: dict[object, list[Line]] = {}
        labels = (rows[list(Group._fields)] != POOLED).sum(axis=1)
        has_interval = rows["fmr_low"].notna() | (rows["age_group"] != POOLED)
        is_drawn = ((labels == 1) & has_interval) | _is(rows, baseline)
        for system in results.systems:
            own = rows[rows["recognizer"] == system.name]
            self.lines[system] = [Line(title, _in_words(own, rate, baseline)) for rate, title in ERRORS.items()]
            for rate in ERRORS:
                if (worst := _worst(own, rate, baseline)) is not None and worst[rate]:
                    is_drawn |= _is(rows, Group(*worst[list(Group._fields)]))
        self.detection = None
        if len(detection := results.of("detection")):
            title = f"Faces that {detection['detector'].iloc[0]} misses"
            self.detection = Line(title, _in_words(detection, "failure_to_detect", baseline))
        drawn = rows[is_drawn].assign(labels=labels).sort_values("labels", ascending=False, kind="stable")
        self.plot = Plot(
            "summary", "Errors at one threshold, with 95% intervals", partial(overview.bars, drawn, ERRORS)
        )
