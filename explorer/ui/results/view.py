"""What the Results tab shows of a system at a threshold, and of a baseline at its own."""

import math
from typing import Any, NamedTuple

import plotly.graph_objects as go

from explorer.core import templating
from explorer.evaluation.groups import Subset
from explorer.evaluation.report.verdicts import rise_in_words, verdict_in_words
from explorer.studies.children.gate import gate
from explorer.ui.results import figures
from explorer.ui.results.figures import AtThreshold, Pick
from explorer.ui.results.pairs import pairs_html
from explorer.ui.results.systems import OpenSystem


def shown_threshold(system: OpenSystem) -> float:
    """Its usual one, as a slider holds it."""
    return float(f"{min(system.scored.threshold, figures.score_range(system.distributions)[1]):.6g}")


def slider_options(system: OpenSystem) -> dict[str, Any]:
    low, high = figures.score_range(system.distributions)
    digits = 2 - math.floor(math.log10(high - low) - 0.5)
    return {"minimum": round(low, digits), "maximum": round(high, digits), "step": 10.0**-digits}


def subsets_by_title(system: OpenSystem) -> dict[str, Subset]:
    return {figures.subset_title(subset): subset for subset in (Subset(*group[1:]) for group in system.distributions)}


class View(NamedTuple):
    """The baseline, if there is one, is the second of the `systems`."""

    systems: list[OpenSystem]
    sliders: tuple[float | None, ...]
    pick: Pick

    @property
    def thresholds(self) -> list[float]:
        return [
            system.scored.threshold if value is None or value == shown_threshold(system) else float(value)
            for system, value in zip(self.systems, self.sliders, strict=False)
        ]

    def quick_figures(self, groups: list[str]) -> list[go.Figure]:
        """Both kinds of error and the scores, soon enough to follow a slider."""
        new, *old = map(AtThreshold, (each.distributions for each in self.systems), self.thresholds)
        subsets = [each for title, each in subsets_by_title(self.systems[0]).items() if title in groups] or [Subset()]
        errors = [figures.errors_by_group(new, next(iter(old), None), subsets, mated) for mated in (True, False)]
        return [*errors, figures.score_histograms(new, self.pick.group)]

    def across_ages(self) -> go.Figure:
        return figures.across_ages(self.systems[0].cross_age(self.thresholds[0]))

    def pairs(self) -> str:
        return pairs_html(self.systems[0], self.pick, self.thresholds[0])

    def verdict(self) -> str:
        """The release gate's."""
        (new, *old), given = self.systems, None
        if not old:
            return ""
        if self.thresholds != [each.scored.threshold for each in self.systems]:
            # The gate takes a distance as its file has it.
            given = {
                system.scored.name: -threshold if system.gives_distances else threshold
                for system, threshold in zip(self.systems, self.thresholds, strict=True)
            }
        found = gate(new.folder, old[0].named, new.named, threshold=given)
        sentence = verdict_in_words(
            *(found[name] for name in ("verdict", "old", "new", "tolerance", "subjects_needed"))
        )
        rises = list(map(rise_in_words, found["regressions"]))
        return templating.render("ui/results/verdict.html", verdict=found["verdict"], sentence=sentence, rises=rises)
