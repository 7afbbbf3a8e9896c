"""Turns the photographs' outcomes into the study's tables."""

import numpy as np
import pandas as pd

from explorer.core.errors import ExplorerError
from explorer.core.text import as_cell
from explorer.evaluation.systems import System
from explorer.studies.ageing.evaluation import AgeingEvaluation
from explorer.studies.ageing.folder import AGES, PICTURES
from explorer.studies.ageing.portraits import AGED, SKIPPED, Outcome

PHOTOGRAPH_COLUMNS = ["file", "person", "age", "age_from", "gender", "race", "status", "pictures", "problem"]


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


def evaluation_of(system: System, number: int, outcomes: list[Outcome], photographs: pd.DataFrame) -> AgeingEvaluation:
    """Of the recogniser of this `number`, with its rows of `pictures.csv`."""
    found = {row: outcome.embeddings[number] for row, outcome in enumerate(outcomes) if outcome.embeddings}
    embeddings = np.zeros((len(outcomes), len(PICTURES), max(each.shape[1] for each in found.values())), np.float32)
    for place, values in found.items():
        embeddings[place, : len(values)] = values
    evaluation = AgeingEvaluation(system, embeddings, photographs)
    for (row, measured, *_), similarities in zip(outcomes, evaluation.similarities, strict=True):
        if measured is not None:
            names = np.array([f"pictures/{row['pictures']}/{picture}.png" for picture in PICTURES])
            asked = np.array([row["age"], row["age"], *AGES])
            ages = {"asked_age": asked, "years": asked - row["age"], "measured_age": measured.astype(float).round(1)}
            labels = {"file_name": names, "file": as_cell(row["file"])}
            evaluation.add("pictures", labels, ages, {"similarity": similarities})
    return evaluation
