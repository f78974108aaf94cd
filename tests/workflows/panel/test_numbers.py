"""All three panel workflows on a numeric outcome."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import metabo_r as mr
from metabo_r.report.parts import figures_of

QUICK = {"permutations": 39, "splits": 4, "seed": 1, "jobs": 1, "progress": False}
WORKFLOWS = pytest.mark.parametrize(
    "workflow",
    [
        partial(mr.recommend_panel, **QUICK),
        partial(mr.select_panel, repeats=24, rounds=1, **QUICK),
        partial(mr.minimal_panel, models="plsda", trials=2, max_size=5, **QUICK),
    ],
    ids=["recommended", "selected", "minimal"],
)


def study(seed, slopes, rows=120):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.normal(size=(rows, 30)), columns=[f"F{k + 1}" for k in range(30)])
    return x, 50 + x.to_numpy()[:, : len(slopes)] @ slopes + rng.normal(0, 3, rows)


@WORKFLOWS
def test_the_markers_their_slopes_and_an_honest_score(workflow):
    x, y = study(0, [4, -4, 3])
    result = workflow(mr.as_dataset(x, y))
    assert set(result.panel) == {"F1", "F2", "F3"}
    line = LinearRegression().fit(x[list(result.panel)], y)
    assert list(result.coefficients["weight"]) == pytest.approx(line.coef_, rel=0.1)
    assert result.coefficients["intercept"][0] == pytest.approx(line.intercept_, abs=0.2)
    assert result.score_interval[0] < 41 / 50 < result.score_interval[1]
    assert (result.chance, result.threshold) == (0, None)
    assert result.equation.startswith("predicted(")
    assert "R² 0." in repr(result)
    assert "square root" not in mr.methods_text(result)
    assert "class" not in repr(result).split("Note:")[0]
    assert {"agreement", "values"} <= {name.split("_")[-1] for name in figures_of(result)}


@WORKFLOWS
def test_skewed_noise_with_an_outlier_gives_no_panel(workflow):
    x, y = study(0, [], 50)
    y = np.exp((y - 50) / 3)
    y[0], x.iloc[0, 0] = 500, 12
    result = workflow(mr.as_dataset(x, y))
    assert result.panel == ()
    assert "no evidence that the metabolites follow" in repr(result)


@WORKFLOWS
def test_a_feature_that_only_follows_a_covariate_is_passed_over(workflow):
    x, y = study(2, [4])
    age = np.random.default_rng(9).normal(size=len(y))
    x["F2"] = age + 0.3 * x["F2"]
    result = workflow(mr.as_dataset(x, y + 8 * age, covariates={"age": age}))
    assert result.panel[0] == "F1"
    assert "F2" not in result.panel


def test_options_that_need_classes_are_refused():
    data = mr.as_dataset(*study(0, [4], 30))
    for option, value in {"criterion": "accuracy", "prevalence": 0.1, "holdout": 0.05}.items():
        with pytest.raises(mr.InputError, match=option):
            mr.select_panel(data, **{option: value}, **QUICK)


@WORKFLOWS
def test_an_amount_is_followed_in_its_curve_and_never_predicted_below_zero(workflow):
    x, root = study(1, [8, -8], 420)
    y = np.maximum(root - 35, 0) ** 2
    result = workflow(mr.as_dataset(x[:120], y[:120]))
    predicted = mr.predict(result, x[120:], extrapolate=True)["prediction"].to_numpy()
    straight = LinearRegression().fit(x[["F1", "F2"]][:120], y[:120]).predict(x[["F1", "F2"]][120:])
    assert "square root" in mr.methods_text(result)
    assert straight.min() < 0 <= predicted.min()
    assert np.mean((predicted - y[120:]) ** 2) < 0.75 * np.mean((straight - y[120:]) ** 2)
    assert predicted.mean() == pytest.approx(y[120:].mean(), rel=0.07)
