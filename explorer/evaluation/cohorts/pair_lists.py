"""The list of pairs that a closed system is asked to score, and the scores that come back."""

from collections.abc import Iterator
from functools import partial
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


def _rounded_scores(scorer: Scorer, enrol: np.ndarray, probe: np.ndarray) -> np.ndarray:
    return scorer.values[scorer.levels(scorer.scores(enrol, probe))]


def pair_list(pairs: Pairs, at_age: AtAge | None = None) -> Iterator[pd.DataFrame]:
    """With a system's scores, if its scorer `at_age` is given."""
    cohort = pairs.cohort
    files, subjects = cohort.file_names.to_numpy(object), cohort.subject_names.to_numpy(object)
    for age in range(len(cohort.ages)):
        for part in pairs.listed(partial(_rounded_scores, at_age(age)) if at_age else None):
            numbers = part[PICTURES].to_numpy().T
            owners = numbers // cohort.pictures
            named = [*files[numbers + age * cohort.an_age], *subjects[owners]]
            table = pd.DataFrame(dict(zip((*PICTURES, *SUBJECTS), named, strict=True)), dtype=object)
            yield table.assign(mated=np.equal(*owners).astype(int), **part.drop(columns=PICTURES))


class ListedScores:
    """One age's scores, under the sorted keys enrol × pictures + probe."""

    def __init__(self, keys: np.ndarray, scores: np.ndarray, pictures: int, values: np.ndarray) -> None:
        self._keys, self._scores, self._pictures, self.values = keys, scores, pictures, values
        sides, is_scored = np.array(np.divmod(keys, pictures)), scores > FAILED
        listed, scored = (np.bincount(each.ravel(), minlength=pictures) for each in (sides, sides[:, is_scored]))
        self.failed = (listed > 0) & (scored == 0)

    def scores(self, enrol: np.ndarray, probe: np.ndarray) -> np.ndarray:
        keys = enrol[:, :, None] * self._pictures + probe[:, None]
        return self._scores.take(np.searchsorted(self._keys, keys), mode="clip")

    def levels(self, scores: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.values, scores, "right") - 1


def _values(scores: np.ndarray, mated: np.ndarray) -> np.ndarray:
    """FNMR changes only at a mated score, so keeping all of those keeps every FNMR at an FMR exact."""
    non_mated = np.unique(scores[~mated & (scores > FAILED)])
    rest = non_mated[:: max(1, len(non_mated) // LEVELS)]
    return np.unique(np.concatenate([[FAILED], scores[mated], rest, non_mated[-LEVELS:]]))


def picture_numbers(path: Path, cohort: Cohort, names: pd.Series) -> np.ndarray:
    """`names` are categories, indexed by line."""
    numbers = pd.Series(cohort.numbers_of(names.cat.categories)[names.cat.codes], names.index)
    unknown = names[numbers.to_numpy() < 0]
    refuse_any(path, numbers < 0, lambda _: f"{unknown.iloc[0]!r} is not a picture of this data set as it is now.")
    return numbers.to_numpy()


def _places(path: Path, table: pd.DataFrame, pairs: Pairs, keys: np.ndarray) -> np.ndarray:
    """Where each row belongs in [ages × keys]."""
    cohort = pairs.cohort
    if "probe" not in table or not {"enrol", "enrol_subject"} & set(table):
        raise ExplorerError(f"{path} should name the enrol and probe picture of each score, as the pair list does.")
    age, probe = np.divmod(picture_numbers(path, cohort, table["probe"]), cohort.an_age)
    if "enrol" in table:
        enrol = picture_numbers(path, cohort, table["enrol"]) - age * cohort.an_age
    else:
        # bob's four columns name only the enrolled subject, which the probe ties to one picture.
        names = table["enrol_subject"].cat
        enrol = cohort.subject_names.get_indexer(names.categories)[names.codes]
        keys = keys // cohort.an_age // cohort.pictures * cohort.an_age + keys % cohort.an_age
    if not (listed := pd.Index(keys)).is_unique:
        raise ExplorerError(f"{path} does not name the enrolled pictures, which exhaustive pairs need.")
    found = listed.get_indexer(enrol * cohort.an_age + probe)
    foreign = f"this pair is not in the {pairs.protocol} pair list. Give the --pairs that the list was made with."
    refuse_any(path, pd.Series(found < 0, table.index), foreign)
    places = age * len(keys) + found
    if np.bincount(places).max() > 1:
        refuse_any(path, pd.Series(places, table.index).duplicated(), "this pair was scored before.")
    return places


def _check_complete(path: Path, cohort: Cohort, age: int, absent_keys: np.ndarray, scorer: ListedScores) -> None:
    """A system may leave out the pairs of a picture that it failed on. Any other gap is a damaged file."""
    if scorer.failed.all() and len(absent_keys):
        raise ExplorerError(f"{path} has no scores for the age group {display_name(cohort.ages[age])}.")
    sides = np.array(np.divmod(absent_keys, cohort.an_age))
    if (unexplained := sides[:, ~scorer.failed[sides].any(axis=0)]).size:
        first, second = (cohort.file_name(age * cohort.an_age + number) for number in unexplained[:, 0])
        raise ExplorerError(
            f"{path} lacks {unexplained.shape[1]:,} of the pairs at {display_name(cohort.ages[age])}, such as {first} "
            f"with {second}. Keep a failed comparison's row with an empty score, and give the --pairs of the list."
        )


def read_listed_scores(file: ScoreFile, pairs: Pairs) -> list[ListedScores]:
    """One for each age."""
    path, cohort = Path(file.path), pairs.cohort
    pairs.check_listable()
    table = read_score_table(path, failures=True)
    keys = np.sort(np.concatenate([part["enrol"] * cohort.an_age + part["probe"] for part in pairs.listed()]))
    scores = np.full((len(cohort.ages), len(keys)), np.nan)
    scores.ravel()[_places(path, table, pairs, keys)] = table["score"]
    del table
    is_absent = np.isnan(scores)
    mated = np.broadcast_to(np.equal(*(np.array(np.divmod(keys, cohort.an_age)) // cohort.pictures)), scores.shape)
    scores = as_similarities(path, np.where(is_absent, FAILED, scores), mated, file.distances)
    values = _values(scores, mated)
    scorers = [ListedScores(keys, of_age, cohort.an_age, values) for of_age in scores]
    for age, scorer in enumerate(scorers):
        _check_complete(path, cohort, age, keys[is_absent[age]], scorer)
    return scorers
