"""Makes a system of whatever a user names: a model, a function, or a file of scores or embeddings."""

import hashlib
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from explorer.core.files import sha256, write_versioned_json
from explorer.core.progress import Progress
from explorer.core.text import safe_name
from explorer.dataset.embeddings import RECORD_FORMAT, usual_recognizers
from explorer.dataset.folder import DataSetFolder
from explorer.evaluation.score_files import PYEER_FILES
from explorer.evaluation.systems import System
from explorer.models.recognition.loading import AnyRecognizer, load_recognizer
from explorer.models.recognition.recognizer import Recognizer
from explorer.studies.children.embedding_files import EmbeddingFile, store_file
from explorer.studies.children.embeddings import EmbeddingStore, Function, store_embeddings
from explorer.studies.children.pair_lists import ScoreFile, read_listed_scores
from explorer.studies.children.pairs import Pairs
from explorer.studies.children.plausibility import preprocessing_warnings

Named = str | Path | Function | Callable[[np.ndarray], Any] | ScoreFile | EmbeddingFile
Source = AnyRecognizer | ScoreFile | EmbeddingFile


def _source(named: Named) -> Source:
    if isinstance(named, ScoreFile | EmbeddingFile):
        Path(named.path).stat()
        return named
    return load_recognizer(named, parallel=True)


def choose_sources(folder: DataSetFolder, named: Named | Sequence[Named]) -> list[Source]:
    """Those named; else the models last used on this data set; else the default."""
    named = named if isinstance(named, Sequence) and not isinstance(named, str) else [named]
    sources = list(map(_source, named)) or [*usual_recognizers(folder)]
    return list({each.fingerprint if isinstance(each, Recognizer) else id(each): each for each in sources}.values())


def remember_models(folder: DataSetFolder, sources: list[Source]) -> None:
    """A function cannot be loaded again, and a file no longer fits once a review changes the subjects."""
    if records := [each.record for each in sources if isinstance(each, Recognizer) and each.record]:
        write_versioned_json(folder.recognizers_file, {"recognizers": records}, RECORD_FORMAT)


def _file_identity(path: Path) -> tuple[str, str]:
    if not path.is_dir():
        return safe_name(path.stem), sha256(path)
    return safe_name(path.resolve().name), hashlib.sha256(
        "".join(sha256(path / name) for name in PYEER_FILES).encode()
    ).hexdigest()


def _system(folder: DataSetFolder, pairs: Pairs, source: Source, stack: ExitStack, progress: Progress) -> System:
    if isinstance(source, ScoreFile):
        scorers = read_listed_scores(source, pairs)
        origin = "Imported distances, negated so that higher is more alike." if source.distances else "Imported scores."
        return System(*_file_identity(Path(source.path)), scorers.__getitem__, origin, gives_cosines=False)

    scratch = stack.enter_context(tempfile.TemporaryFile(dir=folder.path))  # noqa: SIM115
    store = EmbeddingStore(
        pairs.cohort, scratch, str(source.path) if isinstance(source, EmbeddingFile) else source.name
    )
    if isinstance(source, EmbeddingFile):
        store_file(source, pairs.cohort, store)
        return System(*_file_identity(Path(source.path)), store.at_age, "Cosines of imported embeddings.")
    store_embeddings(folder, pairs.cohort, source, store, progress)
    if not isinstance(source, Recognizer):
        return System(source.name, "", store.at_age, "Cosines of a Python function's embeddings.")
    colour, scale = source.preprocessing
    return System(
        source.name,
        source.sha256,
        store.at_age,
        f"Cosines of aligned faces, given as {colour.upper()} on the scale {scale}.",
        warnings=preprocessing_warnings(folder, source),
        quality=store.lengths if source.gives_quality else None,
    )


@contextmanager
def open_systems(
    folder: DataSetFolder, pairs: Pairs, sources: list[Source], progress: Progress
) -> Iterator[list[System]]:
    with ExitStack() as stack:
        # Files first, so that a fault in one is named before a model's long work.
        files_first = sorted(sources, key=lambda source: isinstance(source, AnyRecognizer))
        opened = {id(source): _system(folder, pairs, source, stack, progress) for source in files_first}
        systems = [opened[id(source)] for source in sources]
        # Names become file names, whose case may not count.
        for tell_apart in (lambda index: systems[index].sha256[:8], lambda index: str(index + 1)):
            names = [system.name.lower() for system in systems]
            for index, system in enumerate(systems):
                if names.count(names[index]) > 1 and tell_apart(index):
                    system.name += f"-{tell_apart(index)}"
        yield systems
