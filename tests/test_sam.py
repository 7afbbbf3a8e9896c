import pandas as pd
import pytest
import torch
from PIL import Image

from explorer import api
from explorer.models.generators.sam import Sam
from explorer.models.recognition.recognizer import BUILT_IN
from tests import small_generators as small


def save(path, **options):
    torch.save(small.sam(**options), path)
    return path


def test_the_age_and_the_checkpoints_options_decide_the_picture(tmp_path):
    def drawn(**options):
        return Sam(save(tmp_path / "sam.pt", **options)).eval()(torch.tensor([20.0, 80]), small.randn(1, 3, 256, 256))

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


def test_a_picture_estimated_under_twenty_is_drawn_older_or_never_written(editor, tmp_path, monkeypatch):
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
