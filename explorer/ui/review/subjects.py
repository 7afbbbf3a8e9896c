"""Each subject as the Review tab shows it. The page draws these, and works out none of it."""

from typing import Any

import pandas as pd

from explorer.dataset.candidates import stored_candidate
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.plan import status_of
from explorer.dataset.review.records import ACCEPT, LABELS, REJECT, Review
from explorer.dataset.subjects import KEPT, REJECTED, SURPLUS
from explorer.ui.messages import in_app_terms


def subject_views(
    folder: DataSetFolder, rows: pd.DataFrame, review: Review, reviewer: str, is_blind: bool = True
) -> list[dict[str, Any]]:
    """For some `rows` of the plan's table. Reviewers' agreement means nothing unless each decides blind."""
    seen = review.seen_by(reviewer) if is_blind else review
    decisions, outcomes = review.decisions, seen.decisions

    def view(row: Any) -> dict[str, Any]:
        entries = seen.entries.get(row.subject, [])
        planned = labels = {name: getattr(row, name) for name in LABELS}
        flags, is_applied = [], True
        # Most subjects are neither flagged nor reviewed, and their files need not be read.
        if row.subject in review.entries or row.reasons or row.status == REJECTED:
            candidate = stored_candidate(folder, row.subject)
            own = {name: getattr(candidate, name) for name in LABELS}
            labels, flags = own | seen.labels(row.subject), candidate.flags
            is_wanted = status_of(candidate, decisions.get(row.subject)) == KEPT
            is_applied = is_wanted == (row.status in (KEPT, SURPLUS)) and own | review.labels(row.subject) == planned
        repairs = review.repairs.get(row.subject, {})
        return {
            "subject": row.subject,
            "status": row.status,
            "anomalyScore": row.anomaly_score,
            "flags": [flag._replace(sentence=in_app_terms(flag.sentence))._asdict() for flag in flags],
            "labels": labels,
            "entries": list(map(vars, entries)),
            "mine": vars(review.entry_of(row.subject, reviewer)),
            "outcome": outcomes.get(row.subject),
            "isDisputed": {ACCEPT, REJECT} <= {entry.decision for entry in entries},
            "isApplied": is_applied,
            "repairs": {age: {"digest": each.digest, "variations": list(each.asked)} for age, each in repairs.items()},
        }

    return list(map(view, rows.itertuples()))
