"""Tests the findings of Yao et al. (2023) on one recogniser. `docs/ageing.md` gives the rules."""

from collections.abc import Callable, Iterator
from itertools import takewhile

from explorer.core.groups import POOLED
from explorer.evaluation.intervals import Estimate
from explorer.evaluation.metrics import EER
from explorer.studies.ageing.evaluation import Evaluation
from explorer.studies.ageing.pairs import SYNTHETIC
from explorer.studies.children.findings import HARDLY, UNDECIDED, Finding, TooLittleError, change_in_words, verdict

# False non-matches added to the control's. The study gives no numbers for its words.
LITTLE, A_LOT = 0.05, 0.2
FEWEST_PEOPLE = 10


def _changes(evaluation: Evaluation, figure: str, shortest: int = 10, longest: int = 60) -> dict[int, Estimate]:
    rows = evaluation.tables["metrics"]
    enough = [
        row["years"]
        for row in rows
        if (row["ageing"], row["gender"], row["race"]) == (SYNTHETIC, POOLED, POOLED)
        and row["people"] >= FEWEST_PEOPLE
        and shortest <= row["years"] <= longest
        and figure in evaluation.changes[row["years"]]
    ]
    if not enough:
        raise TooLittleError(f"It needs {FEWEST_PEOPLE} people with two photographs each who can be aged so far.")
    return {years: evaluation.changes[years][figure] for years in enough}


def _added(changes: dict[int, Estimate]) -> str:
    parts = (f"{years} years, {change_in_words(EER, change)}" for years, change in changes.items())
    return f"FNMR over the control's: {'; '.join(parts)}."


def _twenty_matter_little(evaluation: Evaluation) -> Finding:
    changes = _changes(evaluation, "fnmr", 10, 20)
    is_little = 20 in changes and all(change.high < LITTLE for change in changes.values())
    return verdict(is_little, any(change.low > LITTLE for change in changes.values())), _added(changes)


def _thirty_matter_a_little(evaluation: Evaluation) -> Finding:
    change = _changes(evaluation, "fnmr", 30, 30)[30]
    return verdict(change.low > 0 and change.high < A_LOT, change.low > A_LOT or change.high < 0), _added({30: change})


def _more_matter_a_lot(evaluation: Evaluation) -> Finding:
    changes = _changes(evaluation, "fnmr", 40)
    is_held = all(change.low > LITTLE for change in changes.values()) and any(c.low > A_LOT for c in changes.values())
    return verdict(is_held, all(change.high < A_LOT for change in changes.values())), _added(changes)


def _mated_scores_fall(evaluation: Evaluation) -> Finding:
    changes = _changes(evaluation, "mated_mean")
    years = max(changes)
    text = f"After {years} years the genuine mean has moved by {change_in_words('mated_mean', changes[years])}."
    return verdict(changes[years].high < 0, any(change.low > 0 for change in changes.values())), text


def _non_mated_scores_stay(evaluation: Evaluation) -> Finding:
    changes, originals = _changes(evaluation, "non_mated_mean"), evaluation.tables["metrics"][0]
    margin = HARDLY * (originals["mated_mean"] - originals["non_mated_mean"])
    years = max(changes, key=lambda years: abs(changes[years].value))
    return verdict(
        all(-margin < change.low and change.high < margin for change in changes.values()),
        any(change.low > margin or change.high < -margin for change in changes.values()),
    ), (
        f"The impostor mean moves most after {years} years, by {change_in_words('non_mated_mean', changes[years])}. "
        f"Within ±{margin:.3f} counts as staying."
    )


FINDINGS: dict[str, Callable[[Evaluation], Finding]] = {
    "Up to 20 years matter little.": _twenty_matter_little,
    "30 years matter a little.": _thirty_matter_a_little,
    "More than 30 years matter a lot.": _more_matter_a_lot,
    "The genuine distribution moves left.": _mated_scores_fall,
    "The impostor distribution stays.": _non_mated_scores_stay,
}


def findings(evaluation: Evaluation) -> Iterator[dict[str, str]]:
    for claim, test in FINDINGS.items():
        try:
            outcome, evidence = test(evaluation)
        except TooLittleError as error:
            outcome, evidence = UNDECIDED, str(error)
        yield {"recognizer": evaluation.recognizer, "finding": claim, "verdict": outcome, "evidence": evidence}


def enrolment(evaluation: Evaluation, tolerance: float) -> dict[str, str | float]:
    """The most years that add no more than `tolerance` to the FNMR: as measured, and by each limit of its interval."""
    try:
        changes = _changes(evaluation, "fnmr")
    except TooLittleError:
        return {}

    def lasting(part: str) -> int:
        return max(takewhile(lambda years: getattr(changes[years], part) <= tolerance, changes), default=0)

    found = {"years": lasting("value"), "years_low": lasting("high"), "years_high": lasting("low")}
    return {"recognizer": evaluation.recognizer, "tolerance": tolerance, **found, "longest_tested": max(changes)}
