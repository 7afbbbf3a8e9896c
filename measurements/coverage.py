"""How often the 95% intervals hold the truth, in simulated studies whose true rates are known.

A mated score is its subject's effect plus noise. A non-mated score adds both subjects' effects and
the pair's own similarity. Resampling rows, which ignores all that, is counted beside.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import typer
from scipy.optimize import brentq
from scipy.stats import exponnorm, norm

from explorer.core.groups import ADULT
from explorer.dataset.embeddings import PICTURE_COLUMNS, embed_pictures
from explorer.dataset.folder import DataSetFolder, image_name
from explorer.dataset.metadata import read_metadata
from explorer.evaluation import intervals
from explorer.evaluation.cohorts.cohort import Cohort
from explorer.evaluation.cohorts.counting import as_scores, count_by_score, count_by_subject
from explorer.evaluation.cohorts.pairs import Pairs
from explorer.evaluation.comparisons import Comparisons
from explorer.evaluation.groups import Subset
from explorer.evaluation.metrics import EER, FNMRS, RATES, Scores, comparisons_needed, operating_points
from explorer.evaluation.outcomes import Counts
from explorer.evaluation.systems import Cosines
from explorer.models.recognition.loading import load_recognizer
from explorer.models.recognition.recognizer import BUILT_IN
from explorer.studies.children.scorers import cohort_of

PROBES, A_PAIR = 18, 38
RESAMPLES, BINS = 200, 200
# The second system is this much worse, on the same subjects, and shares this much of the first's noise.
HANDICAP, SHARED_NOISE = 0.3, 0.7


class World(NamedTuple):
    """Both kinds of score have unit variance, of which these shares belong to subjects and pairs."""

    subjects: int
    separation: float
    subject_share: float
    pair_share: float
    skewed: bool = False
    """A few subjects are much harder to match than the rest."""

    def fnmr(self, threshold: float) -> float:
        if not self.skewed:
            return norm.cdf(threshold - self.separation)
        effect, noise = self.subject_share**0.5, (1 - self.subject_share) ** 0.5
        return exponnorm.sf(self.separation - threshold, effect / noise, -effect, noise)

    def truth(self) -> dict[str, float]:
        equal = brentq(lambda threshold: norm.sf(threshold) - self.fnmr(threshold), -10, 10)
        return {EER: norm.sf(equal)} | {name: self.fnmr(norm.isf(float(fmr))) for name, fmr in FNMRS.items()}

    def draw(self, rng: np.random.Generator) -> tuple[Comparisons, Comparisons]:
        """Two systems' comparisons of the same subjects."""
        count, pairs = self.subjects, np.array(np.triu_indices(self.subjects, 1))
        ease = 1 - rng.exponential(size=count) if self.skewed else rng.normal(size=count)
        similarity = (self.subject_share / 4) ** 0.5 * rng.normal(size=count)[pairs].sum(axis=0)
        similarity += self.pair_share**0.5 * rng.normal(size=pairs.shape[1])

        def two(effects: np.ndarray, repeats: int, variance: float) -> np.ndarray:
            noise = variance**0.5 * rng.standard_normal((2, len(effects) * repeats), np.float32)
            noise[1] = SHARED_NOISE * noise[0] + (1 - SHARED_NOISE**2) ** 0.5 * noise[1]
            return effects.repeat(repeats) + noise

        mated = two(self.separation + self.subject_share**0.5 * ease, PROBES, 1 - self.subject_share)
        non_mated = two(similarity, A_PAIR, 1 - self.subject_share / 2 - self.pair_share)
        subjects = np.arange(count).repeat(PROBES), pairs.repeat(A_PAIR, axis=1), count
        return Comparisons(mated[0], non_mated[0], *subjects), Comparisons(mated[1] - HANDICAP, non_mated[1], *subjects)


WORLDS = {
    "14, look-alike pairs": World(14, 4, 0.4, 0.7),
    "20 subjects": World(20, 4, 0.4, 0.5),
    "42, look-alike pairs": World(42, 4.5, 0.4, 0.7),
    "60, rare errors": World(60, 6, 0.4, 0.5),
    "60, a few hard subjects": World(60, 5, 0.5, 0.5, skewed=True),
    "120 subjects": World(120, 4.5, 0.4, 0.5),
    "120, weak subject effects": World(120, 4.5, 0.05, 0.05),
}


