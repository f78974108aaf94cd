"""Each feature's course along the run, fitted to QC injections.

Within a batch a feature is a level, plus a random walk, plus a cubic spline, plus noise. A Kalman
filter gives the likelihood of each mix of these, and its smoother the curve, in time that grows
linearly with the injections and at no cost for missing values.
"""

from itertools import product

import numpy as np

from metabo_r.core.compiling import inlined, kernel

# A shape is four variances, relative to the noise: of a batch's level, of its first slope, and of
# the steps of level and slope from one QC injection to the next.
_LEVELS = (0.3, 3.0, 30.0, 1000.0)
_BENDS = (1e-4, 1e-3, 0.01, 0.1, 1.0)
_DRIFTS = [
    *((slope, 0.0, 0.0) for slope in (0.0, 0.01, 0.1, 1.0, 30.0)),
    *((30 * bend, 0.0, bend) for bend in _BENDS),
    *((slope, walk, 0.0) for slope, walk in product((0.0, 1.0), (0.03, 0.15, 0.6, 3.0))),
]
#: The first is flat: it leaves a feature as it is.
SHAPES = np.array([(0.0,) * 4, *((level, *drift) for level, drift in product(_LEVELS, _DRIFTS))])
#: With no walk and a free line, the curve is the cubic smoothing spline.
SPLINES = np.array([(1e6, 1e4, 0.0, bend) for bend in (0.0, 1e-5, *_BENDS, 10.0)])
#: Study samples are too unlike for more than a line, or a gentle bend.
TRENDS = np.array(
    [(0.0,) * 4, *((level, *drift) for level, drift in product((0.1, *_LEVELS), _DRIFTS[:8]))]
)
_SHARING_ROUNDS = 20
_FEWEST_VALUES = 4
_STEPS_A_LOGARITHM = 20  # so few that the product of their variances cannot overflow


def fit_curves(
    qc: np.ndarray, batch: np.ndarray, time: np.ndarray, shapes: np.ndarray
) -> np.ndarray:
    """Each injection's offset from the mean QC, by the likeliest of ``shapes`` for each feature.

    ``qc`` is injections by features in the order of the run, NaN except in the QCs to fit.
    Outside a batch's QCs the curve stays level, and in a batch with none it is zero.
    """
    rows = ~np.isnan(qc).all(axis=1)
    counts = np.sum(~np.isnan(qc[rows]), axis=0)
    mean = np.nansum(qc[rows], axis=0) / np.maximum(counts, 1)
    centred = np.ascontiguousarray((qc - mean).T)
    centred[counts < _FEWEST_VALUES] = np.nan
    likelihood = _likelihoods(
        np.ascontiguousarray(centred[:, rows]), batch[rows], time[rows], shapes
    )
    return _smooth(centred, batch, time, shapes[_likeliest(likelihood)]).T


