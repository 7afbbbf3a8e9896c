"""Simulated subjects and recognisers, whose embeddings vary as good recognisers' do on a data set."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from explorer.core.groups import AGE_GROUPS, CELLS
from explorer.dataset.folder import image_name
from explorer.evaluation.cohorts.cohort import Cohort
from explorer.evaluation.systems import AtAge, Cosines

SIZE = 64
# A picture's noise is log-normal. These are the deviations by subject, by subject at one age, and by picture.
SPREADS = (0.12, 0.08, 0.2)


def cohort_of(subjects: int, ages: Sequence[str] = AGE_GROUPS, pictures: int = 19) -> Cohort:
    table = pd.DataFrame([CELLS[place % len(CELLS)] for place in range(subjects)], columns=["race", "gender"])
    table = table.assign(seed=range(subjects), subject=[f"s{seed}" for seed in range(subjects)])
    return Cohort(table, list(ages), {f"v{index}": ".png" for index in range(pictures)}, image_name)


class People:
    """Strangers are more alike within a cell, and the younger they are. Some subjects are much harder than others."""

    def __init__(self, cohort: Cohort, rng: np.random.Generator) -> None:
        self._cohort, self._rng = cohort, rng
        self._shared = self._draw()

    def _draw(self) -> list[np.ndarray]:
        cohort, rng = self._cohort, self._rng
        ages, shape = len(cohort.ages), (len(cohort.ages), cohort.size, cohort.pictures)
        shapes = [(1, cohort.size, 1, SIZE), (*shape, SIZE), (1, cohort.size, 1), (ages, cohort.size, 1), shape]
        return [rng.standard_normal(each, np.float32) for each in shapes]

    def release(self, noise: float | np.ndarray, novelty: float = 0.5) -> AtAge:
        """`noise` may differ by [age, subject], and `novelty` is the share of variance that is its own."""
        cohort = self._cohort
        mixed = zip(self._shared, self._draw(), strict=True)
        faces, offsets, *effects = ((1 - novelty) ** 0.5 * old + novelty**0.5 * new for old, new in mixed)
        youth = np.linspace(0.1, 0.5, len(cohort.ages))[:, None, None, None]
        faces = faces + SIZE**0.5 * (0.3 * np.eye(SIZE)[1 + cohort.cell_of, None] + youth * np.eye(SIZE)[0])
        scale = np.exp(sum(spread * effect for spread, effect in zip(SPREADS, effects, strict=True)))
        scale = scale * np.asarray(noise, np.float32)[..., None]
        scale[:, :, 0] /= 2
        embeddings = (faces + scale[..., None] * offsets).astype(np.float32)
        return lambda age: Cosines(embeddings[age].reshape(-1, SIZE))
