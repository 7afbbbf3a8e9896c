"""Renders and measures the faces that training learns from."""

import hashlib
from typing import NamedTuple

import cv2
import numpy as np

from explorer.core.files import cached_arrays
from explorer.core.parallel import parallel_map
from explorer.core.pictures import resized
from explorer.core.progress import Progress, tracked
from explorer.editing.occasions import SCENE_SIDE
from explorer.models import store
from explorer.models.analysis.alignment import INNER_FACE, portrait
from explorer.models.analysis.analyzer import ASSETS, AnalyzedImage, FaceAnalyzer
from explorer.models.analysis.encoder import ENCODER, Encoder
from explorer.models.recognition.loading import load_recognizer
from explorer.models.recognition.recognizer import BUILT_IN

CHUNK = 100
# Blurs, in pixels of the crop.
CONTRAST_BANDS = (1, 3, 8)
FACE_SIDE = 22


class Measured(NamedTuple):
    latents: np.ndarray
    attributes: np.ndarray
    codes: np.ndarray
    embeddings: np.ndarray
    contrasts: np.ndarray
    scenes: np.ndarray
    """The whole picture as a thumbnail, and `faces` the inner face as a grey one."""
    faces: np.ndarray

    def joined(self, other: "Measured") -> "Measured":
        return Measured(*map(np.concatenate, zip(self, other, strict=True)))

    def rows(self, chosen: np.ndarray) -> "Measured":
        return Measured(*(part[chosen] for part in self))


def _looks(shot: AnalyzedImage) -> tuple[np.ndarray, ...]:
    lightness = cv2.cvtColor(shot.crop, cv2.COLOR_RGB2Lab)[..., 0].astype(np.float32)
    bands = np.diff([lightness, *(cv2.GaussianBlur(lightness, (0, 0), blur) for blur in CONTRAST_BANDS)], axis=0)
    contrasts = np.log([band[INNER_FACE].std() + 0.1 for band in bands])
    return contrasts, resized(shot.image, SCENE_SIDE).ravel(), resized(lightness[INNER_FACE], FACE_SIDE).ravel()


def measure(analyzer: FaceAnalyzer, latents: np.ndarray, stage: str, progress: Progress) -> Measured:
    """Saved in chunks under the models' and latents' hash, so that a stopped run resumes."""
    generator, recognizer, names = analyzer.generator, load_recognizer(BUILT_IN, parallel=True), Measured._fields[1:]
    models = " ".join([*store.asset_hashes(*ASSETS, ENCODER).values(), generator.sha256, recognizer.sha256])
    encoder = Encoder(generator.parallel, generator.precision)

    def row(image: np.ndarray) -> tuple[np.ndarray, ...]:
        shot = analyzer.measure_with_occlusions(image)
        return shot.attributes, encoder(portrait(image, shot.landmarks)), recognizer.embed(shot.crop), *_looks(shot)

    def columns(part: np.ndarray) -> dict[str, np.ndarray]:
        found = zip(*map(row, generator.render_many(part)), strict=True)
        return {name: np.array(values, np.float16) for name, values in zip(names, found, strict=True)}

    def chunk(part: np.ndarray) -> dict[str, np.ndarray]:
        key = hashlib.sha256(models.encode() + part.tobytes()).hexdigest()[:24]
        return cached_arrays(store.cache_folder() / "measured" / f"{key}.npz", lambda: columns(part))

    parts = np.split(latents, range(CHUNK, len(latents), CHUNK))
    found = list(tracked(parallel_map(chunk, parts), stage, len(parts), progress))
    return Measured(latents, *(np.concatenate([each[name] for each in found], dtype=np.float32) for name in names))
