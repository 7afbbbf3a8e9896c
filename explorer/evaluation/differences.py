"""Differences between groups and between systems, with intervals that allow for their shared subjects."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

from explorer.core.groups import ADULT, POOLED
from explorer.evaluation.estimates import MEANS, Evaluation
from explorer.evaluation.groups import Group
from explorer.evaluation.intervals import columns, difference
from explorer.evaluation.metrics import RATES, with_failures

SCORED = [*RATES, "fmr", "fnmr"]


def _within(evaluation: Evaluation) -> Iterator[tuple[str, str, Group, Group]]:
    """Each age against adults, and every two genders or races at one age."""
    for group in evaluation.estimates:
        if group.age_group not in (ADULT, POOLED) and group._replace(age_group=ADULT) in evaluation.estimates:
            yield "age_group", ADULT, group, group._replace(age_group=ADULT)
    for split in ("gender", "race"):
        for first, second in combinations((each for each in evaluation.estimates if getattr(each, split) != POOLED), 2):
            if first.age_group == second.age_group:
                yield split, getattr(second, split), first, second


def _add(evaluation: Evaluation, group: Group, between: str, minus: str, theirs: dict, figures: list[str]) -> None:
    ours, labels = evaluation.estimates[group], group._asdict() | {"between": between, "minus": minus}
    for figure in (name for name in figures if name in ours and name in theirs):
        if math.isnan(ours[figure].value - theirs[figure].value):
            continue
        found = columns({"difference": difference(ours[figure], theirs[figure])})
        evaluation.add("differences", labels, {"figure": figure}, found)


def add_differences(evaluations: Sequence[Evaluation]) -> None:
    counting_failures = list(map(with_failures, SCORED)) * any(each.has_failures for each in evaluations)
    for evaluation in evaluations:
        for between, minus, group, other in _within(evaluation):
            _add(evaluation, group, between, minus, evaluation.estimates[other], MEANS + SCORED + counting_failures)
    # Two systems' scores are on different scales. And failing would flatter an EER, an FNMR or a FAR.
    between_systems = ["fmr" if name == "far" else name for name in counting_failures] or SCORED
    for earlier, later in combinations(evaluations, 2):
        for group, theirs in earlier.estimates.items():
            _add(later, group, "recognizer", earlier.system.name, theirs, between_systems)
