"""A cohort's subjects and pictures, numbered."""

from collections.abc import Callable
from functools import cached_property
from itertools import product, starmap

import numpy as np
import pandas as pd

from explorer.evaluation.groups import Subset, subsets_of


def _keys(paths: pd.Index) -> pd.Index:
    """The folders above the age group's do not count."""
    plain = paths.astype(str).str.strip().str.lower().str.replace("\\", "/")
    return plain.str.replace(r"^.*/([^/]*/[^/]*/[^/]*)$", r"\1", regex=True)


class Cohort:
    """Subjects are in order of race and gender, so that each cell is one run of them.

    A picture's number within its age is subject × pictures + variation, where the reference is variation 0.
    Across ages it is age × `an_age` more.
    """

    def __init__(
        self, subjects: pd.DataFrame, ages: list[str], suffixes: dict[str, str], path_of: Callable[..., str]
    ) -> None:
        """`suffixes` are by variation, and `path_of` takes an age, a subject and a file."""
        self.subjects = subjects.sort_values(["race", "gender"], kind="stable", ignore_index=True)
        self.subject_names = pd.Index(self.subjects["subject"])
        self.ages, self.variations, self._path_of = ages, list(suffixes), path_of
        self._files = [name + suffix for name, suffix in suffixes.items()]
        self.size, self.pictures = len(subjects), len(suffixes)
        self.an_age = self.size * self.pictures
        self.cell_of, cells = pd.MultiIndex.from_frame(self.subjects[["gender", "race"]]).factorize()
        self.cells = [Subset(*cell) for cell in cells]
        self.subsets = list(subsets_of(self.subjects))
        self.cells_in = {each: each.holds(pd.DataFrame(self.cells)) for each in (*self.subsets, *self.cells)}
        """Whether each cell belongs to a subset."""

    def members(self, subset: Subset) -> np.ndarray:
        return self.cells_in[subset][self.cell_of]

    def first_picture(self, age: str, subject: str) -> int:
        return self.ages.index(age) * self.an_age + int(self.subject_names.get_loc(subject)) * self.pictures

    def file_name(self, number: int) -> str:
        age, subject, variation = np.unravel_index(number, (len(self.ages), self.size, self.pictures))
        return self._path_of(self.ages[age], self.subject_names[subject], self._files[variation])

    @cached_property
    def file_names(self) -> pd.Index:
        return pd.Index(list(starmap(self._path_of, product(self.ages, self.subject_names, self._files))))

    @cached_property
    def _file_keys(self) -> pd.Index:
        return _keys(self.file_names)

    def numbers_of(self, paths: pd.Index) -> np.ndarray:
        """−1 for a path that is no picture's."""
        return self._file_keys.get_indexer(_keys(paths))
