"""Reads a table of comparison scores, as people and spreadsheets save one."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd

from explorer.benchmark.metrics import Scores
from explorer.errors import ExplorerError
from explorer.files import read_text

LARGEST_FILE = 500_000_000
HEADER_WITHIN = 20
MATED = dict.fromkeys(("1", "1.0", "true", "yes", "genuine", "mated"), True)
MATED |= dict.fromkeys(("0", "0.0", "false", "no", "impostor", "imposter", "non-mated", "non_mated"), False)


def _find_header(path: Path, text: str) -> tuple[int, str, list[str]]:
    """The header's line, its separator and its names. Title rows may stand above it."""
    for number, line in enumerate(text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN]):
        for separator in ",;\t| ":
            names = [
                name.strip().lower()
                for name in next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
            ]
            if names.count("score") == names.count("mated") == 1:
                return number, separator, names
    raise ExplorerError(f"{path} needs a header row with one column named score and one named mated.")


def read_scores(path: Path, distances: bool = False) -> Scores:
    """Distances are negated, so that a higher score always means more alike."""
    text = read_text(path, LARGEST_FILE)
    header, separator, names = _find_header(path, text)
    try:
        table = pd.read_csv(
            io.StringIO(text), sep=separator, skiprows=header, header=None, dtype=str,
            na_filter=False, skip_blank_lines=False, skipinitialspace=True,
        )  # fmt: skip
    except pd.errors.ParserError as error:
        raise ExplorerError(f"{path} has rows of different lengths: {str(error).split(': ')[-1].strip()}.") from None
    written = pd.DataFrame({name: table[names.index(name)].iloc[1:].str.strip() for name in ("score", "mated")})
    written = written[(written != "").any(axis=1)]
    scores = pd.to_numeric(written["score"].str.replace(",", ".").str.replace("−", "-"), errors="coerce").astype(float)
    mated = written["mated"].str.lower().map(MATED)
    for name, wrong, wanted in (
        ("score", ~np.isfinite(scores), "a number"),
        ("mated", mated.isna(), "1 or 0, true or false, or genuine or impostor"),
    ):
        if wrong.any():
            row = wrong.idxmax()
            raise ExplorerError(
                f"{path}, line {header + row + 1}: {name} should be {wanted}, not {written[name][row]!r}."
            )

    genuine, impostor = scores[mated.astype(bool)].to_numpy(), scores[~mated.astype(bool)].to_numpy()
    if not len(genuine) or not len(impostor):
        raise ExplorerError(
            f"{path} has no {'non-mated' if len(genuine) else 'mated'} scores, and both kinds are needed."
        )
    if distances:
        genuine, impostor = -genuine, -impostor
    if genuine.mean() < impostor.mean() and not distances:
        raise ExplorerError(
            f"The mated scores in {path} are lower on average than the non-mated ones. "
            "If they are distances, add --distances; otherwise check the mated column."
        )
    if genuine.mean() < impostor.mean():
        raise ExplorerError(f"The mated scores in {path} are the higher ones, so they are not distances.")
    return Scores.of(genuine, impostor)
