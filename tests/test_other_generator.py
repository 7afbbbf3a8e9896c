"""A generator that is not the default, from its boundaries through to a build and a study."""

import shutil

import numpy as np
import pytest

from explorer import api
from explorer.core.pictures import resized
from explorer.dataset.folder import DataSetFolder
from explorer.editing import editor
from explorer.editing.training import boundaries
from explorer.models.analysis.attributes import YAW, age_of
from explorer.models.generators.config import GeneratorConfig
from explorer.models.generators.generator import INT8, Generator
from explorer.models.generators.loading import load_generator
from explorer.models.recognition.recognizer import BUILT_IN
from explorer.ui.workspace import Workspace


class Mirrored(Generator):
    """Draws the default generator's faces mirrored and smaller, from a latent space of another scale and order."""

    name, source, sha256 = "mirrored", "mirrored", "f" * 64

    def __init__(self, parallel, *options):
        self.inner = load_generator(None, parallel, INT8)
        super().__init__([], parallel, *options)

    def noise(self, seeds):
        return self.inner.noise(seeds)

    def mapped(self, noise):
        return 2 * self.inner.mapped(noise)[:, ::-1]

    def _paint(self, latents, size):
        return [resized(image[:, ::-1], 200) for image in self.inner.render_many(latents[:, ::-1] / 2)]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    def load(model, parallel=False, precision=None, exact=False, device="auto"):
        options = parallel, precision, exact, device
        return Mirrored(*options) if model == Mirrored.name else load_generator(model, *options)

    folder = tmp_path_factory.mktemp("boundaries")
    with pytest.MonkeyPatch.context() as patch:
        for module in (editor, boundaries):
            patch.setattr(module, "load_generator", load)
            patch.setattr(module, "trained_boundaries", lambda generator: folder / "copy")
        yield folder / "own", api.train_boundaries(Mirrored.name, folder / "own", 600)


def test_its_boundaries_agree_with_the_shipped_ones_and_steer_it(trained, editor):
    own = api.Editor(generator=Mirrored.name)
    seeds = range(1000)
    for name, sign in (("age", 1), ("gender", 1), ("happy", 1), ("yaw", -1)):
        distances = [each.space.boundaries[name].distance(each.generator.latents(seeds)) for each in (own, editor)]
        assert sign * np.corrcoef(distances)[0, 1] > 0.5
    attributes = own.edit(own.original(14), api.Settings(age=55, yaw=12)).shot.attributes
    assert age_of(attributes) == pytest.approx(55, abs=10) and attributes[YAW] == pytest.approx(12, abs=5)
    assert "Latent from a portrait" in "".join(boundaries.in_words(trained[1]))
    with pytest.raises(api.ExplorerError, match="trained for mirrored"):
        api.Editor(boundaries=trained[0])
    with pytest.raises(api.ExplorerError, match="trained for mirrored"):
        api.train_boundaries(None, trained[0])


def test_a_workspace_and_its_data_sets_remember_their_generators(trained, built, tmp_path):
    shutil.copytree(built.path, tmp_path / "default")
    Workspace(tmp_path, BUILT_IN, GeneratorConfig(Mirrored.name))
    workspace, folder = Workspace(tmp_path), DataSetFolder(tmp_path / "own")
    options = {"age_groups": ["adult"], "races": ["white"], "variations": {"turned": {"yaw": 10}}}
    workspace.work_on(folder, api.Recipe(subjects=2, size=64, **options), whole=True)()
    assert workspace.reviewable_names() == ["own"] and "with mirrored" in folder.card_file.read_text(encoding="utf-8")
    assert len(api.plan(folder.path)) >= 2
    with pytest.raises(api.ExplorerError, match="different generator"):
        api.plan(folder.path, generator="mobilestylegan")


def test_it_ages_photographs(trained, built, tmp_path):
    portraits = shutil.copytree(next(built.path.glob("images/adult/*")), tmp_path / "photos")
    options = {"ages": (20, 80), "detector": "built-in", "generator": Mirrored.name}
    similarity = api.ageing(portraits, tmp_path / "study", BUILT_IN, **options).identity["similarity"]
    assert similarity.iloc[0] > 0.9 > similarity.iloc[-1]
