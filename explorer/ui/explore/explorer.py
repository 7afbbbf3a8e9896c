"""What the Explore tab shows: an edit beside its original, and the strangers most like it."""

import copy
import functools
import hashlib
import io
from pathlib import Path
from typing import NamedTuple

import numpy as np

from explorer.core.files import cached_arrays
from explorer.core.parallel import parallel_map
from explorer.core.pictures import resized
from explorer.dataset.balancing import quotas
from explorer.dataset.recipe import Recipe
from explorer.dataset.sampling import Sampler
from explorer.editing.editor import Editor, Face
from explorer.editing.settings import Method, Settings
from explorer.evaluation.metrics import Scores
from explorer.models.analysis.analyzer import AnalyzedImage
from explorer.models.recognition.real_adults import real_adults
from explorer.models.recognition.recognizer import Recognizer, built_in_sha256

STRANGERS = Recipe(subjects=48, seed=2023)
THUMBNAIL = 128
NEAREST = 4
# The match threshold lets in this share of adult strangers: real ones where their scores are known, and else these.
THRESHOLD_FMR = 0.01
# A seed, or a data set's latent as a `.npy` file's bytes.
Person = int | bytes


class Interrupted(Exception):
    pass


class Stranger(NamedTuple):
    seed: int
    image: np.ndarray
    similarity: float


class View(NamedTuple):
    original: AnalyzedImage
    edited: AnalyzedImage
    path: list[np.ndarray]
    similarity: float
    embedding: np.ndarray
    strangers: list[Stranger]
    warnings: list[str]


class Explorer:
    def __init__(self, editor: Editor, recognizer: Recognizer, cache: Path) -> None:
        self.editor, self.recognizer = editor, recognizer
        self.original = functools.lru_cache(64)(self._original)
        self.edited = functools.lru_cache(64)(self._edited)
        self.original_embedding = functools.lru_cache(64)(lambda person: self._embed(self.original(person)))
        self._asked = 0
        key = hashlib.sha256(repr((editor.model_hashes(), STRANGERS)).encode()).hexdigest()[:16]
        self.cache_file = cache / f"strangers-{key}.npz"
        self._strangers = cached_arrays(self.cache_file, self._render_strangers)
        self.stranger_seeds: list[int] = self._strangers["seeds"].tolist()
        self.stranger_embeddings = np.stack([recognizer.embed(crop) for crop in self._strangers["crops"]])
        scores = (self.stranger_embeddings @ self.stranger_embeddings.T)[np.triu_indices(len(self.stranger_seeds), 1)]
        self.threshold = float(Scores.of(scores[:0], scores).threshold_for(THRESHOLD_FMR))
        self.is_threshold_real = recognizer.fingerprint == built_in_sha256() and bool(editor.space.spreading)
        if self.is_threshold_real:
            self.threshold = real_adults()["thresholds"][str(THRESHOLD_FMR)]

    def _stranger_seeds(self) -> list[int]:
        """Adults, even across race and gender: those that calibration kept, where the boundaries have had one."""
        if calibration := self.editor.space.training.get("calibration"):
            return [seed for cell in calibration["cells"].values() for seed in cell["seeds"]]
        cells = quotas(STRANGERS)
        sampler = Sampler(STRANGERS, self.editor, list(cells))
        return [sampler.next_seed(cell) for cell, count in cells.items() for _ in range(count)]

    def _render_strangers(self) -> dict[str, list]:
        seeds = self._stranger_seeds()
        shots = [face.shot for face in parallel_map(self.editor.original, seeds)]
        return {
            "seeds": seeds,
            "crops": [shot.crop for shot in shots],
            "images": [resized(shot.image, THUMBNAIL) for shot in shots],
        }

    def _original(self, person: Person) -> Face:
        return (
            self.editor.original(person)
            if isinstance(person, int)
            else self.editor.face_at(np.load(io.BytesIO(person)))
        )

    def _edited(self, person: Person, settings: Settings, method: Method) -> Face:
        return self.editor.edit(self.original(person), settings, method)

    def _embed(self, face: Face) -> np.ndarray:
        return self.recognizer.embed(face.shot.crop)

    def preview(self, person: Person, settings: Settings, method: Method = "solved") -> np.ndarray:
        """Quick and rough: the predicted end of the edit, by the draft head."""
        self._asked += 1
        return self.editor.generator.draft(self.editor.sketch(self.original(person), settings, method)[-1])

    def embedding_unless_busy(self, person: Person, settings: Settings, method: Method) -> np.ndarray:
        """Raises `Interrupted` between two renders once a picture has been asked for, so as not to hold that up."""
        asked, editor = self._asked, copy.copy(self.editor)

        def render(w: np.ndarray) -> AnalyzedImage:
            if self._asked != asked:
                raise Interrupted
            return self.editor.analyzer.render(w)

        editor.analyzer = copy.copy(editor.analyzer)
        editor.analyzer.render = render  # type: ignore[method-assign]
        return self._embed(editor.edit(self.original(person), settings, method))

    def view(self, person: Person, settings: Settings, method: Method = "solved") -> View:
        self._asked += 1
        original, face = self.original(person), self.edited(person, settings, method)
        embedding = self._embed(face)
        seeds, images = self.stranger_seeds, self._strangers["images"]
        similarities = self.stranger_embeddings @ embedding
        nearest = [row for row in np.argsort(-similarities) if seeds[row] != person][:NEAREST]
        return View(
            original.shot,
            face.shot,
            face.path,
            float(self.original_embedding(person) @ embedding),
            embedding,
            [Stranger(seeds[row], images[row], float(similarities[row])) for row in nearest],
            self.editor.warnings(original, face),
        )
