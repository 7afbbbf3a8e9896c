"""The list of pairs that a closed system is asked to score, and the scores that come back."""

from collections.abc import Iterator
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

from explorer.core.errors import ExplorerError
from explorer.core.groups import display_name
from explorer.core.tables import refuse_any
from explorer.evaluation.cohorts.cohort import Cohort
from explorer.evaluation.cohorts.pairs import Pairs
from explorer.evaluation.distribution import FAILED
from explorer.evaluation.score_files import PICTURES, SUBJECTS, as_similarities, read_score_table
from explorer.evaluation.systems import AtAge, ScoreFile, Scorer

# Of more distinct non-mated scores than twice this, the highest so many are told apart, and as many of the rest.
LEVELS = 100_000
KEEP_FAILED = "Keep a failed comparison's row with an empty score"


def _rounded_scores(scorer: Scorer, enrol: np.ndarray, probe: np.ndarray) -> np.ndarray:
    return scorer.values[scorer.levels(scorer.scores(enrol, probe))]


def named_pairs(cohort: Cohort, numbers: np.ndarray, enrol_age: int, probe_age: int) -> pd.DataFrame:
    """`numbers` is [2, pairs], each within its age."""
    files, subjects = cohort.file_names.to_numpy(object), cohort.subject_names.to_numpy(object)
    owners = numbers // cohort.pictures
    named = [*files[numbers + np.array([[enrol_age], [probe_age]]) * cohort.an_age], *subjects[owners]]
    table = pd.DataFrame(dict(zip((*PICTURES, *SUBJECTS), named, strict=True)), dtype=object)
    return table.assign(mated=np.equal(*owners).astype(int))


def pair_list(pairs: Pairs, at_age: AtAge | None = None) -> Iterator[pd.DataFrame]:
    """With a system's scores, if its scorer `at_age` is given."""
    for age in range(len(pairs.cohort.ages)):
        for part in pairs.listed(partial(_rounded_scores, at_age(age)) if at_age else None):
            yield named_pairs(pairs.cohort, part[PICTURES].to_numpy().T, age, age).assign(**part.drop(columns=PICTURES))


def _keys(pairs: Pairs) -> np.ndarray:
    return np.sort(np.concatenate([part["enrol"] * pairs.cohort.an_age + part["probe"] for part in pairs.listed()]))


def further_pairs(pairs: Pairs, across_ages: bool, search: bool) -> Iterator[pd.DataFrame]:
    """What a list needs besides, for the figures across ages and for those of search. A list too long is refused."""
    cohort, ages = pairs.cohort, range(len(pairs.cohort.ages))
    mated = np.reshape(np.broadcast_arrays(*pairs.mated()), (2, -1))
    pairs.check_listable(len(ages) * mated.shape[1] * ((len(ages) - 1) * across_ages + (cohort.size - 1) * search))
    parts = [(mated, *both) for both in permutations(ages, 2) if across_ages]
    if search:
        numbers = np.array(np.divmod(np.setdiff1d(pairs.search_keys(), _keys(pairs)), cohort.an_age))
        parts += [(numbers, age, age) for age in ages]
    return (named_pairs(cohort, *part) for part in parts)


class ListedScores:
    """One age's scores, under the sorted keys enrol × pictures + probe."""

    def __init__(self, age: int, keys: np.ndarray, scores: np.ndarray, pictures: int, values: np.ndarray) -> None:
        self._age, self._keys, self._scores, self._pictures, self.values = age, keys, scores, pictures, values
        self.can_search = False
        self.from_age: dict[int, np.ndarray] = {}
        """[subjects, probes], by the age of the reference."""
        sides, is_scored = np.array(np.divmod(keys, pictures)), scores > FAILED
        listed, scored = (np.bincount(each.ravel(), minlength=pictures) for each in (sides, sides[:, is_scored]))
        self.failed = (listed > 0) & (scored == 0)

    def scores(self, enrol: np.ndarray, probe: np.ndarray) -> np.ndarray:
        keys = enrol[:, :, None] * self._pictures + probe[:, None]
        return self._scores.take(np.searchsorted(self._keys, keys), mode="clip")

    def templates(self, references: np.ndarray) -> int:
        return self._age

    def across(self, templates: int, probes: np.ndarray) -> np.ndarray | None:
        return self.from_age.get(templates)

    def levels(self, scores: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.values, scores, "right") - 1


