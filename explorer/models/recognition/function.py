"""A user's Python function as a recogniser."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from explorer.core.errors import ExplorerError
from explorer.core.text import safe_name
from explorer.models.analysis.alignment import align
from explorer.models.recognition.recognizer import if_valid


@dataclass(frozen=True)
class Function:
    """A recogniser of your own. `embed` takes RGB bytes and returns an embedding, or None where it finds no face.

    It is given the 112 px ArcFace crop if `aligned`, and else the whole picture.
    """

    embed: Callable[[np.ndarray], Any]
    name: str = ""
    aligned: bool = True


class FunctionError(ExplorerError):
    """The function is at fault and not the picture, so a handler that skips bad pictures must let this through."""


class FunctionRecognizer:
    """It has no hash to be cached by, and cannot be loaded again."""

    sha256 = fingerprint = ""
    record = None
    # In the calling thread, because the function may not be safe to call from others.
    map = staticmethod(map)

    def __init__(self, function: Function) -> None:
        if not callable(function.embed):
            raise ExplorerError(f"A recogniser is a name, a path or a function, and not {function.embed!r}.")
        own_name = getattr(function.embed, "__name__", type(function.embed).__name__).strip("<>")
        self.name, self._function, self._size = safe_name(function.name or own_name), function, 0

    def features_of(self, image: np.ndarray, landmarks: np.ndarray) -> np.ndarray | None:
        given = align(image, landmarks) if self._function.aligned else image.copy()
        try:
            returned = self._function.embed(given)
        except Exception as error:
            raise FunctionError(f"The recogniser {self.name} raised {error!r}.") from error
        return None if returned is None else if_valid(self._as_row(returned))

    def _as_row(self, returned: Any) -> np.ndarray:
        refusal = f"The recogniser {self.name} returned {{}}. An embedding is one row of numbers, always of one length."
        try:
            # A torch tensor may have gradients, lie on a GPU, or be of a type that NumPy lacks.
            numbers = returned.detach().cpu().float().numpy() if hasattr(returned, "detach") else returned
            row = np.array(numbers, np.float32).squeeze()
        except (TypeError, ValueError, RuntimeError) as error:
            raise FunctionError(refusal.format(f"a {type(returned).__name__} that is not one of numbers")) from error
        if row.size:
            if row.ndim != 1:
                raise FunctionError(refusal.format(f"an embedding of shape {row.shape}"))
            self._size = self._size or row.size
            if row.size != self._size:
                raise FunctionError(refusal.format(f"an embedding of shape {row.shape} after one of ({self._size},)"))
        return row
