"""Each subject as the Review tab shows it. The page draws these, and works out none of it."""

from typing import Any

import pandas as pd

from explorer.dataset.candidates import stored_candidate
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.plan import status_of
from explorer.dataset.review.records import ACCEPT, LABELS, REJECT, Review
from explorer.dataset.subjects import KEPT, REJECTED, SURPLUS


def subject_views(folder: DataSetFolder, rows: pd.DataFrame, review: Review, reviewer: str) -> list[dict[str, Any]]:
    """For some `rows` of the plan's table."""
    decisions = review.decisions

    def view(row: Any) -> dict[str, Any]:
        entries, outcome = review.entries.get(row.subject, []), decisions.get(row.subject)
        planned = labels = {name: getattr(row, name) for name in LABELS}
        flags, is_applied = [], True
        # Most subjects are neither flagged nor reviewed, and their files need not be read.
        if entries or row.reasons or row.status == REJECTED:
            candidate = stored_candidate(folder, row.subject)
            labels = {name: getattr(candidate, name) for name in LABELS} | review.labels(row.subject)
            is_wanted, flags = status_of(candidate, outcome) == KEPT, candidate.flags
            is_applied = is_wanted == (row.status in (KEPT, SURPLUS)) and labels == planned
        repairs = review.repairs.get(row.subject, {})
        return {
            "subject": row.subject,
            "status": row.status,
            "anomalyScore": row.anomaly_score,
            "flags": [flag._asdict() for flag in flags],
            "labels": labels,
            "entries": list(map(vars, entries)),
            "mine": vars(review.entry_of(row.subject, reviewer)),
            "outcome": outcome,
            "isDisputed": {ACCEPT, REJECT} <= {entry.decision for entry in entries},
            "isApplied": is_applied,
            "repairs": {age: {"digest": each.digest, "variations": list(each.asked)} for age, each in repairs.items()},
        }

    return list(map(view, rows.itertuples()))
