"""The second page: run everything at once, or set up one workflow step by step."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from htmltools import Tag, TagChild, tags
from shiny import Inputs, reactive, render, ui
from shiny.types import NavSetArg

from metabo_r.app.controls import control, default_text, has_control, parsed, ticks
from metabo_r.app.job_list import JobList
from metabo_r.app.jobs import Job, Jobs, message_of
from metabo_r.app.preview import Preview
from metabo_r.app.widgets import hint, problem
from metabo_r.core.errors import InputError, counted, listing
from metabo_r.core.options import REQUIRED, options_of
from metabo_r.data.dataset import Dataset
from metabo_r.models.names import MODEL_NAMES
from metabo_r.prepare.study import open_study
from metabo_r.workflows.analysis.workflow import WORKFLOWS

_SHARED = ("seed", "protocol")
_TICKED = {"models": MODEL_NAMES, "workflows": {name: name.replace("_", " ") for name in WORKFLOWS}}
_PROTOCOLS = {"published": "As in the papers (optimistic)"}
_ANALYSIS = tuple(
    name
    for name, option in options_of("analyze").items()
    if option.default is not REQUIRED and has_control(option)
    if name not in (*_SHARED, "preparation", "jobs", "progress")
)
_FILTER = ("cutoff", "max_candidates", "folds")
_WRAPPER = ("repeats", "max_size", "min_gain", "max_correlation")
_FINAL = ("splits", "holdout", "permutations", "specificity", "prevalence")
_PANEL = (*_FILTER, *_WRAPPER, *_FINAL)


@dataclass(frozen=True)
class _Workflow:
    title: str
    function: str
    options: tuple[str, ...]
    parts: tuple[str, ...] = ()


_WORKFLOWS = {
    "all": _Workflow("Full analysis", "analyze", _ANALYSIS),
    "panel": _Workflow("Panel search", "select_panel", _PANEL),
    "benchmark": _Workflow("Benchmark", "analyze", ("splits", "trials", "models"), ("benchmark",)),
    "forest": _Workflow("Random forest", "analyze", ("trees", "permutations"), ("forest", "ions")),
    "table": _Workflow(
        "Feature table", "compare_features", ("formula", "contrast", "moderated", "robust")
    ),
    "pls": _Workflow("PLS", "fit_pls", ("components", "orthogonal")),
}
_EXPLANATIONS = {
    "all": "Answers four questions: is there a signal, is one metabolite enough, which ones carry "
    "it, and which small panel is worth measuring. The defaults suit most studies, and what you "
    "set in steps 1 to 4 counts here too. It runs in the background, and tells you when it is "
    "done.",
    "preparation": "Drops features that are mostly missing, fills the remaining gaps and puts all "
    "features on one scale. These settings apply to every analysis on this page.",
    "filter": "A t-test ranks the features one at a time, and only the promising ones go on as "
    "candidates. That keeps the search for combinations quick.",
    "wrapper": "On a random part of the samples, a panel is built by adding whichever candidate "
    "helps most, until none does. This is repeated many times, and the panel that comes up most "
    "often wins.",
    "final": "Scores the panel as a test for new samples. All four steps run together, and again "
    "without each part of the samples, so that no sample helps to choose the panel that it scores. "
    "If the classes do not differ, no panel is given.",
    "benchmark": "Is one metabolite enough? Compares the best single feature with the best of "
    "twelve kinds of model, on samples that neither has seen.",
    "forest": "Can a random forest be trusted on this study, and which signals explain it? "
    "Compares it with forests grown on shuffled labels, and groups the ions of each metabolite.",
    "table": "Which metabolites change, and by how much? With no formula, each is tested against "
    "the target, allowing for the study's design. A formula can ask about any column, or about a "
    "time course.",
    "pls": "The PLS or OPLS score plot and VIP. Samples are placed by models that did not see "
    "them, so noise does not separate.",
}
_NEXT = {"preparation": "filter", "filter": "wrapper", "wrapper": "final"}


def _step(name: str, title: str, *content: TagChild) -> NavSetArg:
    return ui.nav_panel(title, tags.h2(title), tags.p(_EXPLANATIONS[name]), *content, value=name)


def _settings(function: str, names: Iterable[str]) -> Tag:
    """An option that is in several steps has one value: app.js keeps its controls alike."""
    fields = []
    for option in (options_of(function)[name] for name in names):
        if option.name in _TICKED:
            field = (
                ticks(option, _TICKED[option.name]),
                hint("With none ticked, all that apply run."),
            )
        elif option.name == "protocol":
            field = (
                control(option, "On held-out samples", _PROTOCOLS),
                hint("The papers' scoring also has their preparation as its default."),
            )
        else:
            field = control(option, default_text(option.default)), hint(option.plain_text)
        fields.append(tags.div(*field, class_="wide" if option.name in _TICKED else None))
    return tags.div(*fields, class_="fields")


def _run(group: str, text: str) -> Tag:
    return ui.input_action_button(f"run_{group}", text, class_="btn-primary starts-job")


def _next(step: str, text: str) -> Tag:
    return ui.input_action_button(f"after_{step}", f"Next: {text}", class_="btn-primary")


def _single(name: str, button: str) -> NavSetArg:
    own = _WORKFLOWS[name]
    return _step(name, own.title, _settings(own.function, own.options), _run(name, button))


def run_page() -> Tag:
    steps = ui.navset_pill_list(
        _step(
            "all",
            "Everything at once",
            _run("all", "Run everything"),
            tags.details(
                tags.summary("Settings"),
                _settings(
                    "analyze",
                    [
                        name
                        for name in _ANALYSIS
                        if name not in (*_FILTER, *_WRAPPER[1:], "holdout")
                    ],
                ),
            ),
        ),
        ui.nav_control(tags.h3("Or a panel, step by step")),
        _step(
            "preparation",
            "1. Preparation",
            _settings("Preparation", options_of("Preparation")),
            ui.output_ui("prepared"),
            _next("preparation", "filter"),
        ),
        _step(
            "filter", "2. Filter", _settings("select_panel", _FILTER), _next("filter", "wrapper")
        ),
        _step(
            "wrapper",
            "3. Wrapper",
            _settings("select_panel", _WRAPPER),
            _next("wrapper", "final classification"),
        ),
        _step(
            "final",
            "4. Final classification",
            _settings("select_panel", _FINAL),
            _run("panel", "Find the panel"),
        ),
        ui.nav_control(tags.h3("Or one other question")),
        _single("table", "Make the table"),
        _single("pls", "Fit the model"),
        _single("benchmark", "Run the benchmark"),
        _single("forest", "Run the forest"),
        ui.nav_control(tags.h3("For every run"), _settings("analyze", _SHARED)),
        id="step",
        header=ui.output_ui("study"),
        footer=ui.output_ui("refusal"),
        well=False,
    )
    return tags.div(steps, id="steps")


def _entered(settings: dict[str, Any], function: str, names: Iterable[str]) -> dict[str, Any]:
    options = options_of(function)
    given = (name for name in names if name in options and settings.get(name))
    return {name: parsed(options[name], settings[name]) for name in given}


def _preparation(settings: dict[str, Any]) -> dict[str, Any]:
    return _entered(settings, "Preparation", options_of("Preparation"))


def _launch(store: Jobs, workflow: _Workflow, found: Preview | None, settings: Any) -> Job | str:
    """The job, or the message that says why there is none."""
    try:
        found, data = _ready(found)
        options = _entered(settings, workflow.function, (*workflow.options, *_SHARED))
        options["preparation"] = _preparation(settings)
        options |= {"workflows": workflow.parts} if workflow.parts else {}
        store.check(workflow.function, data, options)
        plan = Job(
            title=workflow.title,
            function=workflow.function,
            options=options,
            source=found.source,
            reading=found.reading,
        )
        return store.start(plan, data)
    except Exception as error:
        return message_of(error)


def _ready(found: Preview | None) -> tuple[Preview, Dataset]:
    if found is None:
        raise InputError("No study has been read yet. Choose one on the Data page first.")
    if found.problem or found.data is None:
        raise InputError(f"The Data page needs you first. {found.problem}")
    return found, found.data


def run_server(
    input: Inputs, current: Callable[[], Preview | None], jobs: JobList, store: Jobs
) -> None:
    refused = reactive.value("")

    @render.ui
    def study() -> Tag:
        try:
            found, data = _ready(current())
        except InputError as error:
            return tags.p(str(error), class_="question")
        aim = f"Comparing {listing(data.classes)}" if data.classes else "Predicting a number"
        return hint(f"{aim} in {found.source}")

    @render.ui
    def prepared() -> TagChild:
        if (found := current()) is None or found.data is None:
            return None
        protocol = _entered(input.settings(), "analyze", ["protocol"])
        try:
            opened = open_study(found.data, **protocol, preparation=_preparation(input.settings()))
        except InputError as error:
            return problem(str(error))
        kept, features = len(opened.prepare(scaled=False).kept), found.data.x.shape[1]
        used = (
            f"{name}={value}"
            for name, value in vars(opened.preparation).items()
            if value is not None
        )
        said = tags.p(f"This keeps {kept:,} of {counted(features, 'feature')}.")
        return tags.div(said, hint(f"In force: {', '.join(used)}."), class_="answer")

    @reactive.extended_task
    async def launch(*given: Any) -> Job | str:
        return await asyncio.to_thread(_launch, store, *given)

    @reactive.effect
    async def _show_launched() -> None:
        outcome = launch.result()
        with reactive.isolate():
            refused.set(outcome if isinstance(outcome, str) else "")
            if isinstance(outcome, Job):
                await jobs.show(outcome)

    @render.ui
    def refusal() -> TagChild:
        if launch.status() == "running":
            return hint("Checking the settings…")
        return problem(refused()) if refused() else None

    def on_next(step: str) -> None:
        @reactive.effect
        @reactive.event(input[f"after_{step}"])
        def _advance() -> None:
            ui.update_navset("step", _NEXT[step])

    def on_run(group: str, workflow: _Workflow) -> None:
        @reactive.effect
        @reactive.event(input[f"run_{group}"])
        def _run_workflow() -> None:
            if launch.status() != "running":
                launch(workflow, current(), input.settings())

    for step in _NEXT:
        on_next(step)
    for group, workflow in _WORKFLOWS.items():
        on_run(group, workflow)
