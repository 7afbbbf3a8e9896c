"""The same person on another day: a move that changes the background, clothes and hair, and keeps the face."""

import numpy as np

from explorer.editing.population import Population

SCENE_SIDE = 16
# Rows and columns of a thumbnail that show the face.
FACE = np.s_[4:15, 4:12]
SCENE_COMPONENTS = 16
# In standard deviations: how far the scenes of other days lie from the usual one, and the slack of each component.
SCENE_SPREAD, SCENE_SLACK = 0.9, 0.2


def fit_scene_slopes(latents: np.ndarray, thumbnails: np.ndarray, population: Population) -> np.ndarray:
    """[components, latent]: the principal components of all that surrounds the face, each with a deviation of 1."""
    from sklearn.linear_model import Ridge

    is_face = np.zeros((SCENE_SIDE, SCENE_SIDE), bool)
    is_face[FACE] = True
    scenes = thumbnails.reshape(len(latents), SCENE_SIDE, SCENE_SIDE, 3)[:, ~is_face].reshape(len(latents), -1)
    slopes = Ridge(30).fit(latents, scenes).coef_
    predicted = (latents - population.mean) @ slopes.T
    variances, components = np.linalg.eigh(np.cov(predicted.T))
    return ((components / np.sqrt(np.abs(variances))).T[-SCENE_COMPONENTS:] @ slopes).astype(np.float32)


def scene_of(w: np.ndarray, occasion: int) -> np.ndarray:
    """Random for each face and occasion. It is a wave in `w` and no hash, so that every processor finds the same."""
    rng = np.random.default_rng(occasion)
    waves = np.sin(rng.standard_normal((SCENE_COMPONENTS, len(w))) @ w + rng.uniform(0, 2 * np.pi, SCENE_COMPONENTS))
    return SCENE_SPREAD * np.sqrt(2) * waves
