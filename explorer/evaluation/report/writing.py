"""Writes a run's files: CSV tables, LaTeX tables and PDF figures, and one HTML page that opens offline."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from explorer import __version__
from explorer.core import templating
from explorer.core.files import check_replaceable, listed_results, sha256, table_text, write_file
from explorer.core.progress import Progress, tracked
from explorer.evaluation.metrics import EER
from explorer.evaluation.report import canvas, tables
from explorer.evaluation.report.items import Plot, Section, Table
from explorer.evaluation.results import Results
from explorer.evaluation.thresholds import UNSUPPORTED
from explorer.models.recognition.recognizer import BUILT_IN, BUILT_IN_NOTICE

PAGE = "report.html"


class Folder(Protocol):
    """Its manifest lists the results that were last written."""

    results: Path

    @property
    def manifest(self) -> dict[str, Any]: ...

    def update_manifest(self, **fields: Any) -> None: ...

    def put_aside(self, path: Path, why: str) -> None: ...


def report_files(
    template: str,
    results: Results,
    sections: dict[str, Section],
    progress: Progress,
    notices: Sequence[str] = (),
    **facts: Any,
) -> dict[str, bytes]:
    """By their paths. The `template` extends `page.html`, and `facts` include its `headlines` by system."""
    files = {f"{name}.csv": table_text(rows).encode() for name, rows in results.tables.items()}
    items = [item for section in sections.values() for item in section.items]
    files |= {
        f"paper/{each.name}.tex": tables.latex(each.rows, each.caption).encode()
        for each in items
        if isinstance(each, Table)
    }
    images, plots = {}, [item for item in items if isinstance(item, Plot)]
    with canvas.styled():
        for plot in tracked(plots, "Drawing the figures", len(plots), progress):
            svg, files[f"paper/{plot.name}.pdf"] = canvas.saved(plot.draw())
            images[plot.name] = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    notices = [*notices, *(BUILT_IN_NOTICE for system in results.systems if system.name == BUILT_IN)]
    notices += [f"{UNSUPPORTED} So the errors at this one are only an illustration."] * (results.set_at == EER)
    notices += [warning for system in results.systems for warning in system.warnings]
    facts |= {"notices": notices, "findings": results.of("findings").to_dict("records"), "version": __version__}
    page = templating.render(template, results=results, sections=sections, images=images, **facts)
    return files | {PAGE: page.encode(errors="replace")}


def replace_results(folder: Folder, files: dict[str, bytes], last: str) -> None:
    """The file `last` stands for the whole, so it is removed first and written last."""
    written = dict.fromkeys(folder.manifest.get("results", ())) | folder.manifest.get("result_checksums", {})
    earlier = listed_results(folder.results, sorted(written, key=lambda name: name != last))
    for name in files:
        check_replaceable(folder.results / name, earlier.__contains__)
    for path in filter(Path.exists, earlier):
        if written[path.relative_to(folder.results).as_posix()] in (None, sha256(path)):
            path.unlink()
        else:
            folder.put_aside(path, "has changed since it was written")
    checksums = {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)}
    folder.update_manifest(results=sorted(files), result_checksums=checksums)
    for name in sorted(files, key=lambda name: name == last):
        write_file(folder.results / name, files[name])
