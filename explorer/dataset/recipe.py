"""All that decides a data set's content, and the TOML file that holds it."""

import math
import re
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from explorer.core.errors import ExplorerError, check_choice, suggestion
from explorer.core.files import check_format, user_path
from explorer.core.groups import ADULT, AGE_GROUPS, RACES, age_span
from explorer.core.text import read_text
from explorer.dataset.variations import LEAST_SLIDE, REFERENCE, VARIATION_SETS, Variation
from explorer.editing.settings import Method, Settings
from explorer.editing.sliders import Slider, load_slider
from explorer.editing.space import TRUNCATION
from explorer.models.generators.config import LARGEST_SEED, LARGEST_SIZE, SMALLEST_SIZE

FORMAT = 1
MOST_SUBJECTS = 20_000
LARGEST_FILE = 1_000_000
PRESETS: dict[str, dict[str, Any]] = {
    "paper": {},
    "hard": {"variations": "hard"},
    "realistic": {"variations": "realistic"},
    "study": {"edits": "straight", "screening": 3},
}


class Recipe(BaseModel):
    """`docs/data-sets.md` describes each field. A bad value raises `ExplorerError`."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    subjects: int = Field(12, ge=2, le=MOST_SUBJECTS)
    seed: int = Field(0, ge=0, le=LARGEST_SEED)
    size: int = Field(256, ge=SMALLEST_SIZE, le=LARGEST_SIZE)
    truncation: float = Field(TRUNCATION, ge=0.3, le=1)
    edits: Method = "solved"
    rendering: Literal["fast", "exact"] = "fast"
    screening: int = Field(250, ge=3, le=2000)
    age_groups: list[str] = Field(list(AGE_GROUPS), max_length=20)
    races: dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]] = Field(
        dict.fromkeys(RACES, 1.0), min_length=1
    )
    variations: dict[str, Variation] = Field(VARIATION_SETS["paper"], min_length=1, max_length=100)
    sliders: list[Slider] | None = Field(None, max_length=10)
    hold: list[str] | None = None

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            problem = error.errors()[0]
            key = ".".join(map(str, problem["loc"]))
            if problem["type"] == "extra_forbidden":
                known = (Variation if len(problem["loc"]) > 1 else Recipe).model_fields
                raise ExplorerError(
                    f"Unknown recipe key {key!r}. {suggestion(str(problem['loc'][-1]), known)}"
                ) from None
            complaint = problem["msg"].removeprefix("Input ")
            raise ExplorerError(f"The recipe's {key} cannot be {problem['input']!r}: {complaint}.") from None

    @field_validator("age_groups")
    @classmethod
    def _adults_first(cls, groups: list[str]) -> list[str]:
        if ADULT not in groups:
            raise ExplorerError(f"The recipe's age_groups must include {ADULT}, from whom the others are made.")
        return [ADULT, *sorted(set(groups) - {ADULT}, key=age_span, reverse=True)]

    @field_validator("races", mode="before")
    @classmethod
    def _known_races(cls, races: Any) -> Any:
        if not isinstance(races, list | dict):
            return races
        for race in races:
            check_choice("race", str(race), RACES)
        return {race: races[race] if isinstance(races, dict) else 1.0 for race in RACES if race in races}

    @field_validator("variations", mode="before")
    @classmethod
    def _named_variations(cls, variations: Any) -> Any:
        if isinstance(variations, str):
            check_choice("set of variations", variations, VARIATION_SETS)
            return VARIATION_SETS[variations]
        for name in variations if isinstance(variations, dict) else ():
            if name == REFERENCE or not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
                raise ExplorerError(
                    f"A variation cannot be called {name!r}. The name becomes a file's: use up to 40 "
                    f"lower-case letters, digits and underscores, a letter first, and not {REFERENCE}."
                )
        return variations

    @field_validator("variations")
    @classmethod
    def _real_variations(cls, variations: dict[str, Variation]) -> dict[str, Variation]:
        for name, variation in variations.items():
            if variation.model_copy(update={"sliders": None}) == Variation() and not any(
                (variation.sliders or {}).values()
            ):
                raise ExplorerError(f"The variation {name} changes nothing, so it would only flatter the mated scores.")
        return variations

    @model_validator(mode="after")
    def _known_sliders(self) -> "Recipe":
        names = [slider.name for slider in self.sliders or ()]
        if len(set(names)) < len(names):
            raise ExplorerError("Two of the recipe's sliders have the same name.")
        for name in (*(self.hold or ()), *(name for each in self.variations.values() for name in each.sliders or ())):
            if name not in names:
                raise ExplorerError(f"The recipe uses a slider called {name!r}, but lists no such file under sliders.")
        return self

    @model_validator(mode="after")
    def _solved_occasions(self) -> "Recipe":
        if self.is_published_method and any(each.occasion for each in self.variations.values()):
            raise ExplorerError(f"Only solved edits can draw another occasion, and the recipe's are {self.edits}.")
        return self

    def settings_of(self, variation: Variation) -> Settings:
        amounts = dict.fromkeys(self.hold or (), 0.0) | (variation.sliders or {})
        sliders = {slider: amounts[slider.name] for slider in self.sliders or () if slider.name in amounts}
        return replace(variation.settings(), sliders=sliders)

    def shows(self, variation: Variation) -> bool:
        """Whether its probe differs from the reference."""
        moves = (
            [amount * each for each in slider.step] for slider, amount in self.settings_of(variation).sliders.items()
        )
        return variation.shows_at(self.size) or math.hypot(*map(sum, zip(*moves, strict=False))) >= LEAST_SLIDE

    def check_probes(self) -> None:
        """For new work only: a stored data set with such a probe must still open."""
        for name, variation in self.variations.items():
            if not self.shows(variation):
                asked = ", ".join(f"{key} = {value}" for key, value in variation if value is not None)
                raise ExplorerError(
                    f"The variation {name} ({asked}) changes nothing in a picture of {self.size} px: its probe would "
                    "equal its reference, and only flatter the mated scores. Make it stronger, or remove it."
                )

    @property
    def is_published_method(self) -> bool:
        return self.edits != "solved"

    @property
    def is_one_sitting(self) -> bool:
        """Whether any probe keeps its reference's background, clothes and hair."""
        return not all(each.occasion for each in self.variations.values())

    @property
    def pictures(self) -> dict[str, Variation]:
        """The reference, then the probes."""
        return {REFERENCE: Variation(), **self.variations}

    @property
    def image_count(self) -> int:
        return self.subjects * len(self.age_groups) * len(self.pictures)

    def changed(self, **fields: Any) -> "Recipe":
        """A copy with those of `fields` that are not None."""
        return Recipe(**dict(self) | {name: value for name, value in fields.items() if value is not None})

    def differences(self, other: "Recipe") -> list[str]:
        # As text, because the order of the variations decides the benchmark's random picks.
        return [name for name, value in self if repr(value) != repr(getattr(other, name))]

    def to_toml(self) -> str:
        return tomli_w.dumps({"format": FORMAT, **self.model_dump(exclude_none=True)})


def load_recipe(source: str | Path) -> Recipe:
    """From a TOML file, or by a preset's name."""
    path = user_path(source)
    if not path.is_file():
        if str(source) in PRESETS:
            return Recipe(**PRESETS[str(source)])
        raise ExplorerError(
            f"The recipe {str(source)!r} is neither a file nor a preset. {suggestion(str(source), PRESETS)}"
        )
    try:
        fields = tomllib.loads(read_text(path, LARGEST_FILE))
    except tomllib.TOMLDecodeError as error:
        raise ExplorerError(f"{path} is not valid TOML: {error}.") from None
    if not fields:
        raise ExplorerError(f"{path} is empty: it sets nothing.")
    check_format(path, fields.pop("format", FORMAT), FORMAT)
    if isinstance(sliders := fields.get("sliders"), list):
        fields["sliders"] = [
            load_slider(path.parent / user_path(each)) if isinstance(each, str) else each for each in sliders
        ]
    return Recipe(**fields)