def _values(scores: np.ndarray, mated: np.ndarray, threshold: float | None) -> np.ndarray:
    """FNMR changes only at a mated score, so keeping all of those keeps every FNMR at an FMR exact."""
    non_mated = np.unique(scores[~mated & (scores > FAILED)])
    rest = non_mated[:: max(1, len(non_mated) // LEVELS)]
    return np.unique(
        np.concatenate([[FAILED, FAILED if threshold is None else threshold], scores[mated], rest, non_mated[-LEVELS:]])
    )


def picture_numbers(path: Path, cohort: Cohort, names: pd.Series) -> np.ndarray:
    """`names` are categories, indexed by line."""
    numbers = pd.Series(cohort.numbers_of(names.cat.categories)[names.cat.codes], names.index)
    unknown = names[numbers.to_numpy() < 0]
    refuse_any(path, numbers < 0, lambda _: f"{unknown.iloc[0]!r} is not a picture of this data set as it is now.")
    return numbers.to_numpy()


def _numbered(path: Path, table: pd.DataFrame, pairs: Pairs, keys: np.ndarray) -> pd.DataFrame:
    """Each row's `enrol_age`, its probe's `age`, its `key` and its `score`."""
    cohort = pairs.cohort
    if "probe" not in table or not {"enrol", "enrol_subject"} & set(table):
        raise ExplorerError(f"{path} should name the enrol and probe picture of each score, as the pair list does.")
    age, probe = np.divmod(picture_numbers(path, cohort, table["probe"]), cohort.an_age)
    if "enrol" in table:
        enrol_age, enrol = np.divmod(picture_numbers(path, cohort, table["enrol"]), cohort.an_age)
        key = enrol * cohort.an_age + probe
    else:
        # bob's four columns name only the enrolled subject, which the probe ties to one picture.
        names, enrol_age = table["enrol_subject"].cat, age
        subject = cohort.subject_names.get_indexer(names.categories)[names.codes]
        listed = pd.Index(keys // cohort.an_age // cohort.pictures * cohort.an_age + keys % cohort.an_age)
        if not listed.is_unique:
            raise ExplorerError(f"{path} does not name the enrolled pictures, which exhaustive pairs need.")
        key = np.append(keys, -1)[listed.get_indexer(subject * cohort.an_age + probe)]
    ages = {"enrol_age": enrol_age.astype(np.int8), "age": age.astype(np.int8)}
    return pd.DataFrame(ages | {"key": key, "score": table["score"]}, table.index, copy=False)


def _arranged(
    path: Path, rows: pd.DataFrame, pairs: Pairs, keys: np.ndarray, layers: pd.Series, depth: int
) -> np.ndarray:
    """[depth, keys], with NaN for a pair that is not among the `rows`."""
    found = pd.Series(pd.Index(keys).get_indexer(rows["key"]), rows.index)
    foreign = f"this pair is not in the {pairs.protocol} pair list. Give the --pairs that the list was made with."
    refuse_any(path, found < 0, foreign)
    places = layers.astype(int) * len(keys) + found
    if np.bincount(places).max(initial=0) > 1:
        refuse_any(path, places.duplicated(), "this pair was scored before.")
    scores = np.full((depth, len(keys)), np.nan)
    scores.ravel()[places] = rows["score"]
    return scores


def _check_complete(path: Path, cohort: Cohort, age: int, absent_keys: np.ndarray, scorer: ListedScores) -> None:
    """A system may leave out the pairs of a picture that it failed on. Any other gap is a damaged file."""
    if scorer.failed.all() and len(absent_keys):
        raise ExplorerError(f"{path} has no scores for the age group {display_name(cohort.ages[age])}.")
    sides = np.array(np.divmod(absent_keys, cohort.an_age))
    if (unexplained := sides[:, ~scorer.failed[sides].any(axis=0)]).size:
        first, second = (cohort.file_name(age * cohort.an_age + number) for number in unexplained[:, 0])
        raise ExplorerError(
            f"{path} lacks {unexplained.shape[1]:,} of the pairs at {display_name(cohort.ages[age])}, such as {first} "
            f"with {second}. {KEEP_FAILED}, and give the --pairs of the list."
        )


def _add_across(path: Path, rows: pd.DataFrame, pairs: Pairs, scorers: list[ListedScores], distances: bool) -> None:
    """Two ages are either compared in full, but for failed pictures, or not at all."""
    cohort, (references, probes), ages = pairs.cohort, pairs.mated(), len(scorers)
    layers = rows["enrol_age"].astype(int) * ages + rows["age"]
    scores = _arranged(path, rows, pairs, (references * cohort.an_age + probes).ravel(), layers, ages**2)
    for layer in layers.unique():
        (enrolled, probed), found = divmod(int(layer), ages), scores[layer].reshape(probes.shape)
        if lacking := (np.isnan(found) & ~scorers[enrolled].failed[references] & ~scorers[probed].failed[probes]).sum():
            between = " and ".join(display_name(cohort.ages[age]) for age in (enrolled, probed))
            raise ExplorerError(f"{path} lacks {lacking:,} of the pairs between {between}. {KEEP_FAILED}.")
        scorers[probed].from_age[enrolled] = np.where(found > FAILED, -found if distances else found, FAILED)


def read_listed_scores(file: ScoreFile, pairs: Pairs, threshold: float | None = None) -> list[ListedScores]:
    """One for each age. The file may hold the `further_pairs` too."""
    path, cohort = Path(file.path), pairs.cohort
    pairs.check_listable()
    keys = _keys(pairs)
    rows = _numbered(path, read_score_table(path, failures=True), pairs, keys)
    is_across = rows["enrol_age"] != rows["age"]
    across, rows = rows[is_across], rows[~is_across] if is_across.any() else rows
    beyond = rows["key"].to_numpy()[~np.isin(rows["key"], keys)]
    enrol, probe = np.array(np.divmod(beyond, cohort.an_age)) % cohort.pictures
    if can_search := bool(len(beyond)) and not enrol.any() and probe.all():
        keys = np.union1d(keys, pairs.search_keys())
    scores = _arranged(path, rows, pairs, keys, rows["age"], len(cohort.ages))
    del rows
    is_absent = np.isnan(scores)
    mated = np.broadcast_to(np.equal(*(np.array(np.divmod(keys, cohort.an_age)) // cohort.pictures)), scores.shape)
    scores = as_similarities(path, np.where(is_absent, FAILED, scores), mated, file.distances)
    values = _values(scores, mated, threshold)
    scorers = [ListedScores(age, keys, of_age, cohort.an_age, values) for age, of_age in enumerate(scores)]
    for age, scorer in enumerate(scorers):
        _check_complete(path, cohort, age, keys[is_absent[age]], scorer)
        scorer.can_search = can_search
    _add_across(path, across, pairs, scorers, file.distances)
    return scorers
