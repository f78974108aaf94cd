"""Bayesian search over scikit-optimize's spaces.

Its ``Optimizer`` refits a Gaussian process and climbs the acquisition function at every trial,
which takes far longer than our models do. Here the kernel is refitted at a few trials, the
posterior is updated exactly in between, and the acquisition is maximised over a fixed pool.
"""

from collections.abc import Callable, Mapping
from itertools import product
from math import prod
from typing import Any

import numpy as np
from skopt.space import Categorical, Dimension, Integer, Space
from skopt.utils import normalize_dimensions

from metabo_r.learners.surrogate import Surrogate

Settings = dict[str, Any]

_RANDOM_TRIALS = 10
_POOL = 1000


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
    surrogate = Surrogate(pool[distinct])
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
