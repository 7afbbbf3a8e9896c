"""Draws generated adults at two ages, and spoils them as cameras do, for the ageing networks to learn from."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from explorer.core.files import cached_arrays
from explorer.core.groups import RACES
from explorer.core.parallel import parallel_map
from explorer.core.pictures import resized
from explorer.editing.editor import Editor
from explorer.editing.settings import Settings
from explorer.editing.solver import predicted_edit
from explorer.editing.space import LatentSpace
from explorer.models.analysis.attributes import age_of
from explorer.models.analysis.encoder import SIDE

FIRST_SEED = 3_600_000_000
CHUNK = 500


def _lives(space: LatentSpace, latents: np.ndarray, number: int) -> np.ndarray:
    """[N, 2, 512]: an adult of any race, pose and age, and the same adult at another age."""
    rng, pairs = np.random.default_rng(number), []
    for w in latents:
        w = space.population.truncate(w, rng.uniform(0.65, 0.95))
        is_redrawn = age_of(space.regressor(w)) < 20 or rng.random() < 0.4
        settings = Settings(
            age=rng.uniform(20, 75) if is_redrawn else None,
            race=str(rng.choice(RACES)) if rng.random() < 0.4 else None,
            yaw=rng.uniform(-32, 32) if rng.random() < 0.3 else None,
            smile=rng.uniform(-0.3, 0.3) if rng.random() < 0.45 else None,
        )
        w = predicted_edit(space, w, settings)
        # Mostly to an end of the range: a share of such a change gives the ages between.
        youthful = np.interp(age_of(space.regressor(w)), (22, 65), (0.05, 0.65))
        other = 20 if rng.random() < youthful else min(80, rng.uniform(55, 110))
        pairs.append([w, predicted_edit(space, w, Settings(age=other))])
    return np.array(pairs, np.float32)


def small_renders(render: Callable[[Any], np.ndarray], latents: Iterable) -> np.ndarray:
    return np.stack(list(parallel_map(lambda w: resized(render(w), SIDE), latents)))


def sittings(work: Path, editor: Editor, people: int) -> dict[str, np.ndarray]:
    """`latents` and `pictures`, each [people, 2, …]. Saved in chunks, so that a stopped run resumes."""

    def chunk(number: int) -> dict[str, np.ndarray]:
        first = FIRST_SEED + number * CHUNK
        latents = _lives(editor.space, editor.generator.latents(range(first, first + CHUNK)), number)
        pictures = small_renders(editor.generator.render, latents.reshape(2 * CHUNK, -1))
        return {"latents": latents, "pictures": pictures.reshape(CHUNK, 2, SIDE, SIDE, 3)}

    numbers = tqdm(range(people // CHUNK), "sittings")
    chunks = [cached_arrays(work / "sittings" / f"{number}.npz", partial(chunk, number)) for number in numbers]
    return {name: np.concatenate([each.pop(name) for each in chunks]) for name in ("latents", "pictures")}


def photographed(pictures: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Misaligned, cropped, blurred, tinted and grainy. [N, side, side, 3] pictures of one person share every fault."""
    matrix = np.eye(2, 3) + rng.uniform(-0.03, 0.03, (2, 3)) * [1, 1, SIDE / 2]
    matrix[:, 2] += (np.eye(2) - matrix[:, :2]).sum(1) * SIDE / 2
    top, bottom, left, right = rng.integers(SIDE // 4, size=4) // [1, 3, 1, 1] * (rng.random() < 0.2)
    colour = rng.uniform(0.6, 1.2) * (rng.random() > 0.25)
    gains = rng.uniform(0.75, 1.15) + colour * rng.uniform(-0.08, 0.08, (3, 1))
    tint = np.hstack([gains * (colour * np.eye(3) + (1 - colour) / 3), np.full((3, 1), rng.uniform(-12, 20))])
    curve = (255 * np.linspace(0, 1, 256) ** rng.uniform(0.75, 1.4)).astype(np.uint8)
    blur, grain = rng.uniform(0.1, 1.1), rng.normal(0, rng.uniform(0, 2) ** 2, (SIDE, SIDE, 1)).astype(np.float32)

    def spoilt(picture: np.ndarray) -> np.ndarray:
        picture = np.pad(
            picture[top : SIDE - bottom, left : SIDE - right], ((top, bottom), (left, right), (0, 0)), "edge"
        )
        picture = cv2.warpAffine(picture, matrix, (SIDE, SIDE), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        picture = cv2.GaussianBlur(cv2.transform(cv2.LUT(picture, curve), tint), (5, 5), blur)
        return (picture + grain).clip(0, 255).astype(np.uint8)

    return np.stack(list(map(spoilt, pictures)))
