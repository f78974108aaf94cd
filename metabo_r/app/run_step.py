"""The second page: run everything at once, or set up one workflow step by step."""

from collections.abc import Callable
from dataclasses import dataclass
from dataclasses import fields as fields_of

from htmltools import Tag, TagChild, tags
from shiny import Inputs, reactive, render, ui
from shiny.types import NavSetArg

from metabo_r.app.fields import entered, fields
from metabo_r.app.jobs import Job
from metabo_r.app.preview import Preview
from metabo_r.app.widgets import hint, problem, showing_problems
from metabo_r.core.errors import InputError, counted, listing
from metabo_r.data.dataset import Dataset
from metabo_r.prepare.preparation import Preparation
from metabo_r.prepare.study import open_study, protocol_preparation

_SHARED = ("seed", "protocol")
_PREPARATION = tuple(field.name for field in fields_of(Preparation))
_FILTER = ("cutoff", "max_candidates", "folds")
_WRAPPER = ("repeats", "max_size", "min_gain", "max_correlation")
_FINAL = ("splits", "holdout", "permutations", "specificity", "prevalence")


@dataclass(frozen=True)
class _Workflow:
    title: str
    function: str
    options: tuple[str, ...]
    parts: tuple[str, ...] = ()


_WORKFLOWS = {
    "all": _Workflow(
        "Full analysis",
        "analyze",
        ("splits", "trials", "trees", "permutations", "repeats", "workflows", "models"),
    ),
    "panel": _Workflow("Panel search", "select_panel", (*_FILTER, *_WRAPPER, *_FINAL)),
    "benchmark": _Workflow("Benchmark", "analyze", ("splits", "trials", "models"), ("benchmark",)),
    "forest": _Workflow("Random forest", "analyze", ("trees", "permutations"), ("forest", "ions")),
}
_EXPLANATIONS = {
    "all": "Answers four questions: is there a signal, is one metabolite enough, which ones carry "
    "it, and which small panel is worth measuring. The defaults suit most studies. It runs in the "
    "background, and tells you when it is done.",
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
}
_NEXT = {"preparation": "filter", "filter": "wrapper", "wrapper": "final"}


def _step(name: str, title: str, *content: TagChild) -> NavSetArg:
    return ui.nav_panel(title, tags.h2(title), tags.p(_EXPLANATIONS[name]), *content, value=name)


def _settings(group: str, names: tuple[str, ...] = ()) -> Tag:
    workflow = _WORKFLOWS[group]
    return fields(group, workflow.function, names or workflow.options)


def _run(group: str, text: str) -> Tag:
    return ui.input_action_button(f"run_{group}", text, class_="btn-primary starts-job")


def _next(step: str, text: str) -> Tag:
    return ui.input_action_button(f"after_{step}", f"Next: {text}", class_="btn-primary")


def run_page() -> Tag:
    steps = ui.navset_pill_list(
        _step(
            "all",
            "Everything at once",
            _run("all", "Run everything"),
            tags.details(tags.summary("Settings"), _settings("all")),
        ),
        ui.nav_control(tags.h3("Or a panel, step by step")),
        _step(
            "preparation",
            "1. Preparation",
            fields("preparation", "Preparation", _PREPARATION),
            ui.output_ui("prepared"),
            _next("preparation", "filter"),
        ),
        _step("filter", "2. Filter", _settings("panel", _FILTER), _next("filter", "wrapper")),
        _step(
            "wrapper",
            "3. Wrapper",
            _settings("panel", _WRAPPER),
            _next("wrapper", "final classification"),
        ),
        _step(
            "final",
            "4. Final classification",
            _settings("panel", _FINAL),
            _run("panel", "Find the panel"),
        ),
        ui.nav_control(tags.h3("Or one other question")),
        _step(
            "benchmark", "Benchmark", _settings("benchmark"), _run("benchmark", "Run the benchmark")
        ),
        _step("forest", "Random forest", _settings("forest"), _run("forest", "Run the forest")),
        ui.nav_control(tags.h3("For every run"), fields("run", "analyze", _SHARED)),
        id="step",
        header=ui.output_ui("study"),
        well=False,
    )
    return tags.div(steps, id="steps")


def run_server(
    input: Inputs, current: Callable[[], Preview | None], start: Callable[[Job, Dataset], None]
) -> None:
    def ready() -> tuple[Preview, Dataset]:
        found = current()
        if found is None or found.data is None or found.problem:
            raise InputError("No study has been read yet. Choose one on the Data page first.")
        return found, found.data

    @render.ui
    def study() -> Tag:
        try:
            found, data = ready()
        except InputError as error:
            return problem(str(error))
        return hint(f"Comparing {listing(data.classes)} in {found.source}")

    @render.ui
    def prepared() -> TagChild:
        found, options = current(), entered(input, "preparation", _PREPARATION)
        if found is None or found.data is None:
            return None
        try:
            opened = open_study(found.data, protocol=input.run_protocol(), preparation=options)
        except InputError as error:
            return problem(str(error))
        kept, features = len(opened.prepare(scaled=False).kept), found.data.x.shape[1]
        return tags.p(f"This keeps {kept:,} of {counted(features, 'feature')}.", class_="answer")

    @reactive.effect
    @reactive.event(input.run_protocol, ignore_init=True)
    def _follow_protocol() -> None:
        usual = protocol_preparation(input.run_protocol(), None)
        for name in ("impute", "log"):
            ui.update_select(f"preparation_{name}", selected=str(getattr(usual, name)))

    def on_next(step: str) -> None:
        @reactive.effect
        @reactive.event(input[f"after_{step}"])
        def _advance() -> None:
            ui.update_navset("step", _NEXT[step])

    def on_run(group: str, workflow: _Workflow) -> None:
        @reactive.effect
        @reactive.event(input[f"run_{group}"])
        def _run_workflow() -> None:
            options = entered(input, group, workflow.options) | entered(input, "run", _SHARED)
            options["preparation"] = entered(input, "preparation", _PREPARATION)
            if workflow.parts:
                options["workflows"] = workflow.parts
            with showing_problems():
                found, data = ready()
                plan = Job(
                    title=workflow.title,
                    function=workflow.function,
                    options=options,
                    source=found.source,
                    reading=found.reading,
                )
                start(plan, data)

    for step in _NEXT:
        on_next(step)
    for group, workflow in _WORKFLOWS.items():
        on_run(group, workflow)
