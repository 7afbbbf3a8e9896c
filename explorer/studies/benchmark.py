"""The `benchmark` command: a finished data set, photographs, or the two side by side."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import pandas as pd

from explorer.core.errors import ExplorerError, explained_os_errors
from explorer.core.files import locked, user_path
from explorer.core.output_folder import OutputFolder
from explorer.core.progress import Progress, silent
from explorer.dataset.embeddings import remember_recognizers, usual_recognizers
from explorer.dataset.folder import MANIFEST, DataSetFolder
from explorer.evaluation.loading import Named, Thresholds, give_thresholds, load_systems, recalled
from explorer.evaluation.search import GALLERY_SIZES, checked_sizes
from explorer.evaluation.systems import EmbeddingFile, ScoreFile, System
from explorer.photos import collection
from explorer.photos.detectors import NamedDetector, load_any_detector
from explorer.studies.children.scorers import chosen_pairs, finished
from explorer.studies.children.study import Extras, score
from explorer.studies.photographs.study import Scoring, score_photographs

RESULTS_MANIFEST = "benchmark.json"


@contextmanager
def _own_folder(path: str | Path, *inputs: Path | None) -> Iterator[OutputFolder]:
    folder = OutputFolder(path, RESULTS_MANIFEST)
    for source in filter(None, inputs):
        top = source.parent if collection.is_table(source) else source
        if folder.path.resolve().is_relative_to(top.resolve()):
            raise ExplorerError(f"{folder.path} lies within {top}, which is only read. Choose a folder outside it.")
    folder.check_free()
    with locked(folder.path, "benchmark"):
        # So that a run that is stopped leaves a folder that the next may use.
        folder.update_manifest()
        yield folder


def _tell(scoring: Scoring) -> None:
    if len(problems := scoring.problems):
        print(f"Photographs with a problem: {len(problems):,}. {problems.iloc[0]}", file=sys.stderr)


def _check_options(source: Path, is_data_set: bool, output: object, **options: object) -> None:
    if not is_data_set and not output:
        raise ExplorerError(
            f"{source} is not a Face Explorer data set: it has no {MANIFEST}. "
            "To test on photographs, name a folder for the results with -o."
        )
    unfit = ["show_faces", *["labels"] * (not options["real"])] if is_data_set else ["pairs", "write", "real"]
    if name := next((name for name in unfit if options[name]), None):
        kind = "a data set" if is_data_set else "photographs"
        raise ExplorerError(f"--{name.replace('_', '-')} does not apply to {source}, which holds {kind}.")


def _check_models(systems: list[System]) -> None:
    if file := next((each for each in systems if isinstance(each.source, ScoreFile | EmbeddingFile)), None):
        raise ExplorerError(
            f"{file.name} is a file, which cannot score photographs too. --real takes models and functions."
        )


@explained_os_errors()
def benchmark(
    folder: str | Path,
    recognizers: Named | Sequence[Named] = (),
    progress: Progress = silent,
    *,
    pairs: str | None = None,
    write: tuple[str, str | Path] | None = None,
    threshold: Thresholds = None,
    output: str | Path | None = None,
    real: str | Path | None = None,
    labels: str | Path | None = None,
    detector: NamedDetector | None = None,
    gallery_sizes: Sequence[int] = GALLERY_SIZES,
    show_faces: bool = False,
) -> pd.DataFrame:
    """Score a finished export again, rendering nothing, or score photographs; and return the metrics.

    With an `output` folder, which photographs need, `folder` is only read. `real` are photographs to set beside
    a data set. `write` is a format and a new folder, in which every system's scores are saved too.
    """
    source, sizes = user_path(folder), checked_sizes(gallery_sizes)
    is_data_set = DataSetFolder(source).exists
    _check_options(
        source, is_data_set, output, pairs=pairs, write=write, real=real, labels=labels, show_faces=show_faces
    )
    photographs = (user_path(real) if real else None) if is_data_set else source
    with ExitStack() as stack:
        listed = partial(collection.photographs, labels_file=labels, for_groups=True, skip_loose=True)
        entries = stack.enter_context(listed(photographs)) if photographs else []
        data_set = finished(source) if is_data_set else None
        systems = load_systems(recognizers, partial(usual_recognizers, data_set) if data_set else partial(recalled, ()))
        give_thresholds(systems, threshold)
        if real:
            _check_models(systems)
        results = stack.enter_context(_own_folder(output, source, photographs)) if output else None
        if data_set and not results:
            stack.enter_context(data_set.locked())
        scoring = photographs and score_photographs(photographs, entries, systems, detector, sizes, progress)
        if scoring:
            _tell(scoring)
        if not data_set:
            # Matplotlib is slow to load.
            from explorer.studies.photographs.report import write_report

            assert scoring and results
            write_report(results, scoring, entries if show_faces else [], progress)
            return scoring.results.tables["metrics"]
        own, pairs = chosen_pairs(data_set, None), chosen_pairs(data_set, pairs)
        finder = None if detector is None else load_any_detector(detector, may_turn=False)
        data_set.scratch = results.work if results else data_set.work
        metrics = score(data_set, systems, pairs, progress, Extras(write, results, finder, sizes, scoring or None))
        if not results:
            remember_recognizers(data_set, systems)
            # With a score file, the pairs are those of the list that it answers, and no choice for the data set.
            data_set.update_manifest(
                pairs=own if any(isinstance(each.source, ScoreFile) for each in systems) else pairs
            )
        return metrics
