from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from explorer import api
from explorer.api import ExplorerError, Recipe, Slider, load_recipe
from explorer.core.groups import GENDERS, RACES
from explorer.dataset.balancing import Cell, balance_note, quotas
from explorer.dataset.recipe import PRESETS
from explorer.dataset.sampling import deal
from explorer.models.analysis.attributes import CHANNELS, MALE, RACE, ROOT_AGE
from explorer.ui.batch.form import uploaded_recipe


@pytest.mark.parametrize("preset", PRESETS)
def test_presets_have_the_studys_shape_and_survive_saving(preset, tmp_path):
    recipe = load_recipe(preset)
    assert recipe.image_count == 1368 and len(set(recipe.variations.values())) == 18
    (tmp_path / "recipe.toml").write_text(recipe.to_toml())
    assert load_recipe(tmp_path / "recipe.toml").differences(recipe) == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_recipe_saved_on_windows(tmp_path, encoding):
    (tmp_path / "recipe.toml").write_bytes("# Données d'été\r\nsubjects = 24\r\n".encode(encoding))
    assert load_recipe(tmp_path / "recipe.toml").subjects == 24


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("subjcts = 3", "Did you mean subjects"),
        ("subjects = 0", "subjects cannot be 0"),
        ("subjects = true", "valid integer"),
        ("subjects = 1_000_000", "20000"),
        ("subjects = ", "not valid TOML"),
        ("# nothing", "is empty"),
        ("format = 2", "Upgrade"),
        ('races = ["asain"]', "Did you mean asian"),
        ("races = { black = nan }", "races.black"),
        ('age_groups = ["age_04_07"]', "must include adult"),
        ('age_groups = ["adult", "4-7"]', "Unknown age group"),
        ('variations = "hrad"', "Did you mean hard"),
        ("variations.a = { yaw = 90 }", "yaw must be between"),
        ("variations.a = { yow = 9 }", "Did you mean yaw"),
        ('variations."../a" = { yaw = 9 }', "cannot be called"),
        ("variations.a = {}", "changes nothing"),
        ("#" * 1_100_000, "larger than the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_recipe_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(ExplorerError, match=cause):
        load_recipe(tmp_path / "recipe.toml")


def with_probe(size, **variation):
    sliders = [
        Slider(name=name, generator="any", generator_sha256="0", normal=(1, 0), step=step)
        for name, step in (("one", (1, 0)), ("opposite", (-1, 0)), ("still", (0, 0)))
    ]
    return Recipe(subjects=2, size=size, sliders=sliders, variations={"turned": {"yaw": 9}, "same": variation})


@pytest.mark.parametrize(
    "variation",
    [
        *({"resolution": 112}, {"resolution": 64}, {"blur": 1}, {"yaw": 0}, {"pitch": -1e-6}),
        {"smile": 0, "light": 0.001, "blur": 0.01, "resolution": 1024},
        *({"sliders": amounts} for amounts in ({"one": 1e-9}, {"still": 3}, {"one": 1, "opposite": 1})),
    ],
    ids=str,
)
def test_a_probe_that_equals_its_reference_is_refused_before_anything_is_written(tmp_path, variation):
    for work in (api.plan, api.build):
        with pytest.raises(ExplorerError, match=r"variation same .* changes nothing in a picture of 64 px"):
            work(tmp_path / "new", with_probe(64, **variation))
    assert not (tmp_path / "new").exists()


def test_the_faintest_probes_that_are_allowed_do_change_a_face(editor):
    for size in (64, 256, 1024):
        face = editor.generator.render(editor.space.population.mean, size)
        for variation in ({"blur": 0.351 * 256 / size}, {"resolution": size - 1}):
            recipe = with_probe(size, **variation)
            recipe.check_probes()
            assert not np.array_equal(recipe.variations["same"].degrade(face), face)
        for preset in PRESETS:
            load_recipe(preset).changed(size=size).check_probes()
    for variation in ({"yaw": 0, "jpeg": 90}, {"yaw": -0.5}, {"sliders": {"one": -0.1}}):
        with_probe(64, **variation).check_probes()


@pytest.mark.parametrize("subjects", [*range(2, 40), 1652])
def test_cells_races_and_genders_are_as_even_as_they_can_be(subjects):
    cells = quotas(Recipe(subjects=subjects))
    assert sum(cells.values()) == subjects and len(cells) == 12
    totals = Counter()
    for cell, count in cells.items():
        totals.update(dict.fromkeys(cell, count))
    for counts in (list(cells.values()), [totals[race] for race in RACES], [totals[each] for each in GENDERS]):
        assert np.ptp(counts) == (subjects % len(counts) != 0)
    assert ("do not divide" in balance_note(Recipe(subjects=subjects))) == (subjects % 12 != 0)


def test_races_follow_their_shares():
    cells = quotas(Recipe(subjects=16, races={"white": 1, "black": 3}))
    assert cells == {("black", "female"): 6, ("black", "male"): 6, ("white", "female"): 2, ("white", "male"): 2}


def test_seeds_that_belong_are_dealt_before_any_is_borrowed():
    predicted = np.zeros((10, len(CHANNELS)))
    predicted[:, ROOT_AGE], predicted[:, MALE] = np.sqrt(30), 5
    predicted[:, RACE.start + RACES.index("white")] = 6
    predicted[:, RACE.start + RACES.index("black")] = [0, 0, 0, 0, 1, 3, 2, 9, 9, 9]
    predicted[8, ROOT_AGE], predicted[9, MALE] = np.sqrt(10), -5
    black, white = Cell("black", "male"), Cell("white", "male")
    assert deal(predicted, [black, white]) == {black: [7, 5, 6, 4], white: [0, 1, 2, 3]}
    predicted[7, CHANNELS.index("glasses")] = 5
    assert 7 not in deal(predicted, [black])[black]


@pytest.mark.parametrize("seed", range(40))
def test_any_shares_give_exactly_the_subjects_with_each_race_within_one_and_even_by_gender(seed):
    rng = np.random.default_rng(seed)
    shares = {str(race): float(rng.uniform(0.1, 5)) for race in rng.choice(RACES, rng.integers(1, 7), replace=False)}
    recipe = Recipe(subjects=int(rng.integers(2, 300)), races=shares)
    cells = quotas(recipe)
    assert sum(cells.values()) == recipe.subjects
    for race, share in shares.items():
        female, male = cells[race, "female"], cells[race, "male"]
        assert abs(female - male) <= 1 and abs(female + male - recipe.subjects * share / sum(shares.values())) <= 1


def test_a_visitors_recipe_may_hold_sliders_but_not_name_their_files(tmp_path):
    slider, path = Path(__file__).with_name("stored") / "glasses-1.json", tmp_path / "recipe.toml"
    path.write_text(f"sliders = ['{slider}']")
    with pytest.raises(ExplorerError, match="cannot name sliders' files"):
        uploaded_recipe(str(path), is_private=False)
    path.write_text(uploaded_recipe(str(path), is_private=True).to_toml())
    assert uploaded_recipe(str(path), is_private=False).sliders[0].name == "glasses"
