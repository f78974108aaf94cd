"""The Gaussian process that guides a search: a Matérn 5/2 kernel with white noise.

It is scikit-learn's model, written out. There, inspecting and cloning the kernel costs more than
fitting a small study's models does, and holds Python's lock against the other threads.
"""

from math import erfc

import numpy as np
from scipy.optimize import minimize

from metabo_r.core.compiling import inlined, kernel

_REFIT_GROWTH = 2.5  # the kernel is refitted whenever the trials have grown this many times
_LEAST_IMPROVEMENT = 0.01  # scikit-optimize's default
# The first guess, lower limit and upper limit of each parameter.
_SIGNAL, _LENGTH, _NOISE = (1, 0.05, 20), (0.5, 0.05, 20), (0.1, 1e-3, 2)


class Surrogate:
    """The expected loss of each point of a pool in the unit cube, from those tried so far.

    ``mean`` and ``variance`` are in units of the losses as standardised at the last refit.
    """

    def __init__(self, pool: np.ndarray) -> None:
        self.pool = np.ascontiguousarray(pool, dtype=np.float64)
        self.tried: list[int] = []
        self.losses: list[float] = []
        logs = np.log([_SIGNAL, *[_LENGTH] * pool.shape[1], _NOISE])
        self.parameters, self._limits = np.exp(logs[:, 0]), logs[:, 1:]
        self._next_refit, self._absorbed = 0.0, 0

    def tell(self, point: int, loss: float) -> None:
        self.tried.append(point)
        self.losses.append(loss)

    def most_promising(self) -> int:
        """The untried point with the largest expected improvement."""
        if len(self.tried) >= self._next_refit:
            self._refit()
        tried, losses = np.array(self.tried), (np.array(self.losses) - self._centre) / self._spread
        posterior = self.mean, self.variance
        _absorb(self.pool, self.parameters, tried, losses, self._absorbed, self._factor, *posterior)
        self._absorbed = len(tried)
        goal = (min(self.losses) - _LEAST_IMPROVEMENT - self._centre) / self._spread
        return _largest_improvement(goal, tried, *posterior)

    def _refit(self) -> None:
        self._centre, self._spread = np.mean(self.losses), np.std(self.losses) or 0.01
        known = self.pool[self.tried], (np.array(self.losses) - self._centre) / self._spread
        start = np.log(self.parameters)
        best = minimize(_misfit, start, known, "L-BFGS-B", jac=True, bounds=self._limits)
        self.parameters = np.exp(best.x)
        self._next_refit = _REFIT_GROWTH * len(self.tried)
        self.mean = np.zeros(len(self.pool))
        self.variance = np.full(len(self.pool), self.parameters[0])
        self._factor = np.empty((int(self._next_refit) + 1, len(self.pool)))
        self._absorbed = 0


@inlined
def _matern(points: np.ndarray, a: int, b: int, parameters: np.ndarray) -> tuple[float, float]:
    """The covariance of two points, and -2 times its slope in their squared distance."""
    square = 0.0
    for axis in range(points.shape[1]):
        square += ((points[a, axis] - points[b, axis]) / parameters[1 + axis]) ** 2
    reach = np.sqrt(5 * square)
    decay = parameters[0] * np.exp(-reach)
    return (1 + reach + reach * reach / 3) * decay, 5 / 3 * (1 + reach) * decay


@kernel
def _absorb(
    pool: np.ndarray,
    parameters: np.ndarray,
    tried: np.ndarray,
    losses: np.ndarray,
    first: int,
    factor: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
) -> None:
    """Condition on the trials from ``first`` on, each by one more row of the Cholesky factor."""
    for trial in range(first, len(tried)):
        point = tried[trial]
        for other in range(len(pool)):
            factor[trial, other] = _matern(pool, point, other, parameters)[0]
        for earlier in range(trial):
            link = factor[earlier, point]
            for other in range(len(pool)):
                factor[trial, other] -= link * factor[earlier, other]
        deviation = np.sqrt(max(variance[point], 0) + parameters[-1])
        surprise = (losses[trial] - mean[point]) / deviation
        for other in range(len(pool)):
            factor[trial, other] /= deviation
            mean[other] += factor[trial, other] * surprise
            variance[other] -= factor[trial, other] ** 2


@kernel
def _largest_improvement(
    goal: float, tried: np.ndarray, mean: np.ndarray, variance: np.ndarray
) -> int:
    gains, best = np.empty(len(mean)), 0
    for point in range(len(mean)):
        deviation = np.sqrt(max(variance[point], 1e-12))
        lead = (goal - mean[point]) / deviation
        density = np.exp(-lead * lead / 2) / np.sqrt(2 * np.pi)
        gains[point] = deviation * (lead * erfc(-lead / np.sqrt(2)) / 2 + density)
    for point in tried:
        gains[point] = -1
    for point in range(len(gains)):
        best = point if gains[point] > gains[best] else best
    return best


@kernel
def _misfit(logs: np.ndarray, points: np.ndarray, losses: np.ndarray) -> tuple[float, np.ndarray]:
    """Minus the log marginal likelihood up to a constant, and its gradient in ``logs``."""
    n, parameters, gradient = len(points), np.empty(len(logs)), np.zeros(len(logs))
    for index in range(len(logs)):
        parameters[index] = np.exp(logs[index])
    inverse, weights, misfit = np.empty((n, n)), np.zeros(n), 0.0
    for a in range(n):
        for b in range(n):
            inverse[a, b] = _matern(points, a, b, parameters)[0] + parameters[-1] * (a == b)
    for a in range(n):  # Gauss-Jordan in place; the noise keeps every pivot positive
        pivot, inverse[a, a] = inverse[a, a], 1
        misfit += np.log(pivot) / 2
        for column in range(n):
            inverse[a, column] /= pivot
        for b in range(n):
            if b != a:
                share, inverse[b, a] = inverse[b, a], 0
                for column in range(n):
                    inverse[b, column] -= share * inverse[a, column]
    for a in range(n):
        for b in range(n):
            weights[a] += inverse[a, b] * losses[b]
        misfit += weights[a] * losses[a] / 2
    for a in range(n):
        for b in range(n):
            excess = (inverse[a, b] - weights[a] * weights[b]) / 2
            covariance, slope = _matern(points, a, b, parameters)
            gradient[0] += excess * covariance
            gradient[-1] += excess * parameters[-1] * (a == b)
            for axis in range(points.shape[1]):
                offset = (points[a, axis] - points[b, axis]) / parameters[1 + axis]
                gradient[1 + axis] += excess * slope * offset**2
    return misfit, gradient
