"""Files made from one explored face: a portrait, its ages, its variations, and an animation."""

import io
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from scipy.interpolate import make_interp_spline

from explorer.core import pictures
from explorer.core.groups import ADULT, ADULT_AGE, AGE_GROUPS, display_name, middle_age
from explorer.dataset.candidates import picture_latents
from explorer.dataset.recipe import Recipe
from explorer.editing.editor import Face
from explorer.editing.settings import RANGES, Method, Settings
from explorer.editing.sliders import Slider
from explorer.editing.targets import measured
from explorer.models.analysis.attributes import age_of
from explorer.models.generators.config import LARGEST_SIZE
from explorer.ui.explore.explorer import Explorer, Person

GROWN_UP = 30
SHEET_COLUMNS, LABEL_HEIGHT = 5, 24
FRAMES, KEY_FRAMES, FRAME_MS, PAUSE_MS = 24, 5, 80, 700
OWN_RANGE = (-1.5, 1.5)


def labelled(image: np.ndarray, label: str) -> np.ndarray:
    """With a white strip below it. Pillow's own font has no dashes."""
    taller = ImageOps.expand(Image.fromarray(image), (0, 0, 0, LABEL_HEIGHT), "white")
    middle = taller.width / 2, taller.height - LABEL_HEIGHT / 2
    ImageDraw.Draw(taller).text(middle, label.replace("–", "-"), "black", ImageFont.load_default(15), "mm")
    return np.asarray(taller)


def _sheet(tiles: list[np.ndarray], columns: int) -> bytes:
    tiles = tiles + [np.full_like(tiles[0], 255)] * (-len(tiles) % columns)
    rows = [tiles[first : first + columns] for first in range(0, len(tiles), columns)]
    return pictures.encode(labelled(pictures.contact_sheet(rows), pictures.SYNTHETIC_NOTE))


def through_the_ages(explorer: Explorer, person: Person, settings: Settings, method: Method = "solved") -> list[Face]:
    own = None if age_of(explorer.original(person).shot.attributes) >= ADULT_AGE else GROWN_UP
    ages = (own if group == ADULT else middle_age(group) for group in AGE_GROUPS)
    return [explorer.edited(person, replace(settings, age=age), method) for age in ages]


def ages_strip(explorer: Explorer, person: Person, settings: Settings, method: Method) -> bytes:
    faces = zip(through_the_ages(explorer, person, settings, method), AGE_GROUPS, strict=True)
    return _sheet([labelled(face.shot.image, f"Age {display_name(group)}") for face, group in faces], len(AGE_GROUPS))


def portrait(explorer: Explorer, person: Person, settings: Settings, method: Method) -> bytes:
    face = explorer.edited(person, settings, method)
    return pictures.encode(explorer.editor.generator.render(face.latent, LARGEST_SIZE))


def variations_sheet(explorer: Explorer, person: Person, settings: Settings, method: Method) -> bytes:
    """The face as a reference, and the study's probes of it."""
    editor, recipe, tiles = explorer.editor, Recipe(edits=method), []
    images = editor.generator.render_many(picture_latents(editor, recipe, explorer.edited(person, settings, method)))
    for image, (name, variation) in zip(images, recipe.pictures.items(), strict=True):
        degraded = pictures.decode(pictures.encode(variation.degrade(image), variation.jpeg))
        tiles.append(labelled(degraded, name.replace("_", " ")))
    return _sheet(tiles, SHEET_COLUMNS)


def animation(explorer: Explorer, person: Person, settings: Settings, method: Method, slider: str | Slider) -> bytes:
    """A GIF that leaves the face on the screen for each end of the slider in turn, and comes back to it."""
    shown = explorer.edited(person, settings, method)
    if isinstance(slider, Slider):
        name, ends, now = slider.name, OWN_RANGE, settings.sliders.get(slider, 0)
    else:
        name, ends, now = slider, RANGES[slider][:2], getattr(settings, slider)
        now = float(np.clip(measured(shown.shot.attributes)[slider], *ends)) if now is None else now

    def latent_at(value: float) -> np.ndarray:
        if value == now:
            return shown.latent
        if isinstance(slider, Slider):
            return shown.latent + (value - now) * slider.vectors[1]
        if slider in ("age", "race_amount"):
            return explorer.edited(person, replace(settings, **{slider: value}), method).latent  # type: ignore[arg-type]
        # From the face on the screen, as a probe is made from its reference, so that hair and clothes stay.
        return explorer.editor.edit(shown, Settings(**{slider: value}), method).latent  # type: ignore[arg-type]

    spaced = np.geomspace if slider == "age" else np.linspace
    keys, values = (sorted({now, *spaced(*ends, count).round(3).tolist()}) for count in (KEY_FRAMES, FRAMES))
    images = explorer.editor.generator.render_many(make_interp_spline(keys, list(map(latent_at, keys)), k=1)(values))
    labels = (
        f"Synthetic face, {name.replace('_', ' ')} {value:z.{0 if ends[1] > OWN_RANGE[1] else 2}f}" for value in values
    )
    frames = [Image.fromarray(image).quantize() for image in map(labelled, images, labels)]
    loop, start, buffer = frames + frames[-2:0:-1], values.index(now), io.BytesIO()
    first, *later = loop[start:] + loop[:start]
    durations = [PAUSE_MS, *[FRAME_MS] * len(later)]
    first.save(buffer, "GIF", append_images=later, duration=durations, loop=0, comment=pictures.SYNTHETIC_NOTE)
    return buffer.getvalue()
