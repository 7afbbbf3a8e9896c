"""Keeps a study's uploaded photographs in the workspace, where it finds them again when it resumes."""

import filecmp
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from explorer.core.errors import ExplorerError
from explorer.studies.ageing.folder import StudyFolder


class Uploads:
    def __init__(self, folder: Path, study: StudyFolder) -> None:
        self._folder, self._study = folder, study

    @property
    def files(self) -> list[Path]:
        return sorted(self._folder.glob("*"))

    def _are_kept(self, listed: list[Path]) -> bool:
        names = sorted(path.name for path in listed)
        is_same = (filecmp.cmp(path, self._folder / path.name, shallow=False) for path in listed)
        return names == sorted(path.name for path in self.files) and all(is_same)

    @property
    def _has_aged(self) -> bool:
        return (self._study.path / "pictures").exists()

    def check(self, listed: list[Path]) -> None:
        """With none listed, the study resumes on those that it has."""
        names = [path.name for path in listed]
        if not (listed or self.files):
            raise ExplorerError("Choose the photographs to upload, or one zip of them.")
        if gone := next((path for path in listed if not path.exists()), None):
            raise ExplorerError(f"{gone.name} is no longer here. Remove it from the list, and upload it again.")
        if twice := next((each for each in names if names.count(each) > 1), None):
            raise ExplorerError(f"Two of the files are called {twice}. Remove one, or upload a zip of their folders.")
        if len(listed) > 1 and any(path.suffix.lower() == ".zip" for path in listed):
            raise ExplorerError("A study takes either loose photographs or one zip. Remove the others from the list.")
        if listed and self._has_aged and not self._are_kept(listed):
            raise ExplorerError(
                f"{self._study.path.name} is a study of other people. Choose another name, or delete it."
            )

    @contextmanager
    def kept(self, listed: list[Path]) -> Iterator[Path]:
        """Gives what the study is to read. Photographs that it refuses are not kept."""
        try:
            if listed and not self._are_kept(listed):
                shutil.rmtree(self._folder, ignore_errors=True)
                self._folder.mkdir(parents=True)
                for path in listed:
                    shutil.copyfile(path, self._folder / path.name)
            first, *others = self.files
            yield first if first.suffix.lower() == ".zip" and not others else self._folder
        except ExplorerError:
            if listed and not self._has_aged:
                self.delete_with_study()
            raise

    def delete_with_study(self) -> None:
        """The study's own pictures show the same people. A folder that is no study is left alone."""
        for folder in (self._folder, *[self._study.path] * self._study.exists):
            if folder.exists():
                shutil.rmtree(folder)
