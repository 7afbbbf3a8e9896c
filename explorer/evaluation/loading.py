"""Makes systems of whatever a user names: models, functions, and files of scores or embeddings."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from explorer.core.files import sha256, user_path
from explorer.core.text import safe_name
from explorer.evaluation.intervals import UNBOUNDED
from explorer.evaluation.score_files import PYEER_FILES
from explorer.evaluation.systems import EmbeddingFile, ScoreFile, System
from explorer.models.recognition.function import Function
from explorer.models.recognition.loading import NamedRecognizer, load_recognizer, load_recorded
from explorer.models.recognition.recognizer import Recognizer

Named = NamedRecognizer | ScoreFile | EmbeddingFile
GIVEN_FACES = "It was given aligned faces, so no detector of its own ran, and failures to detect were not measured."
GIVEN_PICTURES = "It was given whole pictures, so its failures include any to detect a face."
IMPORTED = "Whether a detector ran is not known here: a failure is whatever its file leaves out or marks as failed."


def _of_file(file: ScoreFile | EmbeddingFile) -> System:
    path = user_path(file.path)
    if path.is_dir():
        digests = "".join(sha256(path / name) for name in PYEER_FILES)
        name, digest = path.resolve().name, hashlib.sha256(digests.encode()).hexdigest()
    else:
        name, digest = path.stem, sha256(path)
    system = System(safe_name(name), digest, replace(file, path=path), "Cosines of imported embeddings.", IMPORTED)
    if isinstance(file, ScoreFile):
        origin = "Imported distances, negated so that higher is more alike." if file.distances else "Imported scores."
        system.origin, system.bounds = origin, UNBOUNDED
    return system


def _of_model(model: Recognizer) -> System:
    colour, scale = model.preprocessing
    origin = f"Cosines of aligned faces, given as {colour.upper()} on the scale {scale}."
    return System(model.name, model.sha256, model, origin, GIVEN_FACES)


def _system(named: Named) -> System:
    if isinstance(named, ScoreFile | EmbeddingFile):
        return _of_file(named)
    if isinstance(loaded := load_recognizer(named, parallel=True), Recognizer):
        return _of_model(loaded)
    detection = GIVEN_PICTURES if isinstance(named, Function) and not named.aligned else GIVEN_FACES
    return System(loaded.name, "", loaded, "Cosines of a Python function's embeddings.", detection)


def recalled(records: Iterable[dict[str, str]]) -> list[Recognizer]:
    """The models that were last used; else the default."""
    return [load_recorded(record, parallel=True) for record in records] or [load_recognizer(parallel=True)]


def records_of(systems: Iterable[System]) -> list[dict[str, str]]:
    """A function cannot be loaded again, a file may not fit the next subjects, and a fallback is no choice."""
    return [record for system in systems if (record := getattr(system.source, "record", None))]


def load_systems(named: Named | Sequence[Named], usual: Callable[[], list[Recognizer]]) -> list[System]:
    """Those named, or else the `usual` ones: each once, and under a name of its own."""
    named = named if isinstance(named, Sequence) and not isinstance(named, str) else [named]
    found = list(map(_system, named)) or map(_of_model, usual())
    systems = list({getattr(each.source, "fingerprint", "") or each: each for each in found}.values())
    # Names become file names, whose case may not count.
    for tell_apart in (lambda index: systems[index].sha256[:8], lambda index: str(index + 1)):
        names = [system.name.lower() for system in systems]
        for index, system in enumerate(systems):
            if names.count(names[index]) > 1 and tell_apart(index):
                system.name += f"-{tell_apart(index)}"
    return systems
