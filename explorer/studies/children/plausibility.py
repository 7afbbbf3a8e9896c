"""Notices a model that is given the wrong colour order or scale, which yields plausible but worse scores."""

import numpy as np
import pandas as pd

from explorer.core.groups import ADULT
from explorer.core.parallel import parallel_map
from explorer.dataset.embeddings import PICTURE_COLUMNS, embed_pictures
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import metadata_parts
from explorer.models.recognition.preprocessing import COLOURS, SCALES, Preprocessing
from explorer.models.recognition.recognizer import Recognizer

FEWEST_SUBJECTS, MOST_SUBJECTS, PICTURES = 12, 24, 3
COLUMNS = ["age_group", "subject", "variation", *PICTURE_COLUMNS]
# Swapping red and blue costs a sound model about twice this share of its separation.
CLEAR_GAIN = 0.03
# Sound models put adult strangers near 0.15 here.
ALIKE = 0.6


def sample(folder: DataSetFolder, metadata: pd.DataFrame) -> pd.DataFrame:
    """Of the first adults in `metadata`, the reference and probes from across the variations."""
    names = list(folder.recipe.pictures)
    variations = [names[place] for place in np.linspace(0, len(names) - 1, PICTURES).astype(int)]
    rows = metadata[(metadata["age_group"] == ADULT) & metadata["variation"].isin(variations)]
    return rows[rows["subject"].isin(rows["subject"].unique()[:MOST_SUBJECTS])]


def better_preprocessing(
    folder: DataSetFolder, recognizer: Recognizer, rows: pd.DataFrame
) -> tuple[Preprocessing, float, float]:
    """The one that puts mated and non-mated scores furthest apart, that gap, and the gap as things are."""
    subjects = rows["subject"].to_numpy()
    is_mated, is_other = subjects[:, None] == subjects, ~np.eye(len(rows), dtype=bool)

    def gap(preprocessing: Preprocessing) -> float:
        embeddings = embed_pictures(folder, recognizer.given(preprocessing), rows)
        scores = embeddings @ embeddings.T
        return float(scores[is_mated & is_other].mean() - scores[~is_mated].mean())

    choices = [Preprocessing(colour, scale) for colour in COLOURS for scale in SCALES]
    gaps = dict(zip(choices, parallel_map(gap, choices), strict=True))
    best = max(choices, key=gaps.__getitem__)
    return best, gaps[best], gaps[recognizer.preprocessing]


def doubts(folder: DataSetFolder, recognizer: Recognizer, rows: pd.DataFrame) -> list[str]:
    best, gap, as_given = better_preprocessing(folder, recognizer, rows)
    if gap <= as_given * (1 + CLEAR_GAIN) or best == recognizer.preprocessing:
        return []
    return [
        f"{recognizer.name} may have the wrong preprocessing. On a sample of adults, its mated and non-mated means are "
        f"{as_given:.3f} apart with {recognizer.preprocessing} and {gap:.3f} apart with {best}. "
        "Check what the model expects, and state it after the file's name."
    ]


def preprocessing_warnings(folder: DataSetFolder, recognizer: Recognizer) -> list[str]:
    if recognizer.is_as_published or folder.recipe.subjects < FEWEST_SUBJECTS:
        return []
    return doubts(folder, recognizer, sample(folder, next(metadata_parts(folder, COLUMNS))))


def alike_warnings(name: str, adult_non_mated_mean: float) -> list[str]:
    if not adult_non_mated_mean > ALIKE:
        return []
    return [
        f"{name} gives different adults a mean cosine of {adult_non_mated_mean:.2f}, where most models give under 0.3. "
        "That is often a sign of wrong preprocessing: check its colour order, scale and alignment."
    ]
