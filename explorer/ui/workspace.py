"""A folder of data sets, studies and sliders, and the models that the app uses for them."""

import re
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from explorer.core.errors import ExplorerError
from explorer.core.files import check_portable, read_versioned_json, user_path, write_versioned_json
from explorer.core.output_folder import REPORT
from explorer.dataset import building
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.recipe import Recipe
from explorer.editing.editor import Editor
from explorer.editing.sliders import NAME, Slider, load_slider
from explorer.models.generators.config import GeneratorConfig
from explorer.models.recognition.loading import load_recognizer, load_recorded
from explorer.models.recognition.recognizer import BUILT_IN
from explorer.studies.ageing.folder import StudyFolder
from explorer.studies.children import study

FORMAT = 1
RECORD = "workspace.json"
STUDIES, UPLOADS, SLIDERS, SYSTEMS = OWN_FOLDERS = ("ageing", "photographs", "sliders", "systems")


def check_name(kind: str, name: str) -> None:
    check_portable(name)
    if not re.fullmatch(r"\w([\w .-]{0,58}\w)?", name):
        raise ExplorerError(
            f"A {kind} cannot be called {name!r}. Use up to 60 letters, digits, spaces, dots and "
            "dashes, with a letter or digit at each end."
        )


def _newest_first(paths: Iterable[Path]) -> list[str]:
    return [path.name for path in sorted(paths, key=lambda path: -path.stat().st_mtime)]


class Workspace:
    """Its models are chosen when it is first opened, and change only when others are named or a fallback ends."""

    def __init__(
        self, path: Path | None = None, recognizer: str | None = None, config: GeneratorConfig | None = None
    ) -> None:
        self.path, config = user_path(path or "~/face-explorer").absolute(), config or GeneratorConfig()
        record_file = self.path / RECORD
        record = read_versioned_json(record_file, FORMAT) if record_file.exists() else {}
        stored = record.get("recognizer") or {}
        # Version 0.2.2 stored a fallback as it stored a choice.
        is_settled = stored.get("chosen") or stored.get("source", BUILT_IN) != BUILT_IN
        self.recognizer = (
            load_recorded(stored) if is_settled and not recognizer else load_recognizer(recognizer or None)
        )
        if record and not (is_settled or recognizer or self.recognizer.is_fallback):
            print(
                f"New work in this workspace now uses {self.recognizer.name}, and existing work keeps its recogniser. "
                f"To go back, start with --recognizer {BUILT_IN}.",
                file=sys.stderr,
            )
        last = {} if config.generator else record.get("generator", {})
        config = GeneratorConfig(
            config.generator or last.get("source"), config.boundaries or last.get("boundaries"), config.device
        )
        self.editor = editor = Editor(**config._asdict())
        if last.get("sha256", editor.generator.sha256) != editor.generator.sha256:
            raise ExplorerError(
                f"The generator {config.generator} has changed since it was last used here. "
                "Name it with --generator to use it as it is now."
            )
        generator = {name: getattr(editor.generator, name) for name in ("name", "sha256", "source")}
        models = {
            "generator": generator | {"boundaries": editor.config.boundaries},
            "recognizer": self.recognizer.record and self.recognizer.record | {"chosen": True},
        }
        if models != record:
            write_versioned_json(record_file, models, FORMAT)

    @property
    def recognizers_for_new_work(self) -> list[str]:
        """A fallback is not named, or the work would keep it for good."""
        return [] if self.recognizer.is_fallback else [self.recognizer.source]

    def data_set(self, name: str) -> DataSetFolder:
        """An existing data set, whatever its name, or a new one with a name that is safe as a folder's."""
        if name not in self.data_set_names():
            check_name("data set", name)
            if name.lower() in OWN_FOLDERS:
                raise ExplorerError(f"A data set cannot be called {name!r}, because the app itself uses that name.")
        return DataSetFolder(self.path / name)

    def work_on(self, folder: DataSetFolder, recipe: Recipe | None, whole: bool) -> Callable[..., object]:
        """The whole build, or only its plan, to be called with its progress. A data set keeps its own models."""
        config = (GeneratorConfig(device=self.editor.config.device) if folder.exists else self.editor.config)._asdict()
        if not whole:
            return partial(building.plan, folder.path, recipe, **config)
        recognizers = [] if folder.recognizers_file.exists() else self.recognizers_for_new_work
        return partial(study.build, folder.path, recipe, recognizers, **config)

    def can_review(self, folder: DataSetFolder) -> bool:
        """Another generator would draw other faces from its latents."""
        try:
            return folder.can_be_reviewed and folder.manifest["models"]["generator"] == self.editor.generator.sha256
        except ExplorerError:
            return True  # So that it is listed, and opening it says what is wrong.

    def reviewable(self, name: str) -> DataSetFolder:
        if not (folder := self.data_set(name)).can_be_reviewed:
            raise ExplorerError(f"This workspace has no data set {name} whose subjects have been chosen.")
        if not self.can_review(folder):
            raise ExplorerError(f"{name} was drawn by {folder.generator_name}. Start the app with that generator.")
        return folder

    def reviewable_names(self) -> list[str]:
        return [name for name in self.data_set_names() if self.can_review(self.data_set(name))]

    def data_set_names(self) -> list[str]:
        return _newest_first(path for path in self.path.iterdir() if DataSetFolder(path).exists)

    def _own_folder(self, name: str) -> Path:
        """Never inside a data set, which would export it."""
        while DataSetFolder(self.path / name).exists:
            name += "+"
        return self.path / name

    def study(self, name: str) -> StudyFolder:
        if name not in self.begun_study_names():
            check_name("study", name)
        return StudyFolder(self._own_folder(STUDIES) / name)

    def study_names(self) -> list[str]:
        """Those with a report."""
        return _newest_first(report.parent for report in self._own_folder(STUDIES).glob(f"*/{REPORT}"))

    def begun_study_names(self) -> list[str]:
        """Also those that are unfinished, or have only their uploads."""
        places = (path for own in (STUDIES, UPLOADS) for path in self._own_folder(own).glob("*/"))
        return list(dict.fromkeys(_newest_first(places)))

    @property
    def folders(self) -> list[Path]:
        """Those that hold what users know by name."""
        return [self.path, self._own_folder(STUDIES), self._own_folder(UPLOADS), self.sliders_folder]

    def uploads(self, study: str) -> Path:
        return self._own_folder(UPLOADS) / study

    @property
    def systems_folder(self) -> Path:
        return self._own_folder(SYSTEMS)

    @property
    def sliders_folder(self) -> Path:
        generator = self.editor.generator
        return self._own_folder(SLIDERS) / f"{generator.name}-{generator.sha256[:8]}"

    def slider_names(self) -> list[str]:
        return sorted(path.stem for path in self.sliders_folder.glob("*.json") if re.fullmatch(NAME, path.stem))

    def slider(self, name: str) -> Slider:
        if name not in self.slider_names():
            raise ExplorerError(f"This workspace has no slider called {name!r}.")
        return load_slider(self.sliders_folder / f"{name}.json")
