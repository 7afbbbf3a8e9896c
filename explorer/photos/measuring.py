"""What can be done with photographs: measure them, compare them, and look for them in a data set."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from explorer.core.errors import ExplorerError, explained_os_errors
from explorer.core.parallel import parallel_map
from explorer.core.progress import Progress, silent, tracked
from explorer.core.text import as_cell
from explorer.models.analysis.alignment import align
from explorer.models.analysis.attribute_estimator import AttributeEstimator
from explorer.models.analysis.attributes import describe
from explorer.models.analysis.face_detector import Detector, load_detector
from explorer.models.recognition.quality import Quality
from explorer.models.recognition.recognizer import load_recognizer
from explorer.photos.reading import File, face_in, on_disk, photographs_in

MEASURED_COLUMNS = [
    "file",
    "age",
    "gender",
    "race",
    "yaw",
    "pitch",
    "smile",
    "light",
    "quality",
    "race_confidence",
    "problem",
]


class Comparison(NamedTuple):
    similarity: float
    recognizer: str


def _crop(file: File, detector: Detector) -> np.ndarray:
    return align(*face_in(file.read(), file.name, detector))


def each_face(
    paths: Iterable[str | Path], work: Callable[[np.ndarray], np.ndarray], detector: str | None, progress: Progress
) -> dict[str, np.ndarray | str]:
    """What `work` makes of each picture's aligned face, or the reason that it has none."""
    with ExitStack() as stack:
        files = [file for path in paths for file in stack.enter_context(photographs_in(Path(path)))]
        finder = load_detector(detector)

        def attempt(file: File) -> tuple[str, np.ndarray | str]:
            try:
                return file.name, work(_crop(file, finder))
            except ExplorerError as error:
                return file.name, str(error)

        outcomes = dict(tracked(parallel_map(attempt, files), "Reading photographs", len(files), progress))
    if all(isinstance(outcome, str) for outcome in outcomes.values()):
        raise ExplorerError(next(iter(outcomes.values()), "No photographs were given."))
    return outcomes


def split_outcomes(outcomes: dict[str, np.ndarray | str]) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    done = {name: outcome for name, outcome in outcomes.items() if not isinstance(outcome, str)}
    return done, {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, str)}


@explained_os_errors()
def measure(paths: Iterable[str | Path], progress: Progress = silent, *, detector: str | None = None) -> pd.DataFrame:
    """A row for each picture in the files, folders and zips. One that cannot be measured has a `problem`."""
    paths = [paths] if isinstance(paths, str | Path) else paths
    estimator, quality = AttributeEstimator(parallel=True), Quality(parallel=True)
    files = each_face(paths, lambda crop: np.append(estimator.read(crop), quality.assess(crop)[0]), detector, progress)
    done, problems = split_outcomes(files)
    values = np.stack(list(done.values()))
    table = describe(values[:, :-1]).assign(quality=values[:, -1]).round(3).set_axis(list(done)).reindex(list(files))
    table = table.assign(file=list(map(as_cell, files)), problem=[as_cell(problems.get(name, "")) for name in files])
    return table[MEASURED_COLUMNS].reset_index(drop=True)


@explained_os_errors()
def compare(
    first: str | Path, second: str | Path, recognizer: str | None = None, *, detector: str | None = None
) -> Comparison:
    """The cosine similarity of the main face in each picture."""
    finder = load_detector(detector)
    crops = [_crop(on_disk(Path(path)), finder) for path in (first, second)]
    model = load_recognizer(recognizer)
    return Comparison(float(model.embed(crops[0]) @ model.embed(crops[1])), model.name)
