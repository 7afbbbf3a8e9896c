import pandas as pd
import pytest
import torch
from PIL import Image

from explorer import api
from explorer.models.generators.sam import STAGES, Sam
from explorer.models.recognition.recognizer import BUILT_IN
from tests import small_generators as small

WIDTH = 4


def convolution(name, outputs=WIDTH, inputs=WIDTH, size=3):
    return {f"{name}.weight": torch.randn(outputs, inputs, size, size) / (inputs * size**2) ** 0.5}


def norm(name):
    return {
        f"{name}.{part}": torch.full([WIDTH], value)
        for part, value in (("weight", 0.7), ("bias", 0.0), ("running_mean", 0.0), ("running_var", 1.0))
    }


def encoder(channels):
    state = (
        convolution("input_layer.0", inputs=channels)
        | norm("input_layer.1")
        | {"input_layer.2.weight": torch.rand(WIDTH)}
    )
    for unit in (f"body.{number}.res_layer" for number in range(sum(STAGES))):
        state |= norm(f"{unit}.0") | convolution(f"{unit}.1") | {f"{unit}.2.weight": torch.rand(WIDTH)}
        state |= convolution(f"{unit}.3") | norm(f"{unit}.4")
        state |= convolution(f"{unit}.5.fc1", size=1) | convolution(f"{unit}.5.fc2", size=1)
    for row in range(10):
        for index in range(0, 12, 2):
            state |= convolution(f"styles.{row}.convs.{index}")
        state |= {
            f"styles.{row}.linear.weight": 9 * torch.randn(small.LATENT, WIDTH),
            f"styles.{row}.linear.bias": torch.zeros(small.LATENT),
        }
    return state | convolution("latlayer1", size=1) | convolution("latlayer2", size=1)


def save(path, **options):
    parts = {"decoder": small.as_rosinality(small.stylegan2()), "encoder": encoder(4), "pretrained_encoder": encoder(3)}
    state = {f"{part}.{name}": value for part, entries in parts.items() for name, value in entries.items()}
    torch.save({"state_dict": state, "opts": options, "latent_avg": torch.randn(10, small.LATENT)}, path)
    return path


def test_the_age_and_the_checkpoints_options_decide_the_picture(tmp_path):
    def drawn(**options):
        return Sam(save(tmp_path / "sam.pt", **options)).eval()(torch.tensor([20.0, 80]), torch.rand(1, 3, 256, 256))

    usual, from_mean = drawn(start_from_encoded_w_plus=True), drawn(start_from_latent_avg=True)
    assert usual.shape == (2, 256, 256, 3) and not torch.equal(*usual) and not torch.equal(usual, from_mean)
    assert torch.equal(drawn(start_from_encoded_w_plus=True, start_from_latent_avg=True), from_mean)


def test_a_study_can_use_it_and_refuses_another_network(built, tmp_path):
    photographs, options = next(built.path.glob("images/adult/*")), {"ages": (20, 80), "detector": "built-in"}
    api.ageing(photographs, tmp_path / "study", BUILT_IN, sam=save(tmp_path / "sam.pt"), **options)
    assert "aged with SAM" in (tmp_path / "study/report.html").read_text(encoding="utf-8")
    torch.save(small.stylegan2(), tmp_path / "other.pt")
    with pytest.raises(api.ExplorerError, match="not a checkpoint of SAM"):
        api.ageing(photographs, tmp_path / "other", BUILT_IN, sam=tmp_path / "other.pt", **options)


def test_a_picture_that_reads_under_twenty_is_drawn_older_or_never_written(editor, tmp_path, monkeypatch):
    child, adult = (editor.edit(editor.original(0), api.Settings(age=age)).shot.image for age in (10, 35))
    (tmp_path / "photos").mkdir()
    Image.fromarray(adult).save(tmp_path / "photos/1_Ana_26_f.png")
    checkpoint = save(tmp_path / "sam.pt")

    def study(name, grown_at):
        def network(ages, portrait):
            return [adult if age >= grown_at else child for age in ages]

        monkeypatch.setattr("explorer.studies.ageing.agers.TorchNetwork", lambda *arguments: network)
        api.ageing(tmp_path / "photos", tmp_path / name, BUILT_IN, sam=checkpoint, detector="built-in")

    study("older", grown_at=24)
    assert pd.read_csv(tmp_path / "older/pictures.csv")["measured_age"].min() > 20
    with pytest.raises(api.ExplorerError, match="would look under 20"):
        study("never", grown_at=40)
    assert not list(tmp_path.glob("never/**/*.png"))
