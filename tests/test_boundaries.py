import shutil

import numpy as np
import pytest

from explorer.api import ExplorerError
from explorer.core.groups import RACES
from explorer.editing.anomalies import latent_verdict, map_verdict
from explorer.editing.boundaries import Boundary, condition, edit, fit_boundary, neutralise
from explorer.editing.space import ARRAYS, load_space
from explorer.models import store


def unit(vector):
    return vector / np.linalg.norm(vector)


@pytest.mark.parametrize("seed", range(5))
def test_the_three_operations(seed):
    w, *normals = np.random.default_rng(seed).normal(size=(4, 16))
    first, second, third = map(unit, normals)
    boundary = Boundary(first, offset=0.7, slope=1, accuracy=1)
    assert boundary.distance(edit(w, first, 2.5)) == pytest.approx(boundary.distance(w) + 2.5)
    assert boundary.distance(neutralise(w, boundary)) == pytest.approx(0)
    assert condition(first, second) == pytest.approx(unit(first - (first @ second) * second))
    assert np.stack([second, third]) @ condition(first, second, third) == pytest.approx(0)


def test_a_fit_finds_a_known_plane_away_from_the_origin():
    rng = np.random.default_rng(0)
    normal, latents = unit(rng.normal(size=16)), rng.normal(3, 1, (4000, 16))
    boundary = fit_boundary(latents, 5 * latents @ normal + rng.normal(0, 0.5, 4000))
    assert boundary.normal @ normal > 0.98 and boundary.accuracy > 0.99
    assert boundary.slope == pytest.approx(5, rel=0.05)
    assert abs(boundary.distance(np.full(16, 3))) < 0.15


def test_accuracy_is_held_out():
    rng = np.random.default_rng(0)
    assert fit_boundary(rng.normal(size=(1000, 300)), rng.normal(size=1000)).accuracy < 0.7


def test_the_shipped_boundaries(editor):
    space = editor.space
    assert set(space.boundaries) == {"age", "yaw", "pitch", "happy", "sad", "illumination", "gender", *RACES}
    assert space.training["faces"] >= 20_000 and space.training["population"] == 300_000
    for boundary in space.boundaries.values():
        assert boundary.accuracy > 0.9 and np.linalg.norm(boundary.normal) == pytest.approx(1)


def test_each_limit_leaves_one_unedited_latent_in_a_hundred_outside(editor):
    population, latents = editor.space.population, editor.generator.latents(range(5000))
    assert 0.004 < np.mean(population.map_distance(latents) > population.map_limit) < 0.02
    assert 0.004 < np.mean(population.whole_distance(latents) > population.whole_limit) < 0.02


def test_a_latent_that_leaves_by_a_minor_component_escapes_only_the_map(editor):
    population = editor.space.population
    latent = population.mean + 12 * population.components[200]
    assert map_verdict(population, latent).reasons == []
    assert "stranger" in latent_verdict(population, latent, latent).reasons[0]
    assert (
        "map" in map_verdict(population, population.mean + 5 * population.spreads[0] * population.components[0])[1][0]
    )


def test_the_probes_jacobian_is_its_slope(editor):
    regressor, w = editor.space.regressor, editor.generator.latents([1])[0].astype(float)
    step = 1e-4 * np.random.default_rng(0).normal(size=512)
    assert regressor.jacobian(w) @ step == pytest.approx((regressor(w + step) - regressor(w - step)) / 2, rel=1e-3)


def test_another_generators_or_damaged_boundaries_are_refused(editor, tmp_path):
    folder = shutil.copytree(store.shipped("boundaries") / "mobilestylegan", tmp_path / "boundaries")
    with pytest.raises(ExplorerError, match=r"trained for mobilestylegan .* not for other"):
        load_space(folder, "other", "0" * 64)
    (folder / ARRAYS).write_bytes((folder / ARRAYS).read_bytes()[:-1] + b"x")
    with pytest.raises(ExplorerError, match="damaged"):
        load_space(folder, "mobilestylegan", editor.generator.sha256)
