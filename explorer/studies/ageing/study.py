"""Runs the study from photographs to report. Run again, it resumes."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from explorer.core.errors import ExplorerError, explained_os_errors
from explorer.core.parallel import parallel_map
from explorer.core.progress import Progress, silent, tracked
from explorer.dataset.recipe import MOST_SUBJECTS
from explorer.editing.editor import Editor
from explorer.models.analysis.face_detector import load_detector
from explorer.models.recognition.recognizer import BUILT_IN, BUILT_IN_NOTICE, Recognizer, load_recognizer, load_recorded
from explorer.studies.ageing import sources
from explorer.studies.ageing.agers import Ager, LatentAger, SamAger
from explorer.studies.ageing.findings import LITTLE
from explorer.studies.ageing.folder import AGES, StudyFolder
from explorer.studies.ageing.portraits import PortraitPipeline, without_copies
from explorer.studies.ageing.results import photographs_table, results, write_results

SELECTED = (20, 30)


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


def _recognizers(folder: StudyFolder, named: str | Path | Sequence[str | Path]) -> list[Recognizer]:
    found = [load_recognizer(str(each), True) for each in ([named] if isinstance(named, str | Path) else named)]
    found = found or [load_recorded(record, True) for record in folder.manifest.get("recognizers", ())]
    distinct = list({each.fingerprint: each for each in found or [load_recognizer(parallel=True)]}.values())
    names = [each.name for each in distinct]
    for each in distinct:
        each.name += f"-{each.fingerprint[:8]}" * (names.count(each.name) > 1)
    return distinct


@explained_os_errors()
def ageing(
    photographs: str | Path | None,
    output: str | Path,
    recognizers: str | Path | Sequence[str | Path] = (),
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
    from explorer.studies.ageing.report import report_files

    _check(photographs, synthetic, ages, tolerance)
    folder, source = StudyFolder(output), None if photographs is None else Path(photographs).expanduser()
    folder.check_place()
    with ExitStack() as stack:
        entries = stack.enter_context(sources.photographs(source, Path(labels) if labels else None)) if source else []
        finder = load_detector(detector or folder.manifest.get("detector")) if source else None
        editor = Editor(True, boundaries=boundaries, device=device, generator=generator)
        ager: Ager = SamAger(Path(sam), editor.analyzer, device) if sam else LatentAger(editor)
        models = _recognizers(folder, recognizers)
        settings = {
            "photographs": source and source.resolve().name,
            "synthetic": synthetic,
            "seed": seed,
            "ages": list(ages),
        }
        hashes = editor.model_hashes() | ager.hashes | {"detector": finder and finder.sha256, "ager": ager.name}
        stack.enter_context(folder.begun(settings | hashes))
        folder.update_manifest(detector=finder and finder.source, recognizers=[each.record for each in models])
        entries = entries or sources.synthetic_adults(editor, synthetic or 0, seed, ages, progress)
        studied = parallel_map(PortraitPipeline(folder, editor.analyzer, finder, ager, models, ages).study, entries)
        outcomes = list(tracked(without_copies(studied), "Ageing", len(entries), progress))
        table, names = photographs_table(outcomes, ages), [each.name for each in models]
        tables, summary = results(outcomes, table, names, tolerance, progress)
        facts = {"summary": summary, "ages": ages, "ager": ager, "detector": finder and finder.name}
        notices = [BUILT_IN_NOTICE] * (BUILT_IN in names)
        write_results(folder, tables, report_files(folder, tables, progress, notices=notices, **facts))
        folder.keep_only(set(table["pictures"].dropna()))
    metrics, findings = (tables.get(name, pd.DataFrame()) for name in ("metrics", "findings"))
    return Study(table, tables["identity"], metrics, findings, summary)
