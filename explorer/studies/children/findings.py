"""Tests the six findings of Falkenberg et al. (2023) on one system. `docs/benchmark.md` gives the rules."""

from collections.abc import Callable, Iterable
from itertools import pairwise, product

from explorer.core.groups import ADULT, ADULT_AGE, POOLED, age_span, display_name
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
from explorer.evaluation.groups import Group
from explorer.evaluation.intervals import Estimate, difference, weighted_sum
from explorer.evaluation.metrics import EER

CORRELATED = 0.3
INFANT_AGE = 4
WORSE_OFF, BETTER_OFF = ("black", "asian"), ("white", "latino_hispanic")


def _number(figure: str, value: float) -> str:
    return f"{value:z.2%}" if figure == EER else f"{value:z.3f}"


def _ages(evaluation: Evaluation) -> list[str]:
    """Adults, then ever younger children."""
    groups = dict.fromkeys(group.age_group for group in evaluation.estimates if group.age_group != POOLED)
    ages = [ADULT, *(age for age in groups if age_span(age, 0)[1] <= ADULT_AGE)]
    if len(ages) < 2:
        raise TooLittleError("There are no children here.")
    return ages


def _mated_scores_stay(evaluation: Evaluation) -> Finding:
    adult, *children = (estimate(evaluation, "mated_mean", Group(age)) for age in _ages(evaluation))
    margin = HARDLY * (adult.value - estimate(evaluation, "non_mated_mean", Group(ADULT)).value)
    shifts = dict(zip(_ages(evaluation)[1:], (difference(child, adult) for child in children), strict=True))
    furthest = max(shifts, key=lambda age: abs(shifts[age].value))
    return stays_within(margin, shifts.values()), (
        f"The mated mean is {adult.value:.3f} for adults, and moves most at {display_name(furthest)}, by "
        f"{change_in_words('mated_mean', shifts[furthest])}. Within ±{margin:.3f} counts as hardly moving."
    )


def _rises(figure: str, title: str) -> Callable[[Evaluation], Finding]:
    def finding(evaluation: Evaluation) -> Finding:
        by_age = {age: estimate(evaluation, figure, Group(age)) for age in _ages(evaluation)}
        youngest = list(by_age)[-1]
        rise = difference(by_age[youngest], by_age[ADULT])
        falls = [age for older, age in pairwise(by_age) if difference(by_age[age], by_age[older]).high < 0]
        return verdict(rise.low > 0, rise.high < 0 or bool(falls)), (
            f"The {title} goes from {_number(figure, by_age[ADULT].value)} for adults to "
            f"{_number(figure, by_age[youngest].value)} at {display_name(youngest)}: "
            f"{change_in_words(figure, rise)}."
            + (f" It clearly falls on reaching {', '.join(map(display_name, falls))}." if falls else "")
        )

    return finding


def _eer_gap(evaluation: Evaluation, ages: Iterable[str], split: str, first: str, second: str) -> Estimate:
    """Averaged over the ages, each at its own threshold."""
    terms = [estimate(evaluation, EER, Group(age, **{split: name})) for age in ages for name in (first, second)]
    return weighted_sum(terms, [2 / len(terms), -2 / len(terms)] * (len(terms) // 2))


def _females_fare_worse(evaluation: Evaluation) -> Finding:
    infants = [age for age in _ages(evaluation) if age_span(age, 0)[1] <= INFANT_AGE]
    older = _eer_gap(evaluation, (age for age in _ages(evaluation) if age not in infants), "gender", "female", "male")
    text = f"Above the age of {INFANT_AGE}, the female EER minus the male averages {change_in_words(EER, older)}."
    if not infants:
        return verdict(older.low > 0, older.high < 0), text
    youngest = _eer_gap(evaluation, infants, "gender", "female", "male")
    text += f" Up to that age it is {change_in_words(EER, youngest)}."
    return verdict(older.low > 0, older.high < 0 or youngest.low > 0), text


def _races_fare_worse(evaluation: Evaluation) -> Finding:
    gaps = {races: _eer_gap(evaluation, _ages(evaluation), "race", *races) for races in product(WORSE_OFF, BETTER_OFF)}
    parts = (f"{' minus '.join(map(display_name, races))}, {change_in_words(EER, gap)}" for races, gap in gaps.items())
    outcome = verdict(all(gap.low > 0 for gap in gaps.values()), any(gap.high < 0 for gap in gaps.values()))
    return outcome, f"Differences in EER, averaged over the ages: {'; '.join(parts)}."


def _look_alikes_last(evaluation: Evaluation) -> Finding:
    rows = [row for row in evaluation.tables["correlations"] if row["correlation_low"] <= row["correlation_high"]]
    if not rows:
        raise TooLittleError("It needs three subjects of one race and gender, who are all seen at two ages.")
    weakest = min(rows, key=lambda row: row["correlation"])
    return verdict(
        all(row["correlation_low"] > CORRELATED for row in rows),
        any(row["correlation_high"] < CORRELATED for row in rows),
    ), (
        f"Within race and gender, pairs' scores correlate least between {display_name(weakest['age_group'])} and "
        f"{display_name(weakest['other_age_group'])}, at {weakest['correlation']:z.2f} "
        f"({weakest['correlation_low']:.2f} to {weakest['correlation_high']:.2f}). Above {CORRELATED} counts as alike."
    )


CLAIMS = (
    Claim("Mated scores hardly move with age.", _mated_scores_stay, "ArcFace's mean stayed near 0.885 at every age."),
    Claim(
        "Non-mated scores rise as subjects get younger.",
        _rises("non_mated_mean", "non-mated mean"),
        "ArcFace's mean rose from 0.060 for adults to 0.151 at 1–4.",
    ),
    Claim(
        "Error rates rise as subjects get younger.",
        _rises(EER, "EER"),
        "The EER rose from 0.071% to 0.750% for ArcFace, and from 0.072% to 0.601% for MagFace.",
    ),
    Claim("Females fare worse than males, except at 1–4.", _females_fare_worse),
    Claim("Black and Asian subjects fare worse than White and Latino Hispanic ones.", _races_fare_worse),
    Claim("A pair that looks alike at one age looks alike at the others.", _look_alikes_last),
)
