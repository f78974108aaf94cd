from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

from metabo_r.core.discoveries import q_values
from metabo_r.stats.contrasts import read_contrast
from metabo_r.stats.feature_tests import detection_p_values, feature_tests
from metabo_r.stats.formula import read_formula
from metabo_r.stats.linear_models import Regression, fit_features
from metabo_r.stats.moderation import moderate

REFERENCE = Path(__file__).parent / "reference"


def run(table, text, asked, features=slice(None), moderated=False):
    formula = read_formula(text, dict(table.items()))
    contrast, random = read_contrast(asked, formula), formula.random
    model = Regression(
        design=formula.matrix(),
        contrasts=contrast.weights,
        hypothesis=contrast.hypothesis,
        groups=random.values[:, 0] if random else np.arange(len(table)),
        grouping="random" if random else "none",
    )
    values = table.filter(regex=r"^m\d").to_numpy()[:, features]
    return feature_tests(model, values, moderated=moderated, robust=False)


def last_column(design, groups=None, grouping="none"):
    last = np.eye(design.shape[1])[-1:]
    groups = np.arange(len(design)) if groups is None else groups
    return Regression(
        design=design, contrasts=last, hypothesis=last, groups=groups, grouping=grouping
    )


def test_moderated_tests_equal_limma():
    table = pd.read_csv(REFERENCE / "factorial.csv")
    limma = pd.read_csv(REFERENCE / "factorial_limma.csv")
    formula = "~ genotype * drought + age"
    ours = run(table, formula, "genotypeb:droughtyes", moderated=True)
    assert_allclose(ours.estimate[:, 0], limma["estimate"], rtol=1e-9)
    assert_allclose(np.hstack(ours.interval()), limma[["low", "high"]], rtol=1e-7)
    assert_allclose(ours.overall, limma["p_value"], rtol=1e-7)
    assert_allclose(q_values(ours.overall), limma["q_value"], rtol=1e-7)
    overall = run(table, formula, "genotype:drought", slice(15), moderated=True).overall
    assert_allclose(overall, limma["overall"][:15], rtol=1e-7)


def test_random_intercepts_equal_lmertest():
    table = pd.read_csv(REFERENCE / "repeated.csv")
    lmer = pd.read_csv(REFERENCE / "repeated_lmertest.csv")
    formula = "~ group * time + (1 | person)"
    ours = run(table, formula, "groupb")
    for name in ("estimate", "standard_error", "df", "p_value"):
        assert_allclose(getattr(ours, name)[:, 0], lmer[name], rtol=1e-3)
    for term, name in (("group", "group"), ("time", "time"), ("group:time", "interaction")):
        assert_allclose(run(table, formula, term).overall, lmer[name], rtol=0.02)


def test_each_feature_equals_statsmodels_on_its_measured_samples():
    rng = np.random.default_rng(0)
    design = np.column_stack([np.ones(30), rng.normal(2020, 1, 30), np.arange(30) < 9])
    values = rng.normal(size=(30, 40))
    values[:, 10:30][rng.random((30, 20)) < 0.2] = np.nan
    values[3:6, 30:] = np.nan
    fits = fit_features(last_column(design), values, sandwich=True)
    for number, y in enumerate(values.T):
        theirs = sm.OLS(y, design, missing="drop").fit()
        variances = np.array([fits.variance[number, 0], fits.sandwich_variance[number, 0]])
        assert_allclose(fits.estimate[number, 0], theirs.params[-1], rtol=1e-8)
        errors = np.sqrt(variances * fits.unit[number, 0])
        assert_allclose(errors, [theirs.bse[-1], theirs.HC2_se[-1]], rtol=1e-8)
        assert fits.df[number, 0] == theirs.df_resid


def test_sandwich_degrees_of_freedom_are_bell_and_mccaffreys():
    design = np.column_stack([np.ones(30), np.arange(30) < 4])
    fits = fit_features(last_column(design), np.sin(np.arange(30.0))[:, None], sandwich=True)
    expected = (1 / 4 + 1 / 26) ** 2 / (1 / 4**2 / 3 + 1 / 26**2 / 25)
    assert fits.sandwich_df[0, 0] == pytest.approx(expected)


def test_replicates_of_pairs_count_as_pairs():
    rng = np.random.default_rng(1)
    subject, after = np.repeat(np.arange(8), 6), np.tile(np.repeat([0.0, 1.0], 3), 8)
    cells = rng.normal(size=(16, 5))
    values = np.repeat(cells, 3, axis=0) + rng.normal(0, 0.05, (48, 5))
    means = values.reshape(8, 2, 3, 5).mean(axis=2)
    model = last_column(after[:, None], subject, "fixed")
    ours = feature_tests(model, values, moderated=False, robust=True)
    assert_allclose(ours.overall, stats.ttest_rel(means[:, 1], means[:, 0]).pvalue)


@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_random_subject_tests_subject_means(noise):
    rng = np.random.default_rng(2)
    subject = np.repeat(np.arange(12), 3)
    values = rng.normal(size=(12, 6))[subject] + noise * rng.normal(size=(36, 6))
    model = last_column(np.column_stack([np.ones(36), subject < 5]), subject, "random")
    means = values.reshape(12, 3, 6).mean(axis=1)
    ours = feature_tests(model, values, moderated=False, robust=False)
    assert_allclose(ours.overall, stats.ttest_ind(means[:5], means[5:]).pvalue, rtol=2e-3)


def test_an_overall_test_uses_the_classes_that_were_measured():
    table = pd.DataFrame({"g": np.repeat(list("abcd"), 6), "m1": np.sin(np.arange(24.0) ** 2)})
    table.loc[table["g"] == "a", "m1"] = np.nan
    ours = run(table, "~ g", "g")
    assert np.isnan(ours.estimate[0]).tolist() == [True] * 3 + [False] * 3
    assert ours.overall[0] == pytest.approx(stats.f_oneway(*np.split(table["m1"].values[6:], 3))[1])


def test_a_feature_that_the_design_fits_exactly_has_no_effect():
    design = np.column_stack([np.ones(20), np.arange(20) % 2, np.arange(20) < 7])
    values = np.column_stack([0.1 + 0.3 * design[:, 1], 0.1 + 0.3 * design[:, 2]])
    ours = feature_tests(last_column(design), values, moderated=False, robust=True)
    assert ours.overall[0] == 1
    assert ours.overall[1] < 1e-20


def test_detection_is_the_n_minus_one_chi_squared_test():
    case = np.arange(20) < 10
    detected = np.column_stack([case, np.isin(np.arange(20), [0, 1, 2, 3, 4, 5, 6, 10, 11])])
    ours = detection_p_values(last_column(np.column_stack([np.ones(20), case])), detected)
    expected = [stats.chi2.sf(19 * np.corrcoef(case, own)[0, 1] ** 2, 1) for own in detected.T]
    assert_allclose(ours, expected)


def test_an_unusually_noisy_feature_can_keep_its_own_variance():
    variance = np.random.default_rng(3).chisquare(10, 500) / 10
    variance[0], df = 30, np.full(500, 10.0)
    assert moderate(variance, df)[0][0] < 10
    assert moderate(variance, df, spare_outliers=True)[0][0] == 30
