"""Writes pair lists, and scores in the formats of bob and PyEER."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from explorer.core.errors import ExplorerError
from explorer.core.files import atomic_path, check_new
from explorer.evaluation.distribution import FAILED
from explorer.evaluation.score_files import BOB_NAMES, PICTURES, PYEER_FILES, SUBJECTS

# What a system's name is followed by. PyEER's two files go in a folder.
FORMATS = {"bob": ".csv", "bob-measure": ".txt", "pyeer": ""}


@contextmanager
def _new_file(path: Path) -> Iterator[TextIO]:
    check_new(path)
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        yield file


def write_parts(path: Path, parts: Iterable[pd.DataFrame], separator: str = ",") -> int:
    """Returns the number of rows. Only a comma-separated file has a header."""
    count = 0
    with _new_file(path) as file:
        for index, part in enumerate(parts):
            header = separator == "," and index == 0
            part.to_csv(file, sep=separator, header=header, index=False, na_rep="nan", lineterminator="\n")
            count += len(part)
    return count


def _for_bob(part: pd.DataFrame) -> pd.DataFrame:
    if not set(SUBJECTS) <= set(part):
        raise ExplorerError(
            "bob's CSV files name both subjects of each score, and these scores have none. Use bob-measure."
        )
    return part.drop(columns="mated").rename(columns={ours: theirs for theirs, ours in BOB_NAMES.items()})


def write_scores(path: Path, parts: Iterable[pd.DataFrame], form: str) -> None:
    """bob knows a failure as NaN. PyEER knows none, so it is given −∞."""
    if form == "pyeer":
        with ExitStack() as stack:
            files = {mated: stack.enter_context(_new_file(path / name)) for name, mated in PYEER_FILES.items()}
            for part in parts:
                columns = [*PICTURES, "score"] if set(PICTURES) <= set(part) else ["score"]
                for mated, file in files.items():
                    rows = part.loc[part["mated"] == mated, columns]
                    rows.to_csv(file, sep=" ", header=False, index=False, lineterminator="\n")
        return
    parts = (part.assign(score=part["score"].replace(FAILED, np.nan)) for part in parts)
    if form == "bob":
        write_parts(path, map(_for_bob, parts))
    else:
        signed = (part[["mated", "score"]].assign(mated=np.where(part["mated"], 1, -1)) for part in parts)
        write_parts(path, signed, " ")
