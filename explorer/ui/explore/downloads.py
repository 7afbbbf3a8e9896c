"""Files made from one explored face: a portrait, its ages, its variations, and an animation."""

import dataclasses
import io

import numpy as np
from PIL import Image

from explorer.core import pictures
from explorer.core.groups import ADULT, ADULT_AGE, AGE_GROUPS, middle_age
from explorer.dataset.candidates import picture_latents
from explorer.dataset.recipe import Recipe
from explorer.editing.editor import Face
from explorer.editing.settings import RANGES, Method, Settings
from explorer.editing.sliders import Slider
from explorer.models.analysis.attributes import age_of
from explorer.models.generators.config import LARGEST_SIZE
from explorer.ui.explore.explorer import Explorer

GROWN_UP = 30
SHEET_COLUMNS = 5
FRAMES, FRAME_MS = 24, 80
OWN_RANGE = (-1.5, 1.5)


def through_the_ages(explorer: Explorer, seed: int, settings: Settings, method: Method = "solved") -> list[Face]:
    original = explorer.original(seed)
    own = None if age_of(original.shot.attributes) >= ADULT_AGE else GROWN_UP
    ages = (own if group == ADULT else middle_age(group) for group in AGE_GROUPS)
    return [explorer.editor.edit(original, dataclasses.replace(settings, age=age), method) for age in ages]


def ages_strip(explorer: Explorer, seed: int, settings: Settings, method: Method) -> bytes:
    faces = through_the_ages(explorer, seed, settings, method)
    return pictures.encode(pictures.contact_sheet([[face.shot.image for face in faces]]))


def portrait(explorer: Explorer, seed: int, settings: Settings, method: Method) -> bytes:
    face = explorer.editor.edit(explorer.original(seed), settings, method)
    return pictures.encode(explorer.editor.generator.render(face.latent, LARGEST_SIZE))


def variations_sheet(explorer: Explorer, seed: int, settings: Settings, method: Method) -> bytes:
    """The face as a reference, and the study's probes of it."""
    editor, recipe = explorer.editor, Recipe(edits=method)
    latents = picture_latents(editor, recipe, editor.edit(explorer.original(seed), settings, method))
    renders = zip(editor.generator.render_many(latents), recipe.pictures.values(), strict=True)
    tiles = [pictures.decode(pictures.encode(variation.degrade(image), variation.jpeg)) for image, variation in renders]
    tiles += [np.full_like(tiles[0], 255)] * (-len(tiles) % SHEET_COLUMNS)
    rows = [tiles[first : first + SHEET_COLUMNS] for first in range(0, len(tiles), SHEET_COLUMNS)]
    return pictures.encode(pictures.contact_sheet(rows))


def animation(explorer: Explorer, seed: int, settings: Settings, method: Method, slider: str | Slider) -> bytes:
    """A GIF, from one end of the slider to the other and back."""
    if isinstance(slider, Slider):
        changes: list[dict] = [
            {"sliders": {**settings.sliders, slider: each}} for each in np.linspace(*OWN_RANGE, FRAMES)
        ]
    else:
        spaced = np.geomspace if slider == "age" else np.linspace
        changes = [{slider: value} for value in spaced(*RANGES[slider][:2], FRAMES).tolist()]
    steps = (dataclasses.replace(settings, **change) for change in changes)
    images = explorer.editor.generator.render_many(np.stack([explorer.sketched(seed, each, method) for each in steps]))
    frames, buffer = [Image.fromarray(image).quantize() for image in images], io.BytesIO()
    later = frames[1:] + frames[-2:0:-1]
    frames[0].save(buffer, "GIF", append_images=later, duration=FRAME_MS, loop=0, comment=pictures.SYNTHETIC_NOTE)
    return buffer.getvalue()
