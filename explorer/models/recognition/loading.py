"""Makes a recogniser of whatever a user names.

Every one has `name`, `sha256`, `fingerprint`, `record`, `features_of(image, landmarks)` and `map(work, items)`.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, overload

import numpy as np

from explorer.core.errors import ExplorerError, suggestion
from explorer.models import store
from explorer.models.recognition import iresnet
from explorer.models.recognition.function import Function, FunctionRecognizer
from explorer.models.recognition.preprocessing import COLOURS, SCALES, split_stated
from explorer.models.recognition.recognizer import (
    BUILT_IN,
    BUILT_IN_NOTICE,
    DOWNLOADED,
    PACKS,
    PREFERRED,
    Recognizer,
    built_in_path,
)

NamedFunction = Function | Callable[[np.ndarray], Any]
NamedRecognizer = str | Path | NamedFunction
AnyRecognizer = Recognizer | FunctionRecognizer


def _model_file(path: Path) -> Path:
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if file.name[0] != ".")
        graphs = [file for file in files if file.suffix.lower() == ".onnx"]
        checkpoints = [file for file in files if file.suffix.lower() in iresnet.SUFFIXES]
        # An InsightFace pack also holds its detector and attribute models.
        files = [file for file in graphs if file.stem in PACKS.values()] or graphs or checkpoints
        if len(files) != 1:
            raise ExplorerError(f"{path} holds {len(files)} model files. Name the recogniser's own file.")
        return files[0]
    if not path.exists():
        raise ExplorerError(
            f"The recogniser {str(path)!r} is neither a file nor a known name. "
            f"{suggestion(str(path), (BUILT_IN, *DOWNLOADED, *PACKS))} "
            f"A file may be followed by :{', :'.join((*COLOURS, *SCALES))}."
        )
    return path


def _load_model(model: str, parallel: bool) -> Recognizer:
    place, stated = split_stated(model)
    suffix = model.removeprefix(place)
    if place == BUILT_IN:
        path = built_in_path()
    elif place in DOWNLOADED or place in PACKS:
        path = store.fetch(PACKS.get(place, place))
    elif place.startswith("hf://"):
        path = store.fetch_from_hub(place)
    else:
        path = _model_file(Path(place).expanduser()).absolute()
        place = str(path)
    return Recognizer(path, place + suffix, stated, parallel)


def _load_default(parallel: bool) -> Recognizer:
    try:
        return _load_model(PREFERRED, parallel)
    except store.DownloadError as error:
        print(f"{error} Until then {BUILT_IN} is used. {BUILT_IN_NOTICE}", file=sys.stderr)
    fallback = _load_model(BUILT_IN, parallel)
    fallback.is_fallback = True
    return fallback


@overload
def load_recognizer(named: str | Path | None = None, parallel: bool = False) -> Recognizer: ...
@overload
def load_recognizer(named: NamedFunction, parallel: bool = False) -> FunctionRecognizer: ...
def load_recognizer(named: NamedRecognizer | None = None, parallel: bool = False) -> AnyRecognizer:
    """A function; or a known name, a file, a folder or `hf://owner/repo/file`, then any preprocessing (`:bgr:0..1`).

    With none, InsightFace's ArcFace, or the built-in model while that cannot be downloaded.
    A function that fails raises `function.FunctionError`, which a handler that skips bad pictures must let through.
    """
    if named is None:
        return _load_default(parallel)
    if isinstance(named, str | Path):
        return _load_model(str(named), parallel)
    return FunctionRecognizer(named if isinstance(named, Function) else Function(named))


def load_recorded(record: dict[str, str], parallel: bool = False) -> Recognizer:
    """The very model that was used before, or a refusal."""
    recognizer = load_recognizer(record["source"], parallel)
    if recognizer.sha256 != record["sha256"]:
        raise ExplorerError(
            f"The recogniser {record['source']} has changed since it was last used here. "
            "Name it with --recognizer to use it as it is now."
        )
    return recognizer
