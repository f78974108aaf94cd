"""What every workflow says where the design goes with class."""

import re
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import metabo_r as mr
from metabo_r.data.propensity import class_slopes
from metabo_r.prepare.study import open_study

STUDIES = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/confounded.py"))
QUIET = {"seed": 1, "jobs": 1, "progress": False}
SMALL = {"models": "plsda", "trials": 1, "permutations": 39, "splits": 4, **QUIET}
WHOLE = {"trees": 100, "repeats": 12, **SMALL}


def parts(analysis):
    return analysis.benchmark, analysis.panel, analysis.minimal_panel, analysis.forest


def test_the_propensity_is_scikit_learns_and_shuffles_keep_it():
    rng = np.random.default_rng(0)
    terms, y = rng.normal(size=(90, 3)), np.arange(90) % 3
    terms[:, 0] += y
    wanted = LogisticRegression(C=2, fit_intercept=False, tol=1e-9).fit(terms, y).coef_.T
    assert class_slopes(terms, np.eye(3)[y], np.ones(90)) == pytest.approx(wanted, abs=2e-3)
    study = open_study(data := STUDIES["older"](0))
    design, age = study.design, data.covariates["age"].to_numpy()[study.rows]
    shuffles = design.permutations(400, rng)
    gaps = (2 * np.vstack([design.y, shuffles]) - 1) @ age / 30
    assert gaps[1:].mean() == pytest.approx(gaps[0], rel=0.1)
    assert np.mean(shuffles != design.y) > 0.25
    assert abs((design.score_weights() * (2 * design.y - 1)) @ age * 2) < 0.1 * gaps[0]
    weighted = [(design.score_weights(y) * (2 * y - 1)) @ age * 2 for y in shuffles[:30]]
    assert np.abs(weighted).mean() < 0.1 * gaps[0]


@pytest.mark.parametrize(("name", "factor"), [("older", "age"), ("later", "injection order")])
def test_the_design_earns_nothing_and_the_unadjusted_figures_come_second(name, factor):
    result = mr.analyze(STUDIES[name](2), **WHOLE)
    assert f"No. There is no evidence that the classes differ beyond {factor}" in repr(result)
    assert result.benchmark.verdict == "none"
    assert result.panel.panel == result.minimal_panel.panel == ()
    assert result.forest.grade == "no difference"
    assert not result.forest.features["significant"].any()
    features = result.benchmark.features
    assert features["unadjusted_p_value"].min() < 1e-3 < 0.05 < features["q_value"].min()
    for part in parts(result):
        assert part.unadjusted_p_value <= 0.05
        assert f"Unadjusted, so that {factor} could be the cause" in part.findings()[-1]


def test_scores_on_confounded_noise_average_to_chance():
    found = [
        mr.select_panel(
            STUDIES["older"](s), repeats=6, rounds=1, splits=4, permutations=19, **QUIET
        )
        for s in range(36)
    ]
    assert np.mean([panel.score for panel in found]) < 0.54
    assert np.mean([panel.unadjusted_score for panel in found]) > 0.58


def test_a_panel_is_chosen_for_what_it_adds_to_the_covariates():
    panel = mr.select_panel(STUDIES["older"](1, signal=True), repeats=30, permutations=39, **QUIET)
    assert set() < set(panel.panel) <= {"m97", "m98", "m99"}
    gain = panel.covariates.iloc[1]
    assert gain["gain"] == pytest.approx(gain["auc"] - panel.covariates["auc"][0])
    assert gain["gain_low"] < 0.05 < gain["gain"] < gain["gain_high"]


def test_controls_injected_first_give_no_answer_in_any_kind_of_report(tmp_path):
    data = STUDIES["later"](0, lag=50)
    result = mr.analyze(data, **WHOLE)
    others = mr.screen_features(data, **QUIET), mr.margin_map(data, trees=50, **QUIET)
    for found in (result, *parts(result), *others):
        page = mr.write_report(found, tmp_path / "report.html").read_text("utf-8")
        assert "Class and injection order cannot be told apart" in page
        assert "settled by injecting the samples again in a random order" in repr(found)
        assert "no evidence" not in repr(found)
    assert (result.benchmark.verdict, result.panel.panel) == ("none", ())
    assert result.benchmark.features["p_value"].isna().all()


