"""Where the generator's own latents lie, and how far an edit has left them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

MAP_QUANTILE = 0.99
RARITY_QUANTILE = 0.99
POINTS_KEPT = 1500


def _before_activation(w: np.ndarray) -> np.ndarray:
    """Undoes the mapping network's last leaky ReLU, after which latents are close to Gaussian."""
    return np.where(w < 0, 5 * w, w)


def _principal_axes(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    from sklearn.decomposition import PCA

    pca = PCA(svd_solver="covariance_eigh").fit(points.astype(np.float64))
    spreads = np.sqrt(np.maximum(pca.explained_variance_, 1e-6 * pca.explained_variance_[0]))
    return pca.mean_, pca.components_, spreads


@dataclass(frozen=True)
class Population:
    """A PCA of unedited latents. Both limits leave 1% of them outside."""

    mean: np.ndarray
    components: np.ndarray
    spreads: np.ndarray
    gaussian_mean: np.ndarray
    gaussian_whitening: np.ndarray
    limits: np.ndarray
    points: np.ndarray
    """Some of the latents, on the map."""

    @property
    def map_limit(self) -> float:
        return float(self.limits[0])

    @property
    def rarity_limit(self) -> float:
        return float(self.limits[1])

    @cached_property
    def covariance(self) -> np.ndarray:
        return (self.components.T * self.spreads**2) @ self.components

    def truncate(self, w: np.ndarray, psi: float) -> np.ndarray:
        return self.mean + np.float32(psi) * (w - self.mean)

    def length(self, move: np.ndarray) -> float:
        """The size of a move, in standard deviations along its own direction's components."""
        return float(np.linalg.norm(self.components @ move / self.spreads))

    def on_map(self, w: np.ndarray) -> np.ndarray:
        """The first two components, in standard deviations."""
        return (w - self.mean) @ self.components[:2].T / self.spreads[:2]

    def map_distance(self, w: np.ndarray) -> np.ndarray:
        """The study's anomaly score."""
        return np.linalg.norm(self.on_map(w), axis=-1)

    def rarity(self, w: np.ndarray) -> np.ndarray:
        """Root mean square over all components, in standard deviations: about 1 when unedited."""
        white = (_before_activation(w) - self.gaussian_mean) @ self.gaussian_whitening
        return np.sqrt(np.mean(white**2, axis=-1))


def fit_population(latents: np.ndarray) -> Population:
    gaussian_mean, axes, spreads = _principal_axes(_before_activation(latents))
    parts = [part.astype(np.float32) for part in (*_principal_axes(latents), gaussian_mean, axes.T / spreads)]
    unlimited = Population(*parts, limits=np.zeros(2), points=np.zeros((0, 2)))
    limits = [
        np.quantile(unlimited.map_distance(latents), MAP_QUANTILE),
        np.quantile(unlimited.rarity(latents), RARITY_QUANTILE),
    ]
    return Population(
        *parts, limits=np.array(limits, np.float32), points=unlimited.on_map(latents[:POINTS_KEPT])
    )
