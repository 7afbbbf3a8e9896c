"""A subject's pictures, from the export where it has them and else drawn from the plan; and their repair."""

import io
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from explorer.core import pictures
from explorer.core.errors import ExplorerError, check_choice
from explorer.core.files import array_bytes
from explorer.core.groups import age_span, display_name
from explorer.core.pictures import resized
from explorer.dataset.candidates import asked_settings, is_subject_name, picture_latents, planned_cell
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.recipe import MOST_SUBJECTS
from explorer.dataset.review.records import Repair
from explorer.dataset.variations import LEAST_SETTINGS, REFERENCE
from explorer.editing.editor import Editor, Face
from explorer.editing.settings import NUMERIC, Settings
from explorer.models.generators.config import USUAL_SIZE

QUALITY = 90
# About 200 kB each.
REMEMBERED = 200


def check_subject(folder: DataSetFolder, subject: str) -> None:
    if not is_subject_name(subject) or not folder.candidate_file(subject).exists():
        raise ExplorerError(f"{folder.path.name} has no subject {subject!r}.")


@lru_cache(2 * MOST_SUBJECTS)
def _references(path: Path, written: int) -> np.ndarray:
    with np.load(path) as arrays:
        return arrays["latents"][:, 0].astype(np.float16)


def planned_references(folder: DataSetFolder, subject: str) -> np.ndarray:
    """The latent at each age, rounded so that a whole data set's stay in memory."""
    path = folder.candidate_file(subject)
    return _references(path, path.stat().st_mtime_ns)


class Picture(NamedTuple):
    folder: DataSetFolder
    subject: str
    age_group: str
    variation: str

    def checked(self) -> "Picture":
        check_subject(self.folder, self.subject)
        check_choice("age group", self.age_group, self.folder.recipe.age_groups)
        check_choice("variation", self.variation, self.folder.recipe.pictures)
        return self

    @property
    def age_index(self) -> int:
        return self.folder.recipe.age_groups.index(self.age_group)

    @property
    def place(self) -> int:
        return list(self.folder.recipe.pictures).index(self.variation)

    def current(self) -> Repair:
        """The pictures of its age as they stand, with nothing `asked` if they were never repaired."""
        repair = self.folder.reviews.repair(self.subject, self.age_group)
        return repair or Repair({}, self.folder.candidate_array(self.subject, "latents")[self.age_index])

    def settings(self) -> Settings:
        race = planned_cell(self.folder, self.subject).race
        return asked_settings(self.folder.recipe, self.age_group, race, self.current().asked)[self.variation]


def _check_still_differ(picture: Picture, whole: dict[str, float]) -> None:
    """Refuses settings that would leave this probe, or a probe of this reference, the same as the reference."""
    recipe, is_reference = picture.folder.recipe, picture.variation == REFERENCE
    reference = whole if is_reference else picture._replace(variation=REFERENCE).settings().asked
    for name in recipe.variations if is_reference else [picture.variation]:
        variation = recipe.variations[name]
        probe = reference | variation.settings().asked if is_reference else whole
        apart = {setting: min(abs(probe[setting] - reference[setting]), 1) for setting in LEAST_SETTINGS}
        if recipe.shows(variation) and not recipe.shows(variation.model_copy(update=apart)):
            raise ExplorerError(f"After this repair the probe {name} would equal its reference. Choose other settings.")


class ReviewRenderer:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._render = lru_cache(REMEMBERED)(lambda latent: editor.generator.render(np.load(io.BytesIO(latent))))

    def _finished(self, picture: Picture, image: np.ndarray) -> bytes:
        recipe = picture.folder.recipe
        variation = recipe.pictures[picture.variation]
        degraded = variation.degrade(resized(image, min(recipe.size, USUAL_SIZE)))
        return pictures.encode(degraded, variation.jpeg or QUALITY)

    def jpeg(self, picture: Picture) -> bytes:
        folder, subject, age_group, variation = picture
        if folder.reviews.repair(subject, age_group) is None:
            path = folder.path / folder.image_names(subject, age_group)[picture.place]
            exported = folder.manifest["exported"]
            if exported and age_group not in exported["corrections"].get(subject, {}) and path.exists():
                image = pictures.decode(path.read_bytes())
                return pictures.encode(resized(image, min(len(image), USUAL_SIZE)), QUALITY)
            if variation == REFERENCE:
                strip = pictures.decode(folder.candidate_array(subject, "strip").tobytes())
                return self._finished(picture, np.hsplit(strip, len(folder.recipe.age_groups))[picture.age_index])
        return self._finished(picture, self._render(array_bytes(picture.current().latents[picture.place])))

    def _edited(self, picture: Picture, asked: dict[str, float]) -> Face:
        """A reference is made again from the adult, and a probe from its reference."""
        for name in asked:
            check_choice("setting", name, NUMERIC if picture.variation == REFERENCE else NUMERIC[1:])
        youngest, oldest = age_span(picture.age_group)
        if not youngest <= asked.get("age", youngest) <= oldest:
            raise ExplorerError(f"The age should stay within its group, {display_name(picture.age_group)}.")
        settings = replace(picture.settings(), **asked)  # type: ignore[arg-type]
        if picture.variation == REFERENCE:
            start = picture.folder.candidate_array(picture.subject, "latents")[0, 0]
        else:
            start, settings = picture.current().latents[0], replace(settings, age=None, race=None)
        return self._editor.edit(self._editor.face_at(start), settings)

    def preview(self, picture: Picture, asked: dict[str, float]) -> tuple[bytes, list[str]]:
        """The repaired picture, and the targets that it misses."""
        face = self._edited(picture, asked)
        return self._finished(picture, face.shot.image), face.missed

    def repair(self, picture: Picture, asked: dict[str, float]) -> Repair:
        """A new reference brings new probes, in place of any that were repaired."""
        face = self._edited(picture, asked)
        whole = picture.settings().asked | asked
        _check_still_differ(picture, whole)
        if picture.variation == REFERENCE:
            return Repair({REFERENCE: whole}, picture_latents(self._editor, picture.folder.recipe, face))
        current = picture.current()
        latents = current.latents.copy()
        latents[picture.place] = face.latent
        return Repair(current.asked | {picture.variation: whole}, latents)
