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
    """Features by shapes, with the noise variance at its best value."""
    found = np.zeros((len(values), len(shapes)))
    for j in range(len(values)):
        seen = np.flatnonzero(~np.isnan(values[j]))
        for k in range(len(shapes)):
            first_level, first_slope, walk, bend = shapes[k]
            level = slope = p_level = p_both = p_slope = squares = logs = 0.0
            last, spread = -1, 1.0
            for i in seen:
                if last < 0 or batch[i] != batch[last]:
                    level = slope = p_both = 0.0
                    p_level, p_slope = first_level, first_slope
                else:
                    gap = time[i] - time[last]
                    level += gap * slope
                    p_level, p_both, p_slope = _widened(p_level, p_both, p_slope, gap, walk, bend)
                error, share, last = values[j, i] - level, 1 / (p_level + 1), int(i)
                squares += error * error * share
                spread *= p_level + 1
                if spread > 1e200:  # one logarithm for many steps
                    logs, spread = logs + np.log(spread), 1.0
                level, slope = level + p_level * share * error, slope + p_both * share * error
                p_slope -= p_both * p_both * share
                p_level, p_both = p_level * share, p_both * share
            if squares > 0:
                found[j, k] = -0.5 * (logs + np.log(spread) + (len(seen) - 1) * np.log(squares))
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