def test_an_imbalance_that_was_not_named_is_part_of_the_answer():
    named = STUDIES["older"](0)
    unnamed = replace(named, covariates=None)
    assert "goes with 'age' (median" in repr(mr.select_panel(unnamed, repeats=6, **QUIET))
    assert "What could mislead? The outcome goes with 'age'" in repr(
        mr.analyze(unnamed, workflows="forest", **WHOLE)
    )
    assert not mr.screen_features(named, **QUIET).cautions


def test_pyruvate_in_the_first_lung_cohort_is_called_a_likely_artefact(real_data):
    data = mr.read_dataset(real_data / "tables/metaboanalyst/lung_cohort1.csv", target="Class")
    [caution] = mr.forest_significance(data, trees=50, permutations=19, **QUIET).cautions
    assert "pyruv" in caution.lower()
    assert "artefact" in caution


def test_a_ratio_is_a_signal_in_every_workflow_and_gives_no_noise_panel():
    result = mr.analyze(STUDIES["ratio"](1), **WHOLE)
    assert result.benchmark.verdict == "multivariate"
    assert result.forest.grade != "no difference"
    assert set(result.minimal_panel.panel) >= {"m0", "m1"}
    assert result.panel.panel == ()
    for found in (result, *parts(result)):
        assert "The ratio of 'm0' to 'm1'" in repr(found)


def test_a_patchy_marker_is_seen_by_the_search_as_by_the_test():
    for seed in range(5):
        rng, y = np.random.default_rng(seed), np.arange(60) % 2
        x = np.exp(10 + 0.5 * rng.normal(size=(60, 100)))
        x[:, 0] *= np.exp(2 * y)
        for column in range(10):
            x[(np.arange(20) + 6 * column) % 60, column] = np.nan
        found = mr.select_panel(mr.as_dataset(x, y), repeats=12, permutations=39, **QUIET)
        assert found.p_value <= 0.05
        assert "F1" in found.panel
        assert found.features["dropped"].count() == 9


def test_the_forest_spends_its_false_discovery_rate():
    power, false = [], []
    for seed in range(8):
        data = mr.simulate_dataset(subjects=25, features=500, signals=10, missing=0, seed=seed)
        features = mr.forest_significance(data, permutations=39, **QUIET).features
        true, called = (
            data.features["signal"][features["feature"]].to_numpy(),
            features["significant"],
        )
        assert features["q_value"][called].max() < features["q_value"][~called].min()
        power.append(called[true].mean())
        false.append(np.sum(called & ~true) / called.sum())
    assert np.mean(power) > 0.5
    assert np.mean(false) < 0.09


def test_the_pairing_of_mtbls242_is_found_in_its_ids(real_data):
    classes = ["preop", "3 months after surgery"]
    data = mr.read_dataset(real_data / "isatab/MTBLS242", target="time point", classes=classes)
    study = open_study(data)
    people = np.unique(
        [re.findall(r"\d{4}", name)[0] for name in study.samples], return_inverse=True
    )[1]
    assert len(set(zip(people, study.design.subject, strict=True))) == people.max() + 1
    assert study.design.subject.max() == people.max()


@pytest.mark.parametrize("name", ["visits", "batch", "unnamed_repeats_noise"])
def test_shared_noise_files_give_no_evidence(real_data, name):
    data = mr.read_dataset(real_data / f"cases/{name}.csv", target="group")
    result = mr.analyze(data, workflows=["benchmark", "panel"], **WHOLE | {"permutations": 199})
    assert "There is no evidence" in repr(result)


def test_a_guess_at_near_duplicates_never_gets_a_small_study_refused():
    data = mr.simulate_dataset(subjects=5, features=50, seed=1)
    x, cases = data.x.copy(), data.x.index[data.y == "case"]
    x.loc[cases[0]] = x.loc[cases[1]] * 1.001
    assert open_study(replace(data, x=x)).design.subjects_per_class.tolist() == [5, 4]
    assert mr.benchmark_models(replace(data, x=x), **SMALL).settings["splits"] == 4
