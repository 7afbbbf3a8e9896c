"""The names of the demographic groups, as they appear in every file."""

import re

from explorer.core.errors import ExplorerError

RACES = ("asian", "black", "indian", "latino_hispanic", "middle_eastern", "white")
GENDERS = ("female", "male")
CELLS = tuple((race, gender) for race in RACES for gender in GENDERS)
ADULT = "adult"
ADULT_AGE = 20
AGE_GROUPS = (ADULT, "age_13_16", "age_10_13", "age_07_10", "age_04_07", "age_01_04")
POOLED = "all"
# Ages run from dark to light; the others are colour-blind-safe hues.
COLOURS = dict(
    zip(
        (*AGE_GROUPS, *GENDERS, *RACES),
        (
            *("#46327e", "#365c8d", "#21918c", "#5ec962", "#e0a800", "#e4572e"),
            *("#aa3377", "#44aa99"),
            *("#e69f00", "#0072b2", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"),
        ),
        strict=True,
    )
)


def age_span(group: str, least: int = 1) -> tuple[int, int]:
    """The youngest and oldest age of a group, which its name spells out. Only photographs begin under 1."""
    if group == ADULT:
        return ADULT_AGE, 80
    match = re.fullmatch(r"age_([0-9]{2})_([0-9]{2})", group)
    if not match or not least <= int(match[1]) < int(match[2]) <= 80:
        raise ExplorerError(f"Unknown age group {group!r}. Write adult, or two ages from 01 to 80 as in age_04_07.")
    return int(match[1]), int(match[2])


def middle_age(group: str) -> float:
    """In completed years, as the photographs that taught the attribute estimator are labelled."""
    return sum(age_span(group)) / 2


def display_name(name: str) -> str:
    """A race, gender or age group as a reader would write it."""
    if name == ADULT:
        return f"{ADULT_AGE}+"
    if name.startswith("age_"):
        return "{}–{}".format(*age_span(name, 0))
    return name.replace("_", " ").title()
