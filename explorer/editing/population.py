"""Where the generator's own latents lie, and how far an edit has left them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

INSIDE_THE_LIMIT = 0.99
POINTS_KEPT = 800
MAJOR_COMPONENTS = 20


@dataclass(frozen=True)
class Population:
    """A PCA of unedited latents. Distances are in standard deviations of each component."""

    mean: np.ndarray
    components: np.ndarray
    spreads: np.ndarray
    limits: np.ndarray
    """Of `map_distance` and `whole_distance`."""
    points: np.ndarray
    """Some of the latents, on the map."""

    @property
    def map_limit(self) -> float:
        return float(self.limits[0])

    @property
    def whole_limit(self) -> float:
        return float(self.limits[1])

    @cached_property
    def freedom(self) -> np.ndarray:
        """The covariance with its minor components damped: such moves fool the estimator more than they edit."""
        damping = np.minimum(1, self.spreads / self.spreads[MAJOR_COMPONENTS])
        return (self.components.T * self.spreads**2 * damping) @ self.components

    def remoteness(self, w: np.ndarray) -> np.ndarray:
        """The plain distance from the mean, where an untruncated latent's is about 1."""
        return np.linalg.norm(w - self.mean, axis=-1) / np.linalg.norm(self.spreads)

    def truncate(self, w: np.ndarray, psi: float) -> np.ndarray:
        return self.mean + np.float32(psi) * (w - self.mean)

    def length(self, move: np.ndarray) -> np.ndarray:
        """The Mahalanobis length of a move."""
        return np.linalg.norm(move @ self.components.T / self.spreads, axis=-1)

    def on_map(self, w: np.ndarray) -> np.ndarray:
        """The first two components."""
        return (w - self.mean) @ self.components[:2].T / self.spreads[:2]

    def map_distance(self, w: np.ndarray) -> np.ndarray:
        """The study's anomaly score."""
        return np.linalg.norm(self.on_map(w), axis=-1)

    def whole_distance(self, w: np.ndarray) -> np.ndarray:
        return self.length(w - self.mean)


def fit_population(latents: np.ndarray) -> Population:
    from sklearn.decomposition import PCA

    pca = PCA(svd_solver="covariance_eigh").fit(latents.astype(np.float64))
    spreads = np.sqrt(np.maximum(pca.explained_variance_, 1e-6 * pca.explained_variance_[0]))
    mean, components, spreads = (part.astype(np.float32) for part in (pca.mean_, pca.components_, spreads))
    unlimited = Population(mean, components, spreads, np.zeros(2), np.zeros(0))
    limits = np.quantile([unlimited.map_distance(latents), unlimited.whole_distance(latents)], INSIDE_THE_LIMIT, axis=1)
    return replace(unlimited, limits=limits.astype(np.float32), points=unlimited.on_map(latents[:POINTS_KEPT]))
