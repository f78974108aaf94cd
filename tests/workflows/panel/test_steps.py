"""The filter, the wrapper kernel and the subset search, each against a library or brute force."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, Ridge
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.oneway import anova_oneway

from metabo_r.data.outcome import class_scores
from metabo_r.data.resampling import Design
from metabo_r.workflows.panel.discriminant import Moments
from metabo_r.workflows.panel.filter import class_test
from metabo_r.workflows.panel.subsets import best_subsets
from metabo_r.workflows.panel.wrapper import (
    Search,
    forward_panels,
    has_commonest,
    most_typical,
    resamples,
)
from metabo_r.workflows.panel.wrapper_kernel import _NUGGET, TEMPER

SEARCH = Search(
    repeats=1,
    cutoff=None,
    max_candidates=100,
    folds=5,
    max_size=4,
    criterion="log_loss",
    min_gain=0.01,
    max_correlation=1,
)


def sample(sizes, features, seed=0):
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(sizes)), sizes)
    x = rng.normal(size=(len(y), features)) + 0.6 * rng.normal(size=(len(sizes), features))[y]
    return x, y


def test_filter_is_welchs_test():
    x, y = sample([25, 8], 6)
    expected = stats.ttest_ind(x[y == 0], x[y == 1], equal_var=False).pvalue
    assert class_test(x, Design.independent(y))[1] == pytest.approx(expected)
    x, y = sample([25, 8, 12], 6)
    expected = [anova_oneway(column, y, use_var="unequal").pvalue for column in x.T]
    assert class_test(x, Design.independent(y))[1] == pytest.approx(expected)


def test_filter_respects_pairs_batches_and_replicates():
    x, y = sample([12, 12], 4)
    plain = Design.independent(y)
    paired = replace(plain, subject=np.tile(np.arange(12), 2))
    assert class_test(x, paired)[1] == pytest.approx(stats.ttest_rel(x[:12], x[12:]).pvalue)
    batch = np.repeat([0, 1, 0, 1], [9, 3, 3, 9])
    terms = np.column_stack([y, np.eye(2)[batch]])
    expected = [OLS(column, terms).fit().pvalues[0] for column in x.T]
    assert class_test(x, replace(plain, batch=batch))[1] == pytest.approx(expected)
    thrice = np.repeat(np.arange(24), 3)
    assert class_test(x[thrice], plain.take(thrice))[1] == pytest.approx(class_test(x, plain)[1])


@pytest.mark.parametrize("sizes", [[20, 20], [15, 15, 15]])
def test_discriminant_matches_scikit_learn(sizes):
    x, y = sample(sizes, 4)
    model = Moments.of(x, Design.independent(y)).discriminant(reliance=1)
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(x, y).predict_proba(x)
    assert softmax(class_scores(model.decision(x)), axis=1) == pytest.approx(expected)


def test_the_filter_of_a_part_is_that_of_its_own_samples():
    x, y = sample([12, 12], 4)
    plain, parts = Design.independent(y), np.arange(24) % 4 != np.arange(4)[:, None]
    for design in (plain, replace(plain, subject=np.tile(np.arange(12), 2))):
        expected = [class_test(x[part], design.take(np.flatnonzero(part)))[1] for part in parts]
        assert class_test(x, design, parts)[1] == pytest.approx(np.array(expected))


def test_a_number_is_filtered_by_correlation_and_fitted_by_least_squares():
    x = sample([40], 4)[0]
    y = x @ [1, 0.5, 0, 0] + np.random.default_rng(1).normal(size=40)
    design, scores = Design.independent(y), stats.norm.ppf(stats.rankdata(y) / 41)
    expected = [stats.pearsonr(column, scores).pvalue for column in x.T]
    assert class_test(x, design)[1] == pytest.approx(expected)
    model = Moments.of(x, design).discriminant(reliance=1)
    assert model.decision(x) == pytest.approx(LinearRegression().fit(x, y).predict(x))


def test_among_rare_panels_the_most_typical_is_taken():
    panels = [(9,), *((0, 1, k) for k in range(2, 9)), (0, 1)]
    counts = [2, *[1] * 8]
    assert panels[most_typical(panels, counts)] == (0, 1)
    assert has_commonest([30, 25, 25, 20])
    assert not has_commonest([50, 50])
    assert not has_commonest([2, *[1] * 98])


def squared_error(x, y, fold, left_out):
    x, y, errors = stats.zscore(x), stats.zscore(y), []
    for tested in set(fold) - {left_out}:
        train, test = (fold != tested) & (fold != left_out), fold == tested
        model = Ridge(_NUGGET * train.sum()).fit(x[train], y[train])
        errors += list((model.predict(x[test]) - y[test]) ** 2)
    return np.mean(errors)


def plain_loss(x, y, fold, left_out, criterion):
    if criterion == "squared_error":
        return squared_error(x, y, fold, left_out)
    losses = np.zeros(len(y))
    for tested in set(fold) - {left_out}:
        train, test = (fold != tested) & (fold != left_out), fold == tested
        groups = [x[train & (y == k)] for k in range(y.max() + 1)]
        variance = np.mean([group.var(axis=0) for group in groups], axis=0)
        logits = np.column_stack(
            [-((x[test] - group.mean(axis=0)) ** 2 / variance).sum(axis=1) / 2 for group in groups]
        )
        own = softmax(TEMPER * logits, axis=1)[np.arange(test.sum()), y[test]]
        losses[test] = -np.log(own) if criterion == "log_loss" else logits.argmax(axis=1) != y[test]
    seen = fold != left_out
    return np.average(losses[seen], weights=1 / np.bincount(y)[y[seen]])


@pytest.mark.parametrize(
    ("sizes", "criterion"),
    [
        *product([[20, 20], [100, 12], [14, 20, 11]], ["log_loss", "accuracy"]),
        ([20, 20], "squared_error"),
    ],
)
def test_kernel_matches_a_plain_forward_search(sizes, criterion):
    x, y = sample(sizes, 8)
    if criterion == "squared_error":
        x[:, 1:4] += x[:, :1]
        y = y + x[:, :5] @ [1, -1, 0.5, 0.5, 0.3]
    design, search = Design.independent(y), replace(SEARCH, criterion=criterion)
    draws = list(resamples(design, 5, 7, 8, np.random.default_rng(1)))
    singly = [draw for batch in draws for draw in zip(*batch[:2], strict=True)]
    assert len(singly) == 7
    for found, draw in zip(forward_panels(x, design, draws, search), singly, strict=True):
        panel, loss = [], np.inf
        while len(panel) < search.max_size:
            best, column = min(
                (round(plain_loss(x[:, [*panel, j]], y, *draw, criterion), 10), j)
                for j in range(8)
                if j not in panel
            )
            if best >= loss - search.min_gain:
                break
            panel, loss = [*panel, column], best
        assert found == panel


@pytest.mark.parametrize("seed", range(5))
def test_subset_search_finds_the_best_of_all_subsets(seed):
    x, y = sample([30, 30], 10, seed)
    x = x @ np.random.default_rng(seed).normal(size=(10, 10))
    shift = x[y == 1].mean(axis=0) - x[y == 0].mean(axis=0)
    covariance = np.cov(x[y == 0].T) + np.cov(x[y == 1].T)
    found = best_subsets(Moments.of(x, Design.independent(y)), np.arange(10), 3, reliance=1)
    for size, subsets in enumerate(found, 1):
        best = max(
            map(list, combinations(range(10), size)),
            key=lambda s: shift[s] @ np.linalg.solve(covariance[np.ix_(s, s)], shift[s]),
        )
        assert sorted(subsets[0]) == best