def resampled_rows(scores: Scores, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Percentile intervals. Drawing rows is drawing counts of narrow bins, which is far quicker."""
    edges = np.unique([*scores.threshold_for(np.geomspace(1e-5, 0.5, BINS)), np.inf])
    fnmr, refused = (
        rng.multinomial(side.count, np.diff(side.under(edges), prepend=0) / side.count, RESAMPLES).cumsum(axis=1)
        / side.count
        for side in (scores.mated, scores.non_mated)
    )
    fmr, every = 1 - refused, np.arange(RESAMPLES)
    rates = {EER: ((fmr + fnmr) / 2)[every, np.abs(fmr - fnmr).argmin(axis=1)]}
    for name, target in FNMRS.items():
        if scores.non_mated.count >= comparisons_needed(target):
            rates[name] = fnmr[every, (fmr <= float(target)).argmax(axis=1)]
    return {name: np.quantile(values, [0.025, 0.975]) for name, values in rates.items()}


def estimates_of(counts: Counts, scores: Scores) -> dict[str, intervals.Estimate]:
    return counts.at_points({name: point for name, point in operating_points(scores).items() if name in RATES})


def trial(world: World, truths: list[dict[str, float]], rng: np.random.Generator) -> list[tuple[str, str, bool, float]]:
    """For each figure and method: whether the interval held the truth, and its width."""
    first, second = world.draw(rng)
    scores = Scores.of(first.mated, first.non_mated)
    ours = estimates_of(first.counts(), scores)
    other = estimates_of(second.counts(), Scores.for_summary(second.mated, second.non_mated))
    strangers = world.draw(rng)[1]
    apart = estimates_of(strangers.counts(), Scores.for_summary(strangers.mated, strangers.non_mated))
    found: list[tuple] = [(name, "subjects", *each[1:3], truths[0][name]) for name, each in ours.items()]
    found += [(name, "rows", *limits, truths[0][name]) for name, limits in resampled_rows(scores, rng).items()]

    threshold = norm.isf(0.001)
    for name, tally, truth in zip(
        ("fnmr", "fmr"),
        (kind.errors(threshold) for kind in first.counts()),
        (world.fnmr(threshold), 0.001),
        strict=True,
    ):
        rows = np.quantile(rng.binomial(int(tally.total), tally.value, RESAMPLES) / tally.total, [0.025, 0.975])
        found += [(name, "subjects", *intervals.rate(tally)[1:3], truth), (name, "rows", *rows, truth)]

    gap, nobody = truths[1][EER] - truths[0][EER], np.zeros(world.subjects)
    groups = (
        apart[EER]._replace(influence=np.r_[apart[EER].influence, nobody]),
        ours[EER]._replace(influence=np.r_[nobody, ours[EER].influence]),
    )
    found.append(("eer between systems", "subjects", *intervals.difference(other[EER], ours[EER])[1:3], gap))
    found.append(("eer between groups", "subjects", *intervals.difference(*groups)[1:3], gap))
    return [(name, method, low <= truth <= high, high - low) for name, method, low, high, truth in found]


def coverage(world: World, trials: int, seed: int) -> pd.DataFrame:
    truths = [world.truth(), world._replace(separation=world.separation - HANDICAP).truth()]
    rng = np.random.default_rng(seed)
    rows = [row for _ in range(trials) for row in trial(world, truths, rng)]
    table = pd.DataFrame(rows, columns=["figure", "method", "covered", "width"])
    return table.groupby(["figure", "method"], sort=False).mean().unstack()


def coverage_of_samples(folder: DataSetFolder, subjects: int, trials: int, seed: int) -> pd.DataFrame:
    """Balanced samples of a large data set, whose own figures stand for the truth."""
    cohort, rng = cohort_of(folder), np.random.default_rng(seed)
    metadata, recognizer = read_metadata(folder, ["subject", "age_group", *PICTURE_COLUMNS]), load_recognizer(BUILT_IN)
    shards = metadata.groupby(["age_group", "subject"], observed=True)

    def estimates(embeddings: np.ndarray, chosen: pd.DataFrame) -> dict[str, intervals.Estimate]:
        pairs = Pairs(Cohort(chosen, [ADULT], dict.fromkeys(cohort.variations, ""), image_name))
        scorer = Cosines(embeddings[chosen.index].reshape(-1, embeddings.shape[-1]))
        scores = as_scores(scorer.values, count_by_score(pairs, scorer)[0])
        counts, _ = count_by_subject(pairs, scorer, {point.threshold for point in operating_points(scores).values()})
        return estimates_of(counts.counts(Subset()), scores)

    rows = []
    for age in (cohort.ages[0], cohort.ages[-1]):
        of_age = (shards.get_group((age, subject)) for subject in cohort.subjects["subject"])
        embeddings = np.stack([embed_pictures(folder, recognizer, shard) for shard in of_age])
        truths = estimates(embeddings, cohort.subjects)
        for _ in range(trials):
            chosen = cohort.subjects.groupby(cohort.cell_of).sample(subjects // len(cohort.cells), random_state=rng)
            for name, (_, low, high, _) in estimates(embeddings, chosen).items():
                rows.append((age, name, low <= truths[name].value <= high, high - low))
    return (
        pd.DataFrame(rows, columns=["age_group", "figure", "covered", "width"]).groupby(["age_group", "figure"]).mean()
    )


def main(trials: int = 1000, seed: int = 0, data_set: Path | None = None, subjects: int = 120) -> None:
    if data_set:
        print((coverage_of_samples(DataSetFolder(data_set), subjects, trials, seed) * 100).round(2).to_string())
        return
    for name, world in WORLDS.items():
        print(f"\n{name}, true EER {world.truth()[EER]:.2%}")
        print((coverage(world, trials, seed) * 100).round(2).to_string(), flush=True)


if __name__ == "__main__":
    typer.run(main)
