"""The Python interface. `docs/python.md` shows it in use."""

from explorer.building import benchmark, build, plan, verify
from explorer.dataset.recipe import Recipe, load_recipe
from explorer.editor import Editor
from explorer.errors import ExplorerError
from explorer.latent.settings import Settings
from explorer.measuring import compare, leakage, measure

__all__ = [
    "Editor",
    "ExplorerError",
    "Recipe",
    "Settings",
    "benchmark",
    "build",
    "compare",
    "leakage",
    "load_recipe",
    "measure",
    "plan",
    "verify",
]
