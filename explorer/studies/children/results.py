"""The benchmark's tables, for all the systems of one run."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from explorer.core.groups import ADULT, POOLED
from explorer.core.progress import Progress
from explorer.evaluation.systems import System
from explorer.studies.children.differences import differences
from explorer.studies.children.evaluation import Evaluation, Group
from explorer.studies.children.findings import findings
from explorer.studies.children.pairs import Pairs
from explorer.studies.children.plausibility import alike_warnings

TABLES = ("metrics", "deployment", "fairness", "between_groups", "variations", "correlations", "examples")
# A row of these holds a whole curve.
CURVES = {"det": ["fmr", "fnmr"], "distributions": ["score", "density"]}


@dataclass(frozen=True)
class Results:
    pairs: Pairs
    systems: list[System]
    tables: dict[str, pd.DataFrame]
    """Each is written as a CSV file of its name."""
    shown_point: str
    """Where the deployment view's threshold is set on the adults."""
    pair_scores: dict[str, pd.DataFrame]
    """For each system, the same non-mated pairs' scores at each age."""

    def of(self, table: str, **wanted: str) -> pd.DataFrame:
        rows = self.tables[table]
        return rows if rows.empty else rows[(rows[list(wanted)] == list(wanted.values())).all(axis=1)]


def _check(evaluation: Evaluation) -> None:
    system, adults = evaluation.system, evaluation.estimates[Group(ADULT)]
    if system.gives_cosines:
        system.warnings += alike_warnings(system.name, adults["non_mated_mean"].value)
    whole = next(row for row in evaluation.tables["metrics"] if all(row[name] == POOLED for name in Group._fields))
    if failed := whole["mated_failed"] + whole["non_mated_failed"]:
        system.warnings.append(
            f"{system.name} failed on {whole['failed_pictures']:,} pictures and {failed:,} comparisons. "
            "Each such comparison counts as a non-match."
        )


def evaluate(systems: list[System], pairs: Pairs, progress: Progress) -> Results:
    evaluations = [Evaluation(system, pairs, progress) for system in systems]
    for evaluation in evaluations:
        _check(evaluation)
    tables = {
        name: pd.DataFrame([row for each in evaluations for row in each.tables[name]]) for name in (*TABLES, *CURVES)
    }
    for name, columns in CURVES.items():
        if not tables[name].empty:
            tables[name] = tables[name].explode(columns, ignore_index=True).astype(dict.fromkeys(columns, float))
    tables["differences"] = pd.DataFrame(differences(evaluations))
    tables["findings"] = pd.DataFrame([row for each in evaluations for row in findings(each)])
    if own := {system.name: system.quality for system in systems if system.quality is not None}:
        names = pairs.cohort.file_names
        ages = np.repeat(pairs.cohort.ages, pairs.cohort.an_age)
        tables["quality"] = pd.concat(
            pd.DataFrame({"recognizer": name, "file_name": names, "age_group": ages, "quality": values})
            for name, values in own.items()
        )
    pair_scores = {each.system.name: each.correlations.scores for each in evaluations}
    return Results(pairs, systems, tables, evaluations[0].shown_point, pair_scores)
