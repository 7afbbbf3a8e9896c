"""Writes the benchmark's files: CSV tables, LaTeX tables and PDF figures, and one HTML page that opens offline."""

import hashlib
from functools import partial
from itertools import product

import pandas as pd

from explorer import __version__
from explorer.core import pictures, templating
from explorer.core.errors import ExplorerError
from explorer.core.files import table_text, write_file
from explorer.core.groups import ADULT, POOLED, display_name
from explorer.core.pictures import resized
from explorer.core.progress import Progress
from explorer.dataset.balancing import balance_note
from explorer.dataset.folder import DataSetFolder
from explorer.dataset.subjects import DUPLICATE, KEPT, read_candidates
from explorer.evaluation.report import tables
from explorer.evaluation.report.items import Item, paper_files
from explorer.models.recognition.recognizer import BUILT_IN, BUILT_IN_NOTICE
from explorer.studies.children.pairs import PROTOCOLS
from explorer.studies.children.results import Results
from explorer.studies.children.sections import sections, threshold_rule

THUMBNAIL, THUMBNAIL_QUALITY = 160, 85
# A share of a group's subjects, above which the way they were chosen may sway its figures.
NOTABLE = 0.1


def selection_notes(candidates: pd.DataFrame) -> list[str]:
    kept, alike = (candidates[candidates["status"].isin(statuses)] for statuses in ([KEPT], [KEPT, DUPLICATE]))
    dropped, edited = alike["status"] == DUPLICATE, kept["original_race"] != kept["race"]
    causes = {
        "Candidates dropped as too like another adult, which lowers that {}'s false matches": dropped,
        "Subjects who began as another race, so that {} and editing are confounded": edited,
    }
    notes = []
    for label, (cause, applies) in product(("race", "gender"), causes.items()):
        shares = applies.groupby(candidates[label]).mean().sort_values(ascending=False, kind="stable")
        if shares.max() > NOTABLE:
            listed = ", ".join(f"{display_name(str(group))} {share:.0%}" for group, share in shares.items())
            notes.append(f"{cause.format(label)}: {listed}.")
    return notes


def _headline(results: Results, name: str) -> str:
    """What one threshold does to adults, and to the age and the race that have the most false matches."""
    rows = results.of("deployment", recognizer=name, set_at=results.shown_point, gender=POOLED)
    rows = rows[rows["age_group"] != POOLED].dropna(subset="fmr")
    ages, races = rows[rows["race"] == POOLED], rows[rows["race"] != POOLED].dropna(subset="fmr_low")

    def said(row: pd.Series, rate: str) -> str:
        return tables.with_interval(row[rate], row[f"{rate}_low"], row[f"{rate}_high"], "%")

    def errors(row: pd.Series) -> str:
        return f"accepts {said(row, 'fmr')} of strangers and refuses {said(row, 'fnmr')} of true matches"

    adults, worst = ages.iloc[0], ages.iloc[ages["fmr"].argmax()]
    text = f"At a threshold of {adults['threshold']:.5g}, among adults it {errors(adults)}."
    if worst["age_group"] != ADULT:
        text += f" False matches peak at {display_name(worst['age_group'])}, where it {errors(worst)}."
    if races["race"].nunique() > 1 and (worst := races.iloc[races["fmr"].argmax()])["fmr"] > 0:
        group = f"{display_name(worst['race'])} subjects at {display_name(worst['age_group'])}"
        text += f" Within one race it accepts most strangers among {group}: {said(worst, 'fmr')}."
    return text


def _thumbnail(folder: DataSetFolder, file_name: str) -> str:
    try:
        image = pictures.decode((folder.path / file_name).read_bytes())
    except OSError as error:
        raise ExplorerError(f"{folder.path / file_name} is missing or damaged. Build again to restore it.") from error
    return pictures.jpeg_uri(resized(image, min(THUMBNAIL, len(image))), THUMBNAIL_QUALITY)


def _page(folder: DataSetFolder, results: Results, items: dict[str, list[Item]], images: dict[str, str]) -> str:
    names = [system.name for system in results.systems]
    return templating.render(
        "studies/children/report.html",
        version=__version__,
        recipe=folder.recipe,
        balance=balance_note(folder.recipe),
        protocol=PROTOCOLS[results.pairs.protocol],
        comparisons=results.pairs.count,
        systems=results.systems,
        notices=[BUILT_IN_NOTICE] * (BUILT_IN in names) + [text for each in results.systems for text in each.warnings],
        headlines={name: _headline(results, name) for name in names},
        findings=results.tables["findings"].to_dict("records"),
        selection=selection_notes(read_candidates(folder)),
        threshold_rule=threshold_rule(results.shown_point),
        sections=items,
        images=images,
        examples=results.tables["examples"].to_dict("records"),
        thumbnail=partial(_thumbnail, folder),
        display_name=display_name,
    )


def write_report(folder: DataSetFolder, results: Results, progress: Progress) -> None:
    """The earlier results stay until all of the new ones are ready."""
    items = sections(folder, results)
    files, images = paper_files([item for section in items.values() for item in section], progress)
    files[folder.report_file.name] = _page(folder, results, items, images)
    # The metrics come last, because they stand for the whole.
    files |= {f"{name}.csv": table_text(rows) for name, rows in reversed(results.tables.items()) if len(rows)}

    folder.remove_results()
    contents = {name: each.encode() if isinstance(each, str) else each for name, each in files.items()}
    checksums = {name: hashlib.sha256(contents[name]).hexdigest() for name in sorted(files)}
    folder.update_manifest(results=sorted(files), result_checksums=checksums)
    for name, content in contents.items():
        write_file(folder.results / name, content)
