"""Sammon's map of a distance matrix: by R's ``MASS::sammon``, or by scipy where there is no R."""

import signal
import sys
import threading
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import pdist, squareform

#: Takes the distance matrix and a start (None for MASS's own), and returns the coordinates.
RSammon = Callable[[np.ndarray, np.ndarray | None], np.ndarray]

_r_session: list[RSammon] = []
_R_FUNCTION = """function(distances, start) {
  if (is.null(start)) start <- stats::cmdscale(distances, 2)
  MASS::sammon(stats::as.dist(distances), start, trace = FALSE)$points
}"""


def use_r_session(compile_r: Callable[[str], RSammon]) -> None:
    """For the R package: call MASS in the R that is running. ``compile_r`` evaluates R source."""
    _r_session[:] = [compile_r(_R_FUNCTION)]


def sammon_map(distances: np.ndarray) -> tuple[np.ndarray, float, str]:
    """Coordinates in the plane, their stress, and what computed them."""
    if len(distances) == 2:
        return distances[0, 1] * np.array([[-0.5, 0.0], [0.5, 0.0]]), 0.0, "exact"
    start, usable = _classical_start(distances)
    if in_r := _r_sammon():
        points = np.asarray(in_r(distances, None if usable else start), dtype=float)
        return points, stress(points, distances), "MASS::sammon"
    points = minimise_stress(distances, start)
    return points, stress(points, distances), "scipy"


def stress(points: np.ndarray, distances: np.ndarray) -> float:
    wanted = squareform(distances)
    return float(np.sum((wanted - pdist(points)) ** 2 / wanted) / wanted.sum())


def minimise_stress(distances: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The lowest stress reached from ``start`` and from a few fixed disturbances of it."""
    wanted = squareform(distances)

    def stress_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        points = flat.reshape(-1, 2)
        pull = squareform(2 * (1 / wanted - 1 / np.maximum(pdist(points), 1e-12)) / wanted.sum())
        gradient = pull.sum(axis=1)[:, None] * points - pull @ points
        return stress(points, distances), gradient.ravel()

    shakes = np.random.default_rng(0).normal(0, wanted.mean() / 4, (8, *start.shape))
    reached = [
        minimize(stress_and_gradient, begin.ravel(), jac=True, method="L-BFGS-B", tol=1e-10)
        for begin in (start, *(start + shakes))
    ]
    return min(reached, key=lambda result: round(result.fun, 7)).x.reshape(-1, 2)


def _classical_start(distances: np.ndarray) -> tuple[np.ndarray, bool]:
    """Classical scaling, and whether MASS, which refuses flat or coinciding points, can use it.

    Where it cannot, the points are nudged apart around a small circle.
    """
    centring = np.eye(len(distances)) - 1 / len(distances)
    variance, axes = np.linalg.eigh(-centring @ distances**2 @ centring / 2)
    variance, axes = variance[:-3:-1], axes[:, :-3:-1]
    points, closest = axes * np.sqrt(np.maximum(variance, 0)), squareform(distances).min()
    if variance[1] > 1e-8 * variance[0] and pdist(points).min() > 1e-4 * closest:
        return points, True
    angles = 2 * np.pi * np.arange(len(points)) / len(points)
    return points + closest / 2 * np.column_stack([np.cos(angles), np.sin(angles)]), False


def _r_sammon() -> RSammon | None:
    if threading.current_thread() is not threading.main_thread():
        return None  # R crashes when it is called from another thread
    if _r_session:
        return _r_session[0]
    # reticulate's own module: inside R, rpy2 would start a second R.
    return None if "rpycall" in sys.modules else _through_rpy2()


@cache
def _through_rpy2() -> RSammon | None:
    interrupt = signal.getsignal(signal.SIGINT)
    try:
        from rpy2 import robjects
        from rpy2.robjects import numpy2ri

        if not robjects.r("isTRUE(requireNamespace('MASS', quietly = TRUE))")[0]:
            return None
    except (ImportError, OSError, RuntimeError, ValueError):  # no rpy2, or no R for it to find
        return None
    finally:
        if interrupt is not None:
            signal.signal(signal.SIGINT, interrupt)  # rpy2 takes Ctrl-C over on import
    function = robjects.r(_R_FUNCTION)

    def call(distances: np.ndarray, start: np.ndarray | None) -> np.ndarray:
        with (robjects.default_converter + numpy2ri.converter).context():
            return np.array(function(distances, robjects.NULL if start is None else start))

    return call
