"""The two ways to age a portrait. Neither consults a recogniser."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from explorer.editor import Editor, Face
from explorer.files import sha256
from explorer.groups import ADULT_AGE
from explorer.latent import readout
from explorer.latent.settings import RANGES, Settings
from explorer.latent.solver import Walk
from explorer.latent.targets import target_for
from explorer.models import store
from explorer.models.alignment import (
    PORTRAIT_SIZE,
    network_input,
    portrait,
    similarity_transform,
    warp,
)
from explorer.models.camera import Camera, Shot
from explorer.models.carrier import CARRIER, Carrier
from explorer.models.devices import TorchNetwork, choose_device
from explorer.models.encoder import ENCODER, Encoder
from explorer.preparation import readout_models
from explorer.readings import CHANNELS, COVERINGS, age_of

OLDEST = RANGES["age"].high
# A year to spare, so that no photograph is made younger than 20.
YOUNGEST_READING = ADULT_AGE + 1
REFINEMENTS, REFINING_STEP = 2, 0.5
# A photograph lags behind its likeness, so a move goes somewhat past the generator's own 20 and 80.
OVERSHOOT = {ADULT_AGE: 2, OLDEST: 1.2}
# A longer move in W breaks the likeness. Instead the picture so far gets a new one, and another leg begins.
LONGEST, LEGS = 5, 2
# A long move may bring glasses, whose rims would be taken for wrinkles. A face without any is steered clear of them.
GLASSES, CLEAR_OF_GLASSES = CHANNELS.index("glasses"), -2.5
MOST_TRIES, CLOSE_ENOUGH, LEAST_STEP = 4, 1, 0.3
# SAM is asked for this many more years, in turn, while its picture reads under 20.
SAM_EXTRA_YEARS = (0, 2, 5, 10)


class Ager(Protocol):
    name: str
    hashes: dict[str, str]
    caveat: str
    """What a report says of its ages."""

    def at_ages(self, shot: Shot, own_age: float, ages: Sequence[float]) -> list[Shot]:
        """`shot` is of a portrait, and `own_age` among `ages` gives the control."""


class Trial(NamedTuple):
    share: float
    """In legs towards 80; negative towards 20."""
    age: float
    shot: Shot


class LatentAger:
    """Finds a generated likeness, ages that, and carries the change over to the photograph."""

    caveat = (
        "Each picture is aged until the meter reads its target. The meter takes old people for younger than they are, "
        "so those past 50 may look up to ten years older than their number, and the edit may change a face more than "
        "time does."
    )

    def __init__(self, editor: Editor) -> None:
        self._editor, generator = editor, editor.generator
        self._readout = readout.load_readout(editor.boundaries, readout_models(generator))
        self._encoder = Encoder(generator.parallel, generator.precision)
        self._carrier = Carrier(generator.parallel, generator.precision)
        self.name = generator.name
        self.hashes = editor.model_hashes() | store.asset_hashes(ENCODER, CARRIER)
        self.hashes["readout"] = sha256(editor.boundaries / readout.FILE)

    def likeness(self, shot: Shot) -> np.ndarray:
        """The encoder's latent, refined until its picture gives the photograph's code, and then its reading."""
        camera, space = self._editor.camera, self._editor.space
        w = wanted = self._readout(self._encoder(shot.image))
        for _ in range(REFINEMENTS):
            drawn = camera.measure(self._editor.generator.render(w))
            found = self._readout(self._encoder(portrait(drawn.image, drawn.landmarks)))
            w = w + np.float32(REFINING_STEP) * (wanted - found)
        reading = camera.shoot(w).reading
        target = target_for(space, w, reading, Settings(age=float(np.clip(age_of(shot.reading), ADULT_AGE, OLDEST))))
        return Walk(space, w, target).advance(reading)

    def _change(self, start: Face, age: float) -> np.ndarray:
        """The move towards an end of the range, corrected once from its picture."""
        space, reading = self._editor.space, start.shot.reading
        target = target_for(space, start.latent, reading, Settings(age=age))
        if reading[GLASSES] < COVERINGS["glasses"]:
            target.reading[GLASSES] = CLEAR_OF_GLASSES
        walk = Walk(space, start.latent, target)
        change = walk.advance(self._editor.camera.shoot(walk.advance(reading)).reading) - start.latent
        return change * min(OVERSHOOT[age], LONGEST / max(float(np.linalg.norm(change)), 1e-6))

    def _leg(self, shot: Shot, is_first: bool) -> Callable[[float], np.ndarray]:
        """The portrait at any share of one move of its likeness: to 1 is older, and to -1 younger."""
        editor, start = self._editor, self._editor.face_at(self.likeness(shot))
        change = functools.cache(functools.partial(self._change, start))
        onto = similarity_transform(start.shot.landmarks, shot.landmarks)
        placed = functools.partial(warp, matrix=onto, size=PORTRAIT_SIZE, repeat_edges=True)
        likeness = placed(start.shot.image)

        def at(share: float) -> np.ndarray:
            if not share:
                return self._carrier(shot.image, likeness, likeness, is_first)
            w = start.latent + np.float32(abs(share)) * change(OLDEST if share > 0 else ADULT_AGE)
            return self._carrier(shot.image, likeness, placed(editor.generator.render(w)), is_first)

        return at

    def at_ages(self, shot: Shot, own_age: float, ages: Sequence[float]) -> list[Shot]:
        @functools.cache
        def leg_from(share: int) -> Callable[[float], np.ndarray]:
            return self._leg(trial(share).shot if share else shot, not share)

        def trial(share: float) -> Trial:
            start = int(np.nextafter(share, 0))
            edited = self._editor.camera.measure(leg_from(start)(share - start))
            return Trial(share, float(age_of(edited.reading)), edited)

        trials = [trial(0)]
        # Outwards, so that each search starts from the last one's trials.
        order = sorted(ages, key=lambda age: (abs(age - own_age), age))
        found = {age: _searched(trial, trials, _goal(age, own_age, trials[0].age)) for age in order}
        return [found[age].shot for age in ages]


def _goal(age: float, own_age: float, reading: float) -> float:
    """What the meter should read. A face that it takes for older or younger than its label stays so, at first."""
    youngest = YOUNGEST_READING + CLOSE_ENOUGH
    if reading < ADULT_AGE:
        # Redrawing alone can take years off a face, so even its control is aged.
        reading = youngest
    if age == own_age:
        return reading
    if age < own_age:
        return float(np.interp(age, (ADULT_AGE, own_age), (min(youngest, reading), reading)))
    return float(np.interp(age, (own_age, OLDEST), (reading, max(OLDEST, reading))))


def _searched(trial: Callable[[float], Trial], trials: list[Trial], goal: float) -> Trial:
    """The trial that reads nearest to `goal`. Each new one joins `trials`, whose first is unaged."""
    side = 1 if goal > trials[0].age else -1

    def best() -> Trial:
        allowed = (
            each
            for each in trials
            if each.share * side >= 0 and (not each.share or each.age >= min(YOUNGEST_READING, trials[0].age))
        )
        return min(allowed, key=lambda each: abs(each.age - goal))

    for _ in range(MOST_TRIES):
        if abs(best().age - goal) <= CLOSE_ENOUGH:
            break
        tried = sorted((side * each.share, side * each.age) for each in trials if each.share * side >= 0)
        shares, readings = np.transpose(tried)
        readings = np.maximum.accumulate(readings)
        if readings[-1] < side * goal:
            whole = max(abs((OLDEST if side > 0 else ADULT_AGE) - trials[0].age), 5)
            share = min(LEGS, shares[-1] + 1.2 * (side * goal - readings[-1]) / whole)
        else:
            # The readings level off at both ends, where plain interpolation would creep.
            after = np.searchsorted(readings, side * goal)
            near, far = shares[after - 1 : after + 1]
            margin = LEAST_STEP * (far - near)
            share = np.clip(np.interp(side * goal, readings, shares), near + margin, far - margin)
        if np.isclose(share, shares).any():
            break
        trials.append(trial(side * float(share)))
    return best()


class SamAger:
    name = "SAM"
    caveat = f"Where the meter read one of its pictures as under {ADULT_AGE}, SAM was asked for a few more years."

    def __init__(self, checkpoint: Path, camera: Camera, device: str) -> None:
        from explorer.models.sam import Sam

        self._network, self._camera = TorchNetwork(Sam(checkpoint), choose_device(device)), camera
        self.hashes = {"sam": sha256(checkpoint)}

    def at_ages(self, shot: Shot, own_age: float, ages: Sequence[float]) -> list[Shot]:
        shots: dict[float, Shot] = {}
        left = list(dict.fromkeys(ages))
        for extra in SAM_EXTRA_YEARS:
            drawn = self._network(np.array(left, np.float32) + extra, network_input(shot.image[None]))
            shots.update(zip(left, map(self._camera.measure, drawn), strict=True))
            if not (left := [age for age in left if age_of(shots[age].reading) < ADULT_AGE]):
                break
        return [shots[age] for age in ages]
