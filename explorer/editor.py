"""Takes a seed and settings to a face. The sliders, `face` and `build` all come through here."""

from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from explorer.errors import ExplorerError
from explorer.files import sha256
from explorer.latent import anomalies
from explorer.latent.settings import Settings
from explorer.latent.solver import Walk
from explorer.latent.space import CARD, load_space
from explorer.latent.straight import straight_path
from explorer.latent.targets import misfit, misses, target_for
from explorer.models import store
from explorer.models.camera import ASSETS, Camera, Shot
from explorer.models.generator import DEFAULT_GENERATOR, Generator
from explorer.models.generators import load_generator
from explorer.models.mobile_generator import EIGHT_BIT_RANGES
from explorer.models.quality import Quality

Method = Literal["solved", "conditioned", "straight"]
TRUNCATION = 0.75
MOST_RENDERS = 5


class Face(NamedTuple):
    path: list[np.ndarray]
    """The latents that the edit passed through, from where it began."""
    shot: Shot
    settings: Settings
    quality: float
    embedding: np.ndarray
    """By the built-in recogniser. It checks edits and never steers them."""

    @property
    def latent(self) -> np.ndarray:
        return self.path[-1]

    @property
    def missed(self) -> list[str]:
        return misses(self.shot.reading, self.settings)


class Rig(NamedTuple):
    """Which generator draws, with which boundaries, and where. What is left out is the default."""

    generator: str | Path | None = None
    boundaries: str | Path | None = None
    device: str = "auto"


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
        self.camera, self.quality = Camera(self.generator), Quality(parallel)
        named = Path(boundaries).expanduser().absolute() if boundaries else None
        self.rig = Rig(self.generator.source, named and str(named), self.generator.device)
        self.boundaries = named or self._own_boundaries()
        self.space = load_space(self.boundaries, self.generator.name, self.generator.sha256)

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

    def _face(self, path: list[np.ndarray], shot: Shot, settings: Settings) -> Face:
        return Face(path, shot, settings, *self.quality.assess(shot.crop))

    def original(self, seed: int, truncation: float = TRUNCATION) -> Face:
        return self.face_at(self.space.population.truncate(self.generator.latents([seed])[0], truncation))

    def face_at(self, w: np.ndarray) -> Face:
        return self._face([w], self.camera.shoot(w), Settings())

    def _slid(self, w: np.ndarray, settings: Settings) -> np.ndarray:
        for slider, amount in settings.sliders.items():
            slider.check_fits(self.space)
            w = w + np.float32(amount) * slider.vectors[1]
        return w

    def _path(self, w: np.ndarray, reading: np.ndarray, settings: Settings, method: Method) -> list[np.ndarray]:
        if settings.is_empty:
            return [w]
        target = target_for(self.space, w, reading, settings)
        if method != "solved":
            change = target.reading - reading
            return straight_path(self.space.boundaries, w, change, settings, method == "conditioned")
        walk = Walk(self.space, w, target, settings.sliders)
        walk.advance(reading)
        return walk.path

    def sketch(self, start: Face, settings: Settings, method: Method = "solved") -> list[np.ndarray]:
        """The edit's path as predicted, with nothing rendered."""
        w, reading = self._slid(start.latent, settings), start.shot.reading
        if not settings.slides:
            return self._path(w, reading, settings, method)
        reading = reading + self.space.probe(w) - self.space.probe(start.latent)
        return [start.latent, *self._path(w, reading, settings, method)]

    def edit(self, start: Face, settings: Settings, method: Method = "solved") -> Face:
        """A pure function of its arguments. A solved edit is corrected from its rendered picture."""
        w = self._slid(start.latent, settings)
        if not settings.slides:
            return self._edit(start, settings, method)
        face = self._edit(self.face_at(w), settings, method)
        return face._replace(path=[start.latent, *face.path])

    def _edit(self, start: Face, settings: Settings, method: Method) -> Face:
        if settings.is_empty:
            return start._replace(path=[start.latent], settings=settings)
        if method != "solved":
            path = self._path(start.latent, start.shot.reading, settings, method)
            return self._face(path, self.camera.shoot(path[-1]), settings)

        target = target_for(self.space, start.latent, start.shot.reading, settings)
        walk = Walk(self.space, start.latent, target, settings.sliders)
        attempts: list[tuple[float, int, Shot]] = []
        shot = start.shot
        while len(attempts) < MOST_RENDERS:
            before, w = walk.path[-1], walk.advance(shot.reading)
            # A walk that has gone as far as it may would only draw the same picture again.
            shot = shot if w is before else self.camera.shoot(w)
            attempts.append((misfit(shot.reading, settings, target), len(walk.path), shot))
            if attempts[-1][0] <= 1:
                break
        _, points, shot = min(attempts, key=lambda attempt: attempt[0])
        return self._face(walk.path[:points], shot, settings)

    def verdict(self, start: Face, face: Face, probes: np.ndarray | None = None) -> anomalies.Verdict:
        """With `probes`, those latents are checked in place of the face's own."""
        return anomalies.combined(
            anomalies.latent_verdict(self.space.population, start.latent, face.latent if probes is None else probes),
            anomalies.picture_verdict(face.shot.reading, face.settings, face.quality),
            # A slider may well be meant to add a covering.
            anomalies.covering_verdict((face if face.settings.slides else start).shot.reading, face.shot.reading),
            anomalies.identity_verdict(start.shot.reading, face.settings, float(start.embedding @ face.embedding)),
        )

    def warnings(self, start: Face, face: Face) -> list[str]:
        """Every missed target and every sign of an anomaly, each once."""
        return list(dict.fromkeys(face.missed + self.verdict(start, face).reasons))
