"""Turns the photographs' outcomes into the study's tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from explorer.core.errors import ExplorerError
from explorer.core.files import table_text
from explorer.core.progress import Progress, tracked
from explorer.core.text import as_cell
from explorer.evaluation.metrics import FNMRS, RATES
from explorer.studies.ageing.evaluation import Evaluation, evaluate, identity
from explorer.studies.ageing.findings import enrolment, findings
from explorer.studies.ageing.folder import AGES, PICTURES, StudyFolder
from explorer.studies.ageing.pairs import all_series
from explorer.studies.ageing.portraits import AGED, SKIPPED, Outcome

PHOTOGRAPH_COLUMNS = ["file", "person", "age", "age_from", "gender", "race", "status", "pictures", "problem"]
ESTIMATED = (*RATES, "fmr", "fnmr", "added_fnmr", "mated_mean", "non_mated_mean")


def photographs_table(outcomes: list[Outcome], ages: tuple[int, int]) -> pd.DataFrame:
    table = pd.DataFrame([outcome.row for outcome in outcomes], columns=PHOTOGRAPH_COLUMNS)
    if (table["status"] == SKIPPED).all():
        raise ExplorerError(f"None of the {len(table):,} photographs could be used. {table['problem'].iloc[0]}")
    if not (table["status"] == AGED).any():
        found = f"{table['age'].min():g} to {table['age'].max():g}"
        raise ExplorerError(
            f"No photograph is of someone aged {ages[0]} to {ages[1]}: they are {found}. Choose other ages."
        )
    # A person belongs to one group, whatever the attribute estimator makes of one picture.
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


def results(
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
        if curves[0].mated_pairs.size and curves[0].non_mated_pairs.size:
            evaluation = evaluate(name, embeddings, photographs, curves)
            lasts = enrolment(evaluation, tolerance)
            rows["findings"] += findings(evaluation)
            rows["enrolment"] += [lasts] if lasts else []
            for table, found in evaluation.tables.items():
                rows[table] += found
            summary.append(_in_words(evaluation, lasts))
    tables = {"photographs": photographs} | {name: pd.DataFrame(found) for name, found in rows.items() if found}
    if "metrics" in tables:
        absent = [column for name in ESTIMATED for column in (name, f"{name}_low", f"{name}_high")]
        tables["metrics"] = tables["metrics"].reindex(columns=list(dict.fromkeys([*tables["metrics"], *absent])))
    lacking = "There are no error rates: they need two people, and two photographs of one of them, in the chosen ages."
    return tables, summary or [lacking]


def write_results(folder: StudyFolder, tables: dict[str, pd.DataFrame], files: dict[str, bytes | str]) -> None:
    for name, table in tables.items():
        typed = {
            column: table[column].map(as_cell, na_action="ignore")
            for column in ("file", "person", "problem")
            if column in table
        }
        files = {f"{name}.csv": table_text(table.assign(**typed))} | files
    folder.replace_results(files)
