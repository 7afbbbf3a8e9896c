"""A folder of data sets, and the recogniser that the app uses for them."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from explorer import building
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.recipe import Recipe
from explorer.errors import ExplorerError
from explorer.files import read_versioned_json, write_versioned_json
from explorer.models.generator import Generator
from explorer.models.recognizer import load_recognizer, load_recorded

FORMAT = 1
RECORD = "workspace.json"


class Workspace:
    """Its recogniser is chosen when it is first opened, and changes only when another is named."""

    def __init__(self, path: Path | None = None, recognizer: str | None = None) -> None:
        self.path = (path or Path("~/face-explorer")).expanduser().absolute()
        record_file = self.path / RECORD
        record = read_versioned_json(record_file, FORMAT) if record_file.exists() else None
        if record and not recognizer:
            self.recognizer = load_recorded(record["recognizer"])
            return
        self.recognizer = load_recognizer(recognizer)
        generator = {"name": Generator.name, "sha256": Generator.sha256}
        write_versioned_json(record_file, {"generator": generator, "recognizer": self.recognizer.record}, FORMAT)

    def data_set(self, name: str) -> DataSetFolder:
        """An existing data set, whatever its name, or a new one with a name that is safe as a folder's."""
        if name not in self.data_set_names() and not re.fullmatch(r"\w([\w .-]{0,58}\w)?", name):
            raise ExplorerError(
                f"A data set cannot be called {name!r}. Use up to 60 letters, digits, spaces, dots and "
                "dashes, with a letter or digit at each end."
            )
        return DataSetFolder(self.path / name)

    def work_on(self, folder: DataSetFolder, recipe: Recipe | None, whole: bool, device: str) -> Callable[..., object]:
        """The whole build, or only its plan, to be called with its progress."""
        if not whole:
            return partial(building.plan, folder.path, recipe, device=device)
        # A data set that has been scored before keeps its own recognisers.
        recognizers = [] if folder.recognizers_file.exists() else [self.recognizer.source]
        return partial(building.build, folder.path, recipe, recognizers, device=device)

    def reviewable_names(self) -> list[str]:
        return [name for name in self.data_set_names() if self.data_set(name).can_be_reviewed]

    def data_set_names(self) -> list[str]:
        """Newest first."""
        found = [path for path in self.path.iterdir() if DataSetFolder(path).exists]
        return [path.name for path in sorted(found, key=lambda path: -path.stat().st_mtime)]
