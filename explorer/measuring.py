"""What can be done with photographs: measure them, compare them, and look for them in a data set."""

import re
from collections.abc import Callable, Iterable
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
from explorer.models.locator import Locator
from explorer.models.meter import Meter
from explorer.models.quality import Quality
from explorer.models.recognizer import Recognizer, load_recognizer
from explorer.models.runtime import parallel_map
from explorer.photographs import aligned_face, list_photographs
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


def _as_cell(path: Path) -> str:
    """The same path, spelt so that no spreadsheet takes it for a formula."""
    return re.sub(r"^(?=[=+\-@\t\r])", "./", str(path))


def _each_face(
    files: list[Path], work: Callable[[np.ndarray], np.ndarray], progress: Progress
) -> tuple[dict[Path, np.ndarray], dict[Path, str]]:
    """What `work` makes of each file's aligned face, and the reason for each file that has none."""
    locator = Locator(parallel=True)

    def attempt(path: Path) -> np.ndarray | str:
        try:
            with explained_os_errors():
                return work(aligned_face(path, locator))
        except ExplorerError as error:
            return str(error)

    outcomes = dict(
        zip(
            files,
            tracked(parallel_map(attempt, files), "Reading photographs", len(files), progress),
            strict=True,
        )
    )
    done = {path: outcome for path, outcome in outcomes.items() if not isinstance(outcome, str)}
    problems = {path: outcome for path, outcome in outcomes.items() if isinstance(outcome, str)}
    if not done:
        raise ExplorerError(next(iter(problems.values()), "No photographs were given."))
    return done, problems


@explained_os_errors()
def measure(paths: Iterable[str | Path], progress: Progress = silent) -> pd.DataFrame:
    """A row for each picture in the files and folders. One that cannot be measured has a `problem`."""
    files = list_photographs(map(Path, [paths] if isinstance(paths, str | Path) else paths))
    meter, quality = Meter(parallel=True), Quality(parallel=True)
    done, problems = _each_face(files, lambda crop: np.append(meter.read(crop), quality.assess(crop)[0]), progress)
    values = np.stack(list(done.values()))
    table = describe(values[:, :-1]).assign(quality=values[:, -1]).round(3).set_axis(list(done)).reindex(files)
    table = table.assign(file=list(map(_as_cell, files)), problem=[problems.get(path, "") for path in files])
    return table[MEASURED_COLUMNS].reset_index(drop=True)


@explained_os_errors()
def compare(first: str | Path, second: str | Path, recognizer: str | None = None) -> Comparison:
    """The cosine similarity of the largest face in each picture."""
    locator = Locator()
    crops = [aligned_face(Path(path), locator) for path in (first, second)]
    model = load_recognizer(recognizer)
    return Comparison(float(model.embed(crops[0]) @ model.embed(crops[1])), model.name)


@explained_os_errors()
def leakage(
    folder: str | Path, photographs: str | Path, recognizer: str | None = None, progress: Progress = silent
) -> Leakage:
    """The closest photographs to each reference, beside how close different real people come.

    Photographs in one subfolder are one person's. Those that lie loose are each someone else's.
    """
    data_set, root = DataSetFolder(folder), Path(photographs)
    parts = data_set.metadata_parts(["subject", "age_group", "variation", *PICTURE_COLUMNS])
    references = pd.concat(part[part["variation"] == REFERENCE] for part in parts)
    files = list_photographs([root])
    model = choose_sources(data_set, [recognizer] if recognizer else [])[0]
    assert isinstance(model, Recognizer)
    done, problems = _each_face(files, model.embed, progress)
    people = pd.factorize(np.array([str(path if path.parent == root else path.parent) for path in done]))[0]
    if people.max() == 0:
        raise ExplorerError(f"{root} needs photographs of at least two people: loose, or in a subfolder for each.")
    real = np.stack(list(done.values()))
    real_nearest = nearest_strangers(real, people)
    synthetic = embed_pictures(data_set, model, references)
    # The benchmark counts these as failures. Here they would pass for faces that resemble nobody.
    if not synthetic.any(axis=1).all():
        raise ExplorerError(f"The recogniser {model.name} gave an empty or invalid embedding.")
    nearest = nearest_photographs(references, synthetic, list(map(_as_cell, done)), real, real_nearest)
    return Leakage(nearest.assign(recognizer=model.name), real_nearest, list(problems.values()))
