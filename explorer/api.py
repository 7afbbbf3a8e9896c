"""The Python interface. `docs/python.md` shows it in use."""

from explorer.core.errors import ExplorerError
from explorer.dataset.building import plan
from explorer.dataset.converting import convert
from explorer.dataset.leakage import leakage
from explorer.dataset.recipe import Recipe, load_recipe
from explorer.dataset.upgrading import upgrade
from explorer.dataset.verification import verify
from explorer.editing.editor import Editor
from explorer.editing.settings import Settings
from explorer.editing.slider_training import make_slider
from explorer.editing.sliders import Slider, load_slider
from explorer.editing.training.boundaries import train_boundaries
from explorer.evaluation.scoring import scores
from explorer.evaluation.systems import EmbeddingFile, ScoreFile
from explorer.models.recognition.function import Function
from explorer.photos.measuring import compare, measure
from explorer.studies.ageing.study import ageing
from explorer.studies.benchmark import benchmark
from explorer.studies.children.gate import gate, scored
from explorer.studies.children.study import build, write_pairs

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
    "gate",
    "leakage",
    "load_recipe",
    "load_slider",
    "make_slider",
    "measure",
    "plan",
    "scored",
    "scores",
    "train_boundaries",
    "upgrade",
    "verify",
    "write_pairs",
]
