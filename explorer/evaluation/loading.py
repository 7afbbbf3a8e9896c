"""Makes systems of whatever a user names: models, functions, and files of scores or embeddings."""

import hashlib
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from explorer.core.errors import ExplorerError, check_choice
from explorer.core.files import sha256, user_path
from explorer.core.text import safe_name
from explorer.evaluation.cohorts.embedding_files import holds_embeddings
from explorer.evaluation.intervals import UNBOUNDED
from explorer.evaluation.score_files import PYEER_FILES
from explorer.evaluation.systems import COSINES, EmbeddingFile, ScoreFile, System
from explorer.models.recognition import iresnet
from explorer.models.recognition.function import Function
from explorer.models.recognition.loading import NamedRecognizer, load_recognizer, load_recorded
from explorer.models.recognition.recognizer import Recognizer

Named = NamedRecognizer | ScoreFile | EmbeddingFile
Thresholds = float | Mapping[str, float] | None
"""One for every system, or one for each by its name."""
GIVEN_FACES = "It was given aligned faces, so no detector of its own ran, and failures to detect were not measured."
GIVEN_PICTURES = "It was given whole pictures, so its failures include any to detect a face."
IMPORTED = "Whether a detector ran is not known here: a failure is whatever its file leaves out or marks as failed."


def split_name(named: str | Path) -> tuple[str, str]:
    """`v2=new.onnx` gives the system a name of the user's own, unless it is the name of a file."""
    match = re.fullmatch(r"(\w[\w. -]*)=(.+)", str(named))
    return (match[1], match[2]) if match and not Path(str(named).partition(":")[0]).exists() else ("", str(named))


def of_any_kind(named: Named, distances: bool = False) -> Named:
    """A path may be a model's, or that of embeddings or of scores, which its content tells apart."""
    if not isinstance(named, str | Path):
        return named
    path = user_path(split_name(named)[1])
    is_file = path.is_file() and path.suffix.lower() not in (".onnx", *iresnet.SUFFIXES)
    if is_file and holds_embeddings(path):
        return EmbeddingFile(named)
    return ScoreFile(named, distances) if is_file or all((path / name).is_file() for name in PYEER_FILES) else named


def _of_file(file: ScoreFile | EmbeddingFile) -> System:
    own_name, place = split_name(file.path)
    path, file = user_path(place), replace(file, name=file.name or own_name)
    if path.is_dir():
        digests = "".join(sha256(path / name) for name in PYEER_FILES)
        name, digest = path.resolve().name, hashlib.sha256(digests.encode()).hexdigest()
    else:
        name, digest = path.stem, sha256(path)
    system = System(
        safe_name(file.name or name), digest, replace(file, path=path), "Cosines of imported embeddings.", IMPORTED
    )
    if isinstance(file, ScoreFile):
        origin = "Imported distances, negated so that higher is more alike." if file.distances else "Imported scores."
        system.origin, system.bounds = origin, UNBOUNDED
    return system


def _of_model(model: Recognizer, name: str = "") -> System:
    colour, scale = model.preprocessing
    origin = f"Cosines of aligned faces, given as {colour.upper()} on the scale {scale}."
    return System(safe_name(name) or model.name, model.sha256, model, origin, GIVEN_FACES, finds_faces=False)


def _system(named: Named) -> System:
    if isinstance(named, ScoreFile | EmbeddingFile):
        return _of_file(named)
    if isinstance(named, str | Path):
        name, model = split_name(named)
        return _of_model(load_recognizer(str(user_path(model)) if model[:1] == "~" else model, parallel=True), name)
    loaded, finds_faces = load_recognizer(named), isinstance(named, Function) and not named.aligned
    origin, detection = "Cosines of a Python function's embeddings.", GIVEN_PICTURES if finds_faces else GIVEN_FACES
    return System(loaded.name, "", loaded, origin, detection, finds_faces=finds_faces)


def recalled(records: Iterable[dict[str, str]]) -> list[Recognizer]:
    """The models that were last used; else the default."""
    return [load_recorded(record, parallel=True) for record in records] or [load_recognizer(parallel=True)]


def records_of(systems: Iterable[System]) -> list[dict[str, str]]:
    """A function cannot be loaded again, a file may not fit the next subjects, and a fallback is no choice."""
    return [record for system in systems if (record := getattr(system.source, "record", None))]


def _identity(system: System) -> object:
    """One model under two names of the user's own is two systems, as for comparing two thresholds."""
    model = system.source
    return (model.fingerprint, system.name != model.name and system.name) if isinstance(model, Recognizer) else system


def give_thresholds(systems: list[System], thresholds: Thresholds) -> None:
    """Each is on its system's own scale, on which a distance matches at or below it."""
    if thresholds is None:
        return
    names = [system.name for system in systems]
    by_name = thresholds if isinstance(thresholds, Mapping) else dict.fromkeys(names, thresholds)
    for name in by_name:
        check_choice("system", name, names)
    for system in systems:
        if system.name not in by_name:
            raise ExplorerError(f"{system.name} has no threshold. Give one to every system, or to none.")
        threshold, (lowest, highest) = float(by_name[system.name]), system.bounds
        if not (math.isfinite(threshold) and lowest <= threshold <= highest):
            scale = "a cosine, from -1 to 1" if system.bounds == COSINES else "a finite number"
            raise ExplorerError(f"The threshold of {system.name} should be {scale}, not {threshold:g}.")
        system.threshold = -threshold if getattr(system.source, "distances", False) else threshold


def load_systems(
    named: Named | Sequence[Named], usual: Callable[[], list[Recognizer]] = list, once: bool = True
) -> list[System]:
    """Those named, in order, or else the `usual` ones: each model `once`, and under a name of its own."""
    named = named if isinstance(named, Sequence) and not isinstance(named, str) else [named]
    systems = list(map(_system, named)) or list(map(_of_model, usual()))
    if once:
        systems = list({_identity(each): each for each in systems}.values())
    # Names become file names, whose case may not count.
    for tell_apart in (lambda index: systems[index].sha256[:8], lambda index: str(index + 1)):
        names = [system.name.lower() for system in systems]
        for index, system in enumerate(systems):
            if names.count(names[index]) > 1 and tell_apart(index):
                system.name += f"-{tell_apart(index)}"
    return systems
