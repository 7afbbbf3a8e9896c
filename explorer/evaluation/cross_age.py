"""Enrolment at one age and probes at another, and when to enrol again."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import numpy as np

from explorer.core.groups import age_span
from explorer.evaluation.distribution import FAILED
from explorer.evaluation.intervals import UNKNOWN, Estimate, columns, difference
from explorer.evaluation.outcomes import Outcomes

# Refusals added to those at the age of enrolment.
ENROL_AGAIN_AT = 0.05
CrossAge = dict[tuple[str, str], Outcomes]
"""The mated comparisons, by the age of enrolment and the probe's."""


def youngest_first(ages: set[str]) -> list[str]:
    return sorted(ages, key=lambda age: age_span(age, 0))


def cross_age_rows(outcomes: CrossAge, threshold: float, bounds: tuple[float, float]) -> Iterator[dict[str, Any]]:
    for (enrolled, probed), mated in outcomes.items():
        labels = {"enrol_age_group": enrolled, "probe_age_group": probed, "threshold": threshold}
        counts = {"mated_count": int(mated.attempted.sum()), "subjects": int(np.count_nonzero(mated.attempted))}
        counts["mated_failed"] = int(mated.errors(FAILED, count_failures=True).sums.sum())
        yield labels | columns(mated.rates(threshold) | {"mated_mean": mated.mean(bounds)}) | counts


def _last_good(added: dict[str, Estimate], part: str, enrolled: str) -> str:
    return [enrolled, *takewhile(lambda age: getattr(added[age], part) <= ENROL_AGAIN_AT, added)][-1]


def enrolment_rows(outcomes: CrossAge, threshold: float) -> Iterator[dict[str, Any]]:
    """For each age of enrolment, the oldest age up to which it adds few refusals: as measured, and by each limit."""
    refused = {ages: mated.rates(threshold)["frr"] for ages, mated in outcomes.items()}
    ages = youngest_first({age for pair in outcomes for age in pair})
    for place, enrolled in enumerate(ages):
        later = [age for age in ages[place + 1 :] if (enrolled, age) in refused]
        if later and (enrolled, enrolled) in refused:
            added = {age: difference(refused[enrolled, age], refused[enrolled, enrolled]) for age in later}
            lasts, fewest = (_last_good(added, part, enrolled) for part in ("value", "high"))
            # Without an interval, nothing rules out that it lasts.
            hopeful = {age: each._replace(low=np.nan_to_num(each.low)) for age, each in added.items()}
            again = [*later, ""][[enrolled, *later].index(lasts)]
            row = {"enrol_age_group": enrolled, "enrol_again_by": again, "lasts_to": lasts, "lasts_to_low": fewest}
            row |= {"lasts_to_high": _last_good(hopeful, "low", enrolled)}
            yield row | {"tolerance": ENROL_AGAIN_AT} | columns({"frr": refused.get((enrolled, again), UNKNOWN)})
