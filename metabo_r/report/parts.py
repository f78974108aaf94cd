"""The results that a result is made of, under the names that figures and files start with."""

from typing import Any

from metabo_r.core.errors import InputError
from metabo_r.core.results import Result
from metabo_r.workflows.analysis.workflow import WORKFLOWS, Analysis

# By the name of its class: what a result is called, and the function that makes it from data.
_KINDS = {
    "Analysis": ("analysis", "analyze"),
    "DesignCheck": ("design", "check_design"),
    "ScreenResult": ("screen", "screen_features"),
    "BenchmarkResult": ("benchmark", "benchmark_models"),
    "ForestResult": ("forest", "forest_significance"),
    "IonGroups": ("ions", None),
    "PanelResult": ("panel", "select_panel"),
    "MinimalPanelResult": ("minimal_panel", "minimal_panel"),
    "MarginMap": ("margin_map", "margin_map"),
    "SharedSignals": ("shared_signals", "shared_signals"),
    "ValidationResult": ("validation", None),
    "CollectionResult": ("collection", None),
}
FUNCTIONS = tuple(function for _, function in _KINDS.values() if function)
PREFIXES = ("task", "result", *(kind for kind, _ in _KINDS.values()))


def kind_of(result: Any) -> str:
    """A result of another kind still has its findings and tables, and is just ``"result"``."""
    if not isinstance(result, Result):
        raise InputError(
            "result must come from analyze or another analysis, such as select_panel, got "
            f"{type(result).__name__}."
        )
    return _KINDS.get(type(result).__name__, ("result", None))[0]


def function_of(result: Result) -> str | None:
    """The function that repeats the result from one data set and its settings, if any can."""
    if getattr(result, "test_accuracy", None) is not None:
        return None
    return _KINDS.get(type(result).__name__, ("result", None))[1]


def parts_of(result: Result) -> dict[str, Any]:
    """The result itself, then what it holds. Pairwise tasks are numbered as in ``pairs``."""
    parts = {kind_of(result): result}
    if isinstance(result, Analysis):
        parts |= {name: getattr(result, name) for name in ("design", *WORKFLOWS)}
        parts |= {f"task_{number}": task for number, task in enumerate(result.tasks.values(), 1)}
    return {name: part for name, part in parts.items() if part is not None}
