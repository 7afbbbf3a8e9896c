"""The Results tab: each group's errors at any threshold, the pairs behind them, and two releases compared."""

import html
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import gradio as gr

from explorer.core.errors import ExplorerError
from explorer.core.groups import POOLED
from explorer.dataset.metadata import export_problem
from explorer.evaluation.thresholds import point_in_words
from explorer.ui.charts import as_json, chart
from explorer.ui.jobs import Jobs
from explorer.ui.messages import Notice, confirmed, notice_html
from explorer.ui.results.adding import TAB, add_system_form
from explorer.ui.results.figures import Pick
from explorer.ui.results.systems import OpenSystem, Systems
from explorer.ui.results.view import View, shown_threshold, slider_options, subsets_by_title
from explorer.ui.workspace import Workspace


class Chosen(NamedTuple):
    data_set: str
    system: str
    baseline: str
    export: str = ""
    """Changes when the data set is exported again."""

    @property
    def systems(self) -> list[str]:
        return list(filter(None, (self.system, self.baseline)))


class ResultsTab:
    def __init__(self, workspace: Workspace, jobs: Jobs, tab: gr.Tab, job_ended: Any) -> None:
        self._workspace, self._jobs, self._systems = workspace, jobs, Systems(workspace)
        self._chosen, self._pick = gr.State(), gr.State(Pick())
        with gr.Row(equal_height=False):
            with gr.Column(scale=1, min_width=270, elem_id="results-controls"):
                self._controls()
            with gr.Column(scale=4, min_width=600):
                self._notice = Notice("results-message")
                with gr.Column(visible=False, elem_id="results-charts") as self._body:
                    self._charts()
        self._connect(tab, job_ended)

    def _controls(self) -> None:
        def chooser(label: str, elem_id: str) -> gr.Dropdown:
            return gr.Dropdown([], label=label, filterable=False, elem_id=f"results-{elem_id}")

        def slider(label: str, elem_id: str) -> gr.Slider:
            return gr.Slider(-1, 1, 0, step=0.001, label=label, visible=False, buttons=[], elem_id=f"results-{elem_id}")

        data_set, system = chooser("Data set", "data-set"), chooser("System", "system")
        threshold = slider("Threshold", "threshold")
        baseline = chooser("Baseline, such as the last release", "baseline")
        self._choosers, self._sliders = (
            [data_set, system, baseline],
            [threshold, slider("Its threshold", "old-threshold")],
        )
        self._groups = gr.CheckboxGroup([], label="Groups", elem_id="results-groups")
        with gr.Row():
            self._reset = gr.Button("Usual threshold", size="sm", min_width=110)
            self._remove = gr.Button("Remove system", size="sm", min_width=110, visible=False)
            self._compare = gr.Button("Compare at these thresholds", variant="primary", size="sm", visible=False)
        add_system_form(self._systems, self._jobs, data_set)

    def _charts(self) -> None:
        self._note, self._verdict = gr.HTML(elem_id="results-note"), gr.HTML(elem_id="results-verdict", min_height=1)
        with gr.Row():
            self._errors = [chart("results-refusals"), chart("results-errors")]
        with gr.Row():
            self._scores, self._across = chart("results-scores"), chart("results-across")
        self._pairs = gr.HTML(apply_default_css=False, js_on_load="mountPairs(element)", elem_id="results-pairs")

    def _connect(self, tab: gr.Tab, job_ended: Any) -> None:
        notice, choosers, sliders, verdict = self._notice, self._choosers, self._sliders, self._verdict
        opening = [*choosers, self._chosen]
        outputs = [*opening, *sliders, self._pick, self._groups, self._note, self._body, self._remove, self._compare]
        busy: dict[str, Any] = {"show_progress": "full", "show_progress_on": choosers[1], "trigger_mode": "always_last"}
        question = confirmed("Remove this system and its files from the workspace?")
        notice.on([tab.select, *(each.input for each in choosers)], self._open, opening, outputs, **busy)
        notice.on(job_ended, self._open_added, opening, outputs, **busy)
        notice.on(self._remove.click, self._remove_system, [choosers[1], choosers[0]], outputs, js=question)
        changes = [self._chosen.change, self._pick.change, *(each.change for each in sliders)]
        quick, details = [*self._errors, self._scores], [self._across, self._pairs]
        self._on_view(
            [*changes, self._groups.input], lambda view, groups: map(as_json, view.quick_figures(groups)), quick
        )
        self._on_view(changes, lambda view, _: [as_json(view.across_ages()), view.pairs()], details, self._pairs)
        self._on_view(
            [self._chosen.change, self._compare.click], lambda view, _: [view.verdict()], [verdict], self._note
        )
        self._on_view(self._reset.click, lambda view, _: map(shown_threshold, view.systems), sliders)
        moved = [self._scores.release, self._reset.click, *(each.input for each in sliders)]
        gr.on(moved, None, None, verdict, js="() => ''")

        def picked(event: gr.EventData) -> Pick:
            return Pick.model_validate_json(event.pick)

        def dragged(event: gr.EventData) -> float:
            return float(f"{event.x:.4g}")

        gr.on([each.click for each in (*quick, self._across)], picked, None, self._pick, show_progress="hidden")
        self._scores.release(dragged, None, sliders[0], show_progress="hidden")

    def _finished_names(self) -> list[str]:
        return [
            name for name in self._workspace.data_set_names() if self._workspace.data_set(name).metadata_file.exists()
        ]

    def _open(
        self,
        data_set: str,
        system: str,
        baseline: str,
        before: Chosen | None,
        progress: Any = gr.Progress(),  # noqa: B008
    ) -> dict[Any, Any]:
        """The choices are kept as far as they still exist."""
        if not (data_sets := self._finished_names()):
            return self._failed("There are no results yet. Build a data set in the Batch tab.")
        data_set = data_set if data_set in data_sets else data_sets[0]
        updates: dict[Any, Any] = {self._choosers[0]: gr.Dropdown(data_sets, value=data_set)}
        try:
            names = self._systems.names(data_set)
            system = system if system in names else names[0]
            others = [name for name in names if name != system]
            export = str(self._workspace.data_set(data_set).manifest["exported"])
            chosen = Chosen(data_set, system, baseline if baseline in others else "", export)
            updates[self._choosers[1]] = gr.Dropdown(names, value=system)
            updates[self._choosers[2]] = gr.Dropdown([("None", ""), *others], value=chosen.baseline)
            updates[self._remove] = gr.Button(visible=system in self._systems.added(data_set))
            systems = [
                self._systems.open(data_set, name, lambda stage, done, total: progress((done, total), stage))
                for name in chosen.systems
            ]
        except ExplorerError as error:
            return updates | self._failed(str(error))
        return updates | self._opened(chosen, before, systems)

    def _failed(self, problem: str) -> dict[Any, Any]:
        return self._notice.saying(problem) | {self._chosen: None, self._body: gr.Column(visible=False)}

    def _opened(self, chosen: Chosen, before: Chosen | None, systems: list[OpenSystem]) -> dict[Any, Any]:
        updates: dict[Any, Any] = {self._sliders[1]: gr.Slider(visible=False)} if len(systems) == 1 else {}
        is_another = before is None or (before.data_set, before.export) != (chosen.data_set, chosen.export)
        for place, system in enumerate(systems):
            if before is None or is_another or before.systems[place : place + 1] != [chosen.systems[place]]:
                updates[self._sliders[place]] = gr.Slider(
                    value=shown_threshold(system), visible=True, **slider_options(system)
                )
        if is_another:
            subsets = subsets_by_title(systems[0])
            shown = [title for title, subset in subsets.items() if subset.gender == POOLED]
            updates |= {self._groups: gr.CheckboxGroup(list(subsets), value=shown), self._pick: Pick()}
        return updates | {
            self._chosen: chosen,
            self._note: self._notes(chosen.data_set, systems[0]),
            self._body: gr.Column(visible=True),
            self._compare: gr.Button(visible=len(systems) > 1),
        }

    def _notes(self, data_set: str, opened: OpenSystem) -> str:
        folder, system = self._workspace.data_set(data_set), opened.scored.system
        fewest = min(each.mated.count for each in opened.distributions.values()) // len(folder.recipe.variations)
        notes = [
            f"The usual threshold, {shown_threshold(opened):g}, is set on the adults for "
            f"{point_in_words(opened.scored.set_at)}. The smallest group has {fewest:,} of {folder.recipe.subjects:,} "
            "synthetic subjects, so cells also differ by chance. Click one for its interval and its pairs.",
            "This system helped to calibrate the subjects, which may flatter it."
            * (system.sha256 in folder.calibrated_by),
            "Its distances are negated, so that higher is more alike." * opened.gives_distances,
        ]
        warnings = filter(None, [*system.warnings, export_problem(folder)])
        return f'<p class="aside">{html.escape(" ".join(notes))}</p>' + "".join(map(notice_html, warnings))

    def _open_added(self, data_set: str, system: str, baseline: str, before: Chosen | None) -> dict[Any, Any]:
        """A system that has just been added is set against the one that was shown."""
        if (job := self._jobs.latest) and (job.tab, job.state) == (TAB, "finished"):
            return self._open(data_set, job.name, system, before)
        return self._open(data_set, system, baseline, before) if before else {}

    def _remove_system(self, system: str | None, data_set: str) -> dict[Any, Any]:
        if system is None:
            return {}
        self._systems.remove(data_set, system)
        return self._open(data_set, "", "", None)

    def _on_view(self, triggers: Any, work: Callable[..., Iterable], outputs: list[Any], busy: Any = None) -> None:
        """`work` takes the `View` and the chosen groups, and returns a value for each of the `outputs`."""

        def handle(chosen: Chosen | None, pick: Pick, groups: list[str], *sliders: float | None) -> dict[Any, Any]:
            if chosen is None:
                return {}
            systems = [self._systems.open(chosen.data_set, name) for name in chosen.systems]
            return dict(zip(outputs, work(View(systems, sliders, pick), groups), strict=False))

        inputs = [self._chosen, self._pick, self._groups, *self._sliders]
        options: dict[str, Any] = {"show_progress": "minimal", "show_progress_on": busy} if busy else {}
        # Unprocessed, because Gradio would refuse a value that a slider's new range has yet to catch up with.
        self._notice.on(
            triggers, handle, inputs, outputs, False, trigger_mode="always_last", preprocess=False, **options
        )
