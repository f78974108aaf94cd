"""A numeric outcome, through the workflows that classes take."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import r2_score

import metabo_r as mr
from metabo_r.core.runtime import Run
from metabo_r.stats.review import open_reviewed
from metabo_r.stats.signal_test import signal_test

STUDIES = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/confounded.py"))
measured, PLANTED = STUDIES["measured"], {"m97", "m98", "m99"}
QUIET = {"seed": 1, "jobs": 1, "progress": False}
SMALL = {"trials": 2, "permutations": 39, "splits": 4, **QUIET}


@pytest.fixture(scope="module")
def analysis():
    return mr.analyze(measured(1, signal=True), trees=200, repeats=12, **SMALL)


def test_every_part_finds_what_was_planted(analysis):
    assert analysis.benchmark.verdict != "none"
    assert len(analysis.benchmark.models) == 8
    assert set(analysis.forest.features["feature"][:3]) == PLANTED
    assert set(analysis.differences.features["feature"][:3]) == PLANTED
    for part in (analysis.recommended, analysis.panel, analysis.minimal_panel):
        assert len(PLANTED & set(part.panel)) >= 2
    assert "class" not in " ".join(analysis.findings()).lower()


def test_scores_are_scikit_learns_r_squared_and_tests_spearmans(analysis):
    held_out, out_of_bag = analysis.benchmark.held_out, analysis.forest.samples
    for table, score in (
        (held_out, analysis.benchmark.multivariate_score),
        (out_of_bag, analysis.forest.score),
    ):
        assert score == pytest.approx(r2_score(table["observed"], table["prediction"]))
    data, features = analysis.data, analysis.benchmark.features.set_index("feature")
    wanted = spearmanr(data.x["m0"], data.y).pvalue
    assert features.loc["m0", "p_value"] == pytest.approx(wanted, abs=0.01)


def test_prediction_intervals_cover_new_subjects(analysis):
    fresh = [measured(seed, signal=True) for seed in range(2, 10)]
    y = np.concatenate([own.y for own in fresh])
    for model in (analysis, analysis.benchmark):
        low, high = np.vstack([mr.predict(model, own)[["low", "high"]] for own in fresh]).T
        assert 0.9 <= np.mean((low <= y) & (y <= high)) < 1
        assert np.mean(high - low) < 3.5 * y.std()


def test_an_outcome_that_only_follows_age_is_no_finding():
    result = mr.analyze(measured(3, aged=True), models="pls", trees=100, repeats=12, **SMALL)
    assert result.benchmark.verdict == "none"
    assert result.benchmark.unadjusted_p_value <= 0.05
    assert result.benchmark.multivariate_interval[0] < 0 < 0.3 < result.benchmark.unadjusted_score
    assert result.recommended.panel == ()
    assert result.differences.significant.empty


def test_noise_gives_uniform_p_values_whatever_its_skew_or_design():
    p_values = [
        signal_test(open_reviewed(make(seed)), Run(seed, 1, False), 19).p_value
        for make in STUDIES["NUMERIC"].values()
        for seed in range(25)
    ]
    assert np.mean(np.array(p_values) <= 0.05) <= 0.09
    assert np.mean(p_values) > 0.45
