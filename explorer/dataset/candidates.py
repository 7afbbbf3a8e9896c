"""Takes one seed through the filter, the age groups, the variations and the anomaly check."""

import dataclasses
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from explorer.core import pictures
from explorer.core.files import cached_arrays
from explorer.core.groups import ADULT, ADULT_AGE, display_name, middle_age
from explorer.dataset.balancing import Cell
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.recipe import MOST_SUBJECTS, Recipe
from explorer.dataset.sampling import seed_latents
from explorer.dataset.subjects import DUPLICATE, OTHER_RACE, TYPICAL
from explorer.dataset.variations import REFERENCE, Variation
from explorer.dataset.workers import Workers
from explorer.editing import anomalies
from explorer.editing.anomalies import Flag
from explorer.editing.editor import Editor, Face
from explorer.editing.settings import NEUTRAL, Settings
from explorer.editing.solver import predicted_edit
from explorer.models.analysis.attributes import MALE, age_of, occlusion, race_of

PREVIEW_QUALITY = 95
# The built-in recogniser's mean for two photographs of one person, on LFW.
SAME_PERSON = 0.54
# The published method's people are only truncated, and so alike that the usual limit would leave cells unfilled.
SAME_TRUNCATED_PERSON = 0.8
# Most candidates are too typical, and a draft shows that to within this, at half the cost.
DRAFT_ERROR = 0.005


def subject_name(seed: int) -> str:
    return f"s{seed:010}"


def is_subject_name(name: str) -> bool:
    return bool(re.fullmatch(r"s\d{10}", name))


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
    """Why the seed was dropped, if for a reason that no review can overrule."""
    anomaly_score: float
    flags: list[Flag]

    @property
    def reasons(self) -> str:
        """The flags as `subjects.csv` gives them."""
        return " ".join(f"Age {display_name(flag.age_group)}: {flag.sentence}" for flag in self.flags)


def reference_settings(recipe: Recipe, group: str, race: str) -> Settings:
    """An adult keeps their own age; the others take the middle of their group."""
    age = None if group == ADULT else middle_age(group)
    return dataclasses.replace(NEUTRAL, age=age, race=race, sliders=recipe.settings_of(Variation()).sliders)


def asked_settings(recipe: Recipe, group: str, race: str, repaired: dict[str, dict[str, Any]]) -> dict[str, Settings]:
    """Of each picture at one age. `repaired` has the settings that reviewers chose instead."""
    reference = dataclasses.replace(reference_settings(recipe, group, race), **repaired.get(REFERENCE, {}))
    return {
        name: dataclasses.replace(
            reference,
            occasion=variation.occasion,
            sliders=recipe.settings_of(variation).sliders,
            **variation.settings().asked | repaired.get(name, {}),
        )
        for name, variation in recipe.pictures.items()
    }


def picture_latents(editor: Editor, recipe: Recipe, reference: Face) -> np.ndarray:
    """The reference's own, and its probes'."""
    ends = [editor.sketch(reference, recipe.settings_of(each), recipe.edits)[-1] for each in recipe.pictures.values()]
    return np.array(ends, np.float32)


def filtered_as(original: Face, cell: Cell) -> str:
    if age_of(original.shot.attributes) < ADULT_AGE:
        return "too_young"
    if (original.shot.attributes[MALE] > 0) != (cell.gender == "male"):
        return "other_gender"
    if occlusion(original.shot.attributes).max() > 1:
        return "covered"
    return "low_quality" if original.quality < anomalies.LOWEST_QUALITY else ""


def is_duplicate(embedding: np.ndarray, adults: np.ndarray, recipe: Recipe) -> bool:
    limit = SAME_TRUNCATED_PERSON if recipe.is_published_method else SAME_PERSON
    return bool(np.max(adults @ embedding, initial=0) >= limit)


def _references(editor: Editor, recipe: Recipe, adult: Face, race: str) -> dict[str, Face]:
    references = {ADULT: adult}
    for group in recipe.age_groups[1:]:
        settings = reference_settings(recipe, group, race)
        if recipe.is_published_method:
            # The study moves race and pose once, and then steps along the age boundary alone.
            settings = Settings(age=settings.age, sliders=settings.sliders)
        references[group] = editor.edit(adult, settings, recipe.edits)
    return references


def _verdict(editor: Editor, recipe: Recipe, references: dict[str, Face], latents: np.ndarray) -> anomalies.Verdict:
    # Another occasion is far from its reference by design.
    verdicts, latents = [], latents[:, [each.occasion is None for each in recipe.pictures.values()]]
    for (group, face), probes in zip(references.items(), latents, strict=True):
        if not recipe.is_published_method:
            score, flags = editor.verdict(references[ADULT], face, probes)
        else:
            score, flags = anomalies.map_verdict(editor.space.population, probes)
        verdicts.append(anomalies.Verdict(score, [flag._replace(age_group=group) for flag in flags]))
    return anomalies.combined(*verdicts)


def as_stored(candidate: Candidate, **arrays: np.ndarray) -> dict[str, Any]:
    return {"candidate": json.dumps(dataclasses.asdict(candidate)), **arrays}


