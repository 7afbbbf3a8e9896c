"""`train-boundaries`: samples, renders and measures faces, then fits all that edits need."""

import dataclasses
import hashlib

import numpy as np

from explorer.errors import ExplorerError
from explorer.files import cached_arrays
from explorer.groups import RACES
from explorer.latent.boundaries import fit_boundary
from explorer.latent.population import fit_population
from explorer.latent.probe import fit_probe
from explorer.latent.settings import Settings
from explorer.latent.solver import Walk
from explorer.latent.space import LatentSpace
from explorer.latent.straight import BOUNDARY_CHANNELS
from explorer.latent.targets import target_for
from explorer.models import store
from explorer.models.camera import Camera
from explorer.models.generator import DRAFT_WEIGHTS
from explorer.models.runtime import parallel_map
from explorer.progress import Progress, silent, tracked
from explorer.readings import CHANNELS, MALE, age_of, race_chances

FIRST_SEED = 3_200_000_000
POPULATION_SIZE = 300_000
FEWEST_FACES = 200
CHUNK = 100
TRUNCATIONS = (0.6, 1.0)
EDITED_ROUNDS = 2


def _measure(camera: Camera, latents: np.ndarray, stage: str, progress: Progress) -> np.ndarray:
    """Readings, saved in chunks under the models' and latents' hash, so that a stopped run resumes."""
    models = (
        " ".join(store.asset_hashes(DRAFT_WEIGHTS, "locator.onnx", "meter.onnx").values())
        + camera.generator.sha256
    )

    def chunk(part: np.ndarray) -> np.ndarray:
        key = hashlib.sha256(models.encode() + part.astype(np.float16).tobytes()).hexdigest()[:24]
        path = store.cache_folder() / "readings" / f"{key}.npz"
        return cached_arrays(path, lambda: {"readings": [camera.draft(w).reading for w in part]})["readings"]

    parts = np.split(latents, range(CHUNK, len(latents), CHUNK))
    return np.concatenate(list(tracked(parallel_map(chunk, parts), stage, len(parts), progress)))


def _rare_faces(predicted: np.ndarray, count: int) -> np.ndarray:
    """Indices of the likeliest members of each race but the commonest, half of each gender, a
    third of them children."""
    chances = race_chances(predicted)
    rare = np.argsort(chances.sum(0))[:-1]
    kinds = [(predicted[:, MALE] > 0) == male for male in (False, True)]
    is_child = age_of(predicted) < 16
    chosen = np.zeros(len(predicted), bool)
    groups = [
        (race, kind & (is_child == child))
        for race in rare
        for kind in kinds
        for child in (False, False, True)
    ]
    for (race, members), share in zip(groups, np.array_split(np.arange(count), len(groups)), strict=True):
        chosen[np.argsort(-chances[:, race] * (members & ~chosen) + chosen)[: len(share)]] = True
    return np.flatnonzero(chosen)


def _random_settings(rng: np.random.Generator) -> Settings:
    choices = {
        "age": rng.uniform(1, 18) if rng.random() < 0.8 else rng.uniform(18, 80),
        "race": str(rng.choice(RACES)),
        "yaw": np.clip(rng.normal(0, 14), -40, 40),
        "pitch": np.clip(rng.normal(0, 8), -20, 20),
        "smile": rng.choice([0, 0, rng.uniform(-1, 1)]),
        "light": rng.choice([0, rng.uniform(-1, 1)]),
    }
    chances = {"age": 0.8, "race": 0.25, "smile": 0.8}
    return Settings(
        **{name: value for name, value in choices.items() if rng.random() < chances.get(name, 0.6)}
    )


def train_boundaries(faces: int = 20_000, progress: Progress = silent) -> LatentSpace:
    """The SVMs see `faces` unedited faces, half plain and half screened for the rare races. The
    probe also sees a third as many edited ones, so that it knows the ground that edits cross."""
    if not FEWEST_FACES <= faces <= POPULATION_SIZE // 2:
        raise ExplorerError(f"Train on {FEWEST_FACES} to {POPULATION_SIZE // 2:,} faces, not {faces:,}.")
    camera, rng = Camera(parallel=True), np.random.default_rng(0)
    generator = camera.generator
    size = min(POPULATION_SIZE, 15 * faces)
    batches = np.array_split(np.arange(FIRST_SEED, FIRST_SEED + size), 30)
    pool = np.concatenate(
        [generator.latents(seeds) for seeds in tracked(batches, "Sampling latents", 30, progress)]
    )
    population = fit_population(pool)
    pool = population.mean + rng.uniform(*TRUNCATIONS, (size, 1)).astype(np.float32) * (
        pool - population.mean
    )

    plain, pool = np.split(pool, [faces // 2])
    plain_readings = _measure(camera, plain, "Measuring plain faces", progress)
    probe = fit_probe(plain, plain_readings, population)
    rare = pool[
        _rare_faces(np.concatenate([probe(part) for part in np.array_split(pool, 30)]), faces - len(plain))
    ]
    latents = np.concatenate([plain, rare])
    readings = np.concatenate([plain_readings, _measure(camera, rare, "Measuring rare races", progress)])

    boundaries = {
        name: fit_boundary(latents, readings[:, channel]) for name, channel in BOUNDARY_CHANNELS.items()
    }
    chances = race_chances(readings)
    clearest = np.argsort(-chances, axis=0)[: faces // 50].T
    held_out = np.arange(faces) % 20 == 0
    seen, seen_readings = latents[~held_out], readings[~held_out]
    space = LatentSpace(
        generator.name, generator.sha256, boundaries, population,
        fit_probe(seen, seen_readings, population), readings[clearest].mean(1), {},
    )  # fmt: skip

    for round_ in range(1, EDITED_ROUNDS + 1):
        edited = np.stack(
            [
                Walk(
                    space,
                    latents[row],
                    target_for(readings[row], _random_settings(rng), space.typical_readings),
                ).advance(readings[row])
                for row in rng.choice(np.flatnonzero(~held_out), faces // (3 * EDITED_ROUNDS))
            ]
        )
        seen = np.concatenate([seen, edited])
        seen_readings = np.concatenate(
            [seen_readings, _measure(camera, edited, f"Measuring edits, round {round_}", progress)]
        )
        space = dataclasses.replace(space, probe=fit_probe(seen, seen_readings, population))

    errors = space.probe(latents[held_out]) - readings[held_out]
    explained = 1 - np.mean(errors**2, axis=0) / readings[held_out].var(0)
    training = {
        "population": size,
        "faces": faces,
        "edited_faces": len(seen) - int((~held_out).sum()),
        "faces_by_race": dict(
            zip(RACES, np.bincount(chances.argmax(1), minlength=len(RACES)).tolist(), strict=True)
        ),
        "probe_held_out_r2": {
            name: round(float(value), 3) for name, value in zip(CHANNELS, explained, strict=True)
        },
    }
    return dataclasses.replace(space, training=training)
