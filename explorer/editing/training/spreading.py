"""Learns the move that makes each truncated face distinctive again, and leaves its picture clean.

Networks that predict a picture's embedding, attributes and look stand in for rendering, so this needs no gradient
from the generator. They are only right near faces that they have seen, which is why training goes in rounds.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from explorer.core.groups import CELLS
from explorer.editing.shallow_network import ShallowNetwork
from explorer.editing.space import TRUNCATION, LatentSpace
from explorer.editing.training.fitting import (
    TrainableNetwork,
    differentiable,
    fit_network,
    half_whitened,
    minimise,
    tensor,
)
from explorer.editing.training.measuring import Measured
from explorer.models.analysis.attributes import (
    CHANNELS,
    HAPPY,
    LIGHT,
    MALE,
    PITCH,
    RACE,
    YAW,
    age_of,
    cell_chances,
    expression_logits,
    occlusion,
)

ADULT_AGES, BARE, CLEAR_CHANCE = (24, 58), 0.6, 0.6
STEPS, A_CELL, OTHERS = 300, 20, 48
LOOK_COMPONENTS = 48
# A face's look is held to that of this truncation, at which every picture is clean.
CLEAN = 0.5
POSE = [YAW, PITCH, HAPPY, LIGHT]
CLUTTER = [CHANNELS.index(name) for name in ("hat", "hand", "fringe", "bystander")]
WEIGHTS = {
    "nearness": 1,
    "correlation": 45,
    "shared": 1.5,
    "attributes": 1.5,
    "clutter": 0.5,
    "contrasts": 1,
    "scenes": 0.25,
    "faces": 0.15,
    "remoteness": 0.5,
    "strangeness": 0.15,
}
# The predictors promise more than the whole move gives, and its last part makes caricatures.
GAIN = 0.72


def in_parts(network: Callable[[np.ndarray], np.ndarray], latents: np.ndarray) -> np.ndarray:
    return np.concatenate(list(map(network, np.array_split(latents, 30))))


def _is_bare_adult(attributes: np.ndarray) -> np.ndarray:
    ages = age_of(attributes)
    return (ages > ADULT_AGES[0]) & (ages < ADULT_AGES[1]) & (occlusion(attributes).max(1) < BARE)


def clearest(predicted: np.ndarray, count: int) -> np.ndarray:
    """[cells, count] rows: the first bare adults who are clearly of each cell, or else the nearest."""
    chances = np.minimum(cell_chances(predicted), CLEAR_CHANCE) * _is_bare_adult(predicted)[:, None]
    return np.argsort(-chances.T, kind="stable")[:, :count]


class CellSampler:
    """Adults of every cell in any number, however rare the cell: anyone's offset from their own cell's centre."""

    def __init__(self, space: LatentSpace, pool: np.ndarray) -> None:
        predicted, self.pool = in_parts(space.regressor, pool), pool
        self._centres = pool[clearest(predicted, max(10, len(pool) // 1500))].mean(1)
        is_adult = _is_bare_adult(predicted)
        self._offsets, cells = pool[is_adult], cell_chances(predicted[is_adult]).argmax(1)
        for cell in np.unique(cells):
            self._offsets[cells == cell] -= self._offsets[cells == cell].mean(0)

    def draw(self, each: int, rng: np.random.Generator) -> np.ndarray:
        """[cells × each, latent], untruncated."""
        return self._centres.repeat(each, 0) + self._offsets[rng.integers(len(self._offsets), size=len(CELLS) * each)]


def _components(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(0)
    return centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, -LOOK_COMPONENTS:]


def fit_predictors(space: LatentSpace, seen: Measured) -> tuple[ShallowNetwork, ShallowNetwork]:
    """Of the embedding, and of the look in standard units. Both see adults alone."""
    adults = seen.rows(age_of(seen.attributes) >= 20)
    looks = np.hstack([adults.contrasts, _components(adults.scenes), _components(adults.faces)])
    return (
        fit_network(adults.latents, adults.embeddings, space.population, 14, 1024),
        fit_network(adults.latents, looks / looks.std(0), space.population, 16),
    )


def fit_spreading(
    space: LatentSpace, sampler: CellSampler, predictors: tuple[ShallowNetwork, ShallowNetwork], steps: int = STEPS
) -> ShallowNetwork:
    population, rng = space.population, np.random.default_rng(0)
    attributes_of, embedding_of, look_of = map(differentiable, (space.regressor, *predictors))
    mean, whitening = tensor(population.mean), tensor(population.components.T / population.spreads)
    units = tensor(space.regressor(sampler.pool[:2000]).std(0))
    slopes = space.regressor.jacobian(population.mean)[POSE]
    to_pose = tensor(np.linalg.solve(slopes @ population.freedom @ slopes.T, slopes @ population.freedom))
    neutral = tensor(np.array([0, 0, expression_logits(0)[0], 0]))
    is_other = ~torch.eye(A_CELL, dtype=torch.bool)
    # Truncation would blur race and gender, so those stay as the seed has them.
    is_whole = torch.zeros(len(CHANNELS), dtype=torch.bool)
    is_whole[RACE] = is_whole[MALE] = True

    def loss() -> Tensor:
        w = tensor(np.vstack([sampler.draw(A_CELL, rng), sampler.pool[rng.integers(len(sampler.pool), size=OTHERS)]]))
        truncated, clean = (mean + psi * (w - mean) for psi in (TRUNCATION, CLEAN))
        person = truncated + move(w)
        found = attributes_of(person)
        strayed = (found - torch.where(is_whole, attributes_of(w), attributes_of(truncated))) / units
        changed = (look_of(person) - look_of(clean)).square()
        frontal = (person - (found[:, POSE].detach() - neutral) @ to_pose)[:-OTHERS]
        embeddings = embedding_of(frontal).view(len(CELLS), A_CELL, -1)
        shared = embeddings.mean(1, keepdim=True)
        own = functional.normalize(embeddings - shared, dim=-1)
        losses = {
            "nearness": 1 / (embeddings - shared).square().sum(-1),
            "correlation": ((own @ own.mT)[:, is_other] + 1 / (A_CELL - 1)).square(),
            "shared": shared.square().sum(-1),
            "attributes": (strayed[:, : CLUTTER[0]] * (1 + is_whole[: CLUTTER[0]])).square(),
            "clutter": functional.relu((found - attributes_of(clean)) / units)[:, CLUTTER].square(),
            "contrasts": changed[:, : -2 * LOOK_COMPONENTS],
            "scenes": changed[:, -2 * LOOK_COMPONENTS : -LOOK_COMPONENTS],
            "faces": changed[:, -LOOK_COMPONENTS:],
            "remoteness": ((person - mean).square().sum(1) / float(np.sum(population.spreads**2))).square(),
            "strangeness": ((person - mean) @ whitening).square().mean(1).square(),
        }
        return torch.stack([WEIGHTS[name] * values.mean() for name, values in losses.items()]).sum()

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        outputs = population.components * half_whitened(population)[:, None]
        move = TrainableNetwork(population, outputs, np.zeros(len(mean)), 512, 0)
        for values in (*move.linear.parameters(), move.output.weight):
            nn.init.zeros_(values)
        minimise(move, [loss] * steps, 0.002, 0.1)
    move.outputs *= GAIN
    return move.frozen()
