"""Bayesian search over scikit-optimize's spaces.

Its ``Optimizer`` refits a Gaussian process and climbs the acquisition function at every trial,
which takes far longer than our models do. In `search` the kernel is refitted at a few trials, the
posterior is updated exactly in between, and the acquisition is maximised over a fixed pool.
"""

from collections.abc import Callable, Mapping
from copy import deepcopy
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from skopt import Optimizer
from skopt.space import Categorical, Dimension, Integer
from skopt.utils import cook_estimator

from metabo_r.models.surrogate import Surrogate

Settings = dict[str, Any]

_RANDOM_TRIALS = 10
_POOL = 1000
FEWEST_TRIALS, _PATIENCE = 16, 6


def search(
    score: Callable[[Settings], float],
    space: Mapping[str, Dimension],
    trials: int,
    rng: np.random.Generator,
    negligible: float | None = None,
) -> Settings:
    """The first of the best settings among ``trials`` tried. A tiny space is tried in full.

    The search ends early once several trials together gain less than ``negligible``.
    """
    options = [_options(dimension) for dimension in space.values()]
    if all(options) and prod(map(len, options)) <= (FEWEST_TRIALS if negligible else trials):
        return max((_settings(space, point) for point in product(*options)), key=score)
    draws = [_draw(dimension, max(_POOL, 4 * trials), rng) for dimension in space.values()]
    pool = np.column_stack([places for _, places in draws])
    distinct = np.flatnonzero(~pd.DataFrame(pool).duplicated())

    def settings(point: int) -> Settings:
        return _settings(space, (values[distinct[point]] for values, _ in draws))

    surrogate = Surrogate(pool[distinct])
    for trial in range(min(trials, len(distinct))):
        chosen = trial if trial < _RANDOM_TRIALS else surrogate.most_promising()
        surrogate.tell(chosen, -score(settings(chosen)))
        if negligible and trial + 1 >= FEWEST_TRIALS:
            earlier = np.min(surrogate.losses[:-_PATIENCE])
            if earlier - np.min(surrogate.losses) < negligible:
                break
    return settings(surrogate.tried[np.argmin(surrogate.losses)])


def optimizer_search(
    score: Callable[[Settings], float],
    space: Mapping[str, Dimension],
    trials: int,
    rng: np.random.Generator,
) -> Settings:
    """The same by scikit-optimize's ``Optimizer``, with its defaults."""
    if not space:
        score({})
        return {}
    # The Optimizer changes its dimensions, which threads share. It takes categories by number, as
    # it would turn mixed ones into text.
    dimensions = [
        Categorical(range(len(axis.categories)), axis.prior)
        if isinstance(axis, Categorical)
        else deepcopy(axis)
        for axis in space.values()
    ]

    def settings(point: list[Any]) -> Settings:
        values = (
            axis.categories[int(value)] if isinstance(axis, Categorical) else value
            for axis, value in zip(space.values(), point, strict=True)
        )
        return _settings(space, values)

    seed = int(rng.integers(2**31))
    # Its default process, built here because the Optimizer cannot do so under scikit-learn 1.10.
    process = cook_estimator("GP", space=dimensions, random_state=seed)
    optimizer = Optimizer(dimensions, process, random_state=seed, model_queue_size=1)
    for trial in range(1, trials + 1):
        point = optimizer.ask()
        optimizer.tell(point, -score(settings(point)), fit=trial < trials)
    return settings(optimizer.Xi[np.argmin(optimizer.yi)])


def _options(dimension: Dimension) -> Any:
    if isinstance(dimension, Integer):
        return range(dimension.low, dimension.high + 1)
    return dimension.categories if isinstance(dimension, Categorical) else ()


def _draw(dimension: Dimension, count: int, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
    """Random values of one setting, and their places from 0 to 1."""
    if isinstance(dimension, Categorical):
        options = dimension.categories
        drawn = rng.choice(len(options), count, p=dimension.prior_ / np.sum(dimension.prior_))
        return [options[index] for index in drawn.tolist()], drawn / max(len(options) - 1, 1)
    scale, back = (np.log, np.exp) if dimension.prior == "log-uniform" else (np.asarray,) * 2
    low, high = scale(dimension.low), scale(dimension.high)
    values = np.clip(back(rng.uniform(low, high, count)), dimension.low, dimension.high)
    if isinstance(dimension, Integer):
        values = values.round().astype(np.int64)
    return values, (scale(values) - low) / (high - low)


def _settings(space: Mapping[str, Dimension], point: Any) -> Settings:
    values = (value.item() if isinstance(value, np.generic) else value for value in point)
    return dict(zip(space, values, strict=True))
