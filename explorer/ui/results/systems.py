"""The systems that a data set's results can be seen for: its own recognisers, and those that users add."""

import shutil
import threading
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import Any

from explorer.core.errors import ExplorerError
from explorer.core.files import read_versioned_json, write_versioned_json
from explorer.core.progress import Progress, silent
from explorer.dataset.embeddings import RECORD_FORMAT
from explorer.evaluation.loading import Named, of_any_kind
from explorer.models.recognition import iresnet
from explorer.models.recognition.preprocessing import split_stated
from explorer.studies.children.gate import scored
from explorer.ui.messages import hide_folders
from explorer.ui.workspace import Workspace, check_name

FORMAT = 1
RECORD, FILES = "system.json", "files"
MODEL_SUFFIXES = (".onnx", *iresnet.SUFFIXES)
KEPT_OPEN = 4


class OpenSystem:
    """Its scratch files last for as long as anyone holds it."""

    def __init__(self, folder: Path, named: Named, progress: Progress) -> None:
        self.folder, self.named, self._stack = folder, named, ExitStack()
        self.gives_distances: bool = getattr(named, "distances", False)
        self.scored = self._stack.enter_context(scored(folder, named, progress))
        self.distributions = self.scored.distributions()
        self.errors, self.cross_age = lru_cache(8)(self.scored.errors), lru_cache(8)(self.scored.cross_age)


def main_file(uploads: list[Path]) -> Path:
    """A model may bring files of weights with it."""
    models = [path for path in uploads if path.suffix.lower() in MODEL_SUFFIXES]
    if len(models or uploads) > 1 or len({path.name for path in uploads}) < len(uploads):
        raise ExplorerError("Add one system at a time: a model with any files of its weights, or one file of results.")
    return (models or uploads)[0]


class Systems:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._open, self._opening = workspace, dict[Any, OpenSystem](), threading.Lock()
        hide_folders([workspace.systems_folder], depth=3)

    def _place(self, data_set: str, name: str = "") -> Path:
        return self._workspace.systems_folder / self._workspace.data_set(data_set).path.name / name

    def added(self, data_set: str) -> list[str]:
        return sorted(record.parent.name for record in self._place(data_set).glob(f"*/{RECORD}"))

    def _own(self, data_set: str) -> dict[str, str]:
        """The sources of the recognisers that it was last scored with, by name."""
        file = self._workspace.data_set(data_set).recognizers_file
        records = read_versioned_json(file, RECORD_FORMAT)["recognizers"] if file.exists() else []
        sources = [record["source"] for record in records] or [self._workspace.recognizer.source]
        names = [Path(split_stated(source)[0]).stem for source in sources]
        numbered = (f"{name} {place}" if names.count(name) > 1 else name for place, name in enumerate(names, 1))
        return dict(zip(numbered, sources, strict=True))

    def names(self, data_set: str) -> list[str]:
        return list(dict.fromkeys([*self._own(data_set), *self.added(data_set)]))

    def _named(self, place: Path, record: dict[str, Any]) -> Named:
        source = place / FILES / record["file"] if record["file"] else record["known"]
        return of_any_kind(f"{place.name}={source}{record['preprocessing']}", record["distances"])

    def _opened(self, data_set: str, name: str, named: Named, progress: Progress) -> OpenSystem:
        folder = self._workspace.data_set(data_set)
        key = data_set, name, str(named), str(folder.manifest["exported"]), folder.pairs
        if (found := self._open.get(key)) is None:
            found = OpenSystem(folder.path, named, progress)
        with self._opening:
            others = [item for item in self._open.items() if item[0] != key]
            self._open = dict([*others[1 - KEPT_OPEN :], (key, found)])
        return found

    def open(self, data_set: str, name: str, progress: Progress = silent) -> OpenSystem:
        if name in self.added(data_set):
            place = self._place(data_set, name)
            return self._opened(
                data_set, name, self._named(place, read_versioned_json(place / RECORD, FORMAT)), progress
            )
        if name not in (own := self._own(data_set)):
            raise ExplorerError(f"{data_set} no longer has the system {name}. Choose another.")
        return self._opened(data_set, name, own[name], progress)

    def check_new(self, data_set: str, name: str) -> None:
        check_name("system", name)
        if name.casefold() in map(str.casefold, self.names(data_set)):
            raise ExplorerError(f"{data_set} already has a system called {name}. Give this one another name.")

    def add(self, data_set: str, name: str, uploads: list[Path], record: dict[str, Any], progress: Progress) -> None:
        """It is listed only once it has scored the data set, and nothing is kept of one that cannot."""
        place = self._place(data_set, name)
        try:
            (place / FILES).mkdir(parents=True, exist_ok=True)
            for path in uploads:
                shutil.copyfile(path, place / FILES / path.name)
            self._opened(data_set, name, self._named(place, record), progress)
            write_versioned_json(place / RECORD, record, FORMAT)
        except BaseException:
            shutil.rmtree(place, ignore_errors=True)
            raise

    def remove(self, data_set: str, name: str) -> None:
        if name not in self.added(data_set):
            raise ExplorerError(f"{name} was not added here, so it cannot be removed.")
        shutil.rmtree(self._place(data_set, name))
        with self._opening:
            self._open = {key: each for key, each in self._open.items() if key[:2] != (data_set, name)}
