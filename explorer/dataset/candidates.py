"""Takes one seed through the filter, the age groups, the variations and the anomaly check."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from explorer import pictures
from explorer.dataset.balancing import Cell
from explorer.dataset.recipe import Recipe
from explorer.dataset.workers import Workers
from explorer.editor import Editor, Face
from explorer.files import cached_arrays
from explorer.groups import ADULT, ADULT_AGE, display_name, middle_age
from explorer.latent import anomalies
from explorer.latent.settings import Settings
from explorer.readings import MALE, age_of, coverage, describe

NEUTRAL = Settings(yaw=0, pitch=0, smile=0, light=0)
PREVIEW_QUALITY = 95


def subject_name(seed: int) -> str:
    return f"s{seed:010}"


@dataclass(frozen=True)
class Candidate:
    subject: str
    seed: int
    race: str
    gender: str
    original_race: str
    race_shift: float
    """How far the race edit moved the latent, in standard deviations of the population."""
    filtered: str
    """Why the seed was dropped before any edit; empty if it was not."""
    anomaly_score: float
    reasons: list[str]


def reference_settings(group: str, race: str) -> Settings:
    """An adult keeps their own age; the others take the middle of their group."""
    age = None if group == ADULT else middle_age(group)
    return dataclasses.replace(NEUTRAL, age=age, race=race)


def _filter(original: Face, cell: Cell) -> str:
    if age_of(original.shot.reading) < ADULT_AGE:
        return "too_young"
    if (original.shot.reading[MALE] > 0) != (cell.gender == "male"):
        return "other_gender"
    if coverage(original.shot.reading).max() > 1:
        return "covered"
    return "low_quality" if original.quality < anomalies.LOWEST_QUALITY else ""


def _references(editor: Editor, recipe: Recipe, original: Face, race: str) -> dict[str, Face]:
    adult = editor.edit(original, reference_settings(ADULT, race), recipe.edits)
    references = {ADULT: adult}
    for group in recipe.age_groups[1:]:
        settings = reference_settings(group, race)
        if recipe.edits != "solved":
            # The study moves race and pose once, and then steps along the age boundary alone.
            settings = Settings(age=settings.age)
        references[group] = editor.edit(adult, settings, recipe.edits)
    return references


def _verdict(editor: Editor, recipe: Recipe, references: dict[str, Face], latents: np.ndarray) -> anomalies.Verdict:
    verdicts = []
    for (group, face), probes in zip(references.items(), latents, strict=True):
        if recipe.edits == "solved":
            score, reasons = editor.verdict(references[ADULT], face, probes)
        else:
            score, reasons = anomalies.map_verdict(editor.space.population, probes)
        verdicts.append(anomalies.Verdict(score, [f"Age {display_name(group)}: {reason}" for reason in reasons]))
    return anomalies.combined(*verdicts)


def _evaluate(editor: Editor, recipe: Recipe, seed: int, cell: Cell) -> dict[str, Any]:
    original = editor.original(seed, recipe.truncation)
    original_race = str(describe(original.shot.reading)["race"][0])
    candidate = Candidate(subject_name(seed), seed, *cell, original_race, 0.0, _filter(original, cell), 0.0, [])
    arrays: dict[str, Any] = {}
    if not candidate.filtered:
        references = _references(editor, recipe, original, cell.race)
        latents = np.array(
            [
                [editor.sketch(face, variation.settings(), recipe.edits)[-1] for variation in recipe.pictures.values()]
                for face in references.values()
            ],
            np.float32,
        )
        moved = editor.sketch(original, Settings(race=cell.race), recipe.edits)[-1] - original.latent
        score, reasons = _verdict(editor, recipe, references, latents)
        candidate = dataclasses.replace(
            candidate,
            race_shift=round(float(editor.space.population.length(moved)), 3),
            filtered="too_young" if age_of(references[ADULT].shot.reading) < ADULT_AGE else "",
            anomaly_score=round(score, 3),
            reasons=reasons,
        )
        strip = pictures.contact_sheet([[face.shot.image for face in references.values()]])
        arrays = {
            "latents": latents,
            "embedding": references[ADULT].embedding,
            "strip": np.frombuffer(pictures.encode(strip, PREVIEW_QUALITY), np.uint8),
        }
    return arrays | {"candidate": json.dumps(dataclasses.asdict(candidate))}


def evaluate(
    workers: Workers, recipe: Recipe, seed: int, cell: Cell, saved: Path
) -> tuple[Candidate, dict[str, np.ndarray]]:
    """The candidate, and unless it was filtered its `latents` [age groups, pictures, 512], its
    adult's `embedding` and a JPEG `strip` of its references. Worked out once, and kept in `saved`."""
    arrays = cached_arrays(saved, lambda: workers.run(_evaluate, recipe, seed, cell))
    return Candidate(**json.loads(str(arrays.pop("candidate")))), arrays
