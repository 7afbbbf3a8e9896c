"""Writes a run's files: CSV tables, LaTeX tables and PDF figures, and one HTML page that opens offline."""

import base64
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import style

from explorer import __version__
from explorer.core import pictures, templating
from explorer.core.files import table_text
from explorer.core.output_folder import REPORT, OutputFolder
from explorer.core.progress import Progress, tracked
from explorer.evaluation.deployment import GroupedEvaluation
from explorer.evaluation.groups import Group
from explorer.evaluation.report import canvas, tables
from explorer.evaluation.report.items import Item, Plot, Section, Table
from explorer.evaluation.report.sections import PICTURED
from explorer.evaluation.report.summary import Summary
from explorer.evaluation.results import Results
from explorer.evaluation.thresholds import MAKESHIFT, UNSUPPORTED, point_in_words
from explorer.models.recognition.recognizer import BUILT_IN_NOTICE, built_in_sha256

THUMBNAIL, THUMBNAIL_QUALITY = 160, 85
FINDINGS = {"finding": "Finding", "recognizer": "Recogniser", "verdict": "Verdict", "evidence": "Evidence"}


def _paper(sections: list[Section]) -> dict[str, bytes]:
    """Each table as LaTeX, and a document of every table and figure."""
    found = (item for section in sections for item in section.items if isinstance(item, Table))
    files = {f"paper/{table.name}.tex": tables.latex(table.rows, table.caption) for table in found}
    contents = [
        (section.title, [(each.name, tables.in_latex(each.caption), isinstance(each, Table)) for each in section.items])
        for section in sections
        if section.items
    ]
    files["paper/report.tex"] = templating.render("evaluation/report/paper.tex", sections=contents)
    return {name: text.encode() for name, text in files.items()}


def write_results(
    folder: OutputFolder,
    template: str,
    results: Results,
    sections: dict[str, Section],
    progress: Progress,
    notices: Sequence[str] = (),
    opening: Sequence[Item] = (),
    **facts: Any,
) -> None:
    """The `template` extends `page.html`, and `facts` include its `headlines` by system.

    The page shows the `opening` items and the findings in its own way.
    """
    findings = results.of("findings")
    if len(findings):
        opening = [*opening, Table("findings", "Findings", findings[list(FINDINGS)].rename(columns=FINDINGS))]
    sections = {name: section for name, section in sections.items() if section.is_shown}
    everything = [Section("Summary", opening), *sections.values()]
    files = {f"{name}.csv": table_text(rows).encode() for name, rows in results.tables.items()} | _paper(everything)
    images, plots = {}, [item for section in everything for item in section.items if isinstance(item, Plot)]
    with style.context(["default", canvas.STYLE]):
        for plot in tracked(plots, "Drawing the figures", len(plots), progress):
            files[f"paper/{plot.name}.pdf"] = canvas.saved(figure := plot.draw(), "pdf")
            if plot.on_page:
                images[plot.name] = (
                    f"data:image/svg+xml;base64,{base64.b64encode(canvas.saved(figure, 'svg')).decode()}"
                )
    notices = [*notices, *(BUILT_IN_NOTICE for each in results.systems if each.sha256 == built_in_sha256())]
    notices += [f"{UNSUPPORTED} So the errors at this one are only an illustration."] * (results.set_at in MAKESHIFT)
    notices += [warning for system in results.systems for warning in system.warnings]
    facts |= {"notices": dict.fromkeys(notices), "findings": findings.to_dict("records"), "version": __version__}
    page = templating.render(template, results=results, sections=sections, images=images, **facts)
    folder.replace_results(files | {REPORT: page.encode(errors="replace")})


def write_benchmark(
    folder: OutputFolder,
    template: str,
    results: Results,
    evaluations: Sequence[GroupedEvaluation],
    baseline: Group,
    sections: dict[str, Section],
    progress: Progress,
    picture_of: Callable[[str], np.ndarray],
    picture_note: str,
    **facts: Any,
) -> None:
    """The `template` extends `benchmark.html`. `baseline` is the group that the thresholds were set on."""
    summary = Summary(results, evaluations, baseline)
    facts |= {"summary": summary, "threshold_rule": point_in_words(results.set_at), "pictured_titles": PICTURED}
    facts["thumbnail"] = lambda name: pictures.data_uri(
        pictures.jpeg(picture_of(name), THUMBNAIL_QUALITY, picture_note)
    )
    write_results(folder, template, results, sections, progress, opening=[summary.plot], headlines={}, **facts)
