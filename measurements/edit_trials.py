"""What else does an edit change? Each adult gets an age, a pose and a race edit, solved and straight."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit

from explorer.core.groups import AGE_GROUPS, RACES, middle_age
from explorer.core.parallel import parallel_map
from explorer.editing.anomalies import map_verdict
from explorer.editing.editor import Editor, Face
from explorer.editing.settings import Settings
from measurements.graders import Graders

OVERDRIVEN_LENGTHS = (8, 12)
FALSE_ALARMS = 0.05


class Trials(NamedTuple):
    solved: list[Face]
    straight: list[Face]
    graded: dict[str, pd.DataFrame]
    """`solved`, `straight`, and `matched`: straight, rescaled to attain what solved attained."""


def random_settings(kind: str, races: list[str]) -> list[Settings]:
    rng = np.random.default_rng(0)
    choose: dict[str, Callable[[str], Settings]] = {
        "age": lambda race: Settings(age=middle_age(rng.choice(AGE_GROUPS[1:]))),
        "pose": lambda race: Settings(yaw=rng.uniform(-25, 25), pitch=rng.uniform(-12, 12)),
        "race": lambda race: Settings(race=str(rng.choice([other for other in RACES if other != race]))),
    }
    return list(map(choose[kind], races))


def attained(before: pd.DataFrame, after: pd.DataFrame, settings: list[Settings]) -> np.ndarray:
    """The graders' change in what was asked: log age, degrees along the asked turn, or the race's logit."""
    if settings[0].age is not None:
        return np.log((before["age"] + 3) / (after["age"] + 3)).to_numpy()
    if settings[0].race is not None:
        chances = [[table[each.race][row] for row, each in enumerate(settings)] for table in (before, after)]
        return np.diff(logit(np.clip(chances, 1e-5, 1 - 1e-5)), axis=0)[0]
    turns = np.array([[each.yaw, each.pitch] for each in settings]) - before[["yaw", "pitch"]].to_numpy()
    moved = (after[["yaw", "pitch"]] - before[["yaw", "pitch"]]).to_numpy()
    return (moved * turns).sum(1) / np.linalg.norm(turns, axis=1)


def scaled(editor: Editor, starts: list[Face], ends: list[Face], factors: np.ndarray) -> list[Face]:
    latents = [
        start.latent + factor * (end.latent - start.latent)
        for start, end, factor in zip(starts, ends, factors, strict=True)
    ]
    return list(parallel_map(editor.face_at, latents))


def run_trials(
    editor: Editor, graders: Graders, starts: list[Face], before: pd.DataFrame, settings: list[Settings]
) -> Trials:
    jobs = list(zip(starts, settings, strict=True))
    solved = list(parallel_map(lambda job: editor.edit(*job, "solved"), jobs))
    straight = list(parallel_map(lambda job: editor.edit(*job, "straight"), jobs))
    graded = {
        name: graders.grade([face.shot.image for face in faces])
        for name, faces in (("solved", solved), ("straight", straight))
    }
    ratios = attained(before, graded["solved"], settings) / attained(before, graded["straight"], settings)
    matched = scaled(editor, starts, straight, np.clip(ratios, 0.25, 2.5))
    return Trials(solved, straight, graded | {"matched": graders.grade([face.shot.image for face in matched])})


def drifts(before: pd.DataFrame, after: pd.DataFrame) -> dict[str, float]:
    """Means over the subjects."""

    def similarity(name: str) -> np.ndarray:
        return (np.stack(before[name]) * np.stack(after[name])).sum(1)

    changes = {
        "identity": 1 - similarity("second"),
        "identity (built-in)": 1 - similarity("built_in"),
        "skin": np.linalg.norm(np.stack(after["skin"] - before["skin"]), axis=1),
        "age": (after["age"] - before["age"]).abs(),
        "pose": np.hypot(after["yaw"] - before["yaw"], after["pitch"] - before["pitch"]),
        "gender kept": after["gender"] == before["gender"],
    }
    return {name: float(np.mean(values)) for name, values in changes.items()}


def print_floor(before: pd.DataFrame, mirrored: pd.DataFrame) -> None:
    """What the graders take for drift between a picture and its mirror image, which is the same person."""
    floor = drifts(before, mirrored.assign(yaw=-mirrored["yaw"]))
    print("\nDrift read in a mirror image:", {name: round(value, 3) for name, value in floor.items()})


def print_trials(kind: str, before: pd.DataFrame, trials: Trials, settings: list[Settings]) -> None:
    table = pd.DataFrame(
        {
            name: {"attained": attained(before, after, settings).mean()} | drifts(before, after)
            for name, after in trials.graded.items()
        }
    )
    table["solved / matched"] = table["solved"] / table["matched"]
    print(f"\nThe {kind} edit", table.round(3).to_string(), sep="\n")
    if kind == "pose":
        asked = pd.DataFrame([each.asked for each in settings])
        for name in ("solved", "straight"):
            print(
                f"Median error, {name}:", (trials.graded[name][list(asked)] - asked).abs().median().round(2).to_dict()
            )


def print_anomalies(editor: Editor, starts: list[Face], ends: list[Face]) -> None:
    """Sound edits against the same edits driven on to where the generator collapses."""
    rng = np.random.default_rng(0)
    lengths = np.array([np.linalg.norm(end.latent - start.latent) for start, end in zip(starts, ends, strict=True)])
    overdriven = scaled(editor, starts, ends, rng.uniform(*OVERDRIVEN_LENGTHS, len(ends)) / lengths)
    rules: dict[str, Callable[[Face, Face], float]] = {
        "two components": lambda start, face: map_verdict(editor.space.population, face.latent).score,
        "all signs": lambda start, face: editor.verdict(start, face).score,
    }
    for name, rule in rules.items():
        sound, broken = (np.array(list(map(rule, starts, faces))) for faces in (ends, overdriven))
        print(
            f"Anomalies by {name}: {np.mean(broken <= np.quantile(sound, 1 - FALSE_ALARMS)):.1%} of {len(broken)} "
            f"missed at {FALSE_ALARMS:.0%} false alarms; "
            f"at its own limit {np.mean(broken <= 1):.1%} at {np.mean(sound > 1):.1%}"
        )
