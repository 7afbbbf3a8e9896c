"""How often a detector finds no face, group by group."""

import pandas as pd

from explorer.evaluation.groups import Group
from explorer.evaluation.intervals import Tally, columns, rate


def detection_table(detector: str, undetected: dict[Group, Tally]) -> pd.DataFrame:
    return pd.DataFrame(
        {"detector": detector, **group._asdict(), "pictures": int(tally.total), "undetected": int(tally.sums.sum())}
        | columns({"failure_to_detect": rate(tally)})
        for group, tally in undetected.items()
    )
