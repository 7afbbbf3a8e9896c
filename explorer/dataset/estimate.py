"""How long a build will take on this machine, and how much disk it needs."""

import timeit

import numpy as np

from explorer.dataset.recipe import Recipe
from explorer.editing.editor import Editor
from explorer.models.generators.mobilestylegan_weights import HEAD_SIZE

# From builds with the default recipe.
PNG_BYTES_A_PIXEL = 1.9
JPEG_BYTES_A_PIXEL = 0.1
RECORD_BYTES_AN_IMAGE = 8_000
REPORT_BYTES = 6_000_000
RENDERS_TO_PLAN_A_REFERENCE = 9.0
SAVING_AND_SCORING = 1.05
# A picture from the whole network, in shots by the slim head.
LARGE_SHOT, EXACT_SHOT = 2.0, 3.3


def disk_needed(recipe: Recipe) -> int:
    a_pixel = [PNG_BYTES_A_PIXEL if each.jpeg is None else JPEG_BYTES_A_PIXEL for each in recipe.pictures.values()]
    return round(recipe.image_count * (np.mean(a_pixel) * recipe.size**2 + RECORD_BYTES_AN_IMAGE)) + REPORT_BYTES


def time_a_shot(editor: Editor) -> float:
    """Seconds to render and measure one face, as the least of a few tries."""
    return min(timeit.repeat(lambda: editor.analyzer.render(editor.space.population.mean), repeat=3, number=1))


def seconds_needed(recipe: Recipe, seconds_a_shot: float) -> float:
    a_render = EXACT_SHOT if recipe.rendering == "exact" else LARGE_SHOT if recipe.size > HEAD_SIZE else 1
    renders = a_render * len(set(map(recipe.settings_of, recipe.pictures.values())))
    planning = RENDERS_TO_PLAN_A_REFERENCE if recipe.edits == "solved" else 1.5
    return recipe.subjects * len(recipe.age_groups) * (renders + planning) * seconds_a_shot * SAVING_AND_SCORING
