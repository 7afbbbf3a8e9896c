"""How the built-in recogniser scores real adult strangers: the one fact about real people that shapes the subjects."""

import json
from typing import Any

import numpy as np

from explorer.models import store

REAL_ADULTS = "real-adults.json"
# False matches come from the upper tail, so that is where synthetic strangers are made to agree with real ones.
STRANGER_QUANTILE = 0.9


def stranger_scores(embeddings: np.ndarray) -> np.ndarray:
    """Of every two of some people's unit embeddings."""
    return (embeddings @ embeddings.T)[np.triu_indices(len(embeddings), 1)]


def real_adults() -> dict[str, Any]:
    """`strangers` has that quantile of the scores within each race and gender, and `thresholds` are by FMR over all.

    `recognizers` names the built-in recogniser and its teacher by hash.
    """
    return json.loads((store.shipped("assets") / REAL_ADULTS).read_bytes())
