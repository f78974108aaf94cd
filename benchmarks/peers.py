"""The tools that metabo_r is timed against, set up to do the same work on one core."""

import subprocess
import tempfile
import warnings
from typing import Any

import numpy as np
from sklearn import ensemble, svm, tree
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from skopt import Optimizer
from skopt.utils import cook_estimator
from xgboost import XGBClassifier

from metabo_r.data.resampling import Split, published_folds
from metabo_r.models.catalogue import resolve_models

IN_RANGER = """
given <- commandArgs(TRUE)
counts <- as.integer(given[-1])
table <- matrix(readBin(given[1], "double", file.size(given[1]) / 8), nrow = counts[1])
x <- table[, -1]
colnames(x) <- paste0("f", seq_len(ncol(x)))
loadNamespace("ranger") |> invisible()
seconds <- system.time(for (forest in seq_len(counts[2])) {
  ranger::ranger(
    x = x, y = factor(if (counts[4]) sample(table[, 1]) else table[, 1]), num.trees = counts[3],
    importance = if (counts[4]) "permutation" else "none",
    num.threads = 1, write.forest = FALSE, verbose = FALSE
  )
})
cat(seconds[["elapsed"]] / counts[2])
"""


def ranger_seconds(x: np.ndarray, y: np.ndarray, forests: int, trees: int, test: bool) -> float:
    """Seconds per forest: for a ``test``, on shuffled labels and with permutation importance."""
    with tempfile.NamedTemporaryFile() as file:
        np.column_stack([y, x]).T.astype(float).tofile(file.name)
        counts = map(str, (len(x), forests, trees, int(test)))
        return float(subprocess.check_output(["Rscript", "-e", IN_RANGER, file.name, *counts]))


def _scaled(model: Any) -> Pipeline:
    return Pipeline([("scale", StandardScaler()), ("model", model)])


#: The benchmark paper's models. The three of the SCM family have no counterpart here.
STACK = {
    "plsda": PLSRegression(),
    "elastic_net": LogisticRegression(solver="saga"),
    "svm_linear": _scaled(svm.LinearSVC(class_weight="balanced")),
    "svm_rbf": _scaled(svm.SVC(class_weight="balanced")),
    "tree": tree.DecisionTreeClassifier(class_weight="balanced"),
    "forest": ensemble.RandomForestClassifier(class_weight="balanced"),
    "adaboost": ensemble.AdaBoostClassifier(),
    "gradient_boosting": ensemble.GradientBoostingClassifier(),
    "xgboost": XGBClassifier(n_jobs=1),
}


def _score(model: Any, x: np.ndarray, y: np.ndarray) -> float:
    return balanced_accuracy_score(y, model.predict(x) > 0.5)


def configured(name: str, settings: dict[str, Any]) -> Any:
    settings = {key: np.asarray(value).item() for key, value in settings.items()}
    if name == "gradient_boosting":
        settings["subsample"] = settings.pop("max_samples")
    if "min_samples_split" in settings:
        settings["min_samples_split"] = max(settings["min_samples_split"], 1e-9)
    model = clone(STACK[name])
    (model[-1] if isinstance(model, Pipeline) else model).set_params(**settings)
    return model


def tuned_stack_scores(
    name: str, x: np.ndarray, y: np.ndarray, split: Split, trials: int
) -> tuple[float, float]:
    """Tune one model on one split with scikit-optimize's defaults: its inner and test scores."""
    (train, test), space = split, resolve_models(name)[0].space

    def at(point: list[Any]) -> Any:
        return configured(name, dict(zip(space, point, strict=True)))

    # Its default process, built here because Optimizer cannot do so under scikit-learn 1.10.
    process = cook_estimator("GP", space=list(space.values()), random_state=0)
    optimizer = Optimizer(list(space.values()), process, random_state=0)
    folds = published_folds(y[train], 5)
    with warnings.catch_warnings(action="ignore"):
        for _ in range(trials):
            point = optimizer.ask()
            scores = cross_val_score(at(point), x[train], y[train], cv=folds, scoring=_score)
            optimizer.tell(point, -np.nan_to_num(scores).mean())
        best = at(optimizer.Xi[np.argmin(optimizer.yi)]).fit(x[train], y[train])
    return -min(optimizer.yi), _score(best, x[test], y[test])


def stump_scores(x: np.ndarray, y: np.ndarray, splits: list[Split]) -> list[float]:
    stump = tree.DecisionTreeClassifier(max_depth=1)
    return [
        np.mean(
            [_score(stump.fit(one[train], y[train]), one[test], y[test]) for train, test in splits]
        )
        for one in np.hsplit(x, x.shape[1])
    ]
