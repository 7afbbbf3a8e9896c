"""Notices a model that is given the wrong colour order or scale, which yields plausible but worse scores."""

import numpy as np
import pandas as pd

from explorer.core.groups import ADULT
from explorer.core.parallel import parallel_map
from explorer.dataset.embeddings import PICTURE_COLUMNS, embed_pictures
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import metadata_parts
from explorer.models.recognition.loading import AnyRecognizer
from explorer.models.recognition.preprocessing import COLOURS, SCALES, Preprocessing
from explorer.models.recognition.recognizer import Recognizer

FEWEST_SUBJECTS, MOST_SUBJECTS, PICTURES = 12, 24, 3
COLUMNS = ["age_group", "subject", "variation", *PICTURE_COLUMNS]
# Shares of the widest gap between the mated and non-mated means. The right preprocessing may fall 3% short of it, so
# one that falls shorter is doubtful, and any that comes near may be right.
DOUBTFUL, NEAR = 0.04, 0.1


def sample(folder: DataSetFolder, metadata: pd.DataFrame) -> pd.DataFrame:
    """Of the first adults in `metadata`, the reference and probes from across the variations."""
    names = list(folder.recipe.pictures)
    variations = [names[place] for place in np.linspace(0, len(names) - 1, PICTURES).astype(int)]
    rows = metadata[(metadata["age_group"] == ADULT) & metadata["variation"].isin(variations)]
    return rows[rows["subject"].isin(rows["subject"].unique()[:MOST_SUBJECTS])]


def doubts(folder: DataSetFolder, recognizer: Recognizer, rows: pd.DataFrame) -> list[str]:
    subjects = rows["subject"].to_numpy()
    is_mated, is_other = subjects[:, None] == subjects, ~np.eye(len(rows), dtype=bool)

    def gap(preprocessing: Preprocessing) -> float:
        embeddings = embed_pictures(folder, recognizer.given(preprocessing), rows)
        scores = embeddings @ embeddings.T
        return float(scores[is_mated & is_other].mean() - scores[~is_mated].mean())

    choices = [Preprocessing(colour, scale) for colour in COLOURS for scale in SCALES]
    gaps = dict(zip(choices, parallel_map(gap, choices), strict=True))
    widest, given = max(gaps.values()), recognizer.preprocessing
    if not gaps[given] < widest - DOUBTFUL * abs(widest):
        return []
    likely = [str(each) for each in choices if gaps[each] >= widest - NEAR * abs(widest) and each != given]
    return [
        f"{recognizer.name} may have the wrong preprocessing. On a sample of adults, its mated and non-mated means are "
        f"{gaps[given]:.3f} apart with {given}, and up to {widest:.3f} apart with {' or '.join(likely)}"
        f"{', which the sample cannot tell apart' * (len(likely) > 1)}. "
        "Look up what the model's makers use, and state it after the file's name."
    ]


def preprocessing_warnings(folder: DataSetFolder, recognizer: AnyRecognizer) -> list[str]:
    if not isinstance(recognizer, Recognizer) or recognizer.is_as_published or folder.recipe.subjects < FEWEST_SUBJECTS:
        return []
    return doubts(folder, recognizer, sample(folder, next(metadata_parts(folder, COLUMNS))))
