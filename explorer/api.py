"""The Python interface. `docs/python.md` shows it in use."""

from explorer.ageing.study import ageing
from explorer.benchmark.embedding_files import EmbeddingFile
from explorer.benchmark.embeddings import Function
from explorer.benchmark.pair_lists import ScoreFile
from explorer.building import benchmark, build, plan, verify, write_pairs
from explorer.converting import convert
from explorer.dataset.recipe import Recipe, load_recipe
from explorer.editor import Editor
from explorer.errors import ExplorerError
from explorer.latent.settings import Settings
from explorer.latent.sliders import Slider, load_slider
from explorer.measuring import compare, leakage, measure
from explorer.preparation import train_boundaries
from explorer.scoring import scores
from explorer.teaching import make_slider

__all__ = [
    "Editor",
    "EmbeddingFile",
    "ExplorerError",
    "Function",
    "Recipe",
    "ScoreFile",
    "Settings",
    "Slider",
    "ageing",
    "benchmark",
    "build",
    "compare",
    "convert",
    "leakage",
    "load_recipe",
    "load_slider",
    "make_slider",
    "measure",
    "plan",
    "scores",
    "train_boundaries",
    "verify",
    "write_pairs",
]
