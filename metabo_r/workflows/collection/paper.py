"""The benchmark paper's own table of results, as a collection."""

import os
from pathlib import Path

import pandas as pd

from metabo_r.core.errors import InputError, listing
from metabo_r.core.results import table
from metabo_r.core.text import unique_names
from metabo_r.io.files import reading
from metabo_r.workflows.benchmark.verdict import published_verdict
from metabo_r.workflows.collection import result as results
from metabo_r.workflows.collection.description import UNKNOWN, Embed
from metabo_r.workflows.collection.job import OUTCOME_COLUMNS
from metabo_r.workflows.collection.tasks import SKIPPED_COLUMNS, TASK_COLUMNS

_COLUMNS = {
    "study id": "study",
    "name of metadata column": "variable",
    "label of class 0": "control",
    "label of class 1": "case",
    "number of samples": "n_samples",
    "number of features": "n_features",
    "organism category": "organism",
    "technique category": "technique",
    "phenotype keyword": "keyword",
    "text description of the dataset": "description",
    "score of the best univariate method": "univariate_score",
    "score of the best multivariate method": "multivariate_score",
    "name of the best multivariate method": "best_model",
}
_MODELS = {
    "PLSDA": "plsda",
    "ElasticNet": "elastic_net",
    "SVMlinear": "svm_linear",
    "SVMrbf": "svm_rbf",
    "DT": "tree",
    "RF": "forest",
    "SCM": "scm",
    "rSCM": "random_scm",
    "AdaBoost": "adaboost",
    "GBtree": "gradient_boosting",
    "SCMBoost": "scm_boost",
    "XGBoost": "xgboost",
}
_NOTE = (
    "These are the paper's figures. Its protocol picks the best feature and the best model on the "
    "test scores, so both are optimistic."
)


def read_paper_table(
    path: str | os.PathLike[str], *, embed: Embed | None = None
) -> results.CollectionResult:
    """Read the benchmark paper's table of 835 tasks (its Table S2), to report on it like a run.

    Parameters
    ----------
    path
        The table as CSV, with the paper's column names.
    embed
        As in `benchmark_collection`.

    Returns
    -------
    CollectionResult
        With verdicts by the paper's rule. ``tasks`` has only the columns that the table gives, and
        ``scores`` only the best model of each task.
    """
    types = TASK_COLUMNS | OUTCOME_COLUMNS
    with reading(str(path)):
        paper = pd.read_csv(Path(path), na_filter=False)
    if absent := [name for name in _COLUMNS if name not in paper]:
        raise InputError(f"{path} is not the paper's table: it has no column {listing(absent)}.")
    with reading(str(path)):
        tasks = paper[list(_COLUMNS)].rename(columns=_COLUMNS)
        tasks = tasks.astype({name: types[name] for name in tasks})
    names = [f"{t.study} / {t.variable}: {t.case} against {t.control}" for t in tasks.itertuples()]
    single, several = tasks["univariate_score"], tasks["multivariate_score"]
    tasks = tasks.assign(
        task=unique_names(names, ""),
        verdict=list(map(published_verdict, single, several)),
        difference=several - single,
        best_model=tasks["best_model"].replace(_MODELS),
        technique=tasks["technique"].replace("?", UNKNOWN),
    )
    best = tasks[["task", "best_model", "multivariate_score"]].to_numpy()
    return results.summarised(
        tasks[[name for name in types if name in tasks]],
        table(best, **results.SCORE_COLUMNS),
        results.checked_embed(embed),
        failed=table([], **results.FAILED_COLUMNS),
        skipped=table([], **SKIPPED_COLUMNS),
        timings=table([], **results.TIMING_COLUMNS),
        settings={"protocol": "published"},
        seed=None,
        notes=(_NOTE,),
        steps=("The scores are those published in [@godon].",),
    )