def _from_stored(text: np.ndarray, age_groups: Iterable[str]) -> Candidate:
    fields = json.loads(str(text))
    if "reasons" in fields:
        # Version 0.2.2 stored each flag as one sentence with its age in front, and kept no kind.
        groups = {f"Age {display_name(group)}": group for group in age_groups}
        parts = (reason.split(": ", 1) for reason in fields.pop("reasons"))
        fields["flags"] = [("unknown", sentence, groups[age]) for age, sentence in parts]
    return Candidate(**fields | {"flags": [Flag(*flag) for flag in fields["flags"]]})


@lru_cache(MOST_SUBJECTS)
def _read(path: Path, written: int, *age_groups: str) -> Candidate:
    with np.load(path) as arrays:
        return _from_stored(arrays["candidate"], age_groups)


def stored_candidate(folder: DataSetFolder, subject: str) -> Candidate:
    path = folder.candidate_file(subject)
    return _read(path, path.stat().st_mtime_ns, *folder.recipe.age_groups)


def planned_cell(folder: DataSetFolder, subject: str) -> Cell:
    """The one that its edits aimed at, whatever a reviewer has called it since."""
    candidate = stored_candidate(folder, subject)
    return Cell(candidate.race, candidate.gender)


def seed_face(editor: Editor, recipe: Recipe, seed: int) -> Face:
    return editor.face_at(seed_latents(editor, recipe, [seed])[0])


def screened_face(editor: Editor, recipe: Recipe, seed: int, cell: Cell) -> tuple[Face, str]:
    """The seed's person facing the camera, as in calibration, and why they cannot be of the cell, if they cannot."""
    w = predicted_edit(editor.space, seed_latents(editor, recipe, [seed])[0], NEUTRAL)
    distinctiveness = editor.space.distinctiveness
    if distinctiveness and distinctiveness.excess((draft := editor.draft_at(w)).embedding, *cell) > DRAFT_ERROR:
        return draft, TYPICAL
    face = editor.face_at(w)
    if (reason := filtered_as(face, cell)) or not distinctiveness:
        return face, reason
    if anomalies.exposure_verdict(face.shot).flags:
        return face, "low_quality"
    if race_of(face.shot.attributes) != cell.race:
        return face, OTHER_RACE
    return face, TYPICAL if distinctiveness.excess(face.embedding, *cell) > 0 else ""


def _evaluate(
    editor: Editor, recipe: Recipe, seed: int, cell: Cell, adults: np.ndarray, is_added: bool
) -> dict[str, Any]:
    if is_added or recipe.is_published_method:
        filtered = filtered_as(original := seed_face(editor, recipe, seed), cell)
    else:
        original, filtered = screened_face(editor, recipe, seed, cell)
    original_race = race_of(original.shot.attributes)
    candidate = Candidate(subject_name(seed), seed, *cell, original_race, 0.0, filtered, 0.0, [])
    if candidate.filtered:
        return as_stored(candidate)

    adult = editor.edit(original, reference_settings(recipe, ADULT, cell.race), recipe.edits)
    moved = editor.sketch(original, Settings(race=cell.race), recipe.edits)[-1] - original.latent
    candidate = dataclasses.replace(candidate, race_shift=round(float(editor.space.population.length(moved)), 3))
    if age_of(adult.shot.attributes) < ADULT_AGE:
        candidate = dataclasses.replace(candidate, filtered="too_young")
    elif is_duplicate(adult.embedding, adults, recipe):
        return as_stored(dataclasses.replace(candidate, filtered=DUPLICATE), embedding=adult.embedding)

    references = _references(editor, recipe, adult, cell.race)
    latents = np.stack([picture_latents(editor, recipe, face) for face in references.values()])
    score, flags = _verdict(editor, recipe, references, latents)
    strip = pictures.contact_sheet([[face.shot.image for face in references.values()]])
    return as_stored(
        dataclasses.replace(candidate, anomaly_score=round(score, 3), flags=flags),
        latents=latents,
        embedding=adult.embedding,
        strip=np.frombuffer(pictures.encode(strip, PREVIEW_QUALITY), np.uint8),
    )


def evaluate(
    workers: Workers, recipe: Recipe, seed: int, cell: Cell, adults: np.ndarray, saved: Path, is_added: bool = False
) -> tuple[Candidate, dict[str, np.ndarray]]:
    """The candidate, and unless it was filtered its `latents` [age groups, pictures, 512], its
    adult's `embedding` and a JPEG `strip` of its references. Worked out once, and kept in `saved`.

    One that duplicates any of `adults`, the embeddings of those already kept, is taken no further.
    One that a person added may be of any race, and however typical.
    """
    arrays = cached_arrays(saved, lambda: workers.run(_evaluate, recipe, seed, cell, adults, is_added))
    candidate = _from_stored(arrays.pop("candidate"), recipe.age_groups)
    if candidate.filtered == DUPLICATE and not is_duplicate(arrays["embedding"], adults, recipe):
        # A review has removed its twin.
        saved.unlink()
        return evaluate(workers, recipe, seed, cell, adults, saved, is_added)
    return candidate, arrays
