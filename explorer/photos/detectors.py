"""A face detector under test, which may be a user's function."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from explorer.core.errors import ExplorerError
from explorer.core.parallel import parallel_map
from explorer.core.text import safe_name
from explorer.models.analysis.face_detector import load_detector, main_face, upright_face
from explorer.models.recognition.function import FunctionError

NamedDetector = str | Path | Callable[[np.ndarray], Any]
Detection = tuple[np.ndarray, np.ndarray]


class AnyDetector(NamedTuple):
    name: str
    sha256: str
    """Empty for a function, whose findings therefore cannot be cached."""
    find: Callable[[np.ndarray, str], Detection]
    """From a picture and its name to the picture and its main face's landmarks. It raises the reason for none."""
    map: Callable


def _faces_of(function: Callable[[np.ndarray], Any], name: str, image: np.ndarray) -> list[np.ndarray]:
    try:
        returned = function(image.copy())
    except Exception as error:
        raise FunctionError(f"The detector {name} raised {error!r}.") from error
    refusal = f"The detector {name} should return five (x, y) landmarks, a list of those, or None."
    try:
        faces = np.array([] if returned is None else returned, float)
    except (TypeError, ValueError, RuntimeError) as error:
        raise FunctionError(refusal) from error
    if faces.size and faces.shape[-2:] != (5, 2):
        raise FunctionError(f"{refusal} It gave the shape {faces.shape}.")
    return [face for face in faces.reshape(-1, 5, 2) if np.isfinite(face).all() and np.ptp(face, axis=0).any()]


def load_any_detector(named: NamedDetector | None, may_turn: bool) -> AnyDetector:
    """Where pictures `may_turn` out to be sideways, a model is tried on each turn. A function never is."""
    faces_in: Callable[[np.ndarray], list[np.ndarray]]

    def find(image: np.ndarray, picture: str) -> Detection:
        return image, main_face(faces_in(image), image, picture)

    if named is None or isinstance(named, str | Path):
        model = load_detector(named)
        faces_in = model.faces_in
        return AnyDetector(model.name, model.sha256, partial(upright_face, model) if may_turn else find, parallel_map)
    if not callable(named):
        raise ExplorerError(f"A detector is a name, a path or a function, and not {named!r}.")
    name = safe_name(getattr(named, "__name__", type(named).__name__).strip("<>"))
    faces_in = partial(_faces_of, named, name)
    # In the calling thread, because the function may not be safe to call from others.
    return AnyDetector(name, "", find, map)


def landmarks_or_none(detector: AnyDetector, image: np.ndarray) -> np.ndarray | None:
    try:
        return detector.find(image, "")[1]
    except FunctionError:
        raise
    except ExplorerError:
        return None
