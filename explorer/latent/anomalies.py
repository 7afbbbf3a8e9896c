"""Decides whether an edit has gone wrong, and says why."""

from typing import NamedTuple

import numpy as np

from explorer.latent.population import Population
from explorer.latent.settings import Settings
from explorer.latent.targets import gaps, misses

LOWEST_QUALITY = 0.1
LOWEST_SIMILARITY = 0.1
# A near miss is reported beside the face; it takes this many tolerances to spoil a label.
MISS_LENIENCY = 2.0


class Verdict(NamedTuple):
    score: float
    """The worst sign, scaled so that 1 is its limit."""
    reasons: list[str]


def _verdict(signs: dict[str, float]) -> Verdict:
    return Verdict(max(signs.values()), [reason for reason, score in signs.items() if score > 1])


def map_verdict(population: Population, latents: np.ndarray) -> Verdict:
    """The study's rule, for the worst of one or more latents: the first two components alone."""
    distance = float(np.max(population.map_distance(latents)))
    return _verdict({"It lies outside the limit on the anomaly map.": distance / population.map_limit})


def latent_verdict(population: Population, latents: np.ndarray) -> Verdict:
    """The study's rule, and one over all components."""
    distance = float(np.max(population.whole_distance(latents)))
    whole = _verdict({"Its latent is stranger than 99% of unedited ones.": distance / population.whole_limit})
    return combined(map_verdict(population, latents), whole)


def picture_verdict(reading: np.ndarray, settings: Settings, quality: float, similarity: float) -> Verdict:
    """`similarity` is to the face that the edit began from."""
    signs = {
        f"The picture's quality is only {quality:.2f}.": float(np.log(max(quality, 1e-9)) / np.log(LOWEST_QUALITY))
    }
    if not settings.changes_race:
        signs["It no longer looks like the same person."] = (1 - similarity) / (1 - LOWEST_SIMILARITY)
    score, reasons = _verdict(signs)
    worst_gap = max(gaps(reading, settings).values(), default=0)
    return Verdict(max(score, worst_gap / MISS_LENIENCY), reasons + misses(reading, settings, MISS_LENIENCY))


def combined(*verdicts: Verdict) -> Verdict:
    return Verdict(
        max(verdict.score for verdict in verdicts),
        [reason for verdict in verdicts for reason in verdict.reasons],
    )
