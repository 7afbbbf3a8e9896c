"""Turns settings into the attributes that the edited face should have, and names what it missed."""

from typing import NamedTuple

import numpy as np

from explorer.core.groups import RACES
from explorer.editing.settings import Settings
from explorer.editing.space import LatentSpace
from explorer.models.analysis.attributes import (
    ADULT_TRAIT,
    ADULT_TRAITS,
    CHANNELS,
    HAPPY,
    LIGHT,
    LIP_RED,
    MALE,
    PITCH,
    RACE,
    ROOT_AGE,
    SAD,
    SKIN,
    YAW,
    age_of,
    expression_logits,
    race_chances,
    smile_of,
)

# How far each channel may stray for the same cost as moving one standard deviation in W.
SLACK = (
    {"root_age": 0.04, "male": 0.5, "yaw": 0.3, "pitch": 0.3, "happy": 0.4, "sad": 0.6, "light": 0.03}
    | dict.fromkeys(RACES, 0.8)
    | {"skin_l": 1.0, "skin_a": 0.8, "skin_b": 0.8, "lip_red": 4.0}
    | {"glasses": 0.6, "hat": 0.35, "hand": 0.25, "fringe": 0.5, "bystander": 0.25}
    | dict.fromkeys(ADULT_TRAITS, 2.0)
)
STRAY_LIMIT = 5
# The attribute estimator's age wavers by about this much between near-identical pictures.
NOISE = 0.06
# A race edit takes skin colour towards the race's own, but loosely, since light colours it too.
LOOSE_SKIN = 2.0
# The slack that suits holding a race or sadness would stop a request for it halfway. A firmer
# request than this spoils the face.
FIRMER = 0.37
# A face that is of the race already is only made a little clearer: a longer way would make such faces alike.
CLEARLY_OF_RACE, CLEAR_ENOUGH = 0.97, 0.6
# The generator learnt from so few Indian faces that even its clearest are ambiguous, so the edit is firm
# and goes past them. Middle Eastern ones are as rare, but pushed so they become look-alike caricatures.
PUSHED_RACE, PAST_TYPICAL = "indian", 1.15
# Small children show little gender. Holding an adult's gender estimate would give them adult cues.
# The cap is lower for boys, who would otherwise keep their stubble.
MALE_CAP_BY_AGE = ((1, 5, 12, 17, 24), (2.0, 2.8, 3.8, 4.8, 12.0))
FEMALE_CAP_BY_AGE = ((1, 5, 9, 14, 24), (2.0, 3.5, 4.8, 7.0, 12.0))
# Lipstick would otherwise outlive the adult.
LIP_CAP_BY_AGE = ((13, 20), (22.0, 45.0))
# So would a beard, make-up, grey hair and baldness. These are about the most that unedited children show.
TRAIT_CAPS, TRAIT_SLACK, OLDEST_CHILD = np.array([-0.3, 0.5, 0.5, 2.0]), 0.35, 17
# A strong trait leaves traces that the detector hardly sees on a child.
PAST_CAP = 1.15
TOLERANCES = {"yaw": 3.0, "pitch": 3.0, "smile": 0.25, "light": 0.25}


class Target(NamedTuple):
    attributes: np.ndarray
    slack: np.ndarray
    growth: float
    growth_slack: float


def _towards_race(start: np.ndarray, typical: np.ndarray, race: int, furthest: float) -> float:
    """The least share of the way to its typical attributes at which a face is clearly of the race."""
    shares = np.linspace(0, furthest, 101)
    chances = race_chances(start + shares[:, None] * (typical - start))[:, race]
    enough = CLEAR_ENOUGH if race_chances(start).argmax() == race else CLEARLY_OF_RACE
    return float(shares[np.argmax(chances >= min(enough, chances[-1]))])


