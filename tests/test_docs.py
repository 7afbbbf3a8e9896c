import re
from pathlib import Path

from explorer.api import load_recipe

DOCS = Path(__file__).parents[1] / "docs"


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)[1]


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(example("python.md", "python"), {})
    assert "(256, 256, 3) []" in capsys.readouterr().out


def test_the_recipe_example_loads(tmp_path):
    (tmp_path / "recipe.toml").write_text(example("data-sets.md", "toml"))
    assert load_recipe(tmp_path / "recipe.toml").image_count == 48 * 3 * 3
