"""The two ways to age a portrait. Neither consults a recogniser, and each has a `caveat` for the report."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from explorer.core.files import sha256
from explorer.core.groups import ADULT_AGE
from explorer.editing import readout
from explorer.editing.editor import Editor, Face
from explorer.editing.settings import RANGES, Settings
from explorer.editing.solver import Walk
from explorer.editing.targets import target_for
from explorer.editing.training.boundaries import readout_models
from explorer.models import store
from explorer.models.analysis.alignment import PORTRAIT_SIZE, network_input, portrait, similarity_transform, warp
from explorer.models.analysis.analyzer import AnalyzedImage, FaceAnalyzer
from explorer.models.analysis.attributes import CHANNELS, OCCLUSIONS, age_of
from explorer.models.analysis.encoder import ENCODER, Encoder
from explorer.models.devices import TorchNetwork, choose_device
from explorer.studies.ageing.residual_transfer import RESIDUAL_TRANSFER, ResidualTransfer

OLDEST = RANGES["age"].high
# A year to spare, so that no photograph is made younger than 20.
YOUNGEST_ESTIMATE = ADULT_AGE + 1
REFINEMENTS, REFINING_STEP = 2, 0.5
# A photograph lags behind its reconstruction, so a move goes somewhat past the generator's own 20 and 80.
OVERSHOOT = {ADULT_AGE: 2, OLDEST: 1.2}
# A longer move in W breaks the reconstruction. Instead the picture so far gets a new one, and another leg begins.
LONGEST, LEGS = 5, 2
# A long move may bring glasses, whose rims would be taken for wrinkles. A face without any is steered clear of them.
GLASSES, CLEAR_OF_GLASSES = CHANNELS.index("glasses"), -2.5
MOST_TRIES, CLOSE_ENOUGH, LEAST_STEP = 4, 1, 0.3
# SAM is asked for this many more years, in turn, while its picture reads under 20.
SAM_EXTRA_YEARS = (0, 2, 5, 10)


class Trial(NamedTuple):
    share: float
    """In legs towards 80; negative towards 20."""
    age: float
    shot: AnalyzedImage


class LatentAger:
    """Finds a generated reconstruction, ages that, and carries the change over to the photograph."""

    caveat = (
        "Each picture is aged until the attribute estimator reads its target. It takes old people for younger than "
        "they are, so those past 50 may look up to ten years older than their number, and the edit may change a face "
        "more than time does."
    )

    def __init__(self, editor: Editor) -> None:
        self._editor, generator = editor, editor.generator
        self._readout = readout.load_readout(editor.boundaries, readout_models(generator))
        self._encoder = Encoder(generator.parallel, generator.precision)
        self._transfer = ResidualTransfer(generator.parallel, generator.precision)
        self.name = generator.name
        self.hashes = editor.model_hashes() | store.asset_hashes(ENCODER, RESIDUAL_TRANSFER)
        self.hashes["readout"] = sha256(editor.boundaries / readout.READOUT)

    def reconstruction(self, shot: AnalyzedImage) -> np.ndarray:
        """The encoder's latent, refined until its picture gives the photograph's code, and then its attributes."""
        analyzer, space = self._editor.analyzer, self._editor.space
        w = wanted = self._readout(self._encoder(shot.image))
        for _ in range(REFINEMENTS):
            drawn = analyzer.measure(self._editor.generator.render(w))
            found = self._readout(self._encoder(portrait(drawn.image, drawn.landmarks)))
            w = w + np.float32(REFINING_STEP) * (wanted - found)
        attributes = analyzer.render(w).attributes
        age = float(np.clip(age_of(shot.attributes), ADULT_AGE, OLDEST))
        target = target_for(space, w, attributes, Settings(age=age))
        return Walk(space, w, target).advance(attributes)

    def _change(self, start: Face, age: float) -> np.ndarray:
        """The move towards an end of the range, corrected once from its picture."""
        space, attributes = self._editor.space, start.shot.attributes
        target = target_for(space, start.latent, attributes, Settings(age=age))
        if attributes[GLASSES] < OCCLUSIONS["glasses"]:
            target.attributes[GLASSES] = CLEAR_OF_GLASSES
        walk = Walk(space, start.latent, target)
        change = walk.advance(self._editor.analyzer.render(walk.advance(attributes)).attributes) - start.latent
        return change * min(OVERSHOOT[age], LONGEST / max(float(np.linalg.norm(change)), 1e-6))

    def _leg(self, shot: AnalyzedImage, is_first: bool) -> Callable[[float], np.ndarray]:
        """The portrait at any share of one move of its reconstruction: to 1 is older, and to -1 younger."""
        editor, start = self._editor, self._editor.face_at(self.reconstruction(shot))
        change = functools.cache(functools.partial(self._change, start))
        onto = similarity_transform(start.shot.landmarks, shot.landmarks)
        placed = functools.partial(warp, matrix=onto, size=PORTRAIT_SIZE, repeat_edges=True)
        reconstruction = placed(start.shot.image)

        def at(share: float) -> np.ndarray:
            if not share:
                return self._transfer(shot.image, reconstruction, reconstruction, is_first)
            w = start.latent + np.float32(abs(share)) * change(OLDEST if share > 0 else ADULT_AGE)
            return self._transfer(shot.image, reconstruction, placed(editor.generator.render(w)), is_first)

        return at

    def at_ages(self, shot: AnalyzedImage, own_age: float, ages: Sequence[float]) -> list[AnalyzedImage]:
        """`shot` is of a portrait, and `own_age` among `ages` gives the control."""

        @functools.cache
        def leg_from(share: int) -> Callable[[float], np.ndarray]:
            return self._leg(trial(share).shot if share else shot, not share)

        def trial(share: float) -> Trial:
            start = int(np.nextafter(share, 0))
            edited = self._editor.analyzer.measure(leg_from(start)(share - start))
            return Trial(share, float(age_of(edited.attributes)), edited)

        trials = [trial(0)]
        # Outwards, so that each search starts from the last one's trials.
        order = sorted(ages, key=lambda age: (abs(age - own_age), age))
        found = {age: _searched(trial, trials, _goal(age, own_age, trials[0].age)) for age in order}
        return [found[age].shot for age in ages]


def _goal(age: float, own_age: float, estimate: float) -> float:
    """The age to be estimated. A face that is taken for older or younger than its label stays so, at first."""
    youngest = YOUNGEST_ESTIMATE + CLOSE_ENOUGH
    if estimate < ADULT_AGE:
        # Redrawing alone can take years off a face, so even its control is aged.
        estimate = youngest
    if age == own_age:
        return estimate
    if age < own_age:
        return float(np.interp(age, (ADULT_AGE, own_age), (min(youngest, estimate), estimate)))
    return float(np.interp(age, (own_age, OLDEST), (estimate, max(OLDEST, estimate))))


def _searched(trial: Callable[[float], Trial], trials: list[Trial], goal: float) -> Trial:
    """The trial that reads nearest to `goal`. Each new one joins `trials`, whose first is unaged."""
    side = 1 if goal > trials[0].age else -1

    def best() -> Trial:
        allowed = (
            each
            for each in trials
            if each.share * side >= 0 and (not each.share or each.age >= min(YOUNGEST_ESTIMATE, trials[0].age))
        )
        return min(allowed, key=lambda each: abs(each.age - goal))

    for _ in range(MOST_TRIES):
        if abs(best().age - goal) <= CLOSE_ENOUGH:
            break
        tried = sorted((side * each.share, side * each.age) for each in trials if each.share * side >= 0)
        shares, estimates = np.transpose(tried)
        estimates = np.maximum.accumulate(estimates)
        if estimates[-1] < side * goal:
            whole = max(abs((OLDEST if side > 0 else ADULT_AGE) - trials[0].age), 5)
            share = min(LEGS, shares[-1] + 1.2 * (side * goal - estimates[-1]) / whole)
        else:
            # The estimates level off at both ends, where plain interpolation would creep.
            after = np.searchsorted(estimates, side * goal)
            near, far = shares[after - 1 : after + 1]
            margin = LEAST_STEP * (far - near)
            share = np.clip(np.interp(side * goal, estimates, shares), near + margin, far - margin)
        if np.isclose(share, shares).any():
            break
        trials.append(trial(side * float(share)))
    return best()


class SamAger:
    name = "SAM"
    caveat = f"Where one of its pictures was estimated as under {ADULT_AGE}, SAM was asked for a few more years."

    def __init__(self, checkpoint: Path, analyzer: FaceAnalyzer, device: str) -> None:
        from explorer.models.generators.sam import Sam

        self._network, self._analyzer = TorchNetwork(Sam(checkpoint), choose_device(device)), analyzer
        self.hashes = {"sam": sha256(checkpoint)}

    def at_ages(self, shot: AnalyzedImage, own_age: float, ages: Sequence[float]) -> list[AnalyzedImage]:
        shots: dict[float, AnalyzedImage] = {}
        left = list(dict.fromkeys(ages))
        for extra in SAM_EXTRA_YEARS:
            drawn = self._network(np.array(left, np.float32) + extra, network_input(shot.image[None]))
            shots.update(zip(left, map(self._analyzer.measure, drawn), strict=True))
            if not (left := [age for age in left if age_of(shots[age].attributes) < ADULT_AGE]):
                break
        return [shots[age] for age in ages]


Ager = LatentAger | SamAger
