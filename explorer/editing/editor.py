"""Takes a seed and settings to a face. The sliders, `face` and `build` all come through here."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from explorer.core.errors import ExplorerError
from explorer.core.files import sha256, user_path
from explorer.editing import anomalies
from explorer.editing.race_shift import RaceShift
from explorer.editing.screening import people_of
from explorer.editing.settings import RANGES, Method, Settings
from explorer.editing.solver import Walk, freedom_keeping_identity
from explorer.editing.space import CARD, load_space
from explorer.editing.straight import straight_path
from explorer.editing.targets import Target, gaps, measured, misfit, misses, target_for
from explorer.models import store
from explorer.models.analysis.analyzer import ASSETS, AnalyzedImage, FaceAnalyzer
from explorer.models.generators.config import DEFAULT_GENERATOR, GeneratorConfig
from explorer.models.generators.generator import Generator
from explorer.models.generators.loading import load_generator
from explorer.models.generators.mobile_generator import EIGHT_BIT_RANGES
from explorer.models.recognition.quality import Quality

MOST_RENDERS = 5
# From the third render on, one that leaves more than this share of the misfit ends the edit.
STALLED = 0.8


class Face(NamedTuple):
    path: list[np.ndarray]
    """The latents that the edit passed through, from where it began."""
    shot: AnalyzedImage
    settings: Settings
    quality: float
    embedding: np.ndarray
    """By the built-in recogniser. It checks edits."""
    race_shift: np.ndarray | float = 0
    """The part of the path that went straight from one race's average to another's."""

    @property
    def latent(self) -> np.ndarray:
        return self.path[-1]

    @property
    def missed(self) -> list[str]:
        return misses(self.shot.attributes, self.settings)


def trained_boundaries(generator: Generator) -> Path:
    """Where `train-boundaries` leaves a copy, so that naming the generator is enough."""
    return store.cache_folder() / "boundaries" / generator.sha256[:16]


class Editor:
    def __init__(
        self,
        parallel: bool = False,
        precision: str | None = None,
        boundaries: str | Path | None = None,
        exact: bool = False,
        device: str = "auto",
        generator: str | Path | None = None,
    ) -> None:
        self.generator = load_generator(generator, parallel, precision, exact, device)
        self.analyzer, self.quality = FaceAnalyzer(self.generator), Quality(parallel)
        named = user_path(boundaries).absolute() if boundaries else None
        self.config = GeneratorConfig(self.generator.source, named and str(named), self.generator.device)
        self.boundaries = named or self._own_boundaries()
        self.space = load_space(self.boundaries, self.generator.name, self.generator.sha256)
        self._race_shift = RaceShift(self.space, self.generator)
        # A reference's probes all share one.
        self._own_freedom = lru_cache(8)(lambda w: freedom_keeping_identity(self.space, np.frombuffer(w, np.float32)))

    def _own_boundaries(self) -> Path:
        if self.generator.source == DEFAULT_GENERATOR:
            return store.shipped("boundaries") / DEFAULT_GENERATOR
        if not (trained_boundaries(self.generator) / CARD).exists():
            raise ExplorerError(
                f"The generator {self.generator.name} has no boundaries here yet. Name their folder with --boundaries, "
                f"or make them with: face-explorer train-boundaries --generator {self.generator.source}"
            )
        return trained_boundaries(self.generator)

    def model_hashes(self) -> dict[str, str]:
        """Of everything that decides which faces come out."""
        hashes = {"generator": self.generator.sha256, "boundaries": sha256(self.boundaries / CARD)}
        return hashes | store.asset_hashes(*ASSETS, EIGHT_BIT_RANGES.name, "arcface-mini.onnx", "quality.json")

    def _face(self, path: list[np.ndarray], shot: AnalyzedImage, settings: Settings) -> Face:
        return Face(path, shot, settings, *self.quality.assess(shot.crop))

    def latents(self, seeds: Iterable[int], truncation: float | None = None) -> np.ndarray:
        """Of the seeds' people. With a `truncation`, the faces are only truncated, as other StyleGAN code does."""
        if truncation is None:
            return people_of(self.space, self.generator, seeds)
        return self.space.population.truncate(self.generator.latents(seeds), truncation)

    def original(self, seed: int, truncation: float | None = None) -> Face:
        return self.face_at(self.latents([seed], truncation)[0])

    def face_at(self, w: np.ndarray) -> Face:
        return self._face([w], self.analyzer.render(w), Settings())

    def draft_at(self, w: np.ndarray) -> Face:
        """Quicker and rougher than `face_at`, and with no occlusions, so it cannot be edited."""
        return self._face([w], self.analyzer.measure(self.generator.draft(w)), Settings())

    def _slid(self, w: np.ndarray, settings: Settings) -> np.ndarray:
        for slider, amount in settings.sliders.items():
            slider.check_fits(self.space)
            w = w + np.float32(amount) * slider.vectors[1]
        return w

    def _walk(self, w: np.ndarray, target: Target, settings: Settings) -> Walk:
        """A recogniser steers only the move to another occasion, and never a change of age or race."""
        keeps_identity = settings.occasion is not None and settings.age is None and not settings.changes_race
        freedom = self._own_freedom(w.astype(np.float32).tobytes()) if keeps_identity else None
        return Walk(self.space, w, target, settings, freedom)

    def _path(self, w: np.ndarray, attributes: np.ndarray, settings: Settings, method: Method) -> list[np.ndarray]:
        if settings.is_empty:
            return [w]
        target = target_for(self.space, w, attributes, settings)
        if method != "solved":
            change = target.attributes - attributes
            return straight_path(self.space.boundaries, w, change, settings, method == "conditioned")
        walk = self._walk(w, target, settings)
        walk.advance(attributes)
        return walk.path

    def _shifted(self, start: Face, settings: Settings, method: Method) -> tuple[np.ndarray | float, Settings]:
        """Where there is one, the settings also ask back the age, pose and smile that it disturbs."""
        if method != "solved" or not settings.changes_race:
            return 0, settings
        if (shift := self._race_shift.towards(settings.race, start.shot.attributes)) is None:
            return 0, settings
        had = measured(start.shot.attributes)
        own: dict = {name: np.clip(had[name], *RANGES[name][:2]) for name in ("age", "yaw", "pitch", "smile")}
        # The shift has gone any part of the way that was asked for.
        amount = float(settings.race_amount == 1)
        return np.float32(settings.race_amount) * shift, replace(settings, race_amount=amount, **own | settings.asked)

    def sketch(self, start: Face, settings: Settings, method: Method = "solved") -> list[np.ndarray]:
        """The edit's path as predicted, with nothing rendered."""
        shift, settings = self._shifted(start, settings, method)
        w, attributes = self._slid(start.latent, settings) + shift, start.shot.attributes
        if not (settings.slides or np.any(shift)):
            return self._path(w, attributes, settings, method)
        attributes = attributes + self.space.regressor(w) - self.space.regressor(start.latent)
        return [start.latent, *self._path(w, attributes, settings, method)]

    def edit(self, start: Face, settings: Settings, method: Method = "solved") -> Face:
        """A pure function of its arguments. A solved edit is corrected from its rendered picture."""
        shift, rest = self._shifted(start, settings, method)
        if not (settings.slides or np.any(shift)):
            return self._edit(start, settings, method)
        face = self._edit(self.face_at(self._slid(start.latent, settings) + shift), rest, method)
        return face._replace(path=[start.latent, *face.path], settings=settings, race_shift=shift)

    def _edit(self, start: Face, settings: Settings, method: Method) -> Face:
        if settings.is_empty:
            return start._replace(path=[start.latent], settings=settings)
        if method != "solved":
            path = self._path(start.latent, start.shot.attributes, settings, method)
            return self._face(path, self.analyzer.render(path[-1]), settings)

        target = target_for(self.space, start.latent, start.shot.attributes, settings)
        walk = self._walk(start.latent, target, settings)
        attempts: list[tuple[float, int, AnalyzedImage]] = []
        shot = start.shot
        while len(attempts) < MOST_RENDERS:
            before, w = walk.path[-1], walk.advance(shot.attributes)
            # A walk that has gone as far as it may would only draw the same picture again.
            shot = shot if w is before else self.analyzer.render(w)
            attempts.append((misfit(shot.attributes, settings, target), len(walk.path), shot))
            *earlier, latest = (attempt[0] for attempt in attempts)
            # Age is found by overshooting it, so a worse picture may still be a step towards it.
            is_of_age = gaps(shot.attributes, settings).get("age", 0) <= 1
            if latest <= 1 or (is_of_age and len(earlier) > 1 and latest > STALLED * min(earlier)):
                break
        _, points, shot = min(attempts, key=lambda attempt: attempt[0])
        return self._face(walk.path[:points], shot, settings)

    def verdict(self, start: Face, face: Face, probes: np.ndarray | None = None) -> anomalies.Verdict:
        """With `probes`, those latents are checked in place of the face's own."""
        return anomalies.combined(
            # The generator draws well at both ends of a race shift, so only the rest of the move is held against it.
            anomalies.latent_verdict(
                self.space.population, start.latent + face.race_shift, face.latent if probes is None else probes
            ),
            anomalies.picture_verdict(face.shot.attributes, face.settings, face.quality),
            anomalies.exposure_verdict(face.shot),
            anomalies.trait_verdict(face.shot.attributes, face.settings),
            # A slider may well be meant to add an occlusion.
            anomalies.occlusion_verdict(
                (face if face.settings.slides else start).shot.attributes, face.shot.attributes
            ),
            anomalies.identity_verdict(start.shot.attributes, face.settings, float(start.embedding @ face.embedding)),
        )

    def warnings(self, start: Face, face: Face) -> list[str]:
        """Every missed target and every sign of an anomaly, each once."""
        return list(dict.fromkeys(face.missed + self.verdict(start, face).reasons))
