"""A study's folder. It holds people's photographs, so it is never part of a synthetic export."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from explorer.core.errors import ExplorerError
from explorer.core.files import (
    check_unused,
    listed_results,
    locked,
    read_versioned_json,
    write_file,
    write_versioned_json,
)
from explorer.dataset.folder import DataSetFolder

FORMAT = 1
MANIFEST = "ageing.json"
AGES = (20, 30, 40, 50, 60, 70, 80)
ORIGINAL, CONTROL = "original", "control"
PICTURES = (ORIGINAL, CONTROL, *(f"age_{age}" for age in AGES))
KEY = r"[0-9a-f]{16}"


class StudyFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.work = self.path / ".work"
        self.report_file = self.path / "report.html"

    @property
    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

    @property
    def manifest(self) -> dict[str, Any]:
        return read_versioned_json(self.path / MANIFEST, FORMAT) if self.exists else {}

    def update_manifest(self, **fields: Any) -> None:
        write_versioned_json(self.path / MANIFEST, self.manifest | fields, FORMAT)

    def picture(self, key: str, name: str) -> Path:
        return self.path / "pictures" / key / f"{name}.png"

    def check_place(self) -> None:
        place = self.path.resolve()
        if data_set := next((each for each in (place, *place.parents) if DataSetFolder(each).exists), None):
            raise ExplorerError(
                f"{data_set} is a synthetic data set, which a study may not enter. Choose another folder."
            )
        if not self.exists:
            check_unused(self.path)

    @contextmanager
    def begun(self, settings: dict[str, Any]) -> Iterator[None]:
        """Starts a study, or checks that it is the one already here."""
        with locked(self.path, "study"):
            # One that aged nobody has nothing to lose.
            earlier = self.manifest.get("settings", {}) if (self.path / "pictures").exists() else {}
            if changed := [name for name in earlier if earlier[name] != settings.get(name)]:
                raise ExplorerError(
                    f"{self.path} holds a study that differs in {', '.join(changed)}. Choose a new folder."
                )
            self.update_manifest(settings=settings)
            yield

    def replace_results(self, files: dict[str, bytes | str]) -> None:
        """The report goes first and comes last, because it stands for the whole."""
        for path in (self.report_file, *listed_results(self.path, self.manifest.get("results", ()))):
            path.unlink(missing_ok=True)
        self.update_manifest(results=sorted(files))
        for name in sorted(files, key=lambda name: name == self.report_file.name):
            write_file(self.path / name, files[name])

    def keep_only(self, keys: Collection[str]) -> None:
        """Whoever has left the photographs leaves the study too."""
        for place in self.path.glob("pictures/*"):
            if re.fullmatch(KEY, place.name) and place.name not in keys:
                for name in PICTURES:
                    self.picture(place.name, name).unlink(missing_ok=True)
                with suppress(OSError):
                    place.rmdir()
        for saved in self.work.glob("*/*.npz"):
            if saved.stem not in keys:
                saved.unlink()
