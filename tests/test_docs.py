import re
from importlib.util import find_spec
from pathlib import Path

import typer

from explorer import api
from explorer.cli import cli

DOCS = Path(__file__).parents[1] / "docs"
PAGES = [*DOCS.parent.glob("*.md"), *DOCS.parent.glob("[abd]*/*.md")]
# The glossary has the field's own word for each.
PRIVATE_WORDS = (
    "meter|lookout|locator|carrier|likeness|tutor|judge|ager|shelf|rig|studio|darkroom|keepsake|invitation|lesson"
    "|covering|genuine|impostor"
)


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def mentions(pattern, pages=PAGES):
    found = {each for page in pages for each in re.findall(pattern, page.read_text(encoding="utf-8"), re.MULTILINE)}
    assert found
    return found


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
    assert api.load_recipe(tmp_path / "recipe.toml").image_count == 48 * 3 * 3


def test_every_module_that_the_docs_run_exists():
    assert [name for name in mentions(r"python -m ([\w.]+)") if not find_spec(name)] == []


def test_every_source_path_in_the_docs_exists():
    paths = mentions(r"`((?:explorer|training|measurements|benchmarks|tests|assets)/[\w./-]*)`")
    assert [path for path in paths if not (DOCS.parent / path).exists()] == []


def test_the_assets_page_lists_the_shipped_files():
    assets = DOCS.parent / "assets"
    listed = mentions(r"`([\w-]+\.(?:onnx|json|safetensors))`", [assets / "README.md"])
    assert listed == {path.name for path in assets.iterdir()} - {"README.md"}


def test_the_docs_and_the_api_have_the_same_names():
    imported = {name for names in mentions(r"^from explorer\.api import (.*)") for name in names.split(", ")}
    called = mentions(r"`(\w+)\(", [DOCS / "python.md"])
    assert imported | called <= set(api.__all__) <= mentions(r"`(\w+)", [DOCS / "python.md"])


def test_the_docs_use_the_fields_words():
    for page in PAGES:
        # Stored values and other tools' file names are quoted as code, and stay as they are.
        prose = re.sub(r"`[^`\n]+`", "", page.read_text(encoding="utf-8"))
        assert re.findall(rf"\b(?:{PRIVATE_WORDS})s?\b", prose, re.IGNORECASE) == [], page.name
