"""Linear boundaries in W, and the study's three operations on them."""

from dataclasses import dataclass

import numpy as np

EXTREME_SHARE = 0.1
HELD_OUT_SHARE = 0.2


@dataclass(frozen=True)
class Boundary:
    """The plane `w · normal + offset = 0`, with the attribute growing along the unit normal."""

    normal: np.ndarray
    offset: float
    slope: float
    """How much the attribute grows, on average, for a step of one along the normal."""
    accuracy: float
    """On extreme faces that the fit did not see."""

    def distance(self, w: np.ndarray) -> np.ndarray:
        return w @ self.normal + self.offset


def edit(w: np.ndarray, normal: np.ndarray, step: float) -> np.ndarray:
    return w + step * normal


def condition(normal: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """The unit direction nearest `normal` that crosses none of the other boundaries."""
    basis = np.stack(others, axis=1)
    free = normal - basis @ np.linalg.lstsq(basis, normal)[0]
    return free / np.linalg.norm(free)


def neutralise(w: np.ndarray, boundary: Boundary) -> np.ndarray:
    """The nearest latent on the plane, which need not pass through the origin."""
    return w - np.multiply.outer(boundary.distance(w), boundary.normal)


def fit_boundary(latents: np.ndarray, scores: np.ndarray) -> Boundary:
    """A linear SVM between the highest and the lowest tenth of `scores`."""
    from sklearn.svm import LinearSVC

    count = round(len(scores) * EXTREME_SHARE)
    ranked = np.argsort(scores)
    extremes = np.random.default_rng(0).permutation(np.concatenate([ranked[:count], ranked[-count:]]))
    held_out, seen = np.split(extremes, [round(len(extremes) * HELD_OUT_SHARE)])
    is_high = scores > np.median(scores)
    # The SVM penalises its intercept, which is harmless only once the latents are centred.
    centre = latents.mean(0)
    svm = LinearSVC(C=0.01, dual=False).fit(latents[seen] - centre, is_high[seen])
    length = np.linalg.norm(svm.coef_)
    normal = svm.coef_[0] / length

    # Along the normal alone the attribute grows by its partial slope, not its marginal one.
    centred = (latents - centre).astype(np.float64)
    gradient = np.linalg.solve(centred.T @ centred + np.eye(len(centre)), centred.T @ scores)
    return Boundary(
        normal=normal.astype(np.float32),
        offset=float(svm.intercept_[0] / length - centre @ normal),
        slope=float(gradient @ normal),
        accuracy=float(svm.score(latents[held_out] - centre, is_high[held_out])),
    )
