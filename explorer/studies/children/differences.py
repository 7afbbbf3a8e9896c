"""Differences between groups and between systems, with intervals that allow for their shared subjects."""

from collections.abc import Iterator
from itertools import combinations

from explorer.core.groups import ADULT, POOLED
from explorer.evaluation.intervals import difference
from explorer.studies.children.evaluation import Evaluation, Group

Side = tuple[Evaluation, Group]


def _within(evaluation: Evaluation) -> Iterator[tuple[str, str, Group, Group]]:
    """Each age against adults, and every two genders or races at one age."""
    for group in evaluation.estimates:
        if group.age_group not in (ADULT, POOLED):
            yield "age_group", ADULT, group, group._replace(age_group=ADULT)
    for split in ("gender", "race"):
        for first, second in combinations((each for each in evaluation.estimates if getattr(each, split) != POOLED), 2):
            if first.age_group == second.age_group:
                yield split, getattr(second, split), first, second


def _rows(between: str, other_name: str, first: Side, second: Side) -> Iterator[dict]:
    ours, theirs = (evaluation.estimates[group] for evaluation, group in (first, second))
    names = {"recognizer": first[0].system.name} | first[1]._asdict() | {"between": between, "minus": other_name}
    for figure in (name for name in ours if name in theirs):
        yield names | {"figure": figure} | difference(ours[figure], theirs[figure]).columns("difference")


def differences(evaluations: list[Evaluation]) -> Iterator[dict]:
    for evaluation in evaluations:
        for between, other_name, first, second in _within(evaluation):
            yield from _rows(between, other_name, (evaluation, first), (evaluation, second))
    for earlier, later in combinations(evaluations, 2):
        for group in later.estimates:
            # Two systems' scores are on different scales, so only their error rates compare.
            rows = _rows("recognizer", earlier.system.name, (later, group), (earlier, group))
            yield from (row for row in rows if not row["figure"].endswith("_mean"))
