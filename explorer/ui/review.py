"""The Review tab: subjects with the anomalies first, to accept or reject."""

from functools import partial
from typing import Any

import gradio as gr
import pandas as pd

from explorer import pictures, templating
from explorer.dataset.folder import ANOMALY, KEPT, REJECTED, DataSetFolder
from explorer.dataset.reviews import ACCEPT, REJECT, UNDECIDED
from explorer.groups import display_name
from explorer.ui.messages import notice_html, shown_errors
from explorer.workspace import Workspace

COLUMNS = {
    "subject": "Subject",
    "Race": "Race",
    "gender": "Gender",
    "anomaly_score": "Anomaly score",
    "Outcome": "Outcome",
}
NOTHING_YET = "There is nothing to review yet. In the Batch tab, choose the subjects of a data set or build one."


def review_queue(folder: DataSetFolder) -> pd.DataFrame:
    """Worst first. Deciding does not reorder it."""
    candidates = folder.candidates()
    queue = candidates[candidates["status"].isin([KEPT, ANOMALY, REJECTED])]
    decided = queue["subject"].map(folder.reviews.decisions()).map({ACCEPT: "Accepted", REJECT: "Rejected"})
    by_default = (queue["reasons"] != "").map(
        {True: "Anomaly: left out unless accepted", False: "Kept unless rejected"}
    )
    queue = queue.assign(Outcome=decided.astype(object).fillna(by_default), Race=queue["race"].map(display_name))
    return queue.sort_values(["anomaly_score", "subject"], ascending=[False, True], ignore_index=True)


def review_tab(workspace: Workspace, tab: gr.Tab) -> None:
    with gr.Row():
        name = gr.Dropdown([], label="Data set", filterable=False, scale=1, elem_id="review-data-set")
        with gr.Column(scale=3):
            summary = gr.HTML(elem_id="review-summary")
    subject_view = gr.HTML(elem_id="subject", padding=False)
    with gr.Row():
        accept = gr.Button("Accept", variant="primary")
        reject = gr.Button("Reject", variant="stop")
        clear = gr.Button("Clear decision")
        previous, following = gr.Button("Previous"), gr.Button("Next")
    table = gr.Dataframe(headers=list(COLUMNS.values()), interactive=False, max_height=300, buttons=[], elem_id="queue")
    # The data set and subject on screen: a decision goes to these, whatever has changed since.
    shown = gr.State()
    outputs = [shown, summary, subject_view, table]

    @shown_errors()
    def show(data_set: str | None, subject: str | None = None, step: int = 0) -> tuple[Any, ...]:
        if data_set is None:
            return None, notice_html(NOTHING_YET), "", None
        folder = workspace.data_set(data_set)
        queue = review_queue(folder)
        here = queue.index[queue["subject"] == subject]
        place = min(max(int(here[0]) + step, 0), len(queue) - 1) if len(here) else 0
        row = queue.iloc[place]
        strip = pictures.data_uri(folder.candidate_array(row["subject"], "strip").tobytes())
        ages = list(map(display_name, folder.recipe.age_groups))
        overview = templating.render(
            "review_summary.html",
            place=place + 1,
            count=len(queue),
            anomalies=int((queue["reasons"] != "").sum()),
            decided=int(queue["Outcome"].isin(["Accepted", "Rejected"]).sum()),
            is_current=folder.export_problem() is None,
        )
        card = templating.render("subject.html", row=row, strip=strip, ages=ages)
        return (data_set, row["subject"]), overview, card, queue[list(COLUMNS)].rename(columns=COLUMNS)

    @shown_errors()
    def act(decision: str | None, step: int, on_screen: tuple[str, str] | None) -> tuple[Any, ...]:
        if on_screen is None:
            return show(None)
        if decision:
            workspace.data_set(on_screen[0]).reviews.decide(on_screen[1], decision)
        return show(*on_screen, step)

    def enter(current: str | None, on_screen: tuple[str, str] | None) -> tuple[Any, ...]:
        names = [each for each in workspace.data_set_names() if workspace.data_set(each).can_be_reviewed]
        chosen = current if current in names else next(iter(names), None)
        return gr.Dropdown(names, value=chosen), *show(chosen, on_screen and on_screen[1])

    def pick(data_set: str, event: gr.SelectData) -> tuple[Any, ...]:
        return show(data_set, event.row_value[0])

    tab.select(enter, [name, shown], [name, *outputs], show_progress="hidden")
    name.input(lambda data_set: show(data_set), name, outputs, show_progress="hidden")
    table.select(pick, name, outputs, show_progress="hidden")
    actions = {
        accept: (ACCEPT, 1),
        reject: (REJECT, 1),
        clear: (UNDECIDED, 0),
        previous: (None, -1),
        following: (None, 1),
    }
    for button, action in actions.items():
        button.click(partial(act, *action), shown, outputs, show_progress="hidden")
