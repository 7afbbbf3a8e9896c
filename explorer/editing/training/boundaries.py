"""Samples, renders and measures faces, then fits all that edits need."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from explorer.core.errors import ExplorerError, explained_os_errors
from explorer.core.files import check_new, user_path
from explorer.core.groups import CELLS, RACES, display_name
from explorer.core.progress import Progress, silent, tracked
from explorer.editing.boundaries import fit_boundary
from explorer.editing.editor import trained_boundaries
from explorer.editing.growth import fit_growth
from explorer.editing.occasions import fit_scene_slopes
from explorer.editing.population import Population, fit_population
from explorer.editing.readout import READOUT, Readout, fit_readout
from explorer.editing.settings import NEUTRAL, Settings
from explorer.editing.solver import Walk, predicted_edit
from explorer.editing.space import ARRAYS, CARD, LatentSpace, check_generator
from explorer.editing.straight import BOUNDARY_CHANNELS
from explorer.editing.targets import target_for
from explorer.editing.training.measuring import Measured, measure
from explorer.models import store
from explorer.models.analysis.analyzer import FaceAnalyzer
from explorer.models.analysis.attributes import CHANNELS, MALE, age_of, race_chances
from explorer.models.analysis.encoder import ENCODER
from explorer.models.analysis.landmark_detector import LandmarkDetector
from explorer.models.generators.generator import Generator
from explorer.models.generators.loading import load_generator

FIRST_SEED = 3_200_000_000
POPULATION_SIZE = 300_000
FEWEST_FACES = 200
TRUNCATIONS = (0.6, 1.0)
# The adults of each round, as a share of the unedited faces. The first round's are not yet spread.
ADULT_SHARES = (0.5, 0.3, 0.25)
# They are spread less or more than people will be, so that the networks know the ground on both sides.
FURTHER = (-0.2, 0.5)
TRIAL_FACES = 8


def readout_models(generator: Generator) -> str:
    return " ".join([generator.sha256, *store.asset_hashes(ENCODER).values()])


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


def _sample(generator: Generator, size: int, progress: Progress) -> np.ndarray:
    batches = np.array_split(np.arange(FIRST_SEED, FIRST_SEED + size), 30)
    return np.concatenate([generator.latents(seeds) for seeds in tracked(batches, "Sampling latents", 30, progress)])


def _unedited_faces(
    analyzer: FaceAnalyzer, population: Population, pool: np.ndarray, count: int, progress: Progress
) -> Measured:
    """At a spread of truncations: half as they come, and half screened for the rare races."""
    from explorer.editing.training.fitting import fit_network

    truncations = np.random.default_rng(0).uniform(*TRUNCATIONS, (len(pool), 1)).astype(np.float32)
    first, rest = np.split(population.mean + truncations * (pool - population.mean), [count // 2])
    plain = measure(analyzer, first, "Measuring plain faces", progress)
    regressor = fit_network(plain.latents, plain.attributes, population)
    rare = rare_faces(np.concatenate([regressor(part) for part in np.array_split(rest, 30)]), count - count // 2)
    return plain.joined(measure(analyzer, rest[rare], "Measuring rare races", progress))


def _random_edits(space: LatentSpace, faces: Measured, count: int, rng: np.random.Generator) -> np.ndarray:
    edits = []
    for row in rng.integers(len(faces.latents), size=count):
        target = target_for(space, faces.latents[row], faces.attributes[row], random_settings(rng))
        edits.append(Walk(space, faces.latents[row], target).advance(faces.attributes[row]))
    return np.stack(edits)


def _first_space(generator: Generator, population: Population, unedited: Measured, seen: Measured) -> LatentSpace:
    from explorer.editing.training.fitting import fit_network

    latents, attributes = unedited[:2]
    return LatentSpace(
        generator=generator.name,
        generator_sha256=generator.sha256,
        boundaries={name: fit_boundary(latents, attributes[:, channel]) for name, channel in BOUNDARY_CHANNELS.items()},
        population=population,
        regressor=fit_network(seen.latents, seen.attributes, population),
        growth=fit_growth(latents, age_of(attributes)),
        typical_attributes=attributes[np.argsort(-race_chances(attributes), axis=0)[: len(latents) // 200].T].mean(1),
        training={},
    )


def _train(generator: Generator, faces: int, progress: Progress) -> tuple[LatentSpace, Readout]:
    """The SVMs see `faces` unedited faces. The networks also see half as many again that were spread or edited."""
    # Torch takes seconds to load, and only training needs it.
    from explorer.editing.training import spreading
    from explorer.editing.training.calibration import calibrated, screened_adults
    from explorer.editing.training.fitting import fit_network
    from explorer.editing.training.noise_shifts import fit_noise_shifts

    analyzer, rng = FaceAnalyzer(generator), np.random.default_rng(0)
    pool = _sample(generator, min(POPULATION_SIZE, 15 * faces), progress)
    population = fit_population(pool)
    unedited = _unedited_faces(analyzer, population, pool, faces, progress)
    is_held_out = np.arange(faces) % 20 == 0
    plain, held_out = unedited.rows(~is_held_out), unedited.rows(is_held_out)
    space, seen = _first_space(generator, population, unedited, plain), plain
    sampler = spreading.CellSampler(space, pool)

    def spread(space: LatentSpace) -> LatentSpace:
        predictors, steps = spreading.fit_predictors(space, seen), min(spreading.STEPS, faces // 10)
        return replace(space, spreading=spreading.fit_spreading(space, sampler, predictors, steps))

    for number, share in enumerate(ADULT_SHARES, 1):
        people = sampler.draw(round(share * faces / len(CELLS)), rng)
        if space.spreading:
            further = rng.uniform(*FURTHER, (len(people), 1)).astype(np.float32)
            people = space.people(people) + further * space.spreading(people)
        people = np.stack([w if row % 4 == 0 else predicted_edit(space, w, NEUTRAL) for row, w in enumerate(people)])
        adults = measure(analyzer, people, f"Measuring adults, round {number}", progress)
        edits = _random_edits(space, adults if space.spreading else plain, faces // 6, rng)
        seen = seen.joined(adults).joined(measure(analyzer, edits, f"Measuring edits, round {number}", progress))
        space = spread(replace(space, regressor=fit_network(seen.latents, seen.attributes, population, 30)))
    measured = partial(measure, analyzer, stage="Calibrating on real adults", progress=progress)
    noise = generator.noise(range(FIRST_SEED, FIRST_SEED + max(3 * faces, 6000)))
    space = replace(
        space,
        noise_shifts=fit_noise_shifts(space, generator, noise),
        embedding_regressor=fit_network(seen.latents, seen.embeddings, population, 15),
        scene_slopes=fit_scene_slopes(seen.latents, seen.scenes, population),
    )
    distinctiveness, calibration = calibrated(screened_adults(space, generator, max(16, faces // 60), measured))

    errors = np.mean((space.regressor(held_out.latents) - held_out.attributes) ** 2, axis=0)
    explained = 1 - errors / held_out.attributes.var(0)
    readout = fit_readout(seen.codes, seen.latents)
    unexplained = np.var(readout(held_out.codes) - held_out.latents, axis=0).sum() / held_out.latents.var(0).sum()
    races = np.bincount(race_chances(unedited.attributes).argmax(1), minlength=len(RACES))
    training = {
        "population": len(pool),
        "faces": faces,
        "edited_faces": len(seen.latents) - len(plain.latents),
        "faces_by_race": dict(zip(RACES, races.tolist(), strict=True)),
        "regressor_held_out_r2": {name: round(float(r2), 3) for name, r2 in zip(CHANNELS, explained, strict=True)},
        "readout_held_out_r2": round(1 - float(unexplained), 3),
        "calibration": calibration,
    }
    return replace(space, distinctiveness=distinctiveness, training=training), readout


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
    model, output = load_generator(generator, parallel=True, device=device), user_path(output)
    if (output / CARD).exists():
        check_generator(output, model.name, model.sha256)
    else:
        check_new(output / ARRAYS)
        check_new(output / READOUT)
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
    explained = ", ".join(f"{name} {share:.2f}" for name, share in space.training["regressor_held_out_r2"].items())
    yield f"Attribute regressor, which steers the edit paths, held-out R²: {explained}"
    yield f"Latent from a portrait, held-out R²: {space.training['readout_held_out_r2']:.2f}"
    for cell, found in space.training["calibration"]["cells"].items():
        scores = "a tenth of their strangers score over {synthetic:.2f}, and of real adults' over {real:.2f}"
        yield f"{display_name(cell)}: {found['kept']:.0%} are distinctive enough; {scores.format(**found)}"
    variances = space.population.spreads**2
    yield f"PCA: the anomaly map's two components hold {variances[:2].sum() / variances.sum():.0%} of the variance"
