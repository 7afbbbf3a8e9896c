"""Writes a run's files: CSV tables, LaTeX tables and PDF figures, and one HTML page that opens offline."""

import base64
from collections.abc import Sequence
from typing import Any

from matplotlib import style

from explorer import __version__
from explorer.core import templating
from explorer.core.files import table_text
from explorer.core.output_folder import REPORT, OutputFolder
from explorer.core.progress import Progress, tracked
from explorer.evaluation.metrics import EER
from explorer.evaluation.report import canvas, tables
from explorer.evaluation.report.items import Plot, Section, Table
from explorer.evaluation.results import Results
from explorer.evaluation.thresholds import UNSUPPORTED
from explorer.models.recognition.recognizer import BUILT_IN, BUILT_IN_NOTICE


def write_results(
    folder: OutputFolder,
    template: str,
    results: Results,
    sections: dict[str, Section],
    progress: Progress,
    notices: Sequence[str] = (),
    **facts: Any,
) -> None:
    """The `template` extends `page.html`, and `facts` include its `headlines` by system."""
    files = {f"{name}.csv": table_text(rows).encode() for name, rows in results.tables.items()}
    items = [item for section in sections.values() for item in section.items]
    for table in (item for item in items if isinstance(item, Table)):
        files[f"paper/{table.name}.tex"] = tables.latex(table.rows, table.caption).encode()
    images, plots = {}, [item for item in items if isinstance(item, Plot)]
    with style.context(["default", canvas.STYLE]):
        for plot in tracked(plots, "Drawing the figures", len(plots), progress):
            svg, files[f"paper/{plot.name}.pdf"] = canvas.saved(plot.draw())
            images[plot.name] = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    notices = [*notices, *(BUILT_IN_NOTICE for system in results.systems if system.name == BUILT_IN)]
    notices += [f"{UNSUPPORTED} So the errors at this one are only an illustration."] * (results.set_at == EER)
    notices += [warning for system in results.systems for warning in system.warnings]
    facts |= {"notices": notices, "findings": results.of("findings").to_dict("records"), "version": __version__}
    page = templating.render(template, results=results, sections=sections, images=images, **facts)
    folder.replace_results(files | {REPORT: page.encode(errors="replace")})
