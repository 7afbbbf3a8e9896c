"""`train-boundaries`: samples, renders and measures faces, then fits all that edits need."""

import dataclasses
import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from explorer.core.errors import ExplorerError, explained_os_errors
from explorer.core.files import cached_arrays
from explorer.core.groups import RACES
from explorer.core.parallel import parallel_map
from explorer.core.progress import Progress, silent, tracked
from explorer.editing.attribute_regressor import fit_regressor
from explorer.editing.boundaries import fit_boundary
from explorer.editing.editor import trained_boundaries
from explorer.editing.growth import fit_growth
from explorer.editing.population import Population, fit_population
from explorer.editing.readout import Readout, fit_readout
from explorer.editing.settings import Settings
from explorer.editing.solver import Walk
from explorer.editing.space import CARD, LatentSpace, check_generator
from explorer.editing.straight import BOUNDARY_CHANNELS
from explorer.editing.targets import target_for
from explorer.models import store
from explorer.models.analysis.alignment import portrait
from explorer.models.analysis.analyzer import ASSETS, FaceAnalyzer
from explorer.models.analysis.attributes import CHANNELS, MALE, age_of, race_chances
from explorer.models.analysis.encoder import ENCODER, Encoder
from explorer.models.analysis.landmark_detector import LandmarkDetector
from explorer.models.generators.generator import Generator
from explorer.models.generators.loading import load_generator

FIRST_SEED = 3_200_000_000
POPULATION_SIZE = 300_000
FEWEST_FACES = 200
CHUNK = 100
TRUNCATIONS = (0.6, 1.0)
EDITED_ROUNDS = 2
TRIAL_FACES = 8


class Measured(NamedTuple):
    latents: np.ndarray
    attributes: np.ndarray
    codes: np.ndarray

    def joined(self, other: "Measured") -> "Measured":
        return Measured(*map(np.concatenate, zip(self, other, strict=True)))

    def rows(self, chosen: np.ndarray) -> "Measured":
        return Measured(*(part[chosen] for part in self))


def readout_models(generator: Generator) -> str:
    return " ".join([generator.sha256, *store.asset_hashes(ENCODER).values()])


def _measure(analyzer: FaceAnalyzer, latents: np.ndarray, stage: str, progress: Progress) -> Measured:
    """Saved in chunks under the models' and latents' hash, so that a stopped run resumes."""
    assets = store.asset_hashes(*ASSETS, ENCODER).values()
    models = " ".join([*assets, analyzer.generator.sha256])
    encoder = Encoder(analyzer.generator.parallel, analyzer.generator.precision)

    def look(part: np.ndarray) -> dict[str, list]:
        shots = list(map(analyzer.measure_with_occlusions, analyzer.generator.render_many(part)))
        codes = [encoder(portrait(shot.image, shot.landmarks)).astype(np.float16) for shot in shots]
        return {"attributes": [shot.attributes for shot in shots], "codes": codes}

    def chunk(part: np.ndarray) -> dict[str, np.ndarray]:
        key = hashlib.sha256(models.encode() + part.tobytes()).hexdigest()[:24]
        saved = store.cache_folder() / "attributes" / f"{key}.npz"
        return cached_arrays(saved, lambda: look(part))

    parts = np.split(latents, range(CHUNK, len(latents), CHUNK))
    found = list(tracked(parallel_map(chunk, parts), stage, len(parts), progress))
    return Measured(latents, *(np.concatenate([each[name] for each in found]) for name in Measured._fields[1:]))


def rare_faces(predicted: np.ndarray, count: int) -> np.ndarray:
    """Indices of the likeliest members of each race but the commonest, half of each gender, a
    third of them children."""
    chances = race_chances(predicted)
    rare = np.argsort(chances.sum(0))[:-1]
    kinds = [(predicted[:, MALE] > 0) == male for male in (False, True)]
    is_child = age_of(predicted) < 16
    chosen = np.zeros(len(predicted), bool)
    groups = [(race, kind & (is_child == child)) for race in rare for kind in kinds for child in (False, False, True)]
    for (race, members), share in zip(groups, np.array_split(np.arange(count), len(groups)), strict=True):
        chosen[np.argsort(-chances[:, race] * (members & ~chosen) + chosen)[: len(share)]] = True
    return np.flatnonzero(chosen)


def random_settings(rng: np.random.Generator) -> Settings:
    choices = {
        "age": rng.uniform(1, 18) if rng.random() < 0.8 else rng.uniform(18, 80),
        "race": str(rng.choice(RACES)),
        "yaw": np.clip(rng.normal(0, 14), -40, 40),
        "pitch": np.clip(rng.normal(0, 8), -20, 20),
        "smile": rng.choice([0, 0, rng.uniform(-1, 1)]),
        "light": rng.choice([0, rng.uniform(-1, 1)]),
    }
    chances = {"age": 0.8, "race": 0.25, "smile": 0.8}
    return Settings(**{name: value for name, value in choices.items() if rng.random() < chances.get(name, 0.6)})


def _sample(
    generator: Generator, size: int, rng: np.random.Generator, progress: Progress
) -> tuple[Population, np.ndarray]:
    """The population, and its latents at a spread of truncations."""
    batches = np.array_split(np.arange(FIRST_SEED, FIRST_SEED + size), 30)
    pool = np.concatenate([generator.latents(seeds) for seeds in tracked(batches, "Sampling latents", 30, progress)])
    population = fit_population(pool)
    return population, population.mean + rng.uniform(*TRUNCATIONS, (size, 1)).astype(np.float32) * (
        pool - population.mean
    )


