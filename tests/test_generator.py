import subprocess
import sys
from itertools import product

import cv2
import numpy as np
import pytest
import torch

from explorer.api import Settings
from explorer.core.groups import RACES
from explorer.core.pictures import resized
from explorer.models import devices, runtime, store
from explorer.models.generators.mobile_generator import MobileGenerator
from explorer.models.generators.mobilestylegan import load_synthesis
from explorer.models.generators.mobilestylegan_weights import makers_graph


@pytest.fixture(scope="module")
def exact():
    return MobileGenerator(exact=True)


@pytest.fixture(scope="module")
def makers(editor):
    """The maker's own latent and picture for seed 7."""
    mapping, synthesis = (
        runtime.Network(makers_graph(editor.generator.wheel, name)) for name in ("MappingNetwork", "SynthesisNetwork")
    )
    w = mapping(np.random.RandomState(7).randn(1, 512).astype(np.float32))
    return w, synthesis(w)


def test_a_seed_gives_the_makers_latent_whatever_it_is_batched_with(editor, makers):
    assert editor.generator.latents([7]) == pytest.approx(makers[0], abs=1e-4)
    assert np.array_equal(editor.generator.latents(range(100))[7], editor.generator.latents([7])[0])


def test_the_torch_module_equals_the_makers_graph(editor, makers):
    w, picture = makers
    assert np.abs(load_synthesis(editor.generator.wheel)(torch.from_numpy(w)).numpy() - picture).max() < 1e-4


def test_the_exact_path_equals_the_makers_graph(exact, makers):
    w, picture = makers
    expected = np.clip(picture[0].transpose(1, 2, 0) * 127.5 + 128, 0, 255).astype(np.uint8)
    assert cv2.absdiff(exact.render(w[0], 1024), expected).max() <= 1
    assert cv2.absdiff(exact.render(w[0]), resized(expected, 256)).max() <= 1


def closeness(editor, generator, reference):
    """PSNRs and cosines of faces of every race and age."""
    latents = [
        editor.sketch(editor.original(seed), Settings(age=age, race=race))[-1]
        for seed, (race, age) in enumerate(product(RACES, (3, 12, 40)))
    ]
    pairs = list(zip(generator.render_many(latents), reference.render_many(latents), strict=True))
    embeddings = np.array(
        [[editor.quality.assess(editor.analyzer.measure(each).crop)[1] for each in pair] for pair in pairs]
    )
    return np.array([cv2.PSNR(*pair) for pair in pairs]), embeddings.prod(1).sum(1)


def test_fast_pictures_keep_close_to_exact_ones_in_every_race_and_at_every_age(editor, exact):
    psnrs, cosines = closeness(editor, MobileGenerator(), exact)
    assert 30 < psnrs.mean() < 60 and cosines.mean() > 0.97 and cosines.min() > 0.94


def test_eight_bits_add_little_to_that(editor, exact):
    rounded = MobileGenerator(precision="int8")
    psnrs, cosines = closeness(editor, rounded, exact)
    assert psnrs.mean() > 30 and cosines.mean() > 0.97
    psnrs, cosines = closeness(editor, rounded, editor.generator)
    assert psnrs.mean() > 38 and cosines.mean() > 0.98 and cosines.min() > 0.965


def test_eight_bits_hold_faces_further_out_than_recipes_draw(editor):
    rounded, settings = MobileGenerator(precision="int8"), Settings(age=1, yaw=40, light=1)
    latents = [editor.sketch(editor.original(seed, truncation=1), settings)[-1] for seed in range(8)]
    assert min(cv2.PSNR(rounded.render(w), editor.generator.render(w)) for w in latents) > 30


def test_the_gpu_path_draws_the_same_faces_in_batches(editor, monkeypatch):
    monkeypatch.setattr(devices, "BATCH", 2)
    monkeypatch.setattr("explorer.models.generators.mobile_generator.CPU", "none, so that torch draws on the CPU")
    latents = editor.generator.latents(range(3))
    drawn = MobileGenerator(device="cpu").render_many(latents, 128)
    assert np.abs(np.array(drawn, int) - editor.generator.render_many(latents, 128)).max() <= 1


@pytest.mark.skipif(not runtime.has_bf16(), reason="this processor has no bf16")
def test_bf16_is_the_default_and_stays_close(editor, makers):
    generator, w = MobileGenerator(), makers[0][0]
    assert generator.precision == "bf16" and cv2.PSNR(generator.render(w), editor.generator.render(w)) > 30


def test_a_draft_resembles_the_exact_picture(editor):
    face = editor.original(11)
    assert cv2.PSNR(editor.generator.draft(face.latent), face.shot.image) > 23


def test_a_damaged_cached_graph_is_converted_again(editor, tmp_path, monkeypatch):
    w = editor.generator.latents([1])[0]
    expected = editor.generator.render(w)
    (tmp_path / "graphs").mkdir()
    (tmp_path / editor.generator.wheel.name).write_bytes(editor.generator.wheel.read_bytes())
    for graph in (store.cache_folder() / "graphs").glob("*.zip"):
        content = graph.read_bytes()
        (tmp_path / "graphs" / graph.name).write_bytes(content[:5_000_000] + b"damage" + content[5_000_006:])
    monkeypatch.setenv(store.CACHE_VARIABLE, str(tmp_path))
    assert np.array_equal(MobileGenerator(precision="f32").render(w), expected)


def test_help_and_scores_load_no_network_runtime(tmp_path):
    (tmp_path / "scores.csv").write_text("score,mated\n0.9,1\n0.1,0\n")
    for arguments in (["--help"], ["scores", tmp_path / "scores.csv"]):
        command = [sys.executable, "-X", "importtime", "-m", "explorer", *arguments]
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
        assert "typer" in loaded and not loaded & {"torch", "openvino"}


def test_a_second_start_loads_neither_torch_nor_telemetry(editor):
    editor.original(1)
    script = (
        "import sys; from explorer.api import Editor; Editor().original(1);"
        "print([name for name, module in sys.modules.items() if module and name in ('torch', 'openvino_telemetry')])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"
