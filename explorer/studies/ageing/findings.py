"""Tests the findings of Yao et al. (2023) on one recogniser. `docs/ageing.md` gives the rules."""

from itertools import takewhile

from explorer.evaluation.estimates import Evaluation
from explorer.evaluation.findings import (
    HARDLY,
    Claim,
    Finding,
    TooLittleError,
    change_in_words,
    estimate,
    stays_within,
    verdict,
)
from explorer.evaluation.intervals import Estimate
from explorer.evaluation.metrics import EER
from explorer.evaluation.thresholds import UNSUPPORTED, point_in_words
from explorer.studies.ageing.evaluation import Interval
from explorer.studies.ageing.folder import CONTROL, ORIGINAL
from explorer.studies.ageing.pairs import DECADE, SYNTHETIC

# False non-matches added to the control's. The study gives no numbers for its words.
LITTLE, A_LOT = 0.05, 0.2
FEWEST_PEOPLE = 10
# A control that is refused more often leaves the years too little to add.
MOST_REFUSED = 0.5


def _changes(evaluation: Evaluation, figure: str, shortest: int = 10, longest: int = 60) -> dict[int, Estimate]:
    groups = (Interval(SYNTHETIC, years) for years in range(shortest, longest + 1, DECADE))
    enough = [group for group in groups if evaluation.summaries.get(group, {}).get("people", 0) >= FEWEST_PEOPLE]
    if not enough:
        raise TooLittleError(f"It needs {FEWEST_PEOPLE} people with two photographs each who can be aged so far.")
    if figure == "fnmr" and evaluation.set_at == EER:
        raise TooLittleError(UNSUPPORTED)
    if figure == "fnmr" and (refused := estimate(evaluation, figure, Interval(CONTROL, 0)).value) > MOST_REFUSED:
        raise TooLittleError(f"At this threshold {refused:.0%} of the unaged control is refused already.")
    return {group.years: estimate(evaluation, f"added_{figure}", group) for group in enough}


def _added(changes: dict[int, Estimate]) -> str:
    parts = (f"{years} years, {change_in_words('fnmr', change)}" for years, change in changes.items())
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
    text = f"After {years} years the mated mean has moved by {change_in_words('mated_mean', changes[years])}."
    return verdict(changes[years].high < 0, any(change.low > 0 for change in changes.values())), text


def _non_mated_scores_stay(evaluation: Evaluation) -> Finding:
    changes, originals = _changes(evaluation, "non_mated_mean"), evaluation.summaries[Interval(ORIGINAL, 0)]
    margin = HARDLY * (originals["mated_mean"] - originals["non_mated_mean"])
    years = max(changes, key=lambda years: abs(changes[years].value))
    return stays_within(margin, changes.values()), (
        f"The non-mated mean moves most after {years} years, by {change_in_words('non_mated_mean', changes[years])}. "
        f"Within ±{margin:.3f} counts as staying."
    )


CLAIMS = (
    Claim("Up to 20 years matter little.", _twenty_matter_little),
    Claim("30 years matter a little.", _thirty_matter_a_little),
    Claim("More than 30 years matter a lot.", _more_matter_a_lot),
    Claim("The mated distribution moves left.", _mated_scores_fall),
    Claim("The non-mated distribution stays.", _non_mated_scores_stay),
)


def advise(evaluation: Evaluation, tolerance: float) -> str:
    """Says when to enrol again, and adds that to the tables: the most years that add no more than `tolerance`
    to the refusals, as measured and by each limit of its interval."""
    text = f"The threshold is {evaluation.threshold:.3f}, for {point_in_words(evaluation.set_at)} on the originals."
    try:
        changes = _changes(evaluation, "fnmr")
    except TooLittleError as error:
        return f"{text} This study cannot say when to enrol again. {error}"

    def lasting(part: str) -> int:
        return max(takewhile(lambda years: getattr(changes[years], part) <= tolerance, changes), default=0)

    years, fewest, most = map(lasting, ("value", "high", "low"))
    found = {"years": years, "years_low": fewest, "years_high": most, "longest_tested": max(changes)}
    evaluation.add("enrolment", {"tolerance": tolerance}, found)
    added = f"{tolerance * 100:g} points to the {'FRR' if evaluation.has_failures else 'FNMR'}"
    span = f"The intervals allow {fewest} to {most} years."
    if years == max(changes):
        return f"{text} No interval of up to {years} years adds more than {added}. {span}"
    when = f"after {years} years" if years else "within 10 years"
    return f"{text} Enrol again {when}: the next decade adds more than {added}. {span}"
