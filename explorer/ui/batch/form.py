"""The Batch tab's fields, and the recipe that they describe."""

import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import gradio as gr

from explorer.core.errors import ExplorerError
from explorer.core.text import read_text
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.recipe import LARGEST_FILE, PRESETS, Recipe, load_recipe
from explorer.ui.workspace import Workspace

ABOUT = {
    "paper": "the study's 18 probes",
    "hard": "pose, light and blur combined",
    "realistic": "each probe is another occasion",
    "study": "the published straight edits",
}
CHOICES = [(": ".join(filter(None, (name.title(), ABOUT.get(name)))), name) for name in PRESETS]
# Neither is a preset's name. The second is followed by a data set's.
FILE, AS_IN = "/file", "/as in/"
LABELS = {"subjects": "Subjects", "size": "Picture size", "seed": "Seed"}


def uploaded_recipe(path: str, is_private: bool) -> Recipe:
    """Unless the app `is_private`, it reads no file that a visitor names."""
    with suppress(tomllib.TOMLDecodeError):
        sliders = tomllib.loads(read_text(Path(path), LARGEST_FILE)).get("sliders")
        if not is_private and isinstance(sliders, list) and any(isinstance(each, str) for each in sliders):
            raise ExplorerError(
                "An uploaded recipe cannot name sliders' files. Upload a data set's recipe.toml, which holds them."
            )
    return load_recipe(path)


class RecipeForm:
    def __init__(self, workspace: Workspace, is_private: bool) -> None:
        self._workspace, self._is_private, default = workspace, is_private, Recipe()
        with gr.Row():
            self.name = gr.Textbox("first-data-set", label="Name", max_lines=1, scale=2, elem_id="name")
            subjects = gr.Number(default.subjects, label="Subjects", precision=0, min_width=90, elem_id="subjects")
        with gr.Row():
            size = gr.Number(default.size, label="Picture size (px)", precision=0, min_width=90, elem_id="size")
            seed = gr.Number(default.seed, label="Seed", precision=0, min_width=90, elem_id="batch-seed")
        self._source = gr.Dropdown(CHOICES, value="paper", label="Recipe", filterable=False, elem_id="recipe")
        with gr.Accordion("Recipe file", open=False):
            self.file = gr.File(label="A TOML recipe", file_types=[".toml"], height=110, elem_id="recipe-file")
        self._numbers = dict(zip(LABELS, (subjects, size, seed), strict=True))
        self.fields: list[Any] = [self.name, subjects, size, seed, self._source, self.file]

    def _base(self, source: str, path: str | None) -> Recipe:
        if source.startswith(AS_IN):
            return self._workspace.data_set(source.removeprefix(AS_IN)).recipe
        if source != FILE:
            return Recipe(**PRESETS[source])
        if not path:
            raise ExplorerError("Upload a recipe file, or choose another recipe.")
        return uploaded_recipe(path, self._is_private)

    def read(self, name: str, *values: Any) -> tuple[DataSetFolder, Recipe]:
        """From the values of the `fields`."""
        (*numbers, source, path), folder = values, self._workspace.data_set(name.strip())
        if None in numbers:
            raise ExplorerError("Fill in the subjects, the picture size and the seed.")
        recipe = self._base(source, path).changed(**dict(zip(LABELS, numbers, strict=True)))
        if not folder.exists:
            recipe.check_probes()
        elif changed := dict.fromkeys(LABELS.get(each, "Recipe") for each in recipe.differences(folder.recipe)):
            raise ExplorerError(
                f"{folder.path.name} exists already, and differs in {' and '.join(changed)}. "
                "Choose another name, or press Enter in Name to bring its settings back."
            )
        return folder, recipe

    def _filled(self, recipe: Recipe, title: str, source: str) -> dict[Any, Any]:
        """The recipe is shown as the preset that it is, or else by `title`."""
        numbers = {name: getattr(recipe, name) for name in LABELS}
        presets = (name for name in PRESETS if not Recipe(**PRESETS[name]).changed(**numbers).differences(recipe))
        preset = next(presets, None)
        chooser = gr.Dropdown(CHOICES if preset else [*CHOICES, (title, source)], value=preset or source)
        return {self._numbers[name]: value for name, value in numbers.items()} | {self._source: chooser}

    def recalled(self, name: str) -> dict[Any, Any]:
        """An existing data set's settings, ready to resume or to vary under another name."""
        if (name := name.strip()) not in self._workspace.data_set_names():
            return {}
        return {self.name: name} | self._filled(self._workspace.data_set(name).recipe, f"As in {name}", AS_IN + name)

    def uploaded(self, path: str) -> dict[Any, Any]:
        return self._filled(uploaded_recipe(path, self._is_private), f"From {Path(path).name}", FILE)