def _unedited_faces(
    analyzer: FaceAnalyzer, population: Population, pool: np.ndarray, count: int, progress: Progress
) -> Measured:
    """Half as they come, and half screened for the rare races by a regressor fitted to the first half."""
    plain = _measure(analyzer, pool[: count // 2], "Measuring plain faces", progress)
    regressor, rest = fit_regressor(plain.latents, plain.attributes, population), pool[count // 2 :]
    predicted = np.concatenate([regressor(part) for part in np.array_split(rest, 30)])
    return plain.joined(
        _measure(analyzer, rest[rare_faces(predicted, count - count // 2)], "Measuring rare races", progress)
    )


def _random_edits(space: LatentSpace, faces: Measured, count: int, rng: np.random.Generator) -> np.ndarray:
    edits = []
    for row in rng.integers(len(faces.latents), size=count):
        target = target_for(space, faces.latents[row], faces.attributes[row], random_settings(rng))
        edits.append(Walk(space, faces.latents[row], target).advance(faces.attributes[row]))
    return np.stack(edits)


def _train(generator: Generator, faces: int, progress: Progress) -> tuple[LatentSpace, Readout]:
    """The SVMs see `faces` unedited faces. The regressor also sees a third as many edited ones, so that
    it knows the ground that edits cross."""
    analyzer, rng = FaceAnalyzer(generator), np.random.default_rng(0)
    population, pool = _sample(analyzer.generator, min(POPULATION_SIZE, 15 * faces), rng, progress)
    unedited = _unedited_faces(analyzer, population, pool, faces, progress)
    latents, attributes, _ = unedited
    chances = race_chances(attributes)
    is_held_out = np.arange(faces) % 20 == 0
    seen, held_out = unedited.rows(~is_held_out), unedited.rows(is_held_out)
    space = LatentSpace(
        generator=analyzer.generator.name,
        generator_sha256=analyzer.generator.sha256,
        boundaries={name: fit_boundary(latents, attributes[:, channel]) for name, channel in BOUNDARY_CHANNELS.items()},
        population=population,
        regressor=fit_regressor(seen.latents, seen.attributes, population),
        growth=fit_growth(latents, age_of(attributes)),
        typical_attributes=attributes[np.argsort(-chances, axis=0)[: faces // 200].T].mean(1),
        training={},
    )
    starts = seen
    for number in range(1, EDITED_ROUNDS + 1):
        edits = _random_edits(space, starts, faces // (3 * EDITED_ROUNDS), rng)
        seen = seen.joined(_measure(analyzer, edits, f"Measuring edits, round {number}", progress))
        space = dataclasses.replace(space, regressor=fit_regressor(seen.latents, seen.attributes, population))

    explained = 1 - np.mean(
        (space.regressor(held_out.latents) - held_out.attributes) ** 2, axis=0
    ) / held_out.attributes.var(0)
    training = {
        "population": len(pool),
        "faces": faces,
        "edited_faces": len(seen.latents) - len(starts.latents),
        "faces_by_race": dict(zip(RACES, np.bincount(chances.argmax(1), minlength=len(RACES)).tolist(), strict=True)),
        "probe_held_out_r2": {name: round(float(value), 3) for name, value in zip(CHANNELS, explained, strict=True)},
    }
    readout = fit_readout(seen.codes.astype(np.float32), seen.latents)
    unexplained = np.var(readout(held_out.codes) - held_out.latents, axis=0).sum() / held_out.latents.var(0).sum()
    training["readout_held_out_r2"] = round(1 - float(unexplained), 3)
    return dataclasses.replace(space, training=training), readout


def _check_draws_faces(generator: Generator) -> None:
    """Before the hours that it would take to find out."""
    latents = generator.latents(range(TRIAL_FACES))
    images, landmark_detector = generator.render_many((latents + latents.mean(0)) / 2), LandmarkDetector()
    if (found := sum(bool(landmark_detector.in_photograph(image)) for image in images)) < TRIAL_FACES / 2:
        raise ExplorerError(
            f"{generator.name} does not draw head portraits: {found} of {TRIAL_FACES} pictures had a face."
        )


@explained_os_errors()
def train_boundaries(
    generator: str | Path | None,
    output: str | Path,
    faces: int = 20_000,
    progress: Progress = silent,
    *,
    device: str = "auto",
) -> LatentSpace:
    """Fit a generator's boundaries, probe, PCA and readout, and save them in `output`. Run again, it resumes."""
    if not FEWEST_FACES <= faces <= POPULATION_SIZE // 2:
        raise ExplorerError(f"Train on {FEWEST_FACES} to {POPULATION_SIZE // 2:,} faces, not {faces:,}.")
    model, output = load_generator(generator, parallel=True, device=device), Path(output)
    if (output / CARD).exists():
        check_generator(output, model.name, model.sha256)
    _check_draws_faces(model)
    output.mkdir(parents=True, exist_ok=True)
    space, readout = _train(model, faces, progress)
    for folder in (output, trained_boundaries(model)):
        readout.save(folder, readout_models(model))
        space.save(folder)
    return space


def in_words(space: LatentSpace) -> Iterator[str]:
    """Each part's accuracy on faces that it was not fitted to."""
    for name, boundary in space.boundaries.items():
        yield f"{name}: {boundary.accuracy:.1%} of held-out extreme faces on the right side"
    explained = ", ".join(f"{name} {share:.2f}" for name, share in space.training["probe_held_out_r2"].items())
    yield f"Probe, which steers the edit paths, held-out R²: {explained}"
    yield f"Latent from a portrait, held-out R²: {space.training['readout_held_out_r2']:.2f}"
    variances = space.population.spreads**2
    yield f"PCA: the anomaly map's two components hold {variances[:2].sum() / variances.sum():.0%} of the variance"
