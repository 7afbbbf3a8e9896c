"""Makes a recogniser of whatever a user names.

Every one has `name`, `sha256`, `fingerprint`, `record`, `features_of(image, landmarks)` and `map(work, items)`.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, overload

import numpy as np

from explorer.core.errors import ExplorerError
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


def _load_model(model: str, parallel: bool) -> Recognizer:
    place, stated = split_stated(model)
    if place == BUILT_IN:
        path, source = built_in_path(), place
    else:
        path, source = store.locate(
            "recogniser",
            PACKS.get(place, place),
            (BUILT_IN, *DOWNLOADED, *PACKS),
            (".onnx", *iresnet.SUFFIXES),
            # An InsightFace pack also holds its detector and attribute models.
            preferred=(r".*\.onnx", rf"({'|'.join(PACKS.values())})\.onnx"),
            advice=f" A file may be followed by :{', :'.join((*COLOURS, *SCALES))}.",
        )
    return Recognizer(path, source + model.removeprefix(place), stated, parallel)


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
    """The very model that was used before, or a refusal. Of the built-in one, only this release's is at hand."""
    recognizer = load_recognizer(record["source"], parallel)
    # Version 0.2.2 recorded the hash of the graph's file alone.
    is_same = record["sha256"] in (recognizer.sha256, recognizer.file_sha256)
    if not is_same and record["source"] == BUILT_IN:
        print(f"{BUILT_IN} has been retrained since it was last used here, so its scores change.", file=sys.stderr)
    elif not is_same:
        raise ExplorerError(
            f"The recogniser {record['source']} has changed since it was last used here. "
            "Name it with --recognizer to use it as it is now."
        )
    return recognizer
