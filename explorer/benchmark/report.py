"""Writes the benchmark's files: the tables as CSV, and one HTML report that opens offline."""

from plotly.offline import get_plotlyjs

from explorer import templating
from explorer.benchmark.figures import Split, det_figure, metrics_table
from explorer.benchmark.results import Results
from explorer.dataset import card
from explorer.dataset.balancing import balance_note
from explorer.dataset.folder import DataSetFolder
from explorer.files import write_file, write_table
from explorer.groups import POOLED
from explorer.models.recognizer import BUILT_IN, BUILT_IN_NOTICE

SECTIONS: dict[Split, str] = {"age_group": "By age", "gender": "By age and gender", "race": "By age and race"}


def write_report(folder: DataSetFolder, results: Results) -> None:
    recognizers = dict(zip(results.metrics["recognizer"], results.metrics["recognizer_sha256"], strict=True))
    sections = []
    for split, title in SECTIONS.items():
        ages = [POOLED] if split == "age_group" else folder.recipe.age_groups
        figures = [det_figure(results.curves, name, split, age) for name in recognizers for age in ages]
        plots = [
            figure.to_html(full_html=False, include_plotlyjs=False, config={"displaylogo": False}) for figure in figures
        ]
        sections.append((title, metrics_table(results.metrics, split), plots))
    page = templating.render(
        "report.html",
        recipe=folder.recipe,
        balance=balance_note(folder.recipe),
        recognizers=recognizers,
        notice=BUILT_IN_NOTICE if BUILT_IN in recognizers else "",
        sections=sections,
        funnel=card.funnel(folder),
        plotly=get_plotlyjs(),
    )
    write_file(folder.report_file, page)
    write_table(folder.curves_file, results.curves)
    write_table(folder.metrics_file, results.metrics)
