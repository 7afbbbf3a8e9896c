"""What can be done with photographs: measure them, compare them, and look for them in a data set."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from explorer.benchmark.embeddings import PICTURE_COLUMNS, embed_pictures
from explorer.benchmark.loading import choose_sources
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.leakage import Leakage, nearest_photographs, nearest_strangers
from explorer.dataset.variations import REFERENCE
from explorer.errors import ExplorerError, explained_os_errors
from explorer.files import as_cell
from explorer.models.alignment import align
from explorer.models.detector import Detector, load_detector
from explorer.models.meter import Meter
from explorer.models.quality import Quality
from explorer.models.recognizer import Recognizer, load_recognizer
from explorer.models.runtime import parallel_map
from explorer.photographs import File, face_in, on_disk, photographs_in
from explorer.progress import Progress, silent, tracked
from explorer.readings import describe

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


def _each_face(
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


def _split(outcomes: dict[str, np.ndarray | str]) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    done = {name: outcome for name, outcome in outcomes.items() if not isinstance(outcome, str)}
    return done, {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, str)}


@explained_os_errors()
def measure(paths: Iterable[str | Path], progress: Progress = silent, *, detector: str | None = None) -> pd.DataFrame:
    """A row for each picture in the files, folders and zips. One that cannot be measured has a `problem`."""
    paths = [paths] if isinstance(paths, str | Path) else paths
    meter, quality = Meter(parallel=True), Quality(parallel=True)
    files = _each_face(paths, lambda crop: np.append(meter.read(crop), quality.assess(crop)[0]), detector, progress)
    done, problems = _split(files)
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


@explained_os_errors()
def leakage(
    folder: str | Path,
    photographs: str | Path,
    recognizer: str | None = None,
    progress: Progress = silent,
    *,
    detector: str | None = None,
) -> Leakage:
    """The closest photographs to each reference, beside how close different real people come.

    Photographs in one subfolder are one person's. Those that lie loose are each someone else's.
    """
    data_set, root = DataSetFolder(folder), Path(photographs)
    parts = data_set.metadata_parts(["subject", "age_group", "variation", *PICTURE_COLUMNS])
    references = pd.concat(part[part["variation"] == REFERENCE] for part in parts)
    model = choose_sources(data_set, [recognizer] if recognizer else [])[0]
    assert isinstance(model, Recognizer)
    done, problems = _split(_each_face([root], model.embed, detector, progress))
    people = pd.factorize(np.array([str(path if path.parent == root else path.parent) for path in map(Path, done)]))[0]
    if people.max() == 0:
        raise ExplorerError(f"{root} needs photographs of at least two people: loose, or in a subfolder for each.")
    real = np.stack(list(done.values()))
    real_nearest = nearest_strangers(real, people)
    synthetic = embed_pictures(data_set, model, references)
    # The benchmark counts these as failures. Here they would pass for faces that resemble nobody.
    if not synthetic.any(axis=1).all():
        raise ExplorerError(f"The recogniser {model.name} gave an empty or invalid embedding.")
    nearest = nearest_photographs(references, synthetic, list(map(as_cell, done)), real, real_nearest)
    return Leakage(nearest.assign(recognizer=model.name), real_nearest, list(problems.values()))