def _likeliest(log_likelihood: np.ndarray) -> np.ndarray:
    """The best shape for each feature, favouring those that the other features need.

    A few QCs say little about one feature, but the features of a run drift in like ways.
    """
    likelihood = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))
    prior = np.ones(likelihood.shape[1])
    prior[0] = len(prior)
    for _ in range(min(_SHARING_ROUNDS, len(likelihood) // 5)):
        prior = prior * (likelihood.T @ (1 / (likelihood @ prior))) + 1 / len(prior)
    return np.argmax(likelihood * prior, axis=1)


@inlined
def _widened(
    level: float, both: float, slope: float, gap: float, walk: float, bend: float
) -> tuple[float, float, float]:
    """The covariance of level and slope, ``gap`` later."""
    return (
        level + gap * (2 * both + gap * slope + walk + bend * gap * gap / 3),
        both + gap * (slope + bend * gap / 2),
        slope + bend * gap,
    )


@kernel
def _likelihoods(
    values: np.ndarray, batch: np.ndarray, time: np.ndarray, shapes: np.ndarray
) -> np.ndarray:
    """Features by shapes, with the noise variance at its best value.

    The shapes are filtered side by side, which vectorises.
    """
    count = len(shapes)
    found, walks, bends = np.zeros((len(values), count)), shapes[:, 2].copy(), shapes[:, 3].copy()
    level, slope, squares, logs = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    p_level, p_both, p_slope = np.empty(count), np.empty(count), np.empty(count)
    spread = np.empty(count)
    for j in range(len(values)):
        for k in range(count):
            squares[k], logs[k], spread[k] = 0.0, 0.0, 1.0
        last, seen = -1, 0
        for i in range(values.shape[1]):
            if np.isnan(values[j, i]):
                continue
            gap, value = time[i] - time[last], values[j, i]
            if last < 0 or batch[i] != batch[last]:
                gap = 0.0
                for k in range(count):
                    level[k], slope[k], p_both[k] = 0.0, 0.0, 0.0
                    p_level[k], p_slope[k] = shapes[k, 0], shapes[k, 1]
            for k in range(count):
                own, both, rise = _widened(
                    p_level[k], p_both[k], p_slope[k], gap, walks[k], bends[k]
                )
                expected, share = level[k] + gap * slope[k], 1 / (own + 1)
                error = value - expected
                squares[k] += error * error * share
                spread[k] *= own + 1
                level[k], slope[k] = expected + own * share * error, slope[k] + both * share * error
                p_level[k], p_both[k], p_slope[k] = (
                    own * share,
                    both * share,
                    rise - both * both * share,
                )
            last, seen = i, seen + 1
            if seen % _STEPS_A_LOGARITHM == 0:
                for k in range(count):
                    logs[k], spread[k] = logs[k] + np.log(spread[k]), 1.0
        for k in range(count):
            if squares[k] > 0:
                found[j, k] = -0.5 * (logs[k] + np.log(spread[k]) + (seen - 1) * np.log(squares[k]))
    return found


@kernel
def _smooth(
    values: np.ndarray, batch: np.ndarray, time: np.ndarray, shapes: np.ndarray
) -> np.ndarray:
    curves = np.zeros(values.shape)
    work = np.empty((values.shape[1], 2))
    start = 0
    for stop in range(1, len(batch) + 1):
        if stop < len(batch) and batch[stop] == batch[start]:
            continue
        for j in range(len(values)):
            seen = start + np.flatnonzero(~np.isnan(values[j, start:stop]))
            if len(seen):
                span = slice(seen[0], seen[-1] + 1)
                _smooth_span(values[j, span], time[span], shapes[j], curves[j, span], work)
                curves[j, start : seen[0]] = curves[j, seen[0]]
                curves[j, seen[-1] : stop] = curves[j, seen[-1]]
        start = stop
    return curves


@kernel
def _smooth_span(
    values: np.ndarray, time: np.ndarray, shape: np.ndarray, curve: np.ndarray, work: np.ndarray
) -> None:
    """Filter forwards, then carry back what later QCs add (de Jong's smoother)."""
    p_level, p_slope, walk, bend = shape
    level = slope = p_both = 0.0
    for i in range(len(values)):
        gap = time[i] - time[max(i - 1, 0)]
        level += gap * slope
        p_level, p_both, p_slope = _widened(p_level, p_both, p_slope, gap, walk, bend)
        curve[i], work[i, 0], work[i, 1] = level, p_level, p_both
        if not np.isnan(values[i]):
            error, share = values[i] - level, 1 / (p_level + 1)
            level, slope = level + p_level * share * error, slope + p_both * share * error
            p_slope -= p_both * p_both * share
            p_level, p_both = p_level * share, p_both * share
    pull_level = pull_slope = 0.0
    for i in range(len(values) - 1, -1, -1):
        p_level, p_both = work[i, 0], work[i, 1]
        if not np.isnan(values[i]):
            pull_level = (values[i] - curve[i] + pull_level - p_both * pull_slope) / (p_level + 1)
        curve[i] += p_level * pull_level + p_both * pull_slope
        pull_slope += (time[i] - time[max(i - 1, 0)]) * pull_level
