"""Reads comparison scores: a plain table, or the files of bob or PyEER."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from explorer.core.errors import ExplorerError
from explorer.core.tables import SPACES, Layout, find_header, numbers, read_parts, refuse_any
from explorer.evaluation import score_lists
from explorer.evaluation.distribution import FAILED
from explorer.evaluation.score_groups import GroupColumns
from explorer.evaluation.score_subjects import SUBJECTS, settle_subjects

MOST_ROWS = 40_000_000
PICTURES = ["enrol", "probe"]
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


def _layout(path: Path) -> Layout:
    if layout := find_header(path, _is_header):
        return layout._replace(names=[BOB_NAMES.get(name, name) for name in layout.names])
    opening = score_lists.read_opening(path)
    is_list = opening is not None and (opening.rows.shape[1] == 1 or not opening.heading)
    if opening and is_list and opening.separator == SPACES and (names := HEADERLESS.get(opening.rows.shape[1])):
        return opening.without_numbering().layout(names)
    raise ExplorerError(f"{path} {NO_HEADER}." + " PyEER's scores need both of their files." * is_list)


def _mated(path: Path, written: pd.Series) -> pd.Series:
    meanings = np.array([MATED.get(word.lower(), np.nan) for word in written.cat.categories], float)
    mated = pd.Series(meanings[written.cat.codes], written.index)
    wanted = "1 or 0, true or false, or genuine or impostor"
    refuse_any(path, mated.isna(), lambda line: f"mated should be {wanted}, not {written[line]!r}.")
    return mated.astype(bool)


def _parts(path: Path, layout: Layout, failures: bool, carried: Sequence[int] = ()) -> Iterator[pd.DataFrame]:
    once = {name for name in ("mated", *PICTURES, *SUBJECTS) if layout.names.count(name) == 1}
    text = [column for column, name in enumerate(layout.names) if name in once]
    scored = [column for column, name in enumerate(layout.names) if name == "score"]
    for part in read_parts(path, layout, text, scored, carried):
        if len(scored) > 1:
            # A line may end early, but a gap within one is a missing score.
            is_within = np.logical_or.accumulate(part[scored[::-1]].notna().to_numpy(), axis=1)[:, ::-1]
            lines = part.index.repeat(is_within.sum(axis=1))
            part = pd.DataFrame({scored[0]: part[scored].to_numpy()[is_within]}, lines)
        part = part.rename(columns=dict(enumerate(layout.names)))
        part["score"] = numbers(path, "score", part["score"])
        advice = "If the system failed on such comparisons, add --failures to count them."
        refuse_any(path, (part["score"] == FAILED) & (not failures), f"score should be a number. {advice}")
        yield part.assign(mated=_mated(path, part["mated"])) if "mated" in part else part


def _check_count(path: Path, count: float) -> None:
    if count > MOST_ROWS:
        raise ExplorerError(f"{path} has more than the limit of {MOST_ROWS:,} scores.")


def _joined(path: Path, found: Iterable[pd.DataFrame]) -> pd.DataFrame:
    parts = []
    for part in found:
        parts.append(part)
        _check_count(path, sum(map(len, parts)))
    if not sum(map(len, parts)):
        raise ExplorerError(f"{path} has no scores.")
    columns = {}
    for name in list(parts[0]):
        pieces = [part.pop(name) for part in parts]
        columns[name] = union_categoricals(pieces) if pieces[0].dtype == "category" else np.concatenate(pieces)
    return pd.DataFrame(columns, np.concatenate([part.index for part in parts]), copy=False)


def _from_histogram(opening: score_lists.Opening, counts: pd.Series) -> pd.DataFrame:
    """Line n, from zero, counts the score n."""
    is_wrong = (counts < 0) | (counts % 1 != 0) | (opening.rows.shape[1] > 1)
    is_wrong |= counts.index - counts.index[0] != np.arange(len(counts))
    refuse_any(opening.path, is_wrong, "a histogram has one whole count on each line, and no blank line.")
    _check_count(opening.path, counts.sum())
    lines = counts.index.repeat(counts.to_numpy(int))
    return pd.DataFrame({"score": lines - counts.index[0]}, lines, dtype=float)


def _pyeer_file(opening: score_lists.Opening, has_pictures: bool, failures: bool) -> pd.DataFrame:
    path, count = opening.path, score_lists.scores_a_line(opening)
    # Whatever stands before the score is read too, so that a line that lacks its score is not taken for blank.
    ids = (PICTURES[: 1 + has_pictures] + [""] * opening.rows.shape[1])[: opening.rows.shape[1] - count]
    layout = opening.layout(ids + ["score"] * count)
    parts = (score_lists.without_summary(path, part) for part in _parts(path, layout, failures))
    table = _joined(path, parts if has_pictures else (part[["score"]] for part in parts))
    if opening.heading == "count":
        return _from_histogram(opening, table["score"])
    if opening.rows.shape[1] == 1 and not opening.heading:
        score_lists.check_uncounted(path, table["score"])
    return table


def _pyeer_table(paths: list[Path], failures: bool) -> pd.DataFrame:
    openings = []
    for path in paths:
        if (opening := score_lists.read_opening(path)) is None:
            raise ExplorerError(f"{path} should have a comparison on each line, with its score last, and no title.")
        openings.append(opening)
    openings = [each.without_numbering(all(each.is_numbered for each in openings)) for each in openings]
    has_pictures = all(each.rows.shape[1] == len(HEADERLESS[3]) for each in openings)
    mated, non_mated = (_pyeer_file(each, has_pictures, failures) for each in openings)
    if not has_pictures and not openings[1].heading:
        score_lists.check_not_histogram(paths[1], non_mated["score"], mated["score"].max())
    return _joined(paths[1], [mated.assign(mated=True), non_mated.assign(mated=False)])


def read_score_table(
    path: Path, impostors: Path | None = None, failures: bool = False, groups: GroupColumns | None = None
) -> pd.DataFrame:
    """`score`, and whichever of `mated`, `PICTURES` and `SUBJECTS` the file gives, indexed by line.

    PyEER's two files are `path` and `impostors`, or lie in the folder `path`. With `failures`, a missing
    score is `FAILED` and not an error. The columns that `groups` chooses are read too.
    """
    if path.is_dir():
        return _pyeer_table([path / name for name in PYEER_FILES], failures)
    if impostors:
        return _pyeer_table([path, impostors], failures)
    layout = _layout(path)
    table = _joined(path, _parts(path, layout, failures, groups.choose(path, layout) if groups else ()))
    if set(SUBJECTS) <= set(table):
        settle_subjects(path, table)
    return table


def as_similarities(path: Path, scores: np.ndarray, mated: np.ndarray, distances: bool) -> np.ndarray:
    """Distances are negated, so that a higher score always means more alike."""
    is_scored = scores > FAILED
    if not (kinds := [mated & is_scored, ~mated & is_scored])[0].any() or not kinds[1].any():
        raise ExplorerError(
            f"{path} has no {'non-mated' if kinds[0].any() else 'mated'} scores, and both kinds are needed."
        )
    mated_mean, non_mated_mean = (scores.mean(where=kind) for kind in kinds)
    if mated_mean < non_mated_mean and not distances:
        raise ExplorerError(
            f"The mated scores in {path} are lower on average than the non-mated ones. "
            "If they are distances, say so with --distances; otherwise check which are mated."
        )
    if mated_mean > non_mated_mean and distances:
        raise ExplorerError(f"The mated scores in {path} are the higher ones, so they are not distances.")
    return np.where(is_scored, -scores, FAILED) if distances else scores
