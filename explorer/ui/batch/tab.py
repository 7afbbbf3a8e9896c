"""The Batch tab: choose a recipe, build it, and read and download the result."""

import tomllib
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from explorer.core import templating
from explorer.core.errors import ExplorerError
from explorer.core.text import read_text
from explorer.dataset.balancing import balance_note
from explorer.dataset.estimate import disk_needed, seconds_needed, time_a_shot
from explorer.dataset.metadata import results_problem
from explorer.dataset.recipe import LARGEST_FILE, Recipe, load_recipe
from explorer.ui.batch.downloads import address_of
from explorer.ui.jobs import Jobs
from explorer.ui.messages import notice_html, shown_errors
from explorer.ui.watching import Watch, duration
from explorer.ui.workspace import Workspace

OWN = "own"
RECIPES = [
    ("Paper: the study's 18 probes", "paper"),
    ("Hard: pose, light and blur combined", "hard"),
    ("Study: the published straight edits", "study"),
    ("The recipe file's, or this data set's own", OWN),
]


def uploaded_recipe(path: str, is_private: bool) -> Recipe:
    """Unless the app `is_private`, it reads no file that a visitor names."""
    with suppress(tomllib.TOMLDecodeError):
        sliders = tomllib.loads(read_text(Path(path), LARGEST_FILE)).get("sliders")
        if not is_private and isinstance(sliders, list) and any(isinstance(each, str) for each in sliders):
            raise ExplorerError(
                "An uploaded recipe cannot name sliders' files. Upload a data set's recipe.toml, which holds them."
            )
    return load_recipe(path)


def _form(workspace: Workspace, is_private: bool, page: gr.Blocks) -> tuple[list[Any], Any]:
    """Lays out the recipe's fields, and returns them with the function that reads them."""
    default, upload = Recipe(), partial(uploaded_recipe, is_private=is_private)
    seconds_a_shot = time_a_shot(workspace.editor)
    with gr.Row():
        name = gr.Textbox("first-data-set", label="Name", max_lines=1, elem_id="name")
        subjects = gr.Number(default.subjects, label="Subjects", precision=0, min_width=90, elem_id="subjects")
    with gr.Row():
        size = gr.Number(default.size, label="Picture size (px)", precision=0, min_width=90, elem_id="size")
        seed = gr.Number(default.seed, label="Seed", precision=0, min_width=90, elem_id="batch-seed")
    preset = gr.Dropdown(RECIPES, value="paper", label="Recipe", filterable=False, elem_id="recipe")
    with gr.Accordion("Recipe file", open=False):
        file = gr.File(label="A TOML recipe", file_types=[".toml"], height=110, elem_id="recipe-file")
    expected = gr.HTML(elem_id="estimate", padding=False)
    fields = [name, subjects, size, seed, preset, file]

    def read(
        data_set: str, count: int | None, pixels: int | None, number: int | None, source: str, path: str | None
    ) -> Recipe:
        folder = workspace.data_set(data_set.strip())
        if None in (count, pixels, number):
            raise ExplorerError("Fill in the subjects, the picture size and the seed.")
        base = load_recipe(source) if source != OWN else upload(path) if path else folder.recipe_or_default()
        recipe = base.changed(subjects=count, size=pixels, seed=number)
        if not folder.exists:
            recipe.check_probes()
        return recipe

    def describe(*values: Any) -> str:
        try:
            recipe = read(*values)
        except ExplorerError as error:
            return notice_html(str(error))
        seconds, size_on_disk = seconds_needed(recipe, seconds_a_shot), disk_needed(recipe)
        return (
            f"<p><b>{recipe.image_count:,} images</b>, in about <b>{duration(seconds)}</b> and "
            f"<b>{size_on_disk / 1e6:,.0f} MB</b> of disk. {balance_note(recipe)}</p>"
        )

    def filled_from(recipe: Recipe) -> tuple[Any, ...]:
        return recipe.subjects, recipe.size, recipe.seed, OWN

    @shown_errors()
    def recall(data_set: str) -> Any:
        """An existing data set's name brings back its recipe, ready to resume."""
        if data_set.strip() not in workspace.data_set_names():
            return gr.skip()
        return *filled_from(workspace.data_set(data_set.strip()).recipe), None

    quiet: dict[str, Any] = {"show_progress": "hidden", "trigger_mode": "always_last"}
    gr.on([page.load, *(field.change for field in fields)], describe, fields, expected, **quiet)  # type: ignore[attr-defined]
    gr.on([page.load, name.change], recall, name, fields[1:], **quiet)
    file.upload(shown_errors()(lambda path: filled_from(upload(path))), file, fields[1:5], **quiet)
    return fields, read


def _results(workspace: Workspace, name: str | None) -> str:
    if name is None:
        return "<p>The benchmark of a finished data set appears here.</p>"
    folder = workspace.data_set(name)
    if problem := results_problem(folder):
        return notice_html(problem)
    return templating.render("ui/results.html", address=address_of(name), folder=folder, has_zip=True)


def _builds(workspace: Workspace) -> str:
    def described(name: str) -> dict[str, Any]:
        folder = workspace.data_set(name)
        try:
            size, is_done = f"{folder.recipe.subjects:,} subjects", results_problem(folder) is None
        except ExplorerError as error:
            size, is_done = str(error), False
        return {"name": name, "size": size, "report": is_done and f"{address_of(name)}/report.html"}

    return templating.render("ui/batch/builds.html", builds=list(map(described, workspace.data_set_names())))


def batch_tab(workspace: Workspace, is_private: bool, jobs: Jobs, page: gr.Blocks, tab: gr.Tab) -> None:
    with gr.Row(equal_height=False):
        with gr.Column(scale=1, min_width=400):
            fields, read = _form(workspace, is_private, page)
            with gr.Row():
                build = gr.Button("Build", variant="primary", size="md", min_width=70)
                plan = gr.Button("Choose subjects only", size="md", min_width=210)
                cancel = gr.Button("Cancel", variant="stop", size="md", min_width=70)
            watch = Watch(jobs, tab, cancel, "job")
            builds = gr.HTML(elem_id="builds", padding=False)
        with gr.Column(scale=2, min_width=500):
            results_of = gr.Dropdown([], label="Results of", filterable=False, elem_id="results-data-set")
            watch.show_results(results_of, "results", workspace.data_set_names, partial(_results, workspace))

    @shown_errors()
    def start(whole: bool, name: str, *values: Any) -> tuple[Any, ...]:
        recipe, folder = read(name, *values), workspace.data_set(name.strip())
        jobs.start(folder.path.name, workspace.work_on(folder, recipe, whole))
        return watch.poll()

    build.click(partial(start, True), fields, watch.outputs, show_progress="hidden")
    plan.click(partial(start, False), fields, watch.outputs, show_progress="hidden")
    gr.on([watch.ended.change, tab.select], partial(_builds, workspace), None, builds, show_progress="hidden")
    results_of.input(lambda name: name, results_of, fields[0], show_progress="hidden")