def target_for(space: LatentSpace, w: np.ndarray, start: np.ndarray, settings: Settings) -> Target:
    """What was asked for, and everything else as it was. `start` has the attributes of `w`."""
    attributes, slack = start.astype(np.float64), np.array([SLACK[name] for name in CHANNELS])
    if settings.age is not None:
        attributes[ROOT_AGE] = np.sqrt(settings.age)
        if settings.age < age_of(start):
            female, male = (np.interp(settings.age, *caps) for caps in (FEMALE_CAP_BY_AGE, MALE_CAP_BY_AGE))
            attributes[MALE] = np.clip(start[MALE], -female, male)
            attributes[LIP_RED] = min(start[LIP_RED], np.interp(settings.age, *LIP_CAP_BY_AGE))
        else:
            # Wrinkles come with a frown.
            slack[SAD] *= FIRMER
        if settings.age < OLDEST_CHILD:
            excess = np.maximum(start[ADULT_TRAIT] - TRAIT_CAPS, 0)
            attributes[ADULT_TRAIT] -= PAST_CAP * excess
            slack[ADULT_TRAIT] = np.where(excess > 0, TRAIT_SLACK, slack[ADULT_TRAIT])
    if settings.race is not None:
        race, is_pushed = RACES.index(settings.race), settings.race == PUSHED_RACE
        furthest = PAST_TYPICAL if is_pushed else 1
        share = settings.race_amount * _towards_race(start, space.typical_attributes[race], race, furthest)
        way, foreign = space.typical_attributes[race] - start, max(0, 1 - 2 * race_chances(start)[race])
        attributes[RACE] += share * way[RACE]
        slack[RACE] *= FIRMER if is_pushed else 1 - foreign * (1 - FIRMER)
        attributes[SKIN] += foreign * share * way[SKIN]
        slack[SKIN] += foreign * share * LOOSE_SKIN
    for channel, value in ((YAW, settings.yaw), (PITCH, settings.pitch), (LIGHT, settings.light)):
        if value is not None:
            attributes[channel] = value
    if settings.smile is not None:
        attributes[[HAPPY, SAD]] = expression_logits(settings.smile)
        if settings.smile < 0:
            slack[SAD] *= FIRMER
    return Target(attributes, slack, *space.growth.target(w, float(start[ROOT_AGE]), attributes[ROOT_AGE]))


def measured(attributes: np.ndarray) -> dict[str, float]:
    """The attributes in the units of the numeric settings."""
    values = {"age": age_of(attributes), "yaw": attributes[YAW], "pitch": attributes[PITCH]}
    values |= {"smile": smile_of(attributes), "light": attributes[LIGHT]}
    return {name: float(value) for name, value in values.items()}


def gaps(attributes: np.ndarray, settings: Settings) -> dict[str, float]:
    """How far the face is from each setting, in tolerances: up to 1 counts as reached."""
    tolerances = TOLERANCES | {"age": max(1.0, 0.1 * (settings.age or 0))}
    values = measured(attributes)
    found = {name: abs(values[name] - asked) / tolerances[name] for name, asked in settings.asked.items()}
    if settings.race is not None and settings.race_amount == 1:
        chances = race_chances(attributes)
        own = chances[RACES.index(settings.race)]
        # 1 where another race becomes as likely, 2 where it is twice as likely.
        found["race"] = float(np.delete(chances, RACES.index(settings.race)).max() / max(own, 0.01))
    return found


def misses(attributes: np.ndarray, settings: Settings, leniency: float = 1.0) -> list[str]:
    """A sentence for each setting that the face did not reach."""
    reached = {name: f"{value:.1f}" for name, value in measured(attributes).items()}
    reached["race"] = RACES[race_chances(attributes).argmax()]
    asked = {name: f"{value:g}" for name, value in settings.asked.items()} | {"race": settings.race}
    return [
        f"Asked for {name} {asked[name]} but reached {reached[name]}."
        for name, gap in gaps(attributes, settings).items()
        if gap > leniency
    ]


def misfit(attributes: np.ndarray, settings: Settings, target: Target) -> float:
    """Above 1 while another correction is worth a render: a setting is more than two thirds of
    its tolerance away, or a channel has strayed well past its slack."""
    strayed = np.abs(attributes - target.attributes) / (STRAY_LIMIT * np.maximum(target.slack, NOISE))
    return max(1.5 * max(gaps(attributes, settings).values(), default=0), float(strayed.max()))
