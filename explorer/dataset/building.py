"""Begins, plans and exports a data set. Each step resumes where it stopped."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from explorer.core.errors import ExplorerError, explained_os_errors
from explorer.core.files import files_under, read_versioned_json, write_file, write_versioned_json
from explorer.core.output_folder import FORMAT
from explorer.core.progress import Progress, silent
from explorer.dataset.card import write_card
from explorer.dataset.cluster import workers_at
from explorer.dataset.croissant import write_croissant
from explorer.dataset.estimate import disk_needed
from explorer.dataset.export import export, save_plan
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.plan import Plan, make_plan
from explorer.dataset.recipe import Recipe, load_recipe
from explorer.dataset.review.records import Review
from explorer.dataset.workers import Workers
from explorer.editing.editor import Editor
from explorer.models.generators.config import GeneratorConfig


def check_recipe(folder: DataSetFolder, recipe: Recipe) -> None:
    """Refuses to begin with an unsound recipe, or to mix another into the data set that is here."""
    if not folder.exists:
        recipe.check_probes()
        return
    if changed := recipe.differences(folder.recipe):
        raise ExplorerError(
            f"{folder.path} holds a data set whose recipe differs in {', '.join(changed)}. Choose a new folder."
        )
    if folder.recipe_file.exists() and (changed := load_recipe(folder.recipe_file).differences(folder.recipe)):
        raise ExplorerError(
            f"{folder.recipe_file} was edited ({', '.join(changed)}) after this data set was begun. "
            "Give it to --recipe with a new folder, or remove it to have the original back."
        )


def _calibrated_by(editor: Editor, recipe: Recipe) -> dict[str, str]:
    """The recognisers that shape the people, by hash. There are none where people are only truncated."""
    if recipe.is_published_method:
        return {}
    if not editor.space.spreading:
        raise ExplorerError(
            f"The boundaries in {editor.boundaries} were never calibrated on real adults, so their people would all "
            "look alike to a recogniser. Run train-boundaries again, into a new folder."
        )
    return editor.space.training["calibration"]["recognizers"]


def begin(folder: DataSetFolder, recipe: Recipe, editor: Editor, **origin: object) -> None:
    """Starts a data set, or checks that it is the one already here. `origin` says where its people come from."""
    models = editor.model_hashes()
    if not folder.exists:
        folder.update_manifest(
            synthetic=True,
            recipe=recipe.model_dump(exclude_none=True),
            models=models,
            generator=editor.generator.name,
            exported=None,
            **origin or {"calibrated_by": _calibrated_by(editor, recipe)},
        )
    check_recipe(folder, recipe)
    # By content, since a file's name may differ between releases.
    if changed := [name for name, digest in folder.manifest["models"].items() if digest not in models.values()]:
        advice = "Choose a new folder."
        if "generator" not in changed and "sampled" in folder.manifest:
            advice = f'To carry its subjects and review over, run: face-explorer upgrade "{folder.path}" -o NEW_FOLDER'
        raise ExplorerError(f"{folder.path} was begun with a different {', '.join(changed)}. {advice}")
    if not folder.recipe_file.exists():
        write_file(folder.recipe_file, recipe.to_toml())
    config = {"generator": editor.config.generator, "boundaries": editor.config.boundaries}
    write_versioned_json(folder.config_file, config, FORMAT)


def remembered_config(folder: DataSetFolder, config: GeneratorConfig) -> GeneratorConfig:
    """With the generator and boundaries of the last build, where none are named."""
    last = read_versioned_json(folder.config_file, FORMAT) if folder.config_file.exists() else {}
    return config._replace(**{name: getattr(config, name) or value for name, value in last.items()})


def check_room(folder: DataSetFolder, recipe: Recipe) -> None:
    present = sum(path.stat().st_size for path in files_under(folder.path) if path.is_file())
    nearest = next(path for path in (folder.path, *folder.path.absolute().parents) if path.exists())
    free = shutil.disk_usage(nearest).free
    if (needed := disk_needed(recipe) - present) > free:
        raise ExplorerError(
            f"The disk is too full for {folder.path}: "
            f"it needs about {needed / 1e6:,.0f} MB more and {free / 1e6:,.0f} MB is free."
        )


def checked_recipe(folder: DataSetFolder, recipe: Recipe | None) -> Recipe:
    folder.check_free()
    recipe = recipe or folder.recipe_or_default()
    check_recipe(folder, recipe)
    return recipe


@contextmanager
def begun(folder: DataSetFolder, recipe: Recipe, config: GeneratorConfig, ray: str | None) -> Iterator[Workers]:
    with workers_at(ray, remembered_config(folder, config)) as workers:
        # The models load first, so that a failure to get them leaves no folder behind.
        editor = workers.editor()
        for slider in recipe.sliders or ():
            slider.check_fits(editor.space)
        with folder.locked():
            begin(folder, recipe, editor)
            yield workers


def _plan(folder: DataSetFolder, workers: Workers, review: Review, progress: Progress) -> Plan:
    planned = make_plan(folder, workers, review, progress)
    save_plan(folder, planned)
    return planned


@explained_os_errors()
def plan(
    folder: str | Path,
    recipe: Recipe | None = None,
    progress: Progress = silent,
    *,
    device: str = "auto",
    ray: str | None = None,
    generator: str | Path | None = None,
    boundaries: str | Path | None = None,
) -> pd.DataFrame:
    """Choose the subjects without exporting them, so that they can be reviewed first.

    Returns every candidate with its `status`.
    """
    data_set = DataSetFolder(folder)
    recipe = checked_recipe(data_set, recipe)
    with begun(data_set, recipe, GeneratorConfig(generator, boundaries, device), ray) as workers:
        return _plan(data_set, workers, data_set.reviews.current(), progress).candidates


def plan_and_export(folder: DataSetFolder, workers: Workers, progress: Progress) -> None:
    review = folder.reviews.current()
    export(folder, workers, _plan(folder, workers, review, progress), review, progress)
    write_card(folder)
    write_croissant(folder)
