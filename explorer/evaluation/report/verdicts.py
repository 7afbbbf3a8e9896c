"""A comparison of two releases, in words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from explorer.core.groups import ADULT, POOLED, display_name
from explorer.evaluation.regressions import FAIL, PASS, RULED_OUT, UNDECIDED

ERRORS = {"fnmr": "false non-matches", "fmr": "false matches"}
MOST_NAMED = 10


def group_in_words(row: Mapping[Any, Any]) -> str:
    """Such as "Black female subjects aged 4–7"."""
    age, race, gender = (row[name] * (row[name] != POOLED) for name in ("age_group", "race", "gender"))
    noun = "adults" if age == ADULT else f"subjects aged {display_name(age)}" if age else "subjects"
    return " ".join(filter(None, [display_name(race), gender, noun])) if age or race or gender else "everyone"


def rise_in_words(row: Mapping[Any, Any]) -> str:
    text = f"{group_in_words(row)}: {ERRORS[row['rate']]} go from {row['old']:.2%} to {row['new']:.2%}"
    if row["difference_low"] is None or not row["difference_low"] > 0:
        return text
    return f"{text}, a rise of at least {row['difference_low'] * 100:.2f} points"


def verdict_in_words(verdict: str, old: str, new: str, tolerance: float, needed: int | None) -> str:
    if verdict == FAIL:
        return f"{new} is worse than {old}, beyond chance and by more than {tolerance * 100:g} points."
    if verdict == PASS:
        return (
            f"{new} is not shown to be worse than {old} for any group. In each, a rise of "
            f"{(tolerance + RULED_OUT) * 100:g} points is ruled out, or a doubling where errors are commoner than that."
        )
    return (
        f"{new} is not shown to be worse than {old}, but there are too few subjects to rule it out for every group. "
        f"About {needed:,} would settle it."
    )


def _listed(rows: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    yield from (f"  {rise_in_words(row)}" for row in rows[:MOST_NAMED])
    if len(rows) > MOST_NAMED:
        yield f"  and {len(rows) - MOST_NAMED} more, which --json lists"


def gate_in_words(found: dict[str, Any]) -> Iterator[str]:
    """Of what `gate` returns. The regressions come first."""
    names = (found[name] for name in ("verdict", "old", "new", "tolerance", "subjects_needed"))
    yield f"{found['verdict'].upper()}: {verdict_in_words(*names)}"
    yield from _listed(found["regressions"])
    rises = [row for row in found["groups"] if row["verdict"] == UNDECIDED and row["difference"] > RULED_OUT]
    if rises and found["verdict"] == UNDECIDED:
        yield "The largest rises, which may be chance:"
        yield from _listed([row | {"difference_low": None} for row in rises[:3]])
    thresholds = " and ".join(f"{value:.6g} for {name}" for name, value in found["thresholds"].items())
    yield f"{len(found['groups'])} rates of {found['subjects']:,} subjects were compared, at {thresholds}."
