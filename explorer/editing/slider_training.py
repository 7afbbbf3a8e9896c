"""Learns a slider from a few dozen scored faces, and chooses the faces that are most worth scoring next."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from explorer.core.errors import ExplorerError, explained_os_errors
from explorer.core.files import check_size, locked, user_path, write_table
from explorer.core.tables import LARGEST_LIST, find_header, numbers, read_parts, refuse_any
from explorer.editing.editor import Editor
from explorer.editing.sliders import Slider, check_name, import_npy, slider_for
from explorer.models.generators.config import LARGEST_SEED

FEWEST_EACH, MOST_EXAMPLES = 3, 200_000
CROWD, OFFERED_FROM = 12_000, 3000
# With so few examples, what the regressor says of a face is as telling as its latent.
ATTRIBUTE_WEIGHT, SOFTNESS = 0.7, 10
FOLDS = 5
# Of graded scores, the highest and lowest such share are the examples.
EXTREME_SHARE = 0.3
# A slider leaves every attribute alone, but those that it correlates with so strongly that it is about them.
ABOUT, LEEWAY = 0.7, 0.05
# An amount of 1 raises the evidence by this many of the crowd's standard deviations.
REACH = 3
# A step follows the population's covariance to this power: wholly would drag the rest of the face along.
NATURALNESS = 0.6
ANSWERS = {"yes": "1", "true": "1", "for": "1", "no": "0", "false": "0", "against": "0"}


def read_marks(path: Path) -> pd.Series:
    """Scores by seed, NaN where one is left empty."""
    check_size(path, path.stat().st_size, LARGEST_LIST)
    if (layout := find_header(path, lambda names: names.count("seed") == names.count("score") == 1)) is None:
        raise ExplorerError(f"{path} needs a header with one column named seed and one named score.")
    seed, score = map(layout.names.index, ("seed", "score"))
    parts = [pd.DataFrame(columns=[score, seed])]
    for part in read_parts(path, layout, [score, seed], []):
        parts.append(part)
        if sum(map(len, parts)) > MOST_EXAMPLES:
            raise ExplorerError(f"{path} has more than the limit of {MOST_EXAMPLES:,} rows.")
    rows = pd.concat(parts)
    written = rows[seed].astype(str)
    seeds, is_grouped = numbers(path, "the seed", written), written.str.fullmatch(r"[1-9]\d{0,2}[.,]000")
    is_wrong = ~seeds.between(0, LARGEST_SEED) | (seeds % 1 != 0) | (is_grouped & written.str.isdigit().any())
    refuse_any(path, is_wrong, f"a seed is a whole number up to {LARGEST_SEED}, with no mark between its thousands.")
    scores = numbers(path, "the score", rows[score].astype(str).str.lower().replace(ANSWERS)).replace(-np.inf, np.nan)
    marks = pd.DataFrame({"seed": seeds.astype(int), "score": scores}).drop_duplicates()
    refuse_any(path, marks["seed"].duplicated(), lambda line: f"seed {marks['seed'][line]} has two different scores.")
    return marks.set_index("seed")["score"]


def _examples(scores: pd.Series) -> pd.Series:
    """Whether each seed has the attribute, without those whose score is middling."""
    scores = scores.dropna().sort_index()
    if scores.nunique() <= 2:
        return scores > (scores.min() if scores.nunique() == 2 else 0)
    low, high = scores.quantile([EXTREME_SHARE, 1 - EXTREME_SHARE])
    if low == high:
        return scores > low if (scores > low).any() else scores >= low
    return scores[(scores <= low) | (scores >= high)] >= high


def is_enough(examples: pd.Series) -> bool:
    return min(examples.sum(), (~examples).sum()) >= FEWEST_EACH


class SliderTrainer:
    def __init__(self, editor: Editor, truncation: float | None = None) -> None:
        self.editor, self._truncation = editor, truncation

    def latents(self, seeds: Iterable[int]) -> np.ndarray:
        return self.editor.latents(seeds, self._truncation)

    @cached_property
    def _crowd(self) -> tuple[np.ndarray, np.ndarray]:
        latents = self.latents(range(CROWD))
        return latents, self.editor.space.regressor(latents)

    @cached_property
    def _scales(self) -> tuple[np.ndarray, np.ndarray]:
        latents, attributes = self._crowd
        of_latents = np.full(latents.shape[1], np.sqrt(latents.var(0).sum()))
        of_attributes = attributes.std(0) * np.sqrt(attributes.shape[1]) / ATTRIBUTE_WEIGHT
        return np.hstack(self._crowd).mean(0), np.append(of_latents, of_attributes)

    def _features(self, latents: np.ndarray) -> np.ndarray:
        centre, scale = self._scales
        return (np.hstack([latents, self.editor.space.regressor(latents)]) - centre) / scale

    def _classifier(self, examples: pd.Series) -> tuple[Any, np.ndarray]:
        from sklearn.linear_model import LogisticRegression

        features = self._features(self.latents(examples.index))
        return LogisticRegression(C=SOFTNESS, class_weight="balanced").fit(features, examples), features

    def least_certain(self, scores: pd.Series, count: int) -> list[int]:
        """Seeds that have no score yet. Until both kinds have been seen, they come in order."""
        seeds, examples = np.setdiff1d(np.arange(OFFERED_FROM), scores.index), _examples(scores)
        if examples.nunique() < 2 or not len(seeds):
            return seeds[:count].tolist()
        doubt = np.abs(self._classifier(examples)[0].decision_function(self._features(self._crowd[0][seeds])))
        return seeds[np.argsort(doubt)[:count]].tolist()

    def slider(self, name: str, scores: pd.Series) -> Slider:
        """The examples rank a crowd. The step is the shortest that raises a face in rank and does little else."""
        from sklearn.linear_model import Ridge
        from sklearn.model_selection import cross_val_score

        if not is_enough(examples := _examples(scores)):
            raise ExplorerError(
                f"A slider needs at least {FEWEST_EACH} faces with high scores and {FEWEST_EACH} with low."
            )
        (classifier, features), (latents, attributes) = self._classifier(examples), self._crowd
        evidence = classifier.decision_function(self._features(latents))
        is_kept = np.abs(np.corrcoef(evidence, attributes.T)[0, 1:]) < ABOUT
        slopes = Ridge(30).fit(latents, np.column_stack([evidence, attributes[:, is_kept]])).coef_
        population = self.editor.space.population
        moves = slopes @ (population.components.T * population.spreads ** (2 * NATURALNESS)) @ population.components
        coupling = moves @ slopes.T
        coupling[1:, 1:] += LEEWAY * np.diag(coupling.diagonal()[1:])
        step = REACH * evidence.std() * np.linalg.inv(coupling)[0] @ moves
        folds = min(FOLDS, examples.value_counts().min())
        accuracy = cross_val_score(classifier, features, examples, cv=folds, scoring="balanced_accuracy").mean()
        return slider_for(self.editor.space, name, slopes[0], step, examples=len(examples), accuracy=round(accuracy, 3))


class MarkedSlider:
    """One slider in a workspace, beside the marks that it was learnt from."""

    def __init__(self, trainer: SliderTrainer, folder: Path, name: str) -> None:
        check_name(name)
        self._trainer, self._name = trainer, name
        self.slider_file, self._marks_file = folder / f"{name}.json", folder / f"{name}.csv"

    def marks(self) -> pd.Series:
        return read_marks(self._marks_file) if self._marks_file.exists() else pd.Series([], pd.Index([], int), float)

    def offered(self, count: int) -> list[int]:
        return self._trainer.least_certain(self.marks(), count)

    def mark(self, marks: Mapping[int, float | None]) -> Slider | None:
        """Adds to the marks, and learns the slider again once there are enough."""
        with locked(self.slider_file.parent, "slider training"):
            if self.slider_file.exists() and not self._marks_file.exists():
                raise ExplorerError(f"The slider {self._name} was not made from marks here. Choose another name.")
            scores = pd.Series(self.marks().to_dict() | dict(marks), dtype=float)
            self._trainer.latents(marks)  # Refuses a seed that is none.
            if marks:
                write_table(self._marks_file, scores.rename_axis("seed").reset_index(name="score"))
            if not is_enough(_examples(scores)):
                return None
            slider = self._trainer.slider(self._name, scores)
            slider.save(self.slider_file)
            return slider


@explained_os_errors()
def make_slider(
    editor: Editor, name: str, source: str | Path | Mapping[int, float], truncation: float | None = None
) -> Slider:
    """From scores by seed, a CSV file of them, or a `.npy` boundary. Higher scores lie towards positive amounts."""
    check_name(name)
    if isinstance(source, Mapping):
        return SliderTrainer(editor, truncation).slider(name, pd.Series(source, dtype=float))
    if (path := user_path(source)).suffix.lower() == ".npy":
        return import_npy(editor.space, name, path)
    return SliderTrainer(editor, truncation).slider(name, read_marks(path))
