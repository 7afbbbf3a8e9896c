"""Reads the embeddings that a closed system made of a data set's pictures."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from explorer.core.errors import ExplorerError
from explorer.core.files import check_size
from explorer.core.groups import display_name
from explorer.core.tables import LARGEST_FILE, find_header, numbers, read_parts, refuse_any
from explorer.evaluation.cohorts.cohort import Cohort
from explorer.evaluation.cohorts.embedding_store import EmbeddingStore
from explorer.evaluation.cohorts.pair_lists import picture_numbers
from explorer.evaluation.systems import EmbeddingFile

NAME_COLUMN = "file_name"
Rows = tuple[pd.Series, np.ndarray]


def _from_arrays(path: Path) -> Iterator[Rows]:
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()), LARGEST_FILE)
        with np.load(path) as arrays:
            names, embeddings = arrays[NAME_COLUMN].astype(str), arrays["embeddings"].astype(np.float32, copy=False)
        if names.ndim != 1 or embeddings.shape[:-1] != names.shape:
            raise ValueError(embeddings.shape)
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError, MemoryError) as error:
        raise ExplorerError(
            f"{path} should hold {NAME_COLUMN}, an array of strings and not of objects, and embeddings, a row each."
        ) from error
    yield pd.Series(names, range(1, len(names) + 1), dtype="category"), embeddings


def _value_columns(names: list[str]) -> list[int]:
    """The largest family of numbered names, so that a column such as `quality` never joins an embedding."""
    families = defaultdict(list)
    for column, name in enumerate(names):
        if re.search(r"\d", name):
            families[re.sub(r"\d+", "", name)].append(column)
    return max(families.values(), key=len, default=[])


def _from_table(path: Path) -> Iterator[Rows]:
    layout = find_header(path, lambda names: NAME_COLUMN in names and len(_value_columns(names)) > 1)
    if layout is None:
        raise ExplorerError(f"{path} needs a header row with {NAME_COLUMN} and numbered columns, such as e0, e1, e2.")
    named, columns = layout.names.index(NAME_COLUMN), _value_columns(layout.names)
    for part in read_parts(path, layout, [named], columns):
        values = np.column_stack([numbers(path, layout.names[column], part[column]) for column in columns])
        missing = pd.DataFrame(np.isinf(values), part.index)
        refuse_any(path, missing.any(axis=1) & ~missing.all(axis=1), "this embedding lacks some of its values.")
        yield part[named], values


def holds_embeddings(path: Path) -> bool:
    return path.suffix.lower() == ".npz" or find_header(path, lambda names: NAME_COLUMN in names) is not None


def read_embeddings(path: Path) -> Iterator[Rows]:
    """Some pictures at a time. Their names are categories, indexed by line."""
    return _from_arrays(path) if path.suffix.lower() == ".npz" else _from_table(path)


def store_file(file: EmbeddingFile, cohort: Cohort, store: EmbeddingStore) -> None:
    """A picture that is left out, or whose row is empty or zeros, counts as a failure."""
    path, is_given = Path(file.path), np.zeros(len(cohort.ages) * cohort.an_age, bool)
    for names, embeddings in read_embeddings(path):
        found = pd.Series(picture_numbers(path, cohort, names), names.index)
        refuse_any(path, found.duplicated() | is_given[found], "this picture was given before.")
        is_given[found] = True
        for number, embedding in zip(found, embeddings, strict=True):
            store.put(number, embedding[None])
    for age, of_age in zip(cohort.ages, is_given.reshape(len(cohort.ages), -1), strict=True):
        if not of_age.any():
            raise ExplorerError(f"{path} has no embeddings for the age group {display_name(age)}.")
