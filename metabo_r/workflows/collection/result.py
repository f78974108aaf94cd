"""The result of `benchmark_collection`, and the summaries that the paper draws from one."""

from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, counted
from metabo_r.core.results import Result, table
from metabo_r.workflows.benchmark.verdict import Verdict
from metabo_r.workflows.collection.description import Embed, description_map

VERDICTS: tuple[str, ...] = get_args(Verdict)
FAILED_COLUMNS: dict[str, type] = dict.fromkeys(("task", "study", "reason"), str)
SCORE_COLUMNS: dict[str, type] = {"task": str, "model": str, "score": float}
TIMING_COLUMNS: dict[str, type] = {"task": str, "cpu_seconds": float, "reused": bool}
_TIE_DECIMALS = 9


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CollectionResult(Result):
    """The benchmark over many tasks. Scores are balanced accuracy, or R², and intervals are 95%.

    Attributes
    ----------
    tasks
        One row for each finished task: the columns of `binary_tasks`; ``verdict``, ``p_value``,
        ``univariate_score``, ``multivariate_score`` and ``difference`` as in `benchmark_models`,
        with intervals such as ``difference_low`` and ``difference_high``; ``best_feature`` and
        ``best_model`` by held-out score; ``champion``; ``notes``; and the task's own ``seed``.
    failed
        Each ``task`` that broke and each ``study`` that could not be read, with the ``reason``.
    skipped
        What gave no task: ``study``, ``assay``, ``variable`` and ``reason``.
    scores
        The ``score`` of each ``model`` on each ``task``.
    verdicts
        The number of ``tasks`` with each ``verdict``, and their ``share``.
    fat_data
        The same by ``shape``: ``"fat"`` has more features than samples, ``"not fat"`` has not.
    models
        Per ``model``, most first: ``wins`` (tasks with the top score; a tie is shared), their
        ``share``, and its ``mean_score`` and ``mean_rank``.
    map
        Each ``task`` on the first two principal components, ``x`` and ``y``, of its description.
    timings
        The ``cpu_seconds`` that each ``task`` took, and whether it was ``reused`` from before.
    """

    tasks: pd.DataFrame
    failed: pd.DataFrame
    skipped: pd.DataFrame
    scores: pd.DataFrame
    verdicts: pd.DataFrame
    fat_data: pd.DataFrame
    models: pd.DataFrame
    map: pd.DataFrame
    timings: pd.DataFrame

    def comparison(self) -> str:
        studies = self.tasks["study"].nunique()
        sources = "1 study" if studies == 1 else f"{studies:,} studies"
        return f"{counted(len(self.tasks), 'task')} from {sources}"

    def findings(self) -> list[str]:
        lines = [f"Benchmark of {self.comparison()} ({self.settings['protocol']} protocol)."]
        lines += [
            f"  {row.verdict:<13}{row.tasks:>6,}  {row.share:.0%}"
            for row in self.verdicts.itertuples()
            if row.tasks
        ]
        if len(self.models) > 1:
            leaders = (f"{m.model} ({m.share:.0%})" for m in self.models.head(3).itertuples())
            lines.append(f"Most often the best model: {', '.join(leaders)}.")
        if reused := int(self.timings["reused"].sum()):
            lines.append(f"Reused from an earlier run: {counted(reused, 'task')}.")
        if len(self.skipped):
            lines.append(f"Left out, with the reasons in skipped: {len(self.skipped):,}.")
        if len(self.failed):
            lines.append(f"Failed, with the reasons in failed: {len(self.failed):,}.")
            lines += [f"  {f.task or f.study}: {f.reason}" for f in self.failed[:3].itertuples()]
        return lines


def map_tasks(result: CollectionResult, *, embed: Embed | None = None) -> CollectionResult:
    """The same result, with its ``map`` drawn from another embedding of the task descriptions.

    ``embed`` takes a list of texts and returns a matrix with one row for each; by default TF-IDF.
    """
    if not isinstance(result, CollectionResult):
        raise InputError(
            f"result must come from benchmark_collection, got {type(result).__name__}."
        )
    return replace(result, map=description_map(result.tasks, checked_embed(embed)))


def checked_embed(embed: Any) -> Embed | None:
    if not (embed is None or callable(embed)):
        raise InputError(f"embed must be a function of a list of texts, got {embed!r}.")
    return embed


def summarised(
    tasks: pd.DataFrame, scores: pd.DataFrame, embed: Embed | None, **fields: Any
) -> CollectionResult:
    """The result for these tasks. ``scores`` need hold only the best model of each."""
    fat = tasks["n_features"] > tasks["n_samples"]
    by_shape = [
        (shape, *row)
        for shape, rows in (("fat", fat), ("not fat", ~fat))
        for row in _shares(tasks[rows])
    ]
    return CollectionResult(
        tasks=tasks,
        scores=scores,
        verdicts=table(_shares(tasks), verdict=str, tasks=int, share=float),
        fat_data=table(by_shape, shape=str, verdict=str, tasks=int, share=float),
        models=_wins(scores),
        map=description_map(tasks, embed),
        classes=(),
        positive=None,
        **fields,
    )


def _shares(tasks: pd.DataFrame) -> list[tuple[str, int, float]]:
    counts = tasks["verdict"].value_counts().reindex(VERDICTS, fill_value=0)
    return [(verdict, count, count / max(len(tasks), 1)) for verdict, count in counts.items()]


def _wins(scores: pd.DataFrame) -> pd.DataFrame:
    wide = scores.pivot(index="task", columns="model", values="score").round(_TIE_DECIMALS)
    best = wide.eq(wide.max(axis=1), axis=0)
    wins = best.div(best.sum(axis=1), axis=0).sum()
    # Means over a model's wins alone would flatter it.
    complete = 1.0 if wide.notna().all(axis=None) else np.nan
    means = wide.mean() * complete, wide.rank(axis=1, ascending=False).mean() * complete
    rows = zip(wide.columns, wins, wins / len(wide), *means, strict=True)
    models = table(rows, model=str, wins=float, share=float, mean_score=float, mean_rank=float)
    return models.sort_values(["wins", "mean_score"], ascending=False, ignore_index=True)
