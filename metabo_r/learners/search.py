"""Bayesian search with scikit-optimize's spaces, Gaussian process and expected improvement.

Its ``Optimizer`` refits the process and climbs the acquisition function at every trial, which
takes far longer than our models do. Here the kernel is refitted at a few trials, the posterior is
updated exactly in between, and the acquisition is maximised over a fixed pool of settings.
"""

from collections.abc import Callable, Mapping
from itertools import product
from math import prod
from typing import Any

import numpy as np
from skopt.acquisition import gaussian_ei
from skopt.learning import GaussianProcessRegressor
from skopt.learning.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from skopt.space import Categorical, Dimension, Integer, Space
from skopt.utils import normalize_dimensions

Settings = dict[str, Any]

_RANDOM_TRIALS = 10
_POOL = 1000
_REFIT_GROWTH = 2.5  # the kernel is refitted whenever the trials have grown this many times


def search(
    score: Callable[[Settings], float],
    space: Mapping[str, Dimension],
    trials: int,
    rng: np.random.Generator,
) -> Settings:
    """The first of the best settings among ``trials`` tried. A tiny space is tried in full."""
    options = [_options(dimension) for dimension in space.values()]
    if all(options) and prod(map(len, options)) <= trials:
        return max((_settings(space, point) for point in product(*options)), key=score)
    unit = Space(normalize_dimensions([_copy(dimension) for dimension in space.values()]))
    points = unit.rvs(max(_POOL, 4 * trials), random_state=int(rng.integers(2**31)))
    pool = unit.transform(points)
    distinct = np.sort(np.unique(pool, axis=0, return_index=True)[1])
    surrogate = _Surrogate(pool[distinct])
    for trial in range(min(trials, len(distinct))):
        chosen = trial if trial < _RANDOM_TRIALS else surrogate.most_promising()
        surrogate.tell(chosen, -score(_settings(space, points[distinct[chosen]])))
    return _settings(space, points[distinct[surrogate.tried[np.argmin(surrogate.losses)]]])


def _options(dimension: Dimension) -> Any:
    if isinstance(dimension, Integer):
        return range(dimension.low, dimension.high + 1)
    return dimension.categories if isinstance(dimension, Categorical) else ()


def _copy(dimension: Dimension) -> Dimension:
    """Normalising changes a dimension in place, and threads share the originals."""
    if isinstance(dimension, Categorical):
        return Categorical(dimension.categories, dimension.prior)
    return type(dimension)(dimension.low, dimension.high, dimension.prior, dimension.base)


def _settings(space: Mapping[str, Dimension], point: Any) -> Settings:
    values = (value.item() if isinstance(value, np.generic) else value for value in point)
    return dict(zip(space, values, strict=True))


class _Surrogate:
    """A Gaussian process over a pool of points in the unit cube."""

    def __init__(self, pool: np.ndarray) -> None:
        self.pool = pool
        self.tried: list[int] = []
        self.losses: list[float] = []
        self._next_refit = 0.0
        self._absorbed = 0
        shape = Matern(np.full(pool.shape[1], 0.5), (0.05, 20), nu=2.5)
        self._kernel = ConstantKernel(1, (0.05, 20)) * shape + WhiteKernel(0.1, (1e-3, 2))

    def tell(self, point: int, loss: float) -> None:
        self.tried.append(point)
        self.losses.append(loss)

    def most_promising(self) -> int:
        if len(self.tried) >= self._next_refit:
            self._refit()
        while self._absorbed < len(self.tried):
            self._absorb()
        improvement = gaussian_ei(self.pool, self, y_opt=min(self.losses))
        improvement[self.tried] = -1
        return int(np.argmax(improvement))

    def predict(self, _: np.ndarray, return_std: bool) -> tuple[np.ndarray, np.ndarray]:
        """The posterior over the pool, in the form that scikit-optimize's acquisitions ask for."""
        deviation = np.sqrt(np.maximum(self._variance, 1e-12))
        return self._centre + self._spread * self._mean, self._spread * deviation

    def _refit(self) -> None:
        self._centre, self._spread = np.mean(self.losses), np.std(self.losses) or 0.01
        standardised = (np.array(self.losses) - self._centre) / self._spread
        process = GaussianProcessRegressor(self._kernel).fit(self.pool[self.tried], standardised)
        self._kernel = process.kernel_
        self._next_refit = _REFIT_GROWTH * len(self.tried)
        self._mean, self._variance = np.zeros(len(self.pool)), self._kernel.k1.diag(self.pool)
        self._factor = np.empty((int(self._next_refit) + 1, len(self.pool)))
        self._absorbed = 0

    def _absorb(self) -> None:
        """Condition on one more trial, by one more row of the Cholesky factor."""
        point, earlier = self.tried[self._absorbed], self._factor[: self._absorbed]
        covariance = self._kernel.k1(self.pool[[point]], self.pool)[0] - earlier[:, point] @ earlier
        deviation = np.sqrt(max(self._variance[point], 0) + self._kernel.k2.noise_level)
        surprise = (self.losses[self._absorbed] - self._centre) / self._spread - self._mean[point]
        row = self._factor[self._absorbed] = covariance / deviation
        self._mean += row * surprise / deviation
        self._variance -= row * row
        self._absorbed += 1
