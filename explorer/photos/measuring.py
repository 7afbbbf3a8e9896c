"""Measures, embeds and compares the faces in photographs."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from explorer.core.errors import ExplorerError, explained_os_errors
from explorer.core.files import user_path
from explorer.core.parallel import Item, parallel_map
from explorer.core.progress import Progress, silent, tracked
from explorer.core.text import as_cell
from explorer.models.analysis.alignment import align
from explorer.models.analysis.attribute_estimator import AttributeEstimator
from explorer.models.analysis.attributes import describe
from explorer.models.analysis.face_detector import Detector, load_detector
from explorer.models.recognition.function import FunctionError
from explorer.models.recognition.loading import AnyRecognizer, NamedRecognizer, load_recognizer
from explorer.models.recognition.quality import Quality
from explorer.photos.collection import Entry
from explorer.photos.files import File, files_in, on_disk
from explorer.photos.reading import face_in, why_no_picture

ESTIMATES = ["age", "gender", "race", "yaw", "pitch", "smile", "light", "quality", "race_confidence"]
MEASURED_COLUMNS = ["file", *ESTIMATES, "problem"]


class Comparison(NamedTuple):
    similarity: float
    recognizer: str


def embedding_of(recognizer: AnyRecognizer, detector: Detector, photograph: File | Entry) -> np.ndarray:
    """Of unit length."""
    features = recognizer.features_of(*face_in(photograph.read(), photograph.name, detector))
    if features is None:
        raise ExplorerError(f"The recogniser {recognizer.name} gave no valid embedding of {photograph.name}.")
    return features / np.linalg.norm(features)


def each_face(
    photographs: Sequence[Item], work: Callable[[Item], np.ndarray], progress: Progress, mapper: Callable = parallel_map
) -> tuple[dict[int, np.ndarray], dict[int, str]]:
    """What `work` makes of each photograph, and the reason for each that it fails on, by their places."""

    def attempt(photograph: Item) -> np.ndarray | str:
        try:
            return work(photograph)
        except FunctionError:
            raise
        except ExplorerError as error:
            return str(error)

    outcomes = list(tracked(mapper(attempt, photographs), "Reading photographs", len(photographs), progress))
    problems = {place: outcome for place, outcome in enumerate(outcomes) if isinstance(outcome, str)}
    return {place: outcome for place, outcome in enumerate(outcomes) if place not in problems}, problems


@explained_os_errors()
def measure(paths: Iterable[str | Path], progress: Progress = silent, *, detector: str | None = None) -> pd.DataFrame:
    """A row for each file that is given, or lies in a folder or zip. One that cannot be measured has a `problem`."""
    with ExitStack() as stack:
        files: list[File] = []
        for path in [paths] if isinstance(paths, str | Path) else paths:
            files += stack.enter_context(files_in(user_path(path), whole_paths=True))
        if not files:
            raise ExplorerError("No photographs were given.")
        finder, estimator, quality = load_detector(detector), AttributeEstimator(parallel=True), Quality(parallel=True)

        def estimates(file: File) -> np.ndarray:
            if problem := why_no_picture(file):
                raise ExplorerError(problem)
            crop = align(*face_in(file.read(), file.name, finder))
            return np.append(estimator.read(crop), quality.assess(crop)[0])

        done, problems = each_face(files, estimates, progress)
    rows = [(as_cell(file.name), as_cell(problems.get(place, ""))) for place, file in enumerate(files)]
    table = pd.DataFrame(rows, columns=["file", "problem"])
    if done:
        values = np.stack(list(done.values()))
        table = table.join(describe(values[:, :-1]).assign(quality=values[:, -1]).round(3).set_axis(list(done)))
    return table.reindex(columns=MEASURED_COLUMNS)


@explained_os_errors()
def compare(
    first: str | Path, second: str | Path, recognizer: NamedRecognizer | None = None, *, detector: str | None = None
) -> Comparison:
    """The cosine similarity of the main face in each picture."""
    finder, model = load_detector(detector), load_recognizer(recognizer)
    one, other = (embedding_of(model, finder, on_disk(user_path(path))) for path in (first, second))
    return Comparison(float(one @ other), model.name)
