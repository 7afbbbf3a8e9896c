"""The same systems' figures on synthetic subjects and on photographs."""

import pandas as pd

from explorer.core.groups import ADULT, POOLED
from explorer.evaluation.cross_age import youngest_first
from explorer.evaluation.groups import Group
from explorer.evaluation.results import Results
from explorer.evaluation.thresholds import PREFERRED_POINTS

KEYS = ["recognizer", *Group._fields]
FIGURES = r"^(subjects|(non_)?mated_(mean.*|std|count|failed)|eer.*)$"


def side_by_side(synthetic: Results, real: Results) -> pd.DataFrame:
    """For each group that the photographs have, and for adults. Each side sets its threshold by the same rule."""

    def points(results: Results) -> set[str]:
        return set.intersection(*results.tables["deployment"].groupby("recognizer")["set_at"].agg(set))

    shared = next((point for point in PREFERRED_POINTS if point in points(synthetic) & points(real)), None)
    sides = []
    for faces, results in (("synthetic", synthetic), ("real", real)):
        metrics, rates = results.tables["metrics"], results.of("deployment", set_at=shared or results.set_at)
        sides.append(rates.merge(metrics[KEYS].join(metrics.filter(regex=FIGURES)), on=KEYS))
        sides[-1].insert(1, "faces", faces)
    wanted = {*sides[1][list(Group._fields)].itertuples(index=False), (ADULT, POOLED, POOLED)}
    both = pd.concat(sides, ignore_index=True)
    ages = [*reversed(youngest_first(set(both["age_group"]) - {POOLED})), POOLED]
    both = both.sort_values("age_group", key=lambda column: column.map(ages.index), kind="stable")
    return both[[group in wanted for group in both[list(Group._fields)].itertuples(index=False)]]
