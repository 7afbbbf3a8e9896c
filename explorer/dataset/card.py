"""The data set card: what was asked beside what was measured, and who was dropped."""

import re

import pandas as pd

from explorer import __version__
from explorer.core import templating
from explorer.core.files import write_file
from explorer.core.groups import display_name
from explorer.core.text import UNDECODED, read_text
from explorer.dataset.balancing import balance_note
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.metadata import read_metadata, review_in_export
from explorer.dataset.subjects import KEPT, STATUS_NAMES, read_candidates, sampled_counts
from explorer.dataset.variations import REFERENCE
from explorer.editing.settings import NUMERIC
from explorer.models.generators.config import DEFAULT_GENERATOR

LARGEST_CARD = 50_000_000
# A review changes these parts of a card, and nothing else. So the rest is left as its owner has edited it.
TABLES = [
    rf"(?m)^\| {start}.*(\n\|.*)*"
    for start in (r"Age group +\| Race +\| Asked", r"Variation +\| Yaw: asked", r"Group +\| Screened")
]
REMAKING = r"--recipe recipe\.toml[^`\n]*`(, copy `review\.sqlite`\s+into the new folder, and run it once more)?"
PLAIN_ROW = r"\| [\w+– ]+\|( [A-Za-z ]+\|)?( ([-+\d.e()%→ ]|to|of|own)+\|)+"


def _spread(values: pd.Series) -> str:
    low, median, high = values.quantile([0.05, 0.5, 0.95])
    return f"{median:z.1f} ({low:z.1f} to {high:z.1f})"


def funnel(folder: DataSetFolder) -> pd.DataFrame:
    """A row for each gender and each race."""
    candidates = read_candidates(folder)
    sampled = sampled_counts(folder)
    rows = []
    for column in ("gender", "race"):
        for name, group in candidates.groupby(column):
            kept = group[group["status"] == KEPT]
            screened = sampled.loc[sampled[column] == name, "count"].sum()
            row = {"Group": display_name(str(name)), "Screened": screened, "Rendered": len(group)}
            row |= {title: (group["status"] == status).sum() for status, title in STATUS_NAMES.items()}
            rows.append(row | {"Of these, changed race": (kept["original_race"] != kept["race"]).sum()})
    return pd.DataFrame(rows)


def _references(metadata: pd.DataFrame) -> pd.DataFrame:
    references = metadata[metadata["variation"] == REFERENCE]
    rows = []
    for age, of_age in references.groupby("age_group", sort=False, observed=True):
        for race, group in of_age.groupby("race", observed=True):
            asked = group["asked_age"].mode(dropna=False).iloc[0]
            row = {"Age group": display_name(str(age)), "Race": display_name(str(race))}
            row |= {"Asked age": "own" if pd.isna(asked) else f"{asked:g}", "Age": _spread(group["measured_age"])}
            for label in ("race", "gender"):
                row[f"Reads as its {label}"] = f"{(group[f'measured_{label}'] == group[label]).sum()} of {len(group)}"
            rows.append(row)
    return pd.DataFrame(rows)


def _probes(metadata: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for name, group in metadata.groupby("variation", sort=False, observed=True):
        row = {"Variation": name}
        for setting in ("yaw", "pitch", "smile", "light"):
            asked, measured = group[f"asked_{setting}"], group[f"measured_{setting}"]
            row[f"{setting.title()}: asked → measured"] = f"{asked.median():g} → {_spread(measured)}"
        rows.append(row | {"Missed a target": f"{group['missed'].notna().mean():.0%}"})
    return pd.DataFrame(rows)


def card_text(folder: DataSetFolder, layout: str | None = None) -> str:
    """For the data set itself, or for its copy in another `layout`."""
    settings = [f"{kind}_{setting}" for kind in ("asked", "measured") for setting in NUMERIC]
    labels = ["age_group", "variation", "race", "gender", "measured_race", "measured_gender", "missed"]
    metadata = read_metadata(folder, labels + settings)
    return templating.render(
        "dataset/card.md",
        layout=layout,
        version=__version__,
        recipe=folder.recipe,
        generator=folder.generator_name,
        is_default=folder.generator_name == DEFAULT_GENERATOR,
        calibrated_by=folder.calibrated_by,
        balance=balance_note(folder.recipe),
        reviewed=any(review_in_export(folder, folder.reviews.current()).values()),
        references=_references(metadata),
        probes=_probes(metadata),
        funnel=funnel(folder),
    )


def write_card(folder: DataSetFolder) -> None:
    """Brings the card up to date, and keeps what people have written in it."""
    text = fresh = card_text(folder)
    if folder.card_file.exists():
        text = read_text(folder.card_file, LARGEST_CARD)
        tables = [found[0] for table in TABLES if (found := re.search(table, text))]
        rows = (row for table in tables for row in table.splitlines()[2:])
        if UNDECODED.search(text) or not all(re.fullmatch(PLAIN_ROW, row) for row in rows):
            folder.put_aside(folder.card_file, "has notes in its tables or is not UTF-8")
        if not tables:
            text = f"{fresh}\n{text}" if text.strip() else fresh
        for part in (*TABLES, REMAKING):
            if (old := re.search(part, text)) and (new := re.search(part, fresh)):
                text = text[: old.start()] + new[0] + text[old.end() :]
    write_file(folder.card_file, text)
