"""Is one system worse than another for any group? Both are scored on the same subjects, so the test is paired.

Each group's change has a t statistic by subject. Swapping the two systems at random, subject by subject, shows how
extreme the most extreme of all those statistics gets by chance, which allows for their number and their overlap.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from explorer.core.errors import ExplorerError
from explorer.core.groups import CELLS, POOLED
from explorer.evaluation.groups import Group
from explorer.evaluation.intervals import HARD, Tally
from explorer.evaluation.outcomes import Counts, Outcomes

PASS, FAIL, UNDECIDED = "pass", "fail", "undecided"
TOLERANCE = 0.005
# A pass rules out a rise of this much beyond the tolerance, or a doubling of a rate that is higher still.
RULED_OUT = 0.05
RISK, SWAPS = 0.05, 4000
FEWEST_SUBJECTS = 3


class Mean(NamedTuple):
    tally: Tally
    influence: np.ndarray
    """How far leaving out each subject moves it, through the threshold too."""


class Rate(NamedTuple):
    plain: Mean
    roots: Mean
    """Of the square roots of the subjects' own rates, in which a few hard subjects cannot hide a change in the rest."""


Rates = dict[tuple[Group, str], Rate]


def _roots(errors: Tally) -> Tally:
    return replace(errors, sums=np.sqrt(errors.sums * errors.counts))


class Deployed(NamedTuple):
    """A threshold. One that was set on these subjects has a `laxer` and a `stricter` one that they might have given."""

    threshold: float
    laxer: float
    stricter: float

    def drift(self, adults: Outcomes) -> np.ndarray | float:
        """How far each subject moves the threshold, as a share of the way from `laxer` to `stricter`."""
        at, laxer, stricter = (adults.errors(each) for each in self)
        if not at.value or laxer.value == stricter.value:
            return 0
        return np.nan_to_num(at.influence) / at.value / math.log(laxer.value / max(stricter.value, 0.5 / at.total))

    def rates(self, group: Group, counts: Counts, drift: np.ndarray | float) -> Rates:
        """Failing lowers the FAR and hides from the FNMR, so they are the FMR and the FRR."""

        def mean(at: Tally, laxer: Tally, stricter: Tally) -> Mean:
            return Mean(at, at.influence + (stricter.value - laxer.value) * drift)

        found = {}
        for name, outcomes, count_failures in (("fnmr", counts.mated, True), ("fmr", counts.non_mated, False)):
            if (errors := [outcomes.errors(each, count_failures) for each in self])[0].total:
                found[group, name] = Rate(mean(*errors), mean(*map(_roots, errors)))
        return found


class Verdict(NamedTuple):
    verdict: str
    groups: pd.DataFrame
    """A row for each group and rate: the regressions, clearest first, then the undecided, and then the rest."""
    subjects_needed: int | None


def check_tolerance(tolerance: float) -> None:
    if not 0 <= tolerance < 1:
        raise ExplorerError(f"The tolerance is a fraction from 0 to under 1, such as 0.01, not {tolerance:g}.")


def _weights(rows: pd.DataFrame) -> np.ndarray:
    """Each rate's share of the risk, which goes where it adds most power.

    A whole race gets most: an age or a gender has more subjects, and narrower groups are many and can show only
    large changes. An FMR rests on far more comparisons than an FNMR.
    """
    further_labels = ((rows[list(Group._fields)] != POOLED).sum(axis=1) - 1).clip(lower=0).to_numpy()
    return np.where(rows["race"] == POOLED, 1 / 3, 1) * np.where(rows["rate"] == "fmr", 1 / 2, 1) / 12**further_labels


