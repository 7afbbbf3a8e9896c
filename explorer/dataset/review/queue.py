"""The subjects to review, with those likeliest to be rejected first."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score
from sklearn.preprocessing import scale

from explorer.dataset.folder import DataSetFolder
from explorer.dataset.review.pictures import planned_references
from explorer.dataset.review.records import ACCEPT, REJECT, UNDECIDED, Review
from explorer.dataset.subjects import ANOMALY, KEPT, REJECTED, SURPLUS, read_candidates

# Of each kind of decision, before the queue learns from them.
FEWEST_EXAMPLES = 3
# So weighted, the anomaly score leads until many decisions say that something else matters more.
PRIOR_WEIGHT, LATENT_WEIGHT, FREEDOM = 0.5, 0.1, 0.1


class Agreement(NamedTuple):
    reviewers: tuple[str, str]
    subjects: int
    share: float
    kappa: float | None
    """Undefined where both only ever gave the same one answer."""


def _features(folder: DataSetFolder, queue: pd.DataFrame) -> np.ndarray:
    ends = np.array([planned_references(folder, subject)[[0, -1]].ravel() for subject in queue["subject"]], float)
    signs = queue[["anomaly_score", "race_shift"]].to_numpy(float)
    return np.column_stack([scale(signs), LATENT_WEIGHT * scale(ends)])


def learnt_risks(features: np.ndarray, decisions: pd.Series) -> np.ndarray:
    """The first feature is the anomaly score."""
    decided = decisions.notna().to_numpy()
    model = LogisticRegression(C=FREEDOM, class_weight="balanced").fit(features[decided], decisions[decided] == REJECT)
    return PRIOR_WEIGHT * features[:, 0] + model.decision_function(features)


def reviewable(folder: DataSetFolder) -> pd.DataFrame:
    """The candidates that were drawn at every age."""
    candidates = read_candidates(folder)
    return candidates[candidates["status"].isin([KEPT, ANOMALY, REJECTED, SURPLUS])]


def review_queue(folder: DataSetFolder, review: Review) -> tuple[pd.DataFrame, bool]:
    """With each subject's `decision`, and whether the order has learnt from those or is by anomaly score alone."""
    queue = reviewable(folder)
    queue = queue.assign(decision=queue["subject"].map(review.decisions), risk=queue["anomaly_score"])
    has_learnt = all((queue["decision"] == each).sum() >= FEWEST_EXAMPLES for each in (ACCEPT, REJECT))
    if has_learnt:
        queue["risk"] = learnt_risks(_features(folder, queue), queue["decision"])
    return queue.sort_values(["risk", "subject"], ascending=[False, True], ignore_index=True), has_learnt


def agreements(review: Review) -> list[Agreement]:
    """For every two reviewers, on the subjects that both have decided."""
    entries = (entry for of_subject in review.entries.values() for entry in of_subject if entry.decision != UNDECIDED)
    rows = pd.DataFrame(
        [(each.subject, each.reviewer, each.decision) for each in entries], columns=["subject", "by", "said"]
    )
    table, found = rows.pivot(index="subject", columns="by", values="said"), []
    for reviewers in combinations(table, 2):
        if len(both := table[list(reviewers)].dropna().to_numpy(str)):
            kappa = float(cohen_kappa_score(*both.T)) if len(np.unique(both)) > 1 else None
            found.append(Agreement(reviewers, len(both), float(np.mean(np.equal(*both.T))), kappa))
    return found
