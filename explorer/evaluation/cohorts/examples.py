"""The pairs that the report pictures."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from explorer.evaluation.cohorts.cohort import Cohort
from explorer.evaluation.distribution import FAILED
from explorer.evaluation.systems import AtAge

WORST_AN_AGE = 3


class Example(NamedTuple):
    kind: str
    age: int
    enrol: int
    probe: int
    score: float

    def row(self, cohort: Cohort, threshold: float) -> dict:
        enrol, probe = (cohort.file_name(self.age * cohort.an_age + number) for number in (self.enrol, self.probe))
        named = {"kind": self.kind, "age_group": cohort.ages[self.age], "enrol": enrol, "probe": probe}
        return named | {"score": self.score, "matches": bool(self.score >= threshold)}


def highest_non_mated(cohort: Cohort, age: int, closest: pd.DataFrame) -> list[Example]:
    """Of each subject's closest comparison, with no two subjects shown together twice."""
    closest = closest[closest["score"] > FAILED].sort_values("score", ascending=False, kind="stable")
    couples = pd.DataFrame(np.sort(closest[["enrol", "probe"]] // cohort.pictures))
    chosen = closest[~couples.duplicated().to_numpy()][:WORST_AN_AGE]
    return [Example("highest_non_mated", age, *pair) for pair in chosen.itertuples(index=False)]


def lowest_mated(cohort: Cohort, age: int, mated: np.ndarray) -> Iterator[Example]:
    """`mated` is [subjects, probes]. No subject is shown twice."""
    mated = np.where(mated > FAILED, mated, np.inf)
    for subject in np.argsort(mated.min(axis=1), kind="stable")[:WORST_AN_AGE]:
        if (score := mated[subject].min()) < np.inf:
            reference = subject * cohort.pictures
            yield Example("lowest_mated", age, reference, reference + 1 + mated[subject].argmin(), score)


def through_the_ages(cohort: Cohort, at_age: AtAge, pair: Example) -> Iterator[Example]:
    for age in range(len(cohort.ages)):
        score = at_age(age).scores(np.array([[pair.enrol]]), np.array([[pair.probe]])).item()
        yield pair._replace(kind="through_the_ages", age=age, score=score)
