"""Estimates how many of a plan's pictures are poor, from ones drawn at random."""

import hashlib
from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest

from explorer.core.errors import ExplorerError
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.review.records import REJECT
from explorer.dataset.subjects import KEPT, plan_checksum, read_candidates


class Audit(NamedTuple):
    seen: int
    poor: int
    pictures: int
    estimate: int | None
    low: int
    high: int


def plan_id(folder: DataSetFolder) -> str:
    """An audit holds for one choice of subjects, so new ones begin a new audit."""
    candidates = read_candidates(folder)
    kept = candidates.loc[candidates["status"] == KEPT, "subject"]
    return hashlib.sha256(" ".join(sorted(kept)).encode()).hexdigest()[:16]


def draw_picture(folder: DataSetFolder) -> tuple[str, str, str]:
    """Subject, age group and variation. Draws are independent, so a binomial interval is exact."""
    candidates, rng = read_candidates(folder), np.random.default_rng()
    is_rejected = candidates["subject"].map(folder.reviews.current().decisions) == REJECT
    if (subjects := candidates.loc[(candidates["status"] == KEPT) & ~is_rejected, "subject"]).empty:
        raise ExplorerError("Every chosen subject is rejected, so nothing remains to audit.")
    subject, age, variation = (
        str(rng.choice(list(each))) for each in (subjects, folder.recipe.age_groups, folder.recipe.pictures)
    )
    return subject, age, variation


def audit_of(folder: DataSetFolder) -> Audit:
    # Version 0.2.2 filed its answers under the checksum of the whole table.
    answers = folder.reviews.audits(plan_id(folder), (plan_checksum(folder) or "")[:16])
    pictures = folder.recipe.image_count
    if not answers:
        return Audit(0, 0, pictures, None, 0, pictures)
    test = binomtest(sum(answers), len(answers))
    counts = (round(share * pictures) for share in (test.statistic, *test.proportion_ci()))
    return Audit(len(answers), sum(answers), pictures, *counts)
