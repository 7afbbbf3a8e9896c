import re
from pathlib import Path

import typer

from explorer.api import load_recipe
from explorer.cli import cli

DOCS = Path(__file__).parents[1] / "docs"
PAGES = [*DOCS.parent.glob("*.md"), *DOCS.parent.glob("[abd]*/*.md")]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_python_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for example in examples("python.md", "python"):
        exec(example, {})
    assert re.search(r"\(256, 256, 3\) \[\].*years +similarity", capsys.readouterr().out, re.DOTALL)


def test_every_command_in_the_docs_uses_options_that_exist():
    commands, shown = typer.main.get_command(cli).commands, 0
    for page in PAGES:
        for name, rest in re.findall(r"face-explorer ([a-z][a-z-]+)([^`#\n]*)", page.read_text(encoding="utf-8")):
            known = {option for parameter in commands[name].params for option in parameter.opts}
            assert set(re.findall(r"(?<= )--?[a-z][a-z-]*", rest)) <= known, (page.name, name)
            shown += 1
    assert shown > 20


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if heading:
                titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
                assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_recipe_example_loads(tmp_path):
    (tmp_path / "recipe.toml").write_text(examples("data-sets.md", "toml")[0])
    assert load_recipe(tmp_path / "recipe.toml").image_count == 48 * 3 * 3
