"""The page of a benchmark on photographs. It shows none of them unless asked."""

import numpy as np
from PIL import Image, ImageOps

from explorer.core import pictures
from explorer.core.output_folder import OutputFolder
from explorer.core.progress import Progress
from explorer.core.text import as_cell
from explorer.evaluation.report.sections import benchmark_sections
from explorer.evaluation.report.writing import THUMBNAIL, write_benchmark
from explorer.photos.collection import Entry
from explorer.photos.reading import decoded
from explorer.studies.photographs.study import Scoring

PROBLEMS_SHOWN = 200


def write_report(folder: OutputFolder, scoring: Scoring, shown: list[Entry], progress: Progress) -> None:
    """`shown` are the photographs that may appear in it."""
    results, (table, photographs, _) = scoring.results, scoring.embedded
    entries = {as_cell(entry.name): entry for entry in shown}

    def picture(name: str) -> np.ndarray:
        image = Image.fromarray(decoded(entries[name].read(), name))
        return np.asarray(ImageOps.pad(image, (THUMBNAIL, THUMBNAIL), color="white"))

    typed = {name: table[name].map(as_cell, na_action="ignore") for name in ("person", "problem")}
    results.tables["photographs"] = table.assign(**typed)
    write_benchmark(
        folder,
        "studies/photographs/report.html",
        results,
        scoring.evaluations,
        photographs.baseline,
        benchmark_sections(results, photographs.cells, picture if shown else None),
        progress,
        picture,
        pictures.ALIGNED_NOTE,
        counts=table["status"].value_counts().to_dict(),
        people=photographs.size,
        unlabelled=[name for name in ("age_group", "gender", "race") if photographs.table[name].isna().all()],
        shows_faces=bool(shown),
        problems=scoring.problems[:PROBLEMS_SHOWN].tolist(),
    )
