"""Runs the study from photographs to report. Run again, it resumes."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from explorer.ageing import sources
from explorer.ageing.agers import Ager, LatentAger, SamAger
from explorer.ageing.evaluation import Evaluation, evaluate, identity
from explorer.ageing.findings import LITTLE, enrolment, findings
from explorer.ageing.folder import AGES, PICTURES, StudyFolder
from explorer.ageing.pairs import all_series
from explorer.ageing.portraits import AGED, SKIPPED, Darkroom, Outcome, without_copies
from explorer.benchmark.metrics import FNMRS, RATES
from explorer.dataset.recipe import MOST_SUBJECTS
from explorer.editor import Editor
from explorer.errors import ExplorerError, explained_os_errors
from explorer.files import as_cell, table_text
from explorer.models.detector import load_detector
from explorer.models.recognizer import BUILT_IN, BUILT_IN_NOTICE, Recognizer, load_recognizer, load_recorded
from explorer.models.runtime import parallel_map
from explorer.progress import Progress, silent, tracked

SELECTED = (20, 30)
PHOTOGRAPH_COLUMNS = ["file", "person", "age", "age_from", "gender", "race", "status", "pictures", "problem"]
ESTIMATED = (*RATES, "fmr", "fnmr", "added_fnmr", "mated_mean", "non_mated_mean")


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


def _photographs(outcomes: list[Outcome], ages: tuple[int, int]) -> pd.DataFrame:
    table = pd.DataFrame([outcome.row for outcome in outcomes], columns=PHOTOGRAPH_COLUMNS)
    if (table["status"] == SKIPPED).all():
        raise ExplorerError(f"None of the {len(table):,} photographs could be used. {table['problem'].iloc[0]}")
    if not (table["status"] == AGED).any():
        found = f"{table['age'].min():g} to {table['age'].max():g}"
        raise ExplorerError(
            f"No photograph is of someone aged {ages[0]} to {ages[1]}: they are {found}. Choose other ages."
        )
    # A person belongs to one group, whatever the meter makes of one picture.
    for column in ("gender", "race"):
        commonest = table.value_counts(["person", column]).reset_index().drop_duplicates("person")
        table[column] = table["person"].map(commonest.set_index("person")[column])
    return table


def _embeddings(outcomes: list[Outcome], recognizer: int) -> np.ndarray:
    """[photographs, pictures, values], with NaN for a picture that was not made."""
    found = {row: outcome.embeddings[recognizer] for row, outcome in enumerate(outcomes) if outcome.embeddings}
    whole = np.full((len(outcomes), len(PICTURES), next(iter(found.values())).shape[1]), np.nan, np.float32)
    for row, values in found.items():
        whole[row, : len(values)] = values
    return whole


def _picture_rows(name: str, outcomes: list[Outcome], similarities: np.ndarray) -> Iterator[dict[str, Any]]:
    for outcome, scores in zip(outcomes, similarities, strict=True):
        if outcome.measured_ages is not None:
            row = outcome.row
            for picture, age, measured, score in zip(
                PICTURES, (row["age"], row["age"], *AGES), outcome.measured_ages, scores, strict=True
            ):
                yield {"file_name": f"pictures/{row['pictures']}/{picture}.png", "file": row["file"]} | {
                    "asked_age": age,
                    "years": age - row["age"],
                    "measured_age": round(float(measured), 1),
                    "recognizer": name,
                    "similarity": score,
                }


def _in_words(evaluation: Evaluation, lasts: dict[str, Any]) -> str:
    rule = f"FMR {float(FNMRS[evaluation.rule]) * 100:g}%" if evaluation.rule in FNMRS else "equal error rates"
    text = f"{evaluation.recognizer}: the threshold is {evaluation.threshold:.3f}, for {rule} on the originals."
    if not lasts:
        return f"{text} There are too few people to say when to enrol again."
    added = f"{lasts['tolerance'] * 100:g} points to the FNMR"
    span = f"The intervals allow {lasts['years_low']} to {lasts['years_high']} years."
    if lasts["years"] == lasts["longest_tested"]:
        return f"{text} No interval of up to {lasts['years']} years adds more than {added}. {span}"
    when = f"after {lasts['years']} years" if lasts["years"] else "within 10 years"
    return f"{text} Enrol again {when}: the next decade adds more than {added}. {span}"


def _results(
    outcomes: list[Outcome], photographs: pd.DataFrame, names: list[str], tolerance: float, progress: Progress
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    curves, summary = list(all_series(photographs)), []
    rows: dict[str, list] = {
        name: [] for name in ("pictures", "identity", "roc", "distributions", "findings", "enrolment", "metrics")
    }
    for number, name in tracked(enumerate(names), "Scoring", len(names), progress):
        embeddings = _embeddings(outcomes, number)
        similarities = np.vecdot(embeddings, embeddings[:, :1])
        rows["pictures"] += _picture_rows(name, outcomes, similarities)
        rows["identity"] += identity(name, similarities, photographs, curves)
        if curves[0].genuine.size and curves[0].impostors.size:
            evaluation = evaluate(name, embeddings, photographs, curves)
            lasts = enrolment(evaluation, tolerance)
            for table, found in (
                evaluation.tables | {"findings": findings(evaluation), "enrolment": filter(None, [lasts])}
            ).items():
                rows[table] += found
            summary.append(_in_words(evaluation, lasts))
    tables = {"photographs": photographs} | {name: pd.DataFrame(found) for name, found in rows.items() if found}
    if "metrics" in tables:
        absent = [column for name in ESTIMATED for column in (name, f"{name}_low", f"{name}_high")]
        tables["metrics"] = tables["metrics"].reindex(columns=list(dict.fromkeys([*tables["metrics"], *absent])))
    lacking = "There are no error rates: they need two people, and two photographs of one of them, in the chosen ages."
    return tables, summary or [lacking]


def _write(folder: StudyFolder, tables: dict[str, pd.DataFrame], files: dict[str, bytes | str]) -> None:
    for name, table in tables.items():
        typed = {
            column: table[column].map(as_cell, na_action="ignore")
            for column in ("file", "person", "problem")
            if column in table
        }
        files = {f"{name}.csv": table_text(table.assign(**typed))} | files
    folder.replace_results(files)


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
    from explorer.ageing.report import report_files

    _check(photographs, synthetic, ages, tolerance)
    folder, source = StudyFolder(output), photographs and Path(photographs).expanduser()
    folder.check_place((source and (source.parent if source.suffix.lower() in sources.TABLES else source)) or None)
    with ExitStack() as stack:
        entries = stack.enter_context(sources.photographs(source, Path(labels) if labels else None)) if source else []
        finder = load_detector(detector or folder.manifest.get("detector")) if source else None
        editor = Editor(True, boundaries=boundaries, device=device, generator=generator)
        ager: Ager = SamAger(Path(sam), device) if sam else LatentAger(editor)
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
        studied = parallel_map(Darkroom(folder, editor.camera, finder, ager, models, ages).study, entries)
        outcomes = list(tracked(without_copies(studied), "Ageing", len(entries), progress))
        table, names = _photographs(outcomes, ages), [each.name for each in models]
        tables, summary = _results(outcomes, table, names, tolerance, progress)
        facts = {"summary": summary, "ages": ages, "ager": ager.name, "detector": finder and finder.name}
        notices = [BUILT_IN_NOTICE] * (BUILT_IN in names)
        _write(folder, tables, report_files(folder, tables, progress, notices=notices, **facts))
        folder.keep_only(set(table["pictures"].dropna()))
    return Study(*(tables.get(name, pd.DataFrame()) for name in Study._fields[:-1]), summary)  # type: ignore[call-arg]
