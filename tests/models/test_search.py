import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from skopt.acquisition import gaussian_ei
from skopt.space import Categorical, Integer, Real

from metabo_r.models.search import search
from metabo_r.models.surrogate import Surrogate

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SPACE = {"a": Real(1e-3, 1e3, "log-uniform"), "b": Integer(1, 100), "c": Categorical(["x", "y"])}


def hill(settings):
    a, b, c = settings.values()
    return -(((np.log10(a) - 1) / 6) ** 2) - ((b - 70) / 100) ** 2 - 0.1 * (c == "x")


def test_it_spends_its_trials_on_distinct_settings_and_returns_the_best():
    tried = []

    def score(settings):
        tried.append(settings)
        return hill(settings)

    best = search(score, SPACE, 30, np.random.default_rng(0))
    assert len({tuple(settings.values()) for settings in tried}) == len(tried) == 30
    assert best == max(tried, key=hill)
    assert [type(value) for value in best.values()] == [float, int, str]


def test_it_beats_random_search_with_as_many_trials():
    guided = [hill(search(hill, SPACE, 30, np.random.default_rng(seed))) for seed in range(6)]
    rng = np.random.default_rng(0)
    draws = [
        {"a": 10 ** rng.uniform(-3, 3), "b": rng.integers(1, 101), "c": rng.choice(["x", "y"])}
        for _ in range(3000)
    ]
    blind = np.reshape([hill(draw) for draw in draws], (-1, 30)).max(axis=1)
    assert np.mean(guided) > np.mean(blind) / 3


def test_first_trials_follow_each_dimensions_limits_and_prior():
    space = SPACE | {
        "c": Categorical([None, (1, 2)], [0.2, 0.799999]),
        "d": Integer(1, 100, "log-uniform"),
    }
    tried = []
    for seed in range(100):
        search(lambda s: tried.append(s.values()) or 0, space, 10, np.random.default_rng(seed))
    a, b, c, d = zip(*tried, strict=True)
    assert np.quantile(np.log10(a), [0, 0.25, 1]) == pytest.approx([-3, -1.5, 3], abs=0.2)
    assert (min(b), max(b), min(d)) == (1, 100, 1)
    assert np.median(d) == pytest.approx(10, abs=2)
    assert c.count(None) == 1000 - c.count((1, 2)) == pytest.approx(200, abs=40)


def test_a_tiny_space_is_tried_in_full():
    tried = []
    best = search(
        lambda s: tried.append(s["k"]) or -abs(s["k"] - 4), {"k": Integer(1, 10)}, 50, None
    )
    assert (tried, best) == (list(range(1, 11)), {"k": 4})


def tell(surrogate, trials, rng):
    for trial in range(trials):
        point = trial if trial < 10 else surrogate.most_promising()
        surrogate.tell(point, np.sin(4 * surrogate.pool[point]).sum() + rng.normal(0, 0.1))


@pytest.mark.parametrize("seed", range(4))
def test_the_kernel_is_fitted_as_scikit_learn_fits_it(seed):
    rng = np.random.default_rng(seed)
    surrogate = Surrogate(rng.random((200, 3)))
    tell(surrogate, 10, rng)
    surrogate.most_promising()
    shape = ConstantKernel(1, (0.05, 20)) * Matern([0.5] * 3, (0.05, 20), nu=2.5)
    process = GaussianProcessRegressor(shape + WhiteKernel(0.1, (1e-3, 2)), normalize_y=True)
    process.fit(surrogate.pool[surrogate.tried], surrogate.losses)
    reached = process.log_marginal_likelihood(np.log(surrogate.parameters))
    assert reached == pytest.approx(process.log_marginal_likelihood_value_, abs=1e-4)


def test_the_updated_posterior_and_its_choice_equal_a_refitted_gaussian_process():
    rng = np.random.default_rng(0)
    surrogate = Surrogate(rng.random((200, 3)))
    tell(surrogate, 20, rng)
    signal, *lengths, noise = surrogate.parameters
    centre, variance = np.mean(surrogate.losses[:10]), np.var(surrogate.losses[:10])
    kernel = variance * signal * Matern(lengths, nu=2.5)
    exact = GaussianProcessRegressor(kernel, alpha=variance * noise, optimizer=None)
    exact.fit(surrogate.pool[surrogate.tried], np.array(surrogate.losses) - centre)
    mean, deviation = exact.predict(surrogate.pool, return_std=True)
    improvement = gaussian_ei(surrogate.pool, exact, y_opt=min(surrogate.losses) - centre)
    improvement[surrogate.tried] = -1
    assert surrogate.most_promising() == improvement.argmax()
    assert surrogate.mean * np.sqrt(variance) == pytest.approx(mean, abs=1e-6)
    assert np.sqrt(surrogate.variance * variance) == pytest.approx(deviation, abs=1e-6)
