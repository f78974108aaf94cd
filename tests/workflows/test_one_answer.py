"""No two parts of a result contradict each other, and each describes what really ran."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import metabo_r as mr

QUIET = {"seed": 1, "jobs": 1, "progress": False}
SMALL = {"models": "plsda", "trials": 2, "permutations": 39, "splits": 4, **QUIET}
WHOLE = {"trees": 30, "repeats": 12, **SMALL}


def simulated(**design):
    return mr.simulate_dataset(**{"subjects": 14, "features": 24, "effect": 2, "seed": 1} | design)


def with_covariates(data):
    rng = np.random.default_rng(0)
    size = len(data.x)
    return mr.as_dataset(
        data, covariates={"age": rng.normal(size=size), "site": rng.choice(["a", "b"], size)}
    )


DESIGNS = {
    "plain": simulated,
    "repeats": lambda: simulated(replicates=2),
    "pairs": lambda: simulated(paired=True),
    "batches": lambda: simulated(batches=2, confounding=0.3),
    "everything": lambda: with_covariates(simulated(replicates=2, batches=2)),
    "three classes": lambda: with_covariates(simulated(classes=3, batches=2)),
}


@pytest.mark.parametrize("protocol", ["nested", "published"])
@pytest.mark.parametrize("design", DESIGNS)
def test_every_workflow_under_every_protocol_and_design(design, protocol, tmp_path):
    data = DESIGNS[design]()
    everything = ["benchmark", "ions", "panel", "margin_map", "shared_signals"]
    everything += ["minimal_panel"] * (protocol == "nested" and bool(data.positive))
    result = mr.analyze(data, protocol=protocol, workflows=everything, **WHOLE)
    assert "Is there a signal? Yes" in repr(result)
    assert result.panel.score > result.panel.chance + 0.2
    assert repr(mr.load_result(mr.save_result(result, tmp_path / "saved.zip"))) == repr(result)
    if data.positive:
        assert mr.screen_features(data, protocol=protocol, **QUIET).univariate_score > 0.7
    text, used = mr.methods_text(result), protocol == "nested"
    assert ("kept together" in text) == (used and data.subject is not None)
    assert ("compared within 2 batches" in text) == (used and data.batch is not None)
    assert ("were paired" in text) == (used and design == "pairs")
    assert ("model of age and site" in text) == (used and data.covariates is not None)
    assert len(result.panel.covariates) == 2 * (used and data.covariates is not None)
    assert ("analysis of variance within subjects" in text) == (used and design == "pairs")
    assert ("log2-transformed" in text) == used


def test_the_methods_say_what_ran():
    data = simulated(replicates=3, missing=0)
    logged = replace(data, x=np.log10(data.x), subject=None)
    text = mr.methods_text(mr.analyze(logged, **WHOLE))
    assert "28 subjects, inferred" in text
    assert "not log-transformed" in text
    assert "Missing values" not in text
    assert "PNAS 103(40):14865-14870. doi:10.1073/pnas.0605152103" in text
    assert "XGBoost" not in text
    options = SMALL | {"models": "xgboost"}
    assert "XGBoostClassifier" in mr.methods_text(mr.benchmark_models(data, **options))
    by_library = mr.methods_text(mr.benchmark_models(data, engine="reference", **options))
    assert "XGBClassifier" in by_library
    assert "Optimizer" in by_library


def test_a_given_panel_has_its_own_curve_and_threshold():
    data = mr.simulate_dataset(subjects=35, features=60, ions=1, missing=0, effect=0.9, seed=2)
    signals = list(data.features["feature"][data.features["signal"]])
    for members in (signals, signals[:3], signals[1:]):
        options = {"panel": members, "repeats": 20, "permutations": 39, **QUIET}
        given = mr.select_panel(data, **options)
        fixed = mr.select_panel(data, prespecified=True, **options)
        pd.testing.assert_frame_equal(given.roc, fixed.roc)
        assert (given.equation, given.fixed_score) == (fixed.equation, fixed.score)
        assert given.specificity_threshold == fixed.specificity_threshold
    capped = mr.select_panel(data, **options | {"panel": signals})
    assert capped.score < capped.fixed_score


def test_the_best_model_has_one_score_and_an_auc():
    data = simulated(effect=1, subjects=20)
    result = mr.analyze(data, workflows=["benchmark", "minimal_panel"], **WHOLE)
    benchmark = result.benchmark
    assert result.minimal_panel.full_score == benchmark.multivariate_score
    area = roc_auc_score(benchmark.held_out["class"] == "case", benchmark.held_out["probability"])
    assert benchmark.metrics.set_index("metric")["value"]["auc"] == pytest.approx(area)
    roc = benchmark.roc
    assert np.trapezoid(roc["sensitivity"], 1 - roc["specificity"]) == pytest.approx(area)


def test_an_analysis_predicts_with_the_panel_that_it_has():
    data = simulated()
    result = mr.analyze(data, workflows=["panel", "minimal_panel"], **WHOLE)
    lone = replace(result, panel=replace(result.panel, panel=(), predictor=None))
    pd.testing.assert_frame_equal(mr.predict(lone, data), mr.predict(result.minimal_panel, data))


def test_dropped_features_have_a_reason_and_no_figures():
    data = simulated(missing=0, signals=2)
    x, (flat, sparse) = data.x.copy(), data.features["feature"][~data.features["signal"]][:2]
    x[flat], x.loc[x.index[2:], sparse] = 7.0, np.nan
    result = mr.analyze(replace(data, x=x), **WHOLE)
    for part in (result.benchmark, result.panel, result.forest):
        dropped = part.features.dropna(subset="dropped").set_index("feature")
        assert dropped["dropped"].to_dict() == {
            flat: "constant",
            sparse: "missing in over 20% of every class",
        }
        figures = dropped.columns.intersection(["score", "importance", "p_value", "q_value"])
        assert dropped[figures].isna().all(axis=None)
    assert "of 22 tested features (2 more were dropped)" in repr(result)


def test_batches_that_cannot_be_scored_are_counted_and_explained():
    data = simulated(subjects=20)
    place = data.y.groupby(data.y).cumcount()
    batch = np.where(place < 4, data.y, np.where(place < 12, "A", "B"))
    result = mr.analyze(mr.as_dataset(data, batch=batch), **WHOLE)
    for part in (result.benchmark, result.panel, result.minimal_panel, result.forest):
        assert part.batches["reason"].notna().tolist() == [False, False, True, True]
        assert "2 of 4 batches could be scored. Not 'case', 'control': its samples" in repr(part)


def test_an_analysis_groups_its_ions_once_and_passes_every_option_on():
    data = simulated(features=60, polarity="negative")
    data = replace(data, features=data.features.drop(columns="polarity"))
    new = replace(data, x=data.x * np.random.default_rng(0).lognormal(0, 0.5, data.x.shape))
    for polarity in (None, "positive"):
        options = {"polarity": polarity, "prevalence": 0.1, "specificity": 0.8, "test": new}
        result = mr.analyze(data, **options, **WHOLE)
        pd.testing.assert_frame_equal(result.forest.ions, result.ions.ions)
    assert result.ions.settings["polarity"] == "positive"
    assert result.forest.test_accuracy > 0.7
    for part in (result.benchmark, result.panel, result.minimal_panel):
        assert (part.settings["prevalence"], part.settings["specificity"]) == (0.1, 0.8)


@pytest.mark.parametrize("given", [{}, {"normalize": "pqn"}, {"impute": "below", "log": "auto"}])
def test_a_preparation_equals_its_dict_under_the_published_protocol(given):
    first, second = (
        mr.screen_features(simulated(), protocol="published", preparation=own).settings
        for own in (given, mr.Preparation(**given))
    )
    assert first == second
    assert first["preparation"]["impute"] == given.get("impute", "zero")


def test_the_order_of_columns_changes_nothing():
    data = simulated(effect=1)
    turned = data.x.columns[np.random.default_rng(0).permutation(24)]
    other = replace(
        data, x=data.x[turned], features=data.features.loc[turned], controls=data.controls[turned]
    )
    first, second = (mr.analyze(own, **WHOLE | {"models": "forest"}) for own in (data, other))
    for part in ("benchmark", "forest", "panel", "minimal_panel"):
        pd.testing.assert_frame_equal(getattr(first, part).features, getattr(second, part).features)
        assert repr(getattr(first, part)) == repr(getattr(second, part))
