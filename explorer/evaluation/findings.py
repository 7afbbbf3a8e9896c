"""Tests a paper's claims on one system's estimates."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

from explorer.evaluation.estimates import Evaluation
from explorer.evaluation.intervals import UNKNOWN, Estimate
from explorer.evaluation.metrics import with_failures

HELD, CONTRADICTED, UNDECIDED = "held", "contradicted", "undecided"
# Of the gap between the mated and non-mated means.
HARDLY = 0.05
Finding = tuple[str, str]
"""A verdict and its evidence."""


class Claim(NamedTuple):
    text: str
    test: Callable[[Evaluation], Finding]
    published: str = ""


class TooLittleError(Exception):
    """The scores lack what a claim is about."""


def estimate(evaluation: Evaluation, figure: str, group: Any) -> Estimate:
    """An error rate counts failures, so that no group seems well served because the system gives up on it."""
    found = evaluation.estimates.get(group, {}).get(with_failures(figure), UNKNOWN)
    if not found.low <= found.high:
        raise TooLittleError("A group that it compares is missing here, or has too few subjects.")
    return found


def verdict(held: bool, contradicted: bool) -> str:
    return CONTRADICTED if contradicted else HELD if held else UNDECIDED


def stays_within(margin: float, changes: Collection[Estimate]) -> str:
    return verdict(
        all(-margin < change.low and change.high < margin for change in changes),
        any(change.low > margin or change.high < -margin for change in changes),
    )


def change_in_words(figure: str, change: Estimate) -> str:
    is_rate = not figure.endswith("_mean")
    value, low, high = (f"{each * 100:+z.2f}" if is_rate else f"{each:+z.3f}" for each in change[:3])
    return f"{value}{' points' * is_rate} ({low} to {high})".replace("-", "−")


def findings(evaluation: Evaluation, claims: Sequence[Claim]) -> Iterator[dict[str, str]]:
    for claim in claims:
        try:
            outcome, evidence = claim.test(evaluation)
        except TooLittleError as error:
            outcome, evidence = UNDECIDED, str(error)
        evidence = with_failures(evidence) if evaluation.has_failures else evidence
        yield {"finding": claim.text, "verdict": outcome, "evidence": evidence, "published": claim.published}
