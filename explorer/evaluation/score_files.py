"""Reads comparison scores: a plain table, or the files of bob or PyEER."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from explorer.core.errors import ExplorerError
from explorer.core.tables import Layout, find_header, first_lines, numbers, read_parts, refuse_any
from explorer.evaluation.distribution import FAILED

MOST_ROWS = 40_000_000
PICTURES, SUBJECTS = ["enrol", "probe"], ["enrol_subject", "probe_subject"]
BOB_NAMES = {
    "bio_ref_subject_id": "enrol_subject",
    "bio_ref_template_id": "enrol",
    "probe_subject_id": "probe_subject",
    "probe_template_id": "probe",
}
# Files with no header, by their number of columns: bob.measure's, a bare pair list, and bob.bio's two.
HEADERLESS = {
    2: ["mated", "score"],
    3: [*PICTURES, "score"],
    4: [*SUBJECTS, "probe", "score"],
    5: ["enrol_subject", "enrol", "probe_subject", "probe", "score"],
}
PYEER_FILES = {"genuine.txt": True, "impostor.txt": False}
MATED = dict.fromkeys(("1", "1.0", "+1", "true", "yes", "genuine", "mated"), True)
MATED |= dict.fromkeys(
    ("0", "0.0", "-1", "-1.0", "false", "no", "impostor", "imposter", "non-mated", "non_mated"), False
)
NO_HEADER = "needs a header row with one column named score and one named mated, or else to be in a format of bob's"


def _is_header(written: list[str]) -> bool:
    names = [BOB_NAMES.get(name, name) for name in written]
    sides = (["mated"], SUBJECTS, PICTURES)
    return names.count("score") == 1 and any(all(names.count(name) == 1 for name in side) for side in sides)


def _headerless(path: Path) -> Layout | None:
    """The first line that is not a comment must end in a score."""
    for number, line in enumerate(first_lines(path)):
        if (fields := line.split()) and not line.startswith("#"):
            is_score = re.fullmatch(r"[-−+]?(\d*[.,]?\d+\.?(e[-+]?\d+)?|nan|inf)", fields[-1].lower())
            return Layout(number, r"\s+", [""] * (len(fields) - 1) + ["score"]) if is_score else None
    return None


def _layout(path: Path) -> Layout:
    if layout := find_header(path, _is_header):
        return layout._replace(names=[BOB_NAMES.get(name, name) for name in layout.names])
    if (layout := _headerless(path)) and len(layout.names) in HEADERLESS:
        return layout._replace(names=HEADERLESS[len(layout.names)])
    raise ExplorerError(f"{path} {NO_HEADER}." + " PyEER's scores need both of their files." * bool(layout))


def _with_mated(path: Path, part: pd.DataFrame) -> pd.DataFrame:
    """As true and false, from the column of that name or from the subjects, which must agree."""
    if "mated" in part:
        written = part["mated"]
        meanings = np.array([MATED.get(word.lower(), np.nan) for word in written.cat.categories], float)
        mated = pd.Series(meanings[written.cat.codes], part.index)
        wanted = "1 or 0, true or false, or genuine or impostor"
        refuse_any(path, mated.isna(), lambda line: f"mated should be {wanted}, not {written[line]!r}.")
        part["mated"] = mated.astype(bool)
    if set(SUBJECTS) <= set(part):
        refuse_any(path, (part[SUBJECTS] == "").any(axis=1), lambda _: "a subject is missing.")
        is_same = pd.Series(np.equal(*subject_numbers(part)), part.index)
        refuse_any(path, part.get("mated", is_same) != is_same, lambda _: "mated does not agree with the two subjects.")
        part["mated"] = is_same
    return part


def _parts(path: Path, layout: Layout, failures: bool) -> Iterator[pd.DataFrame]:
    text = [
        column
        for column, name in enumerate(layout.names)
        if name in ("mated", *PICTURES, *SUBJECTS) and layout.names.count(name) == 1
    ]
    for part in read_parts(path, layout, text, [layout.names.index("score")]):
        part = part.rename(columns=dict(enumerate(layout.names)))
        part["score"] = numbers(path, "score", part["score"])
        refuse_any(
            path,
            (part["score"] == FAILED) & (not failures),
            lambda _: (
                "score should be a number. If the system failed on such comparisons, add --failures to count them."
            ),
        )
        yield _with_mated(path, part)


def _pyeer_parts(paths: list[Path], failures: bool) -> Iterator[pd.DataFrame]:
    layouts = list(map(_headerless, paths))
    for path, layout, mated in zip(paths, layouts, PYEER_FILES.values(), strict=True):
        if layout is None:
            raise ExplorerError(f"{path} should have a comparison on each line, with its score last, and no header.")
        if all(each and len(each.names) == len(HEADERLESS[3]) for each in layouts):
            layout = layout._replace(names=HEADERLESS[3])
        # Whatever stands before the score is read too, so that a line that lacks its score is not taken for blank.
        elif len(layout.names) > 1:
            layout = layout._replace(names=["enrol", *layout.names[1:]])
        for part in _parts(path, layout, failures):
            yield (part if "probe" in part else part[["score"]]).assign(mated=mated)


def read_score_table(path: Path, impostors: Path | None = None, failures: bool = False) -> pd.DataFrame:
    """`score`, and whichever of `mated`, `PICTURES` and `SUBJECTS` the file gives, indexed by line.

    PyEER's two files are `path` and `impostors`, or lie in the folder `path`. With `failures`, a missing
    score is `FAILED` and not an error.
    """
    if path.is_dir():
        found = _pyeer_parts([path / name for name in PYEER_FILES], failures)
    else:
        found = _pyeer_parts([path, impostors], failures) if impostors else _parts(path, _layout(path), failures)
    parts = []
    for part in found:
        parts.append(part)
        if sum(map(len, parts)) > MOST_ROWS:
            raise ExplorerError(f"{path} has more than the limit of {MOST_ROWS:,} scores.")
    if not sum(map(len, parts)):
        raise ExplorerError(f"{path} has no scores.")
    columns = {}
    for name in list(parts[0]):
        pieces = [part.pop(name) for part in parts]
        columns[name] = union_categoricals(pieces) if pieces[0].dtype == "category" else np.concatenate(pieces)
    return pd.DataFrame(columns, np.concatenate([part.index for part in parts]), copy=False)


def subject_numbers(table: pd.DataFrame) -> np.ndarray:
    """[2, rows], numbered from 0."""
    names = table[SUBJECTS[0]].cat.categories.union(table[SUBJECTS[1]].cat.categories)
    return np.stack([table[side].cat.set_categories(names).cat.codes for side in SUBJECTS])


def as_similarities(path: Path, scores: np.ndarray, mated: np.ndarray, distances: bool) -> np.ndarray:
    """Distances are negated, so that a higher score always means more alike."""
    is_scored = scores > FAILED
    if not (kinds := [mated & is_scored, ~mated & is_scored])[0].any() or not kinds[1].any():
        raise ExplorerError(
            f"{path} has no {'non-mated' if kinds[0].any() else 'mated'} scores, and both kinds are needed."
        )
    genuine, impostor = (scores.mean(where=kind) for kind in kinds)
    if genuine < impostor and not distances:
        raise ExplorerError(
            f"The mated scores in {path} are lower on average than the non-mated ones. "
            "If they are distances, say so with --distances; otherwise check which are mated."
        )
    if genuine > impostor and distances:
        raise ExplorerError(f"The mated scores in {path} are the higher ones, so they are not distances.")
    return np.where(is_scored, -scores, FAILED) if distances else scores
