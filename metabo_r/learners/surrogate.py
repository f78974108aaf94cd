"""The Gaussian process that guides a search: a Matérn 5/2 kernel with white noise.

It is scikit-learn's model, written out. There, inspecting and cloning the kernel costs more than
fitting a small study's models does, and holds Python's lock against the other threads.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr

_REFIT_GROWTH = 2.5  # the kernel is refitted whenever the trials have grown this many times
_LEAST_IMPROVEMENT = 0.01  # scikit-optimize's default
# The first guess, lower limit and upper limit of each parameter.
_SIGNAL, _LENGTH, _NOISE = (1, 0.05, 20), (0.5, 0.05, 20), (0.1, 1e-3, 2)


class Surrogate:
    """The expected loss of each point of a pool in the unit cube, from those tried so far."""

    def __init__(self, pool: np.ndarray) -> None:
        self.pool = pool
        self.tried: list[int] = []
        self.losses: list[float] = []
        logs = np.log([_SIGNAL, *[_LENGTH] * pool.shape[1], _NOISE])
        self.parameters, self._limits = np.exp(logs[:, 0]), logs[:, 1:]
        self._next_refit = 0.0

    def tell(self, point: int, loss: float) -> None:
        self.tried.append(point)
        self.losses.append(loss)

    def most_promising(self) -> int:
        """The untried point with the largest expected improvement."""
        mean, deviation = self.posterior()
        lead = (min(self.losses) - _LEAST_IMPROVEMENT - mean) / deviation
        improvement = deviation * (
            lead * ndtr(lead) + np.exp(-lead * lead / 2) / np.sqrt(2 * np.pi)
        )
        improvement[self.tried] = -1
        return int(improvement.argmax())

    def posterior(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation of each point's loss."""
        if len(self.tried) >= self._next_refit:
            self._refit()
        while self._absorbed < len(self.tried):
            self._absorb()
        deviation = np.sqrt(np.maximum(self._variance, 1e-12))
        return self._centre + self._spread * self._mean, self._spread * deviation

    def _refit(self) -> None:
        self._centre, self._spread = np.mean(self.losses), np.std(self.losses) or 0.01
        losses = (np.array(self.losses) - self._centre) / self._spread
        points = self.pool[self.tried]
        squares = (points[:, None] - points) ** 2
        start = np.log(self.parameters)
        best = minimize(_misfit, start, (squares, losses), "L-BFGS-B", True, bounds=self._limits)
        self.parameters = np.exp(best.x)
        self._stretched = np.ascontiguousarray((self.pool / self.parameters[1:-1]).T)
        self._next_refit = _REFIT_GROWTH * len(self.tried)
        self._mean = np.zeros(len(self.pool))
        self._variance = np.full(len(self.pool), self.parameters[0])
        self._factor = np.empty((int(self._next_refit) + 1, len(self.pool)))
        self._absorbed = 0

    def _absorb(self) -> None:
        """Condition on one more trial, by one more row of the Cholesky factor."""
        point, earlier = self.tried[self._absorbed], self._factor[: self._absorbed]
        offsets = self._stretched - self._stretched[:, point, None]
        prior = self.parameters[0] * _matern(np.einsum("ij,ij->j", offsets, offsets))[0]
        deviation = np.sqrt(max(self._variance[point], 0) + self.parameters[-1])
        surprise = (self.losses[self._absorbed] - self._centre) / self._spread - self._mean[point]
        row = self._factor[self._absorbed] = (prior - earlier[:, point] @ earlier) / deviation
        self._mean += row * (surprise / deviation)
        self._variance -= row * row
        self._absorbed += 1


def _matern(squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The correlation at these squared distances, and its slope in them times -2."""
    reach = np.sqrt(5 * squares)
    decay = np.exp(-reach)
    return (1 + reach + reach * reach / 3) * decay, 5 / 3 * (1 + reach) * decay


def _misfit(logs: np.ndarray, squares: np.ndarray, losses: np.ndarray) -> tuple[float, np.ndarray]:
    """Minus the log marginal likelihood up to a constant, and its gradient in the log parameters."""
    signal, noise, stretch = np.exp(logs[0]), np.exp(logs[-1]), np.exp(-2 * logs[1:-1])
    correlation, slope = _matern(squares @ stretch)
    covariance = signal * correlation + noise * np.eye(len(losses))
    inverse = np.linalg.inv(covariance)
    weights = inverse @ losses
    excess = (inverse - weights[:, None] * weights) / 2
    by_length = signal * stretch * ((excess * slope).ravel() @ squares.reshape(-1, len(stretch)))
    gradient = [signal * np.vdot(excess, correlation), *by_length, noise * excess.trace()]
    return (weights @ losses + np.linalg.slogdet(covariance)[1]) / 2, np.array(gradient)
