"""`subjects.csv`: every candidate of the last plan, and what became of it."""

import hashlib
import io

import pandas as pd

from explorer.core.errors import ExplorerError
from explorer.dataset.folder import DataSetFolder

COLUMNS = ["subject", "seed", "race", "gender", "original_race", "race_shift", "anomaly_score", "reasons", "status"]
KEPT, ANOMALY, DUPLICATE, REJECTED, SURPLUS = "kept", "anomaly", "duplicate", "rejected", "surplus"
OTHER_RACE, TYPICAL = "other_race", "typical"
STATUS_NAMES = {
    "too_young": "Under 20",
    "other_gender": "Other gender",
    OTHER_RACE: "Other race",
    "covered": "Covered or cluttered",
    "low_quality": "Low quality",
    TYPICAL: "Too typical",
    ANOMALY: "Anomaly",
    DUPLICATE: "Duplicate",
    REJECTED: "Rejected",
    SURPLUS: "Cell was full",
    KEPT: "Kept",
}


def table_bytes(candidates: pd.DataFrame) -> bytes:
    return candidates.to_csv(index=False, lineterminator="\n").encode()


def _parsed(content: bytes) -> pd.DataFrame:
    types = dict.fromkeys(COLUMNS, "str") | {"seed": "int64", "race_shift": "float", "anomaly_score": "float"}
    return pd.read_csv(io.BytesIO(content), keep_default_na=False, dtype=types)


def _looks_untouched(content: bytes, subjects: int) -> bool:
    try:
        table = _parsed(content)[COLUMNS]
    except (ValueError, KeyError, OverflowError):
        return False
    return table_bytes(table) == content and (table["status"] == KEPT).sum() == subjects


def plan_checksum(folder: DataSetFolder) -> str | None:
    """Of the table as it was written. Version 0.2.2 recorded none, so its table is trusted if it has the right form."""
    if (recorded := folder.manifest.get("subjects_sha256")) or not folder.subjects_file.exists():
        return recorded
    content = folder.subjects_file.read_bytes()
    return hashlib.sha256(content).hexdigest() if _looks_untouched(content, folder.recipe.subjects) else None


def read_candidates(folder: DataSetFolder) -> pd.DataFrame:
    """The last plan's table."""
    if "sampled" not in folder.manifest:
        raise ExplorerError(f"The subjects of {folder.path} have not been chosen yet. Build or plan it first.")
    if not (path := folder.subjects_file).exists():
        raise ExplorerError(f"{path} is missing. Build again to restore it.")
    if hashlib.sha256(content := path.read_bytes()).hexdigest() != plan_checksum(folder):
        cause = "was edited, cut short or saved again by a spreadsheet" if content else "is empty"
        raise ExplorerError(f"{path} {cause}. Build again to restore it; this copy is then kept in .set-aside.")
    return _parsed(content)


def sampled_counts(folder: DataSetFolder) -> pd.DataFrame:
    """How many of the last plan's screened seeds were predicted to be of each race and gender."""
    return pd.DataFrame(folder.manifest["sampled"], columns=["race", "gender", "count"])
