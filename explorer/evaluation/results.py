"""The tables of one run, for all of its systems."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from explorer.evaluation.estimates import Evaluation
from explorer.evaluation.findings import Claim, findings
from explorer.evaluation.metrics import with_failures


def _table(rows: list[dict]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    arrays = [name for name, value in rows[0].items() if isinstance(value, np.ndarray)]
    return table.explode(arrays, ignore_index=True).infer_objects() if arrays else table


class Results:
    """Each of the `tables` is written as a CSV file of its name. The threshold is `set_at` one operating point."""

    def __init__(self, evaluations: Sequence[Evaluation], claims: Sequence[Claim]) -> None:
        self.set_at, self.systems = evaluations[0].set_at, [each.system for each in evaluations]
        for evaluation in evaluations:
            for row in findings(evaluation, claims):
                evaluation.add("findings", row)
        names = dict.fromkeys(name for each in evaluations for name, rows in each.tables.items() if rows)
        self.tables = {name: _table([row for each in evaluations for row in each.tables[name]]) for name in names}
        self.has_mated = any(row["mated_count"] for each in evaluations for row in each.summaries.values())
        self.has_failures = any(each.has_failures for each in evaluations)

    def shown(self, name: str) -> str:
        """The figure that leads a report. Once any system fails, none may gain by leaving out hard pictures."""
        return with_failures(name) if self.has_failures else name

    def leading(self, figures: list[str]) -> list[str]:
        """A table's columns: the figures as they are `shown`, and then those of the scored comparisons."""
        return list(dict.fromkeys([*map(self.shown, figures), *figures]))

    def of(self, table: str, **wanted: str) -> pd.DataFrame:
        rows = self.tables.get(table, pd.DataFrame())
        return rows if rows.empty or not wanted else rows[(rows[list(wanted)] == list(wanted.values())).all(axis=1)]
