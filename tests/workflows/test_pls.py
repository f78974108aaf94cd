import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics import roc_auc_score

import metabo_r as mr
from metabo_r.core.runtime import Run
from metabo_r.models.pls import pls_steps
from metabo_r.prepare.study import open_study
from metabo_r.workflows.pls.workflow import fit_pls

QUICK = {"permutations": 39, "repeats": 1, "seed": 1, "jobs": 1, "progress": False}


def study(x, y, **design):
    labels = np.where(y, "case", "control") if y.dtype == bool else y
    return mr.as_dataset(pd.DataFrame(x).add_prefix("m"), labels, **design)


def auc(result, column):
    return roc_auc_score(result.scores["target"] == "case", result.scores[column])


@pytest.mark.parametrize("columns", [1, 3])
def test_every_problem_equals_scikit_learn(columns):
    rng = np.random.default_rng(0)
    x, new, y = (
        rng.normal(size=(20, 30)),
        rng.normal(size=(5, 30)),
        rng.normal(size=(4, columns, 20)),
    )
    x, y = x - x.mean(axis=0), y - y.mean(axis=2, keepdims=True)
    for count, (_, predicted) in enumerate(pls_steps(x, y, new, 4), start=1):
        for own, ours in zip(y, predicted, strict=True):
            theirs = PLSRegression(count, scale=False, tol=1e-20, max_iter=5000).fit(x, own.T)
            assert_allclose(ours.T, theirs.predict(new).reshape(5, -1), atol=1e-6)


def test_q2_equals_a_plain_loop_over_the_same_folds():
    case = np.arange(30) < 12
    data = study(np.random.default_rng(0).normal(size=(30, 50)) + 0.4 * case[:, None], case)
    opened = open_study(data)
    x, y, errors, total = opened.x, opened.design.y, 0, 0
    for train, test in opened.design.folds(7, Run(1, 1, False).rng("PLS", 0)):
        predicted = PLSRegression(2).fit(x[train], y[train]).predict(x[test])
        errors += np.sum((y[test] - predicted) ** 2)
        total += np.sum((y[test] - y[train].mean()) ** 2)
    ours = fit_pls(data, components=2, **QUICK)
    assert ours.q2 == pytest.approx(1 - errors / total)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("gender_pls3", {"components": 3}),
        ("gender_opls2", {"orthogonal": 2}),
        pytest.param(
            "age_opls1",
            {"orthogonal": 1},
        ),
    ],
)
def test_sacurine_equals_ropls(real_data, model, options):
    folder, target = real_data / "tables/w4m", model.split("_")[0]
    data = mr.read_dataset(
        folder / "dataMatrix.tsv", samples=folder / "sampleMetadata.tsv", target=target
    )
    summary, features = (
        pd.read_csv(real_data / f"reference/sacurine_pls_{name}.tsv", sep="\t", index_col=0)
        for name in ("summary", "features")
    )
    result = fit_pls(data, **options, permutations=0, seed=1, jobs=1)
    ours = result.features.set_index("feature").loc[features.index]
    loading = features[f"{model}_loading"]
    assert_allclose(ours["vip"], features[f"{model}_vip"], atol=1e-6)
    assert_allclose(ours["loading"] * np.sign(ours["loading"] @ loading), loading, atol=1e-6)
    assert_allclose(
        [result.r2x, result.r2y], summary.loc[model, ["R2X(cum)", "R2Y(cum)"]], atol=1e-3
    )
    assert result.q2 == pytest.approx(summary.loc[model, "Q2(cum)"], abs=0.04)


@pytest.mark.parametrize("orthogonal", [0, 1])
def test_noise_separates_in_the_fit_but_not_in_the_plotted_scores(orthogonal):
    rng, case = np.random.default_rng(1), np.arange(30) < 15
    results = [
        fit_pls(study(rng.normal(size=(30, 2000)), case), orthogonal=orthogonal, **QUICK)
        for _ in range(6)
    ]
    assert min(auc(result, "fitted_1") for result in results) == 1
    assert abs(np.mean([auc(result, "score_1") for result in results]) - 0.5) < 0.15
    assert sum(result.predicts for result in results) <= 1


