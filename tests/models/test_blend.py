"""The blended model and the panels projected from it, against scikit-learn and known answers."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import norm
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score, roc_auc_score
from statsmodels.discrete.discrete_model import Logit

from metabo_r.data.resampling import Design
from metabo_r.models.blend.forest import _grown
from metabo_r.models.blend.linear import _solved, leave_subject_out_errors
from metabo_r.models.blend.loss import LogLoss
from metabo_r.models.blend.model import fit_blend
from metabo_r.models.blend.panels import fit_panels
from metabo_r.models.blend.partners import correlated_pairs
from metabo_r.models.blend.problem import pose
from metabo_r.models.blend.projection import _NUGGET, _SHRINKAGE, project
from metabo_r.models.blend.views import normal_scores

NEW = 1000  # rows after the training rows, to score on


def design_of(y, subject=None):
    subject = np.arange(len(y)) if subject is None else subject
    classes = 0 if y.dtype.kind == "f" else int(y.max()) + 1
    return Design(y, subject, np.zeros(len(y), dtype=np.int64), classes)


def blend(x, y, subject=None):
    return fit_blend(x, design_of(y, subject), np.random.default_rng(1))


def panel(x, y, subject=None):
    return fit_panels(x, design_of(y, subject)).model()


def shifted(seed, rows, columns, shifts=()):
    x, y = np.random.default_rng(seed).normal(size=(rows, columns)), np.arange(rows) % 2
    x[:, : len(shifts)] += np.outer(y - 0.5, shifts)
    return x, y


def with_ratio(seed, rows):
    x, y = shifted(seed, rows, 300)
    x[:, 1] = 0.97 * x[:, 0] + np.sqrt(1 - 0.97**2) * x[:, 1]
    x[:, :2] += np.outer(y - 0.5, [0.25, -0.25])
    return x, y


def new_auc(fit, x, y):
    return roc_auc_score(y[-NEW:], fit(x[:-NEW], y[:-NEW]).decision(x[-NEW:]))


def recommended(x, y):
    path = fit_panels(x, design_of(y))
    return set(path.features[: path.size])


@pytest.mark.parametrize("columns", [5, 60])
def test_ridge_and_its_shortcut_equal_refitting_without_each_subject(columns):
    x, y = shifted(0, 30, columns, [1])
    problem, x = pose(x, design_of(y, np.minimum(np.arange(30) // 3, 7)))
    weights, target = problem.weights, problem.targets[:, 0]
    weighted = (x - np.average(x, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
    axes, lengths, _ = np.linalg.svd(weighted, full_matrices=False)
    expected = 0
    for out in (problem.subject == subject for subject in range(8)):
        ridge = Ridge(3).fit(x[~out], target[~out], weights[~out])
        expected += weights[out] @ (ridge.predict(x[out]) - target[out]) ** 2
        assert np.allclose(_solved(x, problem.targets, weights * ~out, 3)[:, 0], ridge.coef_)
    [found] = leave_subject_out_errors(axes * lengths, lengths**2, problem, np.array([3]))
    assert found == pytest.approx(expected)


def test_the_trees_fit_like_those_of_scikit_learn():
    rng = np.random.default_rng(0)
    x, weights = rng.uniform(size=(400, 4)), rng.uniform(0.2, 2, 200)
    y = np.sin(6 * x[:200, 0]) * x[:200, 1]
    ours = _grown(np.ascontiguousarray(x[:200].T), y, weights, np.arange(4), 1, 400, rng)
    theirs = ExtraTreesRegressor(400, max_features=1, min_samples_split=4, random_state=0)
    assert r2_score(theirs.fit(x[:200], y, weights).predict(x[200:]), ours.decision(x[200:])) > 0.98


def test_normal_scores_undo_a_skew_and_level_off():
    z = np.random.default_rng(0).normal(size=(4000, 1))
    probes = np.array([[-1.5], [0], [0.7], [1.5]])
    scores = normal_scores(np.exp(z))
    assert np.allclose(scores(np.exp(probes)), probes, atol=0.12)
    assert scores(np.array([[1e9]])) == pytest.approx(norm.ppf(4000 / 4001))


def test_close_pairs_are_found_in_a_very_wide_table():
    x = np.random.default_rng(0).normal(size=(60, 8000))
    x[:, 1:400:2] = 0.97 * x[:, 0:400:2] + 0.243 * x[:, 1:400:2]
    found = set(map(tuple, correlated_pairs((x - x.mean(axis=0)) / x.std(axis=0))))
    assert sum((first, first + 1) in found for first in range(0, 400, 2)) >= 196


def test_the_link_is_a_logistic_regression():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(5000, 1))
    y = (rng.random(5000) < expit(1.7 * scores[:, 0])).astype(int)
    expected = Logit(y, scores).fit(disp=False).params
    assert LogLoss(2).link(scores, y, np.ones(5000)).weights == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("rows", [25, 70])
def test_each_step_of_the_projection_is_the_best_one_solved_directly(rows):
    rng = np.random.default_rng(0)
    x, model = rng.normal(size=(rows, 40)), rng.normal(size=(40, 2))
    weights = rng.uniform(1, 2, rows)
    found = project(x, x, np.zeros((0, 2), dtype=int), x @ model, model, x[:, :2], weights, 6)
    measured = np.cov(x.T, aweights=weights, bias=True)
    level = _SHRINKAGE * np.trace(measured) / min(rows - 1, 40)
    metric = measured @ measured @ np.linalg.inv(measured + level * np.eye(40))
    np.fill_diagonal(metric, np.diag(measured) + _NUGGET)

    def solve(features):
        return np.linalg.solve(metric[np.ix_(features, features)], (metric @ model)[features])

    chosen = []
    for size in range(1, 7):
        options = ([*chosen, feature] for feature in range(40) if feature not in chosen)
        chosen = max(options, key=lambda option: np.sum(solve(option) * (metric @ model)[option]))
        assert list(found.features[:size]) == chosen
        assert np.allclose(found.coefficients[size - 1, :size], solve(chosen))


@pytest.mark.parametrize("fit", [blend, panel])
def test_one_marker_among_thousands_is_hardly_diluted(fit):
    assert new_auc(fit, *shifted(0, 60 + NEW, 3000, [2.2])) > norm.cdf(2.2 / np.sqrt(2)) - 0.02


@pytest.mark.parametrize("fit", [blend, panel])
def test_a_ratio_is_found(fit):
    assert new_auc(fit, *with_ratio(0, 90 + NEW)) > 0.89  # the ratio itself has 0.925


def test_the_panel_names_the_ratio_as_a_pair():
    for seed in range(5):
        x, y = with_ratio(seed, 90)
        path = fit_panels(x, design_of(y))
        assert set(path.features[:2]) == set(path.pairs[0]) == {0, 1}
        assert 2 <= path.size <= 3


def test_the_model_finds_what_no_line_can():
    x, y = shifted(0, 150 + NEW, 30)
    x[:, :2] *= 1 + 2 * y[:, None]
    assert new_auc(blend, x, y) > 0.85


def test_the_model_keeps_up_with_ridge_on_a_diffuse_signal():
    x, y = shifted(0, 100 + NEW, 200, [0.35] * 60)
    ridge = Ridge(1000).fit(x[:-NEW], y[:-NEW]).predict(x[-NEW:])
    assert new_auc(blend, x, y) > roc_auc_score(y[-NEW:], ridge) - 0.02


@pytest.mark.parametrize("fit", [blend, panel])
@pytest.mark.parametrize("rows", [200, 1200])
def test_log_odds_are_those_of_equally_common_classes(fit, rows):
    fitted = []
    for seed in range(4):
        x, y = shifted(seed, rows + NEW, 10, [1.5])
        train = np.flatnonzero((y[:rows] == 0) | (np.arange(rows) < rows / 3))
        decision = fit(x[train], y[train]).decision(x[rows:])
        fitted.append(Logit(y[rows:], np.vander(decision, 2)).fit(disp=False).params)
    assert np.allclose(np.mean(fitted, axis=0), [1, 0], atol=0.2)


@pytest.mark.parametrize("fit", [blend, panel])
def test_repeated_injections_of_noise_give_no_confidence(fit):
    spreads = []
    for seed in range(15):
        x, y = shifted(seed, 30, 100)
        subject = np.repeat(np.arange(30), 4)
        injections = x[subject] + np.random.default_rng(seed).normal(0, 0.05, (120, 100))
        models = (fit(injections, y[subject], known) for known in (subject, None))
        spreads.append([model.decision(x).std() for model in models])
    together, apart = np.median(spreads, axis=0)
    assert together < apart / 4


def test_features_of_a_confounded_batch_are_passed_over():
    changes = []
    for seed in range(5):
        x, y = shifted(seed, 120, 100, [1.3])
        batch = np.where(np.arange(120) < 24, 1 - y, y)
        x[:, 1:31] += 3 * batch[:, None]
        design = Design(y, np.arange(120), batch, 2)
        path, moved = fit_panels(x, design), x.copy()
        moved[:, 1:31] += 3 * (1 - 2 * batch[:, None])
        assert path.features[0] == 0
        for model in (path.model(), fit_blend(x, design, np.random.default_rng(1))):
            change = (model.decision(moved) - model.decision(x)) * (1 - 2 * batch)
            changes.append(abs(change.mean()))
    assert np.mean(changes) < 0.25  # ignoring the batch gives 2.5


@pytest.mark.parametrize("fit", [blend, panel])
def test_new_samples_do_not_lean_to_the_larger_class_of_a_wide_table(fit):
    leans = []
    for seed in range(6):
        x, y = shifted(seed, 200 + NEW, 500, [0.5] * 60)
        train = np.flatnonzero((y[:200] == 0) | (np.arange(200) < 36))
        leans.append(fit(x[train], y[train]).decision(x[200:]).mean())
    assert abs(np.mean(leans)) < 0.25


@pytest.mark.parametrize("fit", [blend, panel])
def test_a_class_between_two_others_is_named(fit):
    x, y = shifted(0, 90 + NEW, 20)[0], np.arange(90 + NEW) % 3
    x[:, 0] += 4 * y
    chances = softmax(fit(x[:90], y[:90]).decision(x[90:]), axis=1)
    assert all(np.mean(chances[y[90:] == k].argmax(axis=1) == k) > 0.8 for k in range(3))


@pytest.mark.parametrize("fit", [blend, panel])
@pytest.mark.parametrize("slip", [1, 100])
def test_a_number_is_predicted_in_its_own_units_despite_a_slip(fit, slip):
    x = 5 + 3 * shifted(0, 120 + NEW, 101)[0]
    y = 1000 + 10 * (x[:, 0] - x[:, 1] + x[:, 100])  # the last is hidden, so two thirds is the most
    y[0] *= slip
    found = r2_score(y[120:], fit(x[:120, :100], y[:120]).decision(x[120:, :100]))
    assert found > (0.6 if slip == 1 else 0.5)


@pytest.mark.parametrize("fit", [blend, panel])
@pytest.mark.parametrize("kind", ["two", "three", "number"])
def test_the_order_of_rows_and_columns_changes_nothing(fit, kind):
    x, y = with_ratio(0, 70)
    x[:, 5:9] = x[:, 5:9].round()
    y = {"two": y, "three": np.arange(70) % 3, "number": x[:, 9] + y}[kind][:60]
    rng, subject = np.random.default_rng(0), np.arange(60) % 30
    rows, columns = rng.permutation(60), rng.permutation(300)
    first = fit(x[:60], y, subject)
    second = fit(x[rows][:, columns], y[rows], rng.permutation(30)[subject[rows]])
    assert np.allclose(first.decision(x[60:]), second.decision(x[60:, columns]), atol=1e-9)
    assert np.allclose(first.importance(300)[columns], second.importance(300), atol=1e-9)


def test_the_inner_score_is_near_the_best_possible():
    x, y = shifted(0, 400, 10, [2])
    assert blend(x, y).inner_score == pytest.approx(norm.cdf(1), abs=0.05)
    assert blend(x[:, 2:], x[:, 1] + x[:, 2]).inner_score == pytest.approx(0.5, abs=0.1)


def test_importance_points_at_the_markers():
    importance = blend(*shifted(0, 100, 200, [0, 0, 1.5, 0, -1.5])).importance(200)
    assert set(np.argsort(importance)[-2:]) == {2, 4}


@pytest.mark.parametrize("markers", [1, 3])
def test_a_few_markers_are_seldom_padded(markers):
    panels = [recommended(*shifted(seed, 100, 200, [1.6] * markers)) for seed in range(20)]
    true = set(range(markers))
    assert sum(found <= true for found in panels) >= 16
    assert np.mean([len(found & true) for found in panels]) >= 0.85 * markers


def test_one_ion_of_each_metabolite_is_taken():
    for seed in range(5):
        x, y = shifted(seed, 100, 60, [2, 1.2])
        x[:, 2:6] = x[:, :1] + 0.2 * x[:, 2:6]
        x[:, 6] = x[:, 0]
        path = fit_panels(x, design_of(y))
        assert 1 in path.features[: path.size]
        assert np.isin(path.features, [0, 2, 3, 4, 5, 6]).sum() == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("fit", [blend, panel])
@pytest.mark.parametrize(
    "table", ["one column", "constant", "copies", "binary", "huge", "separated", "four rows"]
)
@pytest.mark.parametrize("numeric", [False, True])
def test_odd_tables_give_finite_decisions(fit, table, numeric):
    x, y = shifted(0, 4 if table == "four rows" else 12, 6)
    x = {
        "one column": x[:, :1],
        "constant": np.full_like(x, 0.1),
        "copies": x[:, :1] * [1, 1, 0.3, 0],
        "binary": (x > 1.2) * 1.0,
        "huge": 1e12 * np.exp(4 * x),
        "separated": np.column_stack([y, y, x]),
    }.get(table, x)
    model = fit(x, y * 1.0 if numeric else y)
    assert np.isfinite(model.decision(np.vstack([x, 100 * x + 1]))).all()
    assert np.isfinite(model.importance(x.shape[1])).all()
