"""Which photographs are compared. Pairs are [2, comparisons] of a table's index, and the table has a `person`."""

import numpy as np
import pandas as pd

MOST_NON_MATED = 1_000_000
MOST_MATED_A_PERSON = 400


def same_person(photographs: pd.DataFrame) -> np.ndarray:
    """Every ordered pair of one person's photographs; of someone with very many, a random few hundred."""
    rng, found = np.random.default_rng(0), [np.empty((2, 0), int)]
    for rows in photographs.groupby("person").indices.values():
        count = len(rows) * (len(rows) - 1)
        first, second = np.divmod(rng.choice(count, min(count, MOST_MATED_A_PERSON), False), max(len(rows) - 1, 1))
        found.append(photographs.index.to_numpy()[rows][[first, second + (second >= first)]])
    return np.hstack(found)


def different_people(photographs: pd.DataFrame) -> np.ndarray:
    """Each photograph meets the same number of others, and no two meet twice."""
    count, people = len(photographs), pd.factorize(photographs["person"])[0]
    offsets = 1 + np.random.default_rng(0).permutation(count // 2)[: MOST_NON_MATED // max(count, 1)]
    first = np.tile(np.arange(count), len(offsets))
    ahead = np.repeat(offsets, count)
    pairs = np.stack([first, (first + ahead) % max(count, 1)])
    is_kept = (people[pairs[0]] != people[pairs[1]]) & ((2 * ahead < count) | (first < ahead))
    return photographs.index.to_numpy()[pairs[:, is_kept]]