def test_components_are_chosen_where_a_stronger_variation_hides_the_classes():
    rng, case = np.random.default_rng(2), np.arange(60) < 30
    x = rng.normal(size=(60, 40)) + 6 * np.tile(rng.normal(size=(30, 1)), (2, 1))
    x[:, :10] += 1.5 * case[:, None]
    result = fit_pls(study(x, case), **QUICK)
    assert result.components >= 2
    assert result.p_value == 1 / 40
    assert result.q2 > 0.6 > 0.3 > fit_pls(study(x, case), components=1, **QUICK).q2
    opls = fit_pls(study(x, case), orthogonal="auto", **QUICK)
    assert auc(opls, "score_1") > 0.95
    assert set(opls.features["feature"][:10]) == {f"m{k}" for k in range(10)}


def test_the_design_is_no_signal():
    rng, place = np.random.default_rng(3), np.arange(60)
    case, noise = place < 30, rng.normal(size=(60, 50))
    batch, age = case ^ (place % 10 == 0), rng.normal(50, 8, 60) + 16 * case
    for x, design in (
        (noise + 2 * batch[:, None], {"batch": batch * 1}),
        (noise + age[:, None] / 5, {"covariates": {"age": age}}),
        (noise[place // 3] + 0.3 * noise[::-1], {"subject": place // 3}),
    ):
        assert fit_pls(study(x, case, subject=place), **QUICK).q2 > 0.25
        result = fit_pls(study(x, case, **design), **QUICK)
        assert result.q2 < 0.1
        assert "weights" not in " ".join(result.steps)


def test_classes_run_one_after_the_other_get_no_answer():
    case = np.arange(40) >= 20
    x = np.random.default_rng(8).normal(size=(40, 20)) + 6 * case[:, None]
    result = fit_pls(study(x, case, order=np.arange(40)), **QUICK)
    assert result.p_value is None
    assert result.findings()[0].startswith("No answer")


def test_several_classes_separate_in_held_out_scores():
    rng, y = np.random.default_rng(4), np.repeat(list("abc"), 15)
    x = rng.normal(size=(45, 60)) + 1.2 * np.repeat(np.repeat(np.eye(3), 15, axis=0), 20, axis=1)
    scores = fit_pls(study(x, y), **QUICK).scores.set_index("target")[["score_1", "score_2"]]
    centres = scores.groupby("target").mean()
    nearest = np.linalg.norm(scores.to_numpy()[:, None] - centres.to_numpy(), axis=2).argmin(axis=1)
    assert np.mean(centres.index[nearest] == y) > 0.95


def test_order_and_jobs_do_not_matter():
    data = mr.simulate_dataset(seed=0)
    first = fit_pls(data, **QUICK)
    second = fit_pls(
        mr.as_dataset(data.x.iloc[::-1, ::-1], data.y, order=data.order), **QUICK | {"jobs": 2}
    )
    assert (first.q2, first.null_q2.tolist()) == (second.q2, second.null_q2.tolist())
    assert_frame_equal(first.features, second.features)
    assert_frame_equal(first.scores, second.scores.iloc[::-1].reset_index(drop=True))


@pytest.mark.parametrize(
    ("classes", "options", "message"),
    [
        (3, {"orthogonal": 1}, "compares two classes"),
        (2, {"orthogonal": 1, "components": 2}, "one predictive component"),
        (2, {"components": 9}, "allow 4 components"),
        (2, {"orthogonal": "yes"}, "unless it is 'auto'"),
    ],
)
def test_impossible_models_are_explained(classes, options, message):
    data = study(
        np.random.default_rng(5).normal(size=(30, 4)),
        np.array(list("abc"))[np.arange(30) % classes],
    )
    with pytest.raises(mr.InputError, match=message):
        fit_pls(data, **options, **QUICK)
