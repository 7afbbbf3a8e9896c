"""Decides whether an edit has gone wrong, and says why."""

from typing import NamedTuple

import numpy as np

from explorer.editing.population import Population
from explorer.editing.settings import Settings
from explorer.editing.targets import OLDEST_CHILD, gaps, misses
from explorer.models.analysis.alignment import INNER_FACE
from explorer.models.analysis.analyzer import AnalyzedImage
from explorer.models.analysis.attributes import ADULT_TRAITS, OCCLUSIONS, ROOT_AGE, adult_traits, occlusion, race_of

OCCLUSION_WORDS = {
    "glasses": "glasses",
    "hat": "a hat",
    "hand": "a hand",
    "fringe": "hair over the eyes",
    "bystander": "a bystander",
}
TRAIT_WORDS = {"facial_hair": "facial hair", "make_up": "make-up", "grey_hair": "grey hair", "baldness": "a bald head"}
LONGEST_MOVE = 7.2
MOST_REMOTE = 1.2
LOWEST_QUALITY = 0.0005
# In 8-bit levels, but for the share of the face that may be clipped.
LEAST_RANGE, CLIPPED, MOST_CLIPPED = 125, 252, 0.15
LOWEST_SIMILARITY = 0.3
LOSS_A_ROOT_YEAR = 0.1
# A near miss is reported beside the face; it takes this many tolerances to spoil a label.
MISS_LENIENCY = 2.0
# A wrong label is flagged, but ranks below a broken picture however wrong it is.
WORST_MISS = 1.1


class Flag(NamedTuple):
    """A sign of an anomaly that is past its limit."""

    kind: str
    sentence: str
    age_group: str = ""
    """Where it was found, if the face is a data set's subject."""


class Verdict(NamedTuple):
    score: float
    """The worst sign, scaled so that 1 is its limit."""
    flags: list[Flag]

    @property
    def reasons(self) -> list[str]:
        return [flag.sentence for flag in self.flags]


def _sign(kind: str, score: float, sentence: str) -> Verdict:
    return Verdict(float(score), [Flag(kind, sentence)] if score > 1 else [])


def map_verdict(population: Population, latents: np.ndarray) -> Verdict:
    """The study's rule, for the worst of one or more latents: the first two components alone."""
    distance = float(np.max(population.map_distance(latents)))
    return _sign("map", distance / population.map_limit, "It lies outside the limit on the anomaly map.")


def latent_verdict(population: Population, start: np.ndarray, latents: np.ndarray) -> Verdict:
    """The study's rule, and three over all components."""
    distance = float(np.max(population.whole_distance(latents))) / population.whole_limit
    remoteness = float(np.max(population.remoteness(latents))) / MOST_REMOTE
    move = float(np.max(population.length(latents - start)))
    return combined(
        map_verdict(population, latents),
        _sign("latent", distance, "Its latent is stranger than 99% of unedited ones."),
        _sign("remote", remoteness, "It is so far from the average face that the generator draws it poorly."),
        _sign(
            "move", move / LONGEST_MOVE, f"The edit moved it {move:.0f} standard deviations, which is too far to trust."
        ),
    )


def picture_verdict(attributes: np.ndarray, settings: Settings, quality: float) -> Verdict:
    poorness = float(np.log(max(quality, 1e-9)) / np.log(LOWEST_QUALITY))
    worst_gap = max(gaps(attributes, settings).values(), default=0)
    missed = [Flag("missed", sentence) for sentence in misses(attributes, settings, MISS_LENIENCY)]
    return combined(
        _sign("quality", poorness, f"The picture's quality is only {quality:.5f}."),
        Verdict(min(worst_gap / MISS_LENIENCY, WORST_MISS), missed),
    )


def exposure_verdict(shot: AnalyzedImage) -> Verdict:
    """A recogniser finds such pictures distinctive, so selection would favour them."""
    darkest, brightest = np.quantile(shot.image[::4, ::4].mean(2), [0.005, 0.995])
    clipped = np.mean(shot.crop[INNER_FACE].max(2) >= CLIPPED)
    return combined(
        _sign("exposure", LEAST_RANGE / max(brightest - darkest, 1), "The picture is washed out."),
        _sign("exposure", clipped / MOST_CLIPPED, "The face is overexposed."),
    )


def occlusion_verdict(start_attributes: np.ndarray, attributes: np.ndarray) -> Verdict:
    gained = occlusion(attributes) - np.maximum(occlusion(start_attributes), 0)
    sentences = (f"The edit has added something like {OCCLUSION_WORDS[name]}." for name in OCCLUSIONS)
    return combined(*(_sign("occlusion", *each) for each in zip(gained, sentences, strict=True)))


def trait_verdict(attributes: np.ndarray, settings: Settings) -> Verdict:
    if settings.age is None or settings.age >= OLDEST_CHILD:
        return Verdict(0, [])
    sentences = (f"The child seems to have {TRAIT_WORDS[name]}." for name in ADULT_TRAITS)
    return combined(*(_sign("trait", *each) for each in zip(adult_traits(attributes), sentences, strict=True)))


def identity_verdict(start_attributes: np.ndarray, settings: Settings, similarity: float) -> Verdict:
    """`similarity` is to the face that the edit began from. Years excuse some loss, and a new race all."""
    if settings.changes_race and settings.race != race_of(start_attributes):
        return Verdict(0, [])
    aged = 0 if settings.age is None else abs(np.sqrt(settings.age) - float(start_attributes[ROOT_AGE]))
    lowest = LOWEST_SIMILARITY - LOSS_A_ROOT_YEAR * aged
    return _sign("identity", (1 - similarity) / (1 - lowest), "It no longer looks like the same person.")


def combined(*verdicts: Verdict) -> Verdict:
    return Verdict(max(each.score for each in verdicts), [flag for each in verdicts for flag in each.flags])