def _p_values(changes: list[tuple[Mean, Mean]], freedom: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The chance that an equal system would look as clearly worse in any of the groups."""
    differences = np.array([new.tally.value - old.tally.value for old, new in changes])
    counts = np.array([new.tally.counts for _, new in changes], np.float32)
    shares = counts / counts.sum(axis=1, keepdims=True)
    parts = np.array([new.influence - old.influence for old, new in changes], np.float32)
    parts += differences[:, None] * shares
    # A few subjects may agree by chance, but the root of a count varies by a half even if its errors are independent.
    has_changed = np.array([new.tally.sums != old.tally.sums for old, new in changes])
    least = (has_changed * shares**2 / counts.clip(1)).sum(axis=1) / 2 + 1e-18
    squares, weighted, evenness = (parts**2).sum(axis=1), parts * shares, (shares**2).sum(axis=1)

    def statistics(signs: np.ndarray, sums: np.ndarray) -> np.ndarray:
        return sums / np.sqrt(np.maximum(squares - 2 * sums * (signs @ weighted.T) + sums**2 * evenness, least))

    rng, chances, kinds = np.random.default_rng(0), [], set(zip(freedom, weights, strict=True))
    for _ in range(10):
        signs = rng.choice(np.array([-1, 1], np.float32), (SWAPS // 10, parts.shape[1]))
        found = statistics(signs, signs @ parts.T)
        highest = {kind: found[:, (freedom == kind[0]) & (weights == kind[1])].max(axis=1) for kind in kinds}
        chances.append(np.min([stdtr(kind[0], -each) / kind[1] for kind, each in highest.items()], axis=0))
    seen = stdtr(freedom, -statistics(np.ones(parts.shape[1]), differences)) / weights
    # A swap that only rounding keeps from a tie counts as one.
    return (1 + np.searchsorted(np.sort(chances, axis=None), 1.01 * seen, "right")) / (1 + SWAPS)


def _row(group: Group, name: str, old: Mean, new: Mean) -> dict[str, Any]:
    before, now = old.tally, new.tally
    found = {"rate": name, "old": before.value, "new": now.value, "difference": now.value - before.value}
    variance = float(np.sum((new.influence - old.influence) ** 2)) if now.subjects >= FEWEST_SUBJECTS else math.nan
    # As for every upper limit, one hard subject or pair may have been missed.
    doubts = {"error": math.sqrt(variance), "unseen": HARD / (now.pairs or now.subjects)}
    return group._asdict() | found | {"subjects": now.subjects} | doubts


def _growth_needed(rows: pd.DataFrame, half_width: pd.Series, unseen: pd.Series, margin: pd.Series) -> pd.Series:
    """How many times the subjects would settle each group, either way, if its change stayed as it is."""
    # A regression must also stand out among all the groups, which takes about twice the width.
    excess = rows["difference"] - rows["allowed"]
    to_fail = ((2 * half_width / excess) ** 2).where(excess > 0, math.inf)
    room = margin - rows["difference"]
    # Pairs grow with the square of the subjects.
    to_pass = np.fmax((half_width / room) ** 2, (unseen / room.abs()) ** np.where(rows["rate"] == "fmr", 0.5, 1))
    to_pass = to_pass.where(room > 0, math.inf)
    # Swaps can show nothing in a handful of subjects, however alike their changes.
    settled = np.fmin(to_pass, np.fmax(to_fail, 2 * FEWEST_SUBJECTS / rows["subjects"]))
    return np.fmax(settled, FEWEST_SUBJECTS / rows["subjects"])


def compare(old: Rates, new: Rates, tolerance: float = TOLERANCE) -> Verdict:
    """`docs/benchmark.md` gives the rules."""
    keys = [key for key in new if key in old]
    rows = pd.DataFrame([_row(*key, old[key].plain, new[key].plain) for key in keys])
    change, labels, freedom = rows["difference"], rows[list(Group._fields)], rows["subjects"] - 1
    half_width, unseen = rows.pop("error") * stdtrit(freedom, 1 - RISK), rows.pop("unseen")
    rows["difference_low"] = (change - half_width).clip(lower=-1)
    rows["difference_high"] = (change + np.maximum(half_width, unseen)).clip(upper=1)
    # A system that refuses a group's true matches refuses its strangers too, so mending it adds false matches.
    refusals = change.where(rows["rate"] == "fnmr").groupby([labels[name] for name in labels]).transform("sum")
    rows["allowed"], rows["p_value"] = tolerance - refusals.clip(upper=0) * (rows["rate"] == "fmr"), math.nan
    if (tested := half_width.notna()).any():
        changes = [(old[keys[at]].roots, new[keys[at]].roots) for at in np.flatnonzero(tested)]
        rows.loc[tested, "p_value"] = _p_values(changes, freedom[tested].to_numpy(), _weights(rows[tested]))
    margin = rows["allowed"] + rows["old"].clip(lower=RULED_OUT)
    is_shown = (rows["p_value"] <= RISK) & (rows["difference_low"] > rows["allowed"])
    ranks = np.select([is_shown, ~(rows["difference_high"] < margin)], [0, 1], 2)
    rows["verdict"] = np.array([FAIL, UNDECIDED, PASS])[ranks]
    verdict, needed = str(rows["verdict"][ranks.argmin()]), None
    if verdict == UNDECIDED:
        size, times = len(new[keys[0]].plain.influence), _growth_needed(rows, half_width, unseen, margin)[ranks == 1]
        needed = len(CELLS) * math.ceil(max(size * times.max(), size + 1) / len(CELLS))
    order = np.lexsort((-rows["difference_low"].fillna(change - 1), ranks))
    return Verdict(verdict, rows.iloc[order].reset_index(drop=True), needed)
