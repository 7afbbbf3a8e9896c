"""Everything that is measured of one system, group by group. A group is any named tuple of labels."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from explorer.core.errors import ExplorerError
from explorer.evaluation import intervals
from explorer.evaluation.intervals import UNKNOWN, Estimate, Tally, columns
from explorer.evaluation.metrics import (
    ALL_RATES,
    EER,
    FNMRS,
    SLOPE_SPAN,
    OperatingPoint,
    Scores,
    det_points,
    operating_points,
    summarise,
)
from explorer.evaluation.outcomes import Counts, Outcomes
from explorer.evaluation.regressions import Deployed
from explorer.evaluation.systems import COSINES, System
from explorer.evaluation.thresholds import (
    GIVEN,
    PREFERRED_POINTS,
    THRESHOLD_COLUMNS,
    carried_thresholds,
    threshold_estimate,
)

MEANS = ["mated_mean", "non_mated_mean"]
DENSITY_BINS = 60
# Sound models give different adults a mean cosine near 0.15.
ALIKE = 0.6


class Evaluation:
    """A group is first described by its scores, and then measured by its subjects.

    `tables` holds rows by the table's name, and a row of arrays stands for many. `estimates` holds each
    group's figures that have an interval. Of the `thresholds`, the report uses the one `set_at` an operating point.
    `own_thresholds` are those that each group would need for itself.
    """

    def __init__(self, system: System) -> None:
        self.system, self.has_failures = system, False
        self.thresholds: dict[str, float] = {}
        self.set_at = ""
        self.own_thresholds: dict[Any, dict[str, float]] = {}
        self._deployed: dict[str, Deployed] = {}
        self.tables: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self.estimates: dict[Any, dict[str, Estimate]] = {}
        self.summaries: dict[Any, dict[str, float]] = {}
        self.points: dict[Any, dict[str, OperatingPoint]] = {}

    def add(self, table: str, *parts: dict[str, Any]) -> None:
        self.tables[table].append({"recognizer": self.system.name} | {name: row[name] for row in parts for name in row})

    def set_thresholds(self, adults: Scores) -> None:
        name, self.thresholds = self.system.name, carried_thresholds(adults)
        if not self.thresholds or (adults.mated.failed and not adults.scored.mated.count):
            raise ExplorerError(f"{name} failed on every picture of an adult, or on too many to set a threshold.")
        scored = adults.scored
        for point, threshold in self.thresholds.items():
            fmr = scored.fmr(threshold)
            laxer, stricter = scored.threshold_for(np.array([min(fmr * SLOPE_SPAN, 1), fmr / SLOPE_SPAN])).tolist()
            self._deployed[point] = Deployed(threshold, min(laxer, threshold), max(stricter, threshold))
        if (given := self.system.threshold) is not None:
            self.thresholds[GIVEN], self._deployed[GIVEN] = given, Deployed(given, given, given)
        if self.system.bounds == COSINES and adults.non_mated.mean > ALIKE:
            self.system.warnings.append(
                f"{name} gives different adults a mean cosine of {adults.non_mated.mean:.2f}, where most models give "
                "under 0.3. That is often a sign of wrong preprocessing: check its colour order, scale and alignment."
            )

    @property
    def threshold(self) -> float:
        return self.thresholds[self.set_at]

    @property
    def deployed(self) -> Deployed:
        return self._deployed[self.set_at]

    def note_failures(self, pictures: int, comparisons: int) -> None:
        self.has_failures = comparisons > 0
        if pictures or comparisons:
            self.system.warnings.append(
                f"{self.system.name} failed on {pictures:,} pictures and {comparisons:,} comparisons. "
                "The false accept and false reject rates count those as refused, and the other rates leave them out."
            )

    def describe(self, group: Any, scores: Scores) -> None:
        self.points[group], self.summaries[group] = operating_points(scores), summarise(scores)
        self.own_thresholds[group] = carried_thresholds(scores)

    def add_curves(self, group: Any, scores: Scores, table: str = "det", edges: np.ndarray | None = None) -> None:
        """Without `edges`, a density's bins suit its scores."""
        if scores.scored.has_both:
            self.add(table, group._asdict(), det_points(scores))
        for kind, side in (("mated", scores.mated), ("non_mated", scores.non_mated)):
            if len(side.values) > (edges is None):
                values, weights = side.values.clip(*self.system.bounds), np.diff(side.ranks)
                bins = min(DENSITY_BINS, math.ceil(2 * weights.sum() ** (1 / 3))) if edges is None else edges
                density, ends = np.histogram(values, bins, weights=weights, density=True)
                curve = {"kind": kind, "score": (ends[1:] + ends[:-1]) / 2, "density": density}
                self.add("distributions", group._asdict(), curve)

    def _threshold_columns(self, group: Any, non_mated: Outcomes) -> dict[str, float]:
        own, found = self.own_thresholds[group], dict.fromkeys(THRESHOLD_COLUMNS.values(), UNKNOWN)
        for name in own.keys() & FNMRS:
            fmr, mean = intervals.rate(non_mated.errors(own[name])), self.summaries[group]["non_mated_mean"]
            estimate = threshold_estimate(own[name], float(FNMRS[name]), fmr, mean)
            found[THRESHOLD_COLUMNS[name]] = estimate._replace(high=min(estimate.high, self.system.bounds[1]))
        return {"eer_threshold": own.get(EER, math.nan)} | columns(found)

    def measure(self, group: Any, counts: Counts, failed_pictures: Tally) -> dict[str, Any]:
        """Its row of the metrics."""
        found = self.estimates[group] = counts.means(self.system.bounds) | counts.at_points(self.points[group])
        summary, limits = self.summaries[group], columns(dict.fromkeys((*MEANS, *ALL_RATES), UNKNOWN) | found)
        # In the documented order, in which the hash comes before the failures.
        row = group._asdict() | dict.fromkeys(takewhile(lambda name: name != "mated_failed", summary))
        row |= {"recognizer_sha256": self.system.sha256} | summary
        row |= {name: value for name, value in limits.items() if name not in row}
        failures = {"failure_rate": intervals.rate(failed_pictures)}
        row |= {"failed_pictures": int(failed_pictures.sums.sum())} | columns(failures)
        return row | self._threshold_columns(group, counts.non_mated)


def share_operating_point(evaluations: Sequence[Evaluation]) -> None:
    """The first that every system supports, so that none gets a laxer threshold by scoring fewer comparisons."""
    shared = next(point for point in PREFERRED_POINTS if all(point in each.thresholds for each in evaluations))
    for evaluation in evaluations:
        evaluation.set_at = shared
