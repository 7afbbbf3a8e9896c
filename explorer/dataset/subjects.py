"""`subjects.csv`: every candidate of the last plan, and what became of it."""

import pandas as pd

from explorer.core.errors import ExplorerError
from explorer.dataset.folder import DataSetFolder

COLUMNS = ["subject", "seed", "race", "gender", "original_race", "race_shift", "anomaly_score", "reasons", "status"]
KEPT, ANOMALY, DUPLICATE, REJECTED, SURPLUS = "kept", "anomaly", "duplicate", "rejected", "surplus"
STATUS_NAMES = {
    "too_young": "Under 20",
    "other_gender": "Other gender",
    "covered": "Covered or cluttered",
    "low_quality": "Low quality",
    ANOMALY: "Anomaly",
    DUPLICATE: "Duplicate",
    REJECTED: "Rejected",
    SURPLUS: "Cell was full",
    KEPT: "Kept",
}


def read_candidates(folder: DataSetFolder) -> pd.DataFrame:
    """The last plan's table."""
    if not folder.subjects_file.exists():
        raise ExplorerError(f"The subjects of {folder.path} have not been chosen yet. Build or plan it first.")
    return pd.read_csv(folder.subjects_file, keep_default_na=False)


def sampled_counts(folder: DataSetFolder) -> pd.DataFrame:
    """How many of the last plan's screened seeds were predicted to be of each race and gender."""
    return pd.DataFrame(folder.manifest["sampled"], columns=["race", "gender", "count"])
