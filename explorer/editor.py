"""Takes a seed and settings to a face. The sliders, `face` and `build` all come through here."""

from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from explorer.files import sha256
from explorer.latent import anomalies
from explorer.latent.settings import Settings
from explorer.latent.solver import Walk
from explorer.latent.space import CARD, load_space
from explorer.latent.straight import straight_path
from explorer.latent.targets import misfit, misses, target_for
from explorer.models import store
from explorer.models.camera import ASSETS, Camera, Shot
from explorer.models.generator import EIGHT_BIT_RANGES, Generator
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


class Editor:
    def __init__(
        self,
        parallel: bool = False,
        precision: str | None = None,
        boundaries: Path | None = None,
        exact: bool = False,
        device: str = "auto",
    ) -> None:
        self.generator = generator = Generator(parallel, precision, exact, device)
        self.camera = Camera(generator)
        self._boundaries = boundaries or store.shipped("boundaries") / generator.name
        self.space = load_space(self._boundaries, generator.name, generator.sha256)
        self.quality = Quality(parallel)

    def model_hashes(self) -> dict[str, str]:
        """Of everything that decides which faces come out."""
        hashes = {"generator": self.generator.sha256, "boundaries": sha256(self._boundaries / CARD)}
        return hashes | store.asset_hashes(*ASSETS, EIGHT_BIT_RANGES.name, "arcface-mini.onnx", "quality.json")

    def _face(self, path: list[np.ndarray], shot: Shot, settings: Settings) -> Face:
        return Face(path, shot, settings, *self.quality.assess(shot.crop))

    def original(self, seed: int, truncation: float = TRUNCATION) -> Face:
        return self.face_at(self.space.population.truncate(self.generator.latents([seed])[0], truncation))

    def face_at(self, w: np.ndarray) -> Face:
        return self._face([w], self.camera.shoot(w), Settings())

    def sketch(self, start: Face, settings: Settings, method: Method = "solved") -> list[np.ndarray]:
        """The edit's path as predicted, with nothing rendered."""
        if settings.is_empty:
            return [start.latent]
        reading = start.shot.reading
        target = target_for(self.space, start.latent, reading, settings)
        if method != "solved":
            change = target.reading - reading
            return straight_path(self.space.boundaries, start.latent, change, settings, method == "conditioned")
        walk = Walk(self.space, start.latent, target)
        walk.advance(reading)
        return walk.path

    def edit(self, start: Face, settings: Settings, method: Method = "solved") -> Face:
        """A pure function of its arguments. A solved edit is corrected from its rendered picture."""
        if settings.is_empty:
            return start._replace(path=[start.latent], settings=settings)
        if method != "solved":
            path = self.sketch(start, settings, method)
            return self._face(path, self.camera.shoot(path[-1]), settings)

        target = target_for(self.space, start.latent, start.shot.reading, settings)
        walk = Walk(self.space, start.latent, target)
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
            anomalies.covering_verdict(start.shot.reading, face.shot.reading),
            anomalies.identity_verdict(start.shot.reading, face.settings, float(start.embedding @ face.embedding)),
        )

    def warnings(self, start: Face, face: Face) -> list[str]:
        """Every missed target and every sign of an anomaly, each once."""
        return list(dict.fromkeys(face.missed + self.verdict(start, face).reasons))
