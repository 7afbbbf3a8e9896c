"""A study's folder. It holds people's photographs, so it is never part of a synthetic export."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from explorer.core.errors import ExplorerError
from explorer.core.files import locked
from explorer.core.output_folder import OutputFolder
from explorer.dataset.folder import DataSetFolder
from explorer.photos.collection import STUDY_MANIFEST

AGES = (20, 30, 40, 50, 60, 70, 80)
ORIGINAL, CONTROL = "original", "control"
PICTURES = (ORIGINAL, CONTROL, *(f"age_{age}" for age in AGES))
KEY = r"[0-9a-f]{16}"
# The settings that a user chooses. The others are the hashes of the models that edit.
CHOICES = {"photographs", "synthetic", "seed", "ages", "detector", "ager", "sam", "generator"}


class StudyFolder(OutputFolder):
    def __init__(self, path: str | Path) -> None:
        super().__init__(path, STUDY_MANIFEST)

    def picture(self, key: str, name: str) -> Path:
        return self.path / "pictures" / key / f"{name}.png"

    def check_place(self) -> None:
        place = self.path.resolve()
        if data_set := next((each for each in (place, *place.parents) if DataSetFolder(each).exists), None):
            raise ExplorerError(
                f"{data_set} is a synthetic data set, which a study may not enter. Choose another folder."
            )
        self.check_free()

    def aged_photographs(self) -> pd.DataFrame:
        """Their rows of `photographs.csv`, or none unless the study is finished and has every picture."""
        with suppress(OSError, ValueError, KeyError):
            table = pd.read_csv(self.path / "photographs.csv", dtype={"pictures": str}).dropna(subset="pictures")
            if all(self.picture(key, name).exists() for key in table["pictures"] for name in PICTURES):
                return table
        return pd.DataFrame()

    @contextmanager
    def begun(self, settings: dict[str, Any]) -> Iterator[bool]:
        """Starts a study, or checks that it is the one already here. Gives whether it may age anyone.

        A finished one whose editing models are gone, as after an upgrade, may only be scored again.
        """
        with locked(self.path, "study"):
            # One that aged nobody has nothing to lose.
            earlier = self.manifest.get("settings", {}) if (self.path / "pictures").exists() else {}
            # A model's file may have another name in another release, so it is known by its content.
            now = {name: [settings[name]] if name in settings else settings.values() for name in earlier}
            if not (changed := [name for name in earlier if earlier[name] not in now[name]]):
                self.update_manifest(settings=settings)
            elif not CHOICES.isdisjoint(changed) or self.aged_photographs().empty:
                raise ExplorerError(
                    f"{self.path} holds a study that differs in {', '.join(changed)}. Choose a new folder."
                )
            yield not changed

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
