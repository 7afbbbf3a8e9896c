"""Settles who is who in a score table, and so which comparisons are mated."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from explorer.core.errors import ExplorerError
from explorer.core.identifiers import ambiguity, canonical, loose_form
from explorer.core.tables import refuse_any

SUBJECTS = ["enrol_subject", "probe_subject"]
# What is left when a program has no id, cannot spell it, or rounds it. Many people would share it.
LOST = re.compile(r"|nan|NaN|#N/A|None|NULL|\?|.*(\?\?|\ufffd).*|\d([.,]\d{1,5})?E\+\d\d")
# Random ids resemble each other now and then. Where `mated` gives the rates, so small a share cannot move an interval.
BY_CHANCE = 0.01


def _first_line(table: pd.DataFrame, numbers: np.ndarray, subject: int) -> int:
    return int(table.index[(numbers == subject).any(axis=0).argmax()])


def _numbered(table: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """[2, rows], and the name that each number stands for."""
    sides = [table[side].cat for side in SUBJECTS]
    written = sides[0].categories.union(sides[1].categories)
    places, names = pd.factorize(pd.Index(list(map(canonical, written.tolist()))), sort=True)
    places = places.astype(np.min_scalar_type(-len(names)))
    return np.stack([places[written.get_indexer(side.categories)][side.codes] for side in sides]), names.tolist()


def _people(path: Path, table: pd.DataFrame, numbers: np.ndarray, names: list[str]) -> np.ndarray:
    """For each name, the number of its person's first spelling. Only a `mated` column can join or part alike names."""
    forms, _ = pd.factorize(np.array(list(map(loose_form, names)), object))
    own, first = np.arange(len(names)), np.unique(forms, return_index=True)[1][forms]
    if not (is_open := first != own).any():
        return own
    if "mated" in table:
        meet = np.equal(*first[numbers]) & np.not_equal(*numbers)
        mated = table["mated"].to_numpy()
        joined, parted = (np.isin(first, first[numbers[0, meet & kind]]) for kind in (mated, ~mated))
        if joined.any() != parted.any():
            return first if joined.any() else own
        is_open &= ~joined & ~parted
        if is_open.mean() <= BY_CHANCE:
            return np.where(joined, first, own)
    other = int(is_open.argmax())
    (_, earlier), (line, later) = sorted(
        (_first_line(table, numbers, each), names[each]) for each in (first[other], other)
    )
    way = "" if "mated" in table else " A column named mated can settle it too."
    raise ExplorerError(f"{path}, line {line}: {ambiguity(earlier, later)}{way}")


def settle_subjects(path: Path, table: pd.DataFrame) -> None:
    """Gives each subject one spelling, and the table a `mated` column that agrees with them."""
    numbers, names = _numbered(table)
    for number, name in enumerate(names):
        if LOST.fullmatch(name):
            left = f" Only '{name}' is left of it: save the ids as text, in UTF-8." * bool(name)
            raise ExplorerError(f"{path}, line {_first_line(table, numbers, number)}: a subject is missing.{left}")
    kept, people = np.unique(_people(path, table, numbers, names), return_inverse=True)
    numbers = people.astype(numbers.dtype)[numbers]
    is_same = pd.Series(np.equal(*numbers), table.index)
    refuse_any(path, table.get("mated", is_same) != is_same, "mated does not agree with the two subjects.")
    for side, codes in zip(SUBJECTS, numbers, strict=True):
        table[side] = pd.Categorical.from_codes(codes, pd.Index(names)[kept])
    table["mated"] = is_same
