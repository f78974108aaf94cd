"""A collection of tasks, with figures after the benchmark paper's Figures 1 to 3."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.models.names import model_name
from metabo_r.report.drawing import figure as f
from metabo_r.report.drawing import patterns
from metabo_r.report.drawing.figure import Axis, Figure, Look, layer
from metabo_r.report.section import Section
from metabo_r.workflows.collection.result import VERDICTS, CollectionResult
from metabo_r.workflows.collection.tasks import TasksResult

_LOOKS = f.looks(VERDICTS) | {VERDICTS[-1]: Look(f.GREY, "cross")}
_UNNAMED = ("other", "unknown", "other or unknown")


def _share_bars(
    titles: tuple[str, str, str], rows: pd.DataFrame, count: str, **more: Any
) -> Figure:
    """A bar for the ``share`` of each ``name``, with ``count`` written beside it."""
    texts = [f"{round(n, 1):,g} ({s:.0%})" for n, s in zip(rows[count], rows["share"], strict=True)]
    x = Axis("Share of tasks", format=".0%")
    figure = patterns.bar_figure(titles, rows["name"], rows["share"], x, texts, **more)
    return replace(figure, keys=_LOOKS, legend=None)


def _decided(rows: pd.DataFrame, result: CollectionResult) -> pd.DataFrame:
    published = result.settings["protocol"] == "published"  # its rule always decides
    return rows[rows["verdict"] != "inconclusive"] if published else rows


def _verdicts(result: CollectionResult) -> Figure:
    if result.tasks.empty:
        return f.message("Verdicts", "No task finished. The tables say why.")
    rows = _decided(result.verdicts, result)
    titles = (
        "One metabolite or several?",
        f"Verdicts on {result.comparison()}.",
        "Multivariate: models beat the best single feature. Univariate: that feature beats the "
        "models. Equivalent: they do about as well. Inconclusive: there is a signal, but too few "
        "samples to say which. None: there is no evidence of a difference.",
    )
    return _share_bars(titles, rows.assign(name=rows["verdict"]), "tasks", key=rows["verdict"])


def _scores(result: CollectionResult) -> Figure | None:
    tasks, pair = result.tasks, ["univariate_score", "multivariate_score"]
    if tasks.empty:
        return None
    size = 4 if len(tasks) > 150 else 8
    at = {"x": tasks[pair[0]], "y": tasks[pair[1]], "key": tasks["verdict"]}
    axis = patterns.score_axis(tasks[pair])
    low, numeric = (axis.limits or [0])[0], result.settings.get("outcome") == "numeric"
    return Figure(
        "The best model against the best single feature",
        "Both were chosen on the test scores, so both are optimistic."
        if result.settings["protocol"] == "published"
        else "Both were chosen in training.",
        f"Each point is a task, by held-out {'R²' if numeric else 'balanced accuracy'}. Above the "
        f"diagonal the model does better. Chance is {0 if numeric else 0.5}.",
        [
            layer("segment", f.GUIDE, x=low, y=low, x2=1, y2=1, size=1),
            layer("point", size=size, opacity=0.8, tips=tasks[["task", *pair]], **at),
        ],
        replace(axis, title="Best single feature"),
        replace(axis, title="Best model"),
        _LOOKS,
        width=380,
        height=380,
    )


def _sizes(result: CollectionResult | TasksResult) -> Figure | None:
    tasks = result.tasks
    if tasks.empty:
        return None
    features, samples = tasks["n_features"], tasks["n_samples"]
    wide, tall = (np.array([own.min() / 1.5, own.max() * 1.5]) for own in (features, samples))
    lines = [
        layer("line", Look(f.INK, dash=dash), x=ends, y=ratio * ends, size=1)
        for ratio, dash in {10: "dotted", 1: "dashed", 0.1: "dotted"}.items()
        if (ends := np.clip(wide, *tall / ratio))[0] < ends[1]
    ]
    keyed = {"key": tasks["verdict"]} if "verdict" in tasks else {}
    tips = tasks[["task", "n_samples", "n_features"]]
    return Figure(
        "Tasks by the size of their data",
        "Dashed: as many samples as features. Dotted: ten times as many, and a tenth.",
        "Each point is a task. Those below the dashed line are fat data.",
        [*lines, layer("point", x=features, y=samples, size=6, opacity=0.7, tips=tips, **keyed)],
        Axis("Features", wide.tolist(), log=True),
        Axis("Samples", tall.tolist(), log=True),
        _LOOKS,
        height=320,
    )


def _fat_data(result: CollectionResult) -> Figure | None:
    rows = _decided(result.fat_data, result).groupby("shape").filter(lambda own: own["tasks"].any())
    titles = (
        "Verdicts on fat data and on the rest",
        "Fat data has more features than samples.",
        "The number and share of tasks with each verdict, by the shape of their data.",
    )
    rows = rows.assign(name=rows["shape"] + ": " + rows["verdict"])
    return _share_bars(titles, rows, "tasks", key=rows["verdict"]) if len(rows) else None


def _wins(result: CollectionResult) -> Figure | None:
    titles = (
        "Wins per model",
        "Models that tie share the win.",
        "How often each model has the top held-out score of a task.",
    )
    rows = result.models.assign(name=result.models["model"].map(model_name))
    tips = rows[["name", "wins", "mean_score", "mean_rank"]]
    return _share_bars(titles, rows, "wins", tips=tips) if len(result.tasks) else None


def _map(result: CollectionResult, column: str) -> Figure | None:
    tasks = result.tasks
    if tasks.empty:
        return None
    common = tasks[column][~tasks[column].isin(_UNNAMED)].value_counts().index[: len(f.COLOURS)]
    named = tasks[column].isin(common).to_numpy()
    rows = result.map.assign(key=np.where(named, tasks[column], _UNNAMED[-1]))
    rows = rows.iloc[np.argsort(named, kind="stable")]
    at = {"x": rows["x"], "y": rows["y"], "key": rows["key"]}
    return Figure(
        f"What the tasks are about, by {column}",
        "Principal components of each task's description: its variable, classes and organism.",
        "Each point is a task, and tasks that are described alike lie close together.",
        [layer("point", size=6, opacity=0.8, tips=rows[["task"]], **at)],
        Axis("First component"),
        Axis("Second component"),
        f.looks(common) | {_UNNAMED[-1]: Look(f.PALE)},
        width=360,
    )


SECTIONS = (
    Section(
        result=CollectionResult,
        name="collection",
        heading="The benchmark across tasks",
        tables={
            "fat_data": "Verdicts by shape (fat data has more features than samples)",
            "models": "Models",
            "tasks": "Tasks",
            "failed": "Failed",
            "skipped": "Left out",
        },
        main="tasks",
        paper=("tasks", "fat_data", "models"),
        figures={
            "verdicts": _verdicts,
            "scores": _scores,
            "sizes": _sizes,
            "fat_data": _fat_data,
            "wins": _wins,
            "map": partial(_map, column="keyword"),
            "map_organism": partial(_map, column="organism"),
            "map_technique": partial(_map, column="technique"),
        },
    ),
    Section(
        result=TasksResult,
        name="tasks",
        heading="Tasks",
        tables={"tasks": "Tasks", "skipped": "Left out"},
        paper=("tasks",),
        figures={"sizes": _sizes},
    ),
)
