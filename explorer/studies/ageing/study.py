"""Runs the study from photographs to report. Run again, it resumes."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from explorer.core.errors import ExplorerError, explained_os_errors
from explorer.core.files import user_path
from explorer.core.progress import Progress, silent, tracked
from explorer.dataset.recipe import MOST_SUBJECTS
from explorer.editing.editor import Editor
from explorer.evaluation.loading import load_systems, recalled, records_of
from explorer.evaluation.results import Results
from explorer.models.analysis.face_detector import load_detector
from explorer.models.recognition.loading import AnyRecognizer, NamedRecognizer
from explorer.photos import collection
from explorer.studies.ageing import sources
from explorer.studies.ageing.agers import LatentAger, SamAger
from explorer.studies.ageing.evaluation import evaluate
from explorer.studies.ageing.findings import CLAIMS, LITTLE, advise
from explorer.studies.ageing.folder import AGES, StudyFolder
from explorer.studies.ageing.portraits import PortraitPipeline
from explorer.studies.ageing.results import evaluation_of, photographs_table

SELECTED = (20, 30)
NO_RATES = "There are no error rates: they need two people, and two photographs of one of them, in the chosen ages."
ONLY_SCORED = "Other models made this study's pictures, so they were scored as they are, and nobody new was aged."


class Study(NamedTuple):
    """The tables of the same names. `metrics` and `findings` are empty where there were no pairs to compare."""

    photographs: pd.DataFrame
    identity: pd.DataFrame
    metrics: pd.DataFrame
    findings: pd.DataFrame
    summary: list[str]


def _check(photographs: object, synthetic: int | None, ages: tuple[int, int], tolerance: float) -> None:
    if (photographs is None) == (synthetic is None):
        raise ExplorerError("Give either photographs or a number of synthetic adults.")
    if synthetic is not None and not 2 <= synthetic <= MOST_SUBJECTS:
        raise ExplorerError(f"The number of synthetic adults must be between 2 and {MOST_SUBJECTS:,}, not {synthetic}.")
    if not AGES[0] <= ages[0] <= ages[1] <= AGES[-1]:
        raise ExplorerError(
            f"The ages must rise, and lie between {AGES[0]} and {AGES[-1]}, not {ages[0]} to {ages[1]}."
        )
    if not 0 < tolerance < 1:
        raise ExplorerError(f"The tolerance is a fraction between 0 and 1, such as {LITTLE}, not {tolerance:g}.")


@explained_os_errors()
def ageing(
    photographs: str | Path | None,
    output: str | Path,
    recognizers: NamedRecognizer | Sequence[NamedRecognizer] = (),
    progress: Progress = silent,
    *,
    ages: tuple[int, int] = SELECTED,
    labels: str | Path | None = None,
    synthetic: int | None = None,
    seed: int = 0,
    detector: str | Path | None = None,
    sam: str | Path | None = None,
    tolerance: float = LITTLE,
    generator: str | Path | None = None,
    boundaries: str | Path | None = None,
    device: str = "auto",
) -> Study:
    """Age each photograph of someone within `ages` to 20, 30, … 80, and measure what that does to recognition.

    `photographs` is a folder, a zip or a CSV file; or None, with a number of `synthetic` adults.
    """
    # Matplotlib is slow to load.
    from explorer.studies.ageing.report import write_report

    _check(photographs, synthetic, ages, tolerance)
    folder, source = StudyFolder(output), None if photographs is None else user_path(photographs)
    folder.check_place()
    with ExitStack() as stack:
        entries = stack.enter_context(collection.photographs(source, labels, skip_loose=True)) if source else []
        finder = load_detector(detector or folder.manifest.get("detector")) if source else None
        editor = Editor(True, boundaries=boundaries, device=device, generator=generator)
        ager = SamAger(user_path(sam), editor.analyzer, device) if sam else LatentAger(editor)
        systems = load_systems(recognizers, lambda: recalled(folder.manifest.get("recognizers", ())))
        if not all(isinstance(each.source, AnyRecognizer) for each in systems):
            raise ExplorerError("The ageing study makes its own pictures, so it takes models and functions, not files.")
        origin = source and source.resolve().name
        settings = {"photographs": origin, "synthetic": synthetic, "seed": seed, "ages": list(ages)}
        hashes = editor.model_hashes() | ager.hashes | {"detector": finder and finder.sha256, "ager": ager.name}
        may_age = stack.enter_context(folder.begun(settings | hashes))
        records = records_of(systems) or folder.manifest.get("recognizers", [])
        folder.update_manifest(detector=finder and finder.source, recognizers=records)
        if synthetic and may_age:
            entries = sources.synthetic_adults(editor, synthetic, seed, ages, progress)
        elif synthetic:
            entries = sources.stored_adults(folder, folder.aged_photographs())
        pipeline = PortraitPipeline(folder, editor.analyzer, finder, ager if may_age else None, ages)
        studied = pipeline.study(entries, [each.source for each in systems])
        outcomes = list(tracked(studied, "Ageing", len(entries), progress))
        table = photographs_table(outcomes, ages)
        evaluations = [evaluation_of(system, number, outcomes, table) for number, system in enumerate(systems)]
        evaluate(evaluations, table, progress)
        headlines = {each.system: advise(each, tolerance) for each in evaluations if each.set_at}
        summary = [f"{system.name}: {text}" for system, text in headlines.items()] or [NO_RATES]
        summary += [] if may_age else [ONLY_SCORED]
        results = Results(evaluations, CLAIMS if headlines else ())
        facts = {"summary": summary, "ages": ages, "ager": ager, "detector": finder and finder.name}
        write_report(folder, results, table, progress, headlines=headlines, **facts)
        folder.keep_only(set(table["pictures"].dropna()))
    summary += [warning for system in systems for warning in system.warnings]
    return Study(table, results.of("identity"), results.of("metrics"), results.of("findings"), summary)
