"""No choice sees the samples that score it, in any workflow."""

from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest

import metabo_r as mr
from metabo_r.data.resampling import Design
from metabo_r.evaluate import cross_fit
from metabo_r.prepare.study import Study, open_study

QUIET = {"seed": 1, "jobs": 1, "progress": False}
TESTED = {"permutations": 19, "splits": 3}
WORKFLOWS = {
    "screen_features": {"splits": 3},
    "benchmark_models": TESTED | {"trials": 2},
    "recommend_panel": TESTED | {"max_size": 4},
    "select_panel": TESTED | {"repeats": 12},
    "minimal_panel": TESTED | {"models": "plsda", "trials": 2, "max_size": 4},
    "forest_significance": {"trees": 20, "permutations": 19},
}


def learned(value):
    """Every number and word that a fit holds."""
    if isinstance(value, Study):
        yield from learned((value.x, value.design.y))
    elif is_dataclass(value):
        for field in fields(value):
            yield from learned(getattr(value, field.name))
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from learned(item)
    elif isinstance(value, np.ndarray | np.generic | float | int | str):
        yield np.asarray(value).tobytes()


def fits_without(hidden, workflow, study, monkeypatch):
    """What was learned, and answered for fixed rows, wherever the hidden rows were held out."""
    found, fit_and_answer, folds = {}, cross_fit._fit_and_answer, Design.folds
    probe = np.random.default_rng(0).lognormal(11, 2, (20, study.x.shape[1]))

    def same_folds(design, count, rng):
        if len(design.y) < len(study.x):
            return folds(design, count, rng)
        fold = np.where(hidden, 0, 1 + design.subject % 2)
        return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(3)]

    def watched(procedure, whole, split, number):
        fit, scores = fit_and_answer(procedure, whole, split, number)
        if whole.x is study.x and not hidden[split[0]].any():
            name = getattr(procedure, "__qualname__", None) or procedure.args[0].name
            key = (name, number, whole.design.terms is None, split[0].tobytes())
            found.setdefault(key, [*learned(fit), *learned(fit.scores(probe))])
        return fit, scores

    with monkeypatch.context() as patch:
        patch.setattr(Design, "folds", same_folds)
        patch.setattr(cross_fit, "_fit_and_answer", watched)
        getattr(mr, workflow)(study, **WORKFLOWS[workflow], **QUIET)
    return found


@pytest.mark.parametrize("changed", ["values", "labels"])
@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_the_test_rows_change_no_preparation_choice_or_model(workflow, changed, monkeypatch):
    data = mr.simulate_dataset(subjects=24, features=20, missing=0.15, batches=3, seed=4)
    age = np.random.default_rng(0).normal(size=48) + (data.y == "case")
    study = open_study(mr.as_dataset(data, covariates={"age": age}))
    hidden = study.design.batch == 0  # so that leaving out a batch is watched too
    x, y = study.x.copy(), study.design.y.copy()
    if changed == "values":
        x[hidden] = x[hidden][::-1] * np.geomspace(1e-2, 1e3, x.shape[1])
        x[hidden, :3] = np.nan
    else:
        y[hidden] = 1 - y[hidden]
    other = replace(study, x=x, design=study.design.relabel(y))
    first, second = (fits_without(hidden, workflow, own, monkeypatch) for own in (study, other))
    both = first.keys() & second.keys()  # some steps run only where there is a signal
    assert 2 * len(both) >= len(first) > 0
    assert [key[:2] for key in both if first[key] != second[key]] == []
