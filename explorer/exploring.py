"""What the Explore tab shows: an edit beside its original, and the strangers most like it."""

import functools
import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from explorer.dataset.balancing import quotas
from explorer.dataset.recipe import Recipe
from explorer.dataset.sampling import Sampler
from explorer.editor import Editor
from explorer.files import cached_arrays
from explorer.latent.settings import Settings
from explorer.models.camera import Shot
from explorer.models.generator import resized
from explorer.models.recognizer import Recognizer
from explorer.models.runtime import parallel_map

STRANGERS = Recipe(subjects=48, seed=2023, screening=100)
THUMBNAIL = 128
NEAREST = 4


class Stranger(NamedTuple):
    seed: int
    image: np.ndarray
    similarity: float


class View(NamedTuple):
    original: Shot
    edited: Shot
    path: list[np.ndarray]
    similarity: float
    strangers: list[Stranger]
    warnings: list[str]


class Explorer:
    def __init__(self, editor: Editor, recognizer: Recognizer, cache: Path) -> None:
        self.editor, self.recognizer = editor, recognizer
        self.original = functools.lru_cache(64)(editor.original)
        key = hashlib.sha256(repr((editor.model_hashes(), STRANGERS)).encode()).hexdigest()[:16]
        self._strangers = cached_arrays(cache / f"strangers-{key}.npz", self._render_strangers)
        self._embeddings = np.stack([recognizer.embed(crop) for crop in self._strangers["crops"]])

    def _render_strangers(self) -> dict[str, list]:
        """Adults, even across race and gender."""
        cells = quotas(STRANGERS)
        sampler = Sampler(STRANGERS, self.editor, list(cells))
        seeds = [sampler.next_seed(cell) for cell, count in cells.items() for _ in range(count)]
        shots = [face.shot for face in parallel_map(self.editor.original, seeds)]
        return {
            "seeds": seeds,
            "crops": [shot.crop for shot in shots],
            "images": [resized(shot.image, THUMBNAIL) for shot in shots],
        }

    @property
    def stranger_count(self) -> int:
        return len(self._embeddings)

    def preview(self, seed: int, settings: Settings) -> np.ndarray:
        """Quick and rough: the predicted end of the edit, drawn by the draft head."""
        return self.editor.generator.draft(self.editor.sketch(self.original(seed), settings)[-1])

    def view(self, seed: int, settings: Settings) -> View:
        original = self.original(seed)
        face = self.editor.edit(original, settings)
        embedding = self.recognizer.embed(face.shot.crop)
        seeds, images, similarities = self._strangers["seeds"], self._strangers["images"], self._embeddings @ embedding
        nearest = [row for row in np.argsort(-similarities) if seeds[row] != seed][:NEAREST]
        return View(
            original.shot,
            face.shot,
            face.path,
            float(self.recognizer.embed(original.shot.crop) @ embedding),
            [Stranger(int(seeds[row]), images[row], float(similarities[row])) for row in nearest],
            self.editor.warnings(original, face),
        )
