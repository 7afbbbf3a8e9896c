import shutil
from pathlib import Path

import pytest

from explorer import api, cli
from explorer.dataset.folder import DataSetFolder
from explorer.models.recognition.recognizer import BUILT_IN

SHARED = Path(__file__).parents[2] / "shared"
SMALL_RECIPE = """
subjects = 3
size = 128
age_groups = ["adult", "age_04_07"]
races = ["asian", "white"]

[variations]
turned = { yaw = 15 }
compressed = { jpeg = 30 }
"""


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the grading photographs and models are not beside this checkout")
    return SHARED


@pytest.fixture(scope="session")
def editor():
    return api.Editor(precision="f32")


@pytest.fixture(scope="session")
def recipe_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("recipe") / "small.toml"
    path.write_text(SMALL_RECIPE)
    return path


@pytest.fixture(scope="session")
def recipe(recipe_file):
    return api.load_recipe(recipe_file)


@pytest.fixture(scope="session")
def built(tmp_path_factory, recipe):
    """A finished data set, for tests that only read."""
    folder = tmp_path_factory.mktemp("built") / "small"
    api.build(folder, recipe, [BUILT_IN])
    return DataSetFolder(folder)


@pytest.fixture
def copy(built, tmp_path):
    return DataSetFolder(shutil.copytree(built.path, tmp_path / "copy"))


@pytest.fixture
def run(capsys):
    """Runs the command line, and returns its exit status, stdout and stderr."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            cli.main(list(map(str, arguments)))
        return stopped.value.code, *capsys.readouterr()

    return run
