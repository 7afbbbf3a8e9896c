"""The expected values are what the makers' own code drew on a CPU from the same seeded weights.

That code is NVlabs/stylegan3 (c233a91), rosinality/stylegan2-pytorch (bef283a) and yuval-alaluf/SAM (c1895ae),
with its layers narrowed.
"""

import numpy as np
import pytest
import torch

from explorer.models.generators.loading import load_generator
from explorer.models.generators.sam import Sam
from tests import small_generators as small

SEED, AGE = 7, 65
# Corners and edges show a wrong padding. Rows and columns are fractions of the side.
PLACES = np.array([(0, 0), (0, 1), (1, 0), (1, 1), (0, 0.4), (0.7, 1), (0.3, 0.6), (0.55, 0.2), (0.8, 0.75)])
STATES = {
    "stylegan2": lambda: small.uneven(small.stylegan2()),
    "rosinality": lambda: small.as_rosinality(small.uneven(small.stylegan2())),
    "stylegan3-t": lambda: small.uneven(small.stylegan3()),
    "stylegan3-r": lambda: small.uneven(small.stylegan3(kernel=1)),
}
EXPECTED = {
    "stylegan2": [-0.18, 0.163, -0.167, -0.1864, 0.2381, -0.1975, -0.2966, 0.0555, -0.2526],
    "rosinality": [-0.18, 0.163, -0.167, -0.1864, 0.2381, -0.1975, -0.2966, 0.0555, -0.2526],
    "stylegan3-t": [-0.4081, -0.2379, 0.1853, -0.4462, 0.0829, 0.0845, -0.4512, 0.0453, 0.0386],
    "stylegan3-r": [-0.0301, -0.1193, -0.0143, -0.0445, -0.0664, -0.0465, -0.0432, -0.069, -0.0578],
    "start_from_encoded_w_plus": [-0.1535, -0.0273, -0.2046, -0.1536, -0.0243, -0.2988, -0.6504, -0.0794, -0.3173],
    "start_from_latent_avg": [-0.2011, -0.0146, -0.2424, -0.1474, 0.0284, -0.3141, -0.8539, 0.0016, -0.4117],
}


def sampled(picture):
    """Of [side, side, 3], one colour at each place."""
    rows, columns = (PLACES * (len(picture) - 1)).astype(int).T
    return np.asarray(picture, float)[rows, columns, np.arange(len(PLACES)) % 3]


def portrait():
    return torch.from_numpy(
        np.random.RandomState(SEED).uniform(-1, 1, (16, 16, 3)).repeat(16, 0).repeat(16, 1).T
    ).float()[None]


@pytest.mark.parametrize("name", STATES)
def test_a_seed_gives_the_makers_picture(tmp_path, name):
    torch.save(STATES[name](), tmp_path / "generator.pt")
    generator, expected = load_generator(tmp_path / "generator.pt", device="cpu"), np.array(EXPECTED[name])
    (w,) = generator.latents([SEED])
    assert sampled(generator.synthesis(torch.from_numpy(w))[0].permute(1, 2, 0)) == pytest.approx(expected, abs=2e-4)
    assert sampled(generator.render(w, 64)) == pytest.approx(np.clip(expected * 127.5 + 127.5, 0, 255), abs=0.6)


@pytest.mark.parametrize("start", ["start_from_encoded_w_plus", "start_from_latent_avg"])
def test_sam_ages_a_portrait_as_its_makers_code_does(tmp_path, monkeypatch, start):
    monkeypatch.setattr("explorer.models.generators.sam.as_bytes", lambda pictures: pictures.permute(0, 2, 3, 1))
    torch.save(small.sam(512, **{start: True}), tmp_path / "sam.pt")
    with torch.inference_mode():
        (aged,) = Sam(tmp_path / "sam.pt").eval()(torch.tensor([AGE]), portrait())
    assert sampled(aged) == pytest.approx(EXPECTED[start], abs=2e-4)
