"""The Python interface. `docs/python.md` shows it in use."""

from explorer.benchmark.embedding_files import EmbeddingFile
from explorer.benchmark.embeddings import Function
from explorer.benchmark.pair_lists import ScoreFile
from explorer.building import benchmark, build, plan, verify, write_pairs
from explorer.dataset.recipe import Recipe, load_recipe
from explorer.editor import Editor
from explorer.errors import ExplorerError
from explorer.latent.settings import Settings
from explorer.measuring import compare, leakage, measure
from explorer.scoring import scores

__all__ = [
    "Editor",
    "EmbeddingFile",
    "ExplorerError",
    "Function",
    "Recipe",
    "ScoreFile",
    "Settings",
    "benchmark",
    "build",
    "compare",
    "leakage",
    "load_recipe",
    "measure",
    "plan",
    "scores",
    "verify",
    "write_pairs",
]
