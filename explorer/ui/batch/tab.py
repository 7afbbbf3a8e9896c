"""The Batch tab: choose a recipe, build it, and read and download the result."""

from functools import partial
from typing import Any

import gradio as gr

from explorer.core import templating
from explorer.core.errors import ExplorerError
from explorer.dataset.balancing import balance_note
from explorer.dataset.estimate import disk_needed, seconds_needed, time_a_shot
from explorer.dataset.metadata import results_problem
from explorer.ui.batch.downloads import address_of
from explorer.ui.batch.form import RecipeForm
from explorer.ui.jobs import Jobs
from explorer.ui.messages import Notice, notice_html
from explorer.ui.status import duration, job_panel
from explorer.ui.workspace import Workspace

TAB = "Batch"


class BatchTab:
    def __init__(
        self, workspace: Workspace, is_private: bool, jobs: Jobs, loaded: Any, tab: gr.Tab, job_ended: Any
    ) -> None:
        self._workspace, self._jobs, self._seconds_a_shot = workspace, jobs, time_a_shot(workspace.editor)
        with gr.Row(equal_height=False):
            with gr.Column(scale=1, min_width=360):
                self._form = form = RecipeForm(workspace, is_private)
                estimate = Notice("estimate")
                with gr.Row():
                    self._build = gr.Button("Build", variant="primary", size="md", min_width=70, elem_id="build")
                    plan = gr.Button("Choose subjects only", size="md", min_width=210)
                notice = Notice("batch-message")
                job_panel(TAB)
            with gr.Column(scale=2, min_width=500):
                self._chosen = chosen = gr.Dropdown([], label="Data set", filterable=False, elem_id="batch-data-set")
                self._report = gr.HTML(elem_id="batch-report", elem_classes="report")
        self._estimate, shown = estimate.html, [chosen, self._report]

        changes = [*(field.change for field in form.fields), tab.select, job_ended]
        estimate.on(changes, self._describe, form.fields, [self._build], trigger_mode="always_last")
        notice.on(loaded, self._resume, None, [*shown, *form.fields])
        notice.on([tab.select, chosen.input], self._show, chosen, shown)
        # Only when it is asked for: a name that is being typed passes through others, and a list that loses the
        # focus reports an input.
        notice.on(form.name.submit, form.recalled, form.name, form.fields)
        notice.on(chosen.select, form.recalled, chosen, form.fields)
        notice.on(form.file.upload, form.uploaded, form.file, form.fields)
        notice.on(self._build.click, partial(self._start, True), form.fields, shown)
        notice.on(plan.click, partial(self._start, False), form.fields, shown)
        notice.on(job_ended, lambda name: self._show(self._last_built() or name), chosen, shown)

    def _problem(self, name: str) -> str | None:
        try:
            return results_problem(self._workspace.data_set(name))
        except ExplorerError as error:
            return str(error)

    def _last_built(self) -> str | None:
        return job.name if (job := self._jobs.latest) and job.tab == TAB else None

    def _describe(self, *values: Any) -> dict[Any, Any]:
        folder, recipe = self._form.read(*values)
        seconds, size_on_disk = seconds_needed(recipe, self._seconds_a_shot), disk_needed(recipe)
        text = (
            f"<p><b>{recipe.image_count:,} images</b>, in about <b>{duration(seconds)}</b> and "
            f"<b>{size_on_disk / 1e6:,.0f} MB</b> of disk. {balance_note(recipe)}</p>"
        )
        return {self._estimate: text, self._build: "Resume" if folder.exists and results_problem(folder) else "Build"}

    def _show(self, name: str | None) -> dict[Any, Any]:
        problems = {each: self._problem(each) for each in self._workspace.data_set_names()}
        chosen = name if name in problems else next(iter(problems), None)
        if chosen is None:
            report = "<p>The benchmark of a finished data set appears here.</p>"
        elif (job := self._jobs.running) and job.name == chosen:
            report = "<p>Its benchmark appears here when the job is done.</p>"
        elif problem := problems[chosen]:
            report = notice_html(problem)
        else:
            folder = self._workspace.data_set(chosen)
            report = templating.render("ui/report.html", address=address_of(chosen), folder=folder, has_zip=True)
        choices = [(f"{each} (build it to finish)" if problem else each, each) for each, problem in problems.items()]
        return {self._chosen: gr.Dropdown(choices, value=chosen), self._report: report}

    def _resume(self) -> dict[Any, Any]:
        """A new page begins with the data set that was last built, or else with one that is unfinished."""
        name = self._last_built() or next(filter(self._problem, self._workspace.data_set_names()), "")
        return self._show(name) | self._form.recalled(name)

    def _start(self, whole: bool, *values: Any) -> dict[Any, Any]:
        folder, recipe = self._form.read(*values)
        self._jobs.start(folder.path.name, TAB, self._workspace.work_on(folder, recipe, whole))
        return self._show(folder.path.name) if folder.exists else {}
