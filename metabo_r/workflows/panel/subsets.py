"""The best subset of each size for a two-class discriminant that uses correlations.

Subsets are compared by the Mahalanobis distance between the classes, so a feature that is useless
alone is taken where it cancels the noise of another.
"""

import numpy as np

from metabo_r.core.runtime import checkpoint
from metabo_r.workflows.panel.discriminant import Moments

_STRONGEST = 200  # the search runs over this many features that separate best alone,
_PARTNERS = 100  # and this many more that are most correlated with
_LEADERS = 20  # the best few of them
_BEAM = 40  # subsets of each size that are grown further
_CORRELATED_PAIRS = 200


def best_subsets(
    moments: Moments, name_rank: np.ndarray, largest: int, reliance: float
) -> list[np.ndarray]:
    """For each size from 1, the best subsets as rows of column numbers, best first.

    Ties go to the first names. The list is shorter than ``largest`` if there are fewer features.
    """
    shift = (moments.means[1] - moments.means[0]) / np.sqrt(moments.variances)
    pool = _pool(moments, shift, name_rank)
    shift, correlations = shift[pool], moments.take(pool).shrunk_correlations(reliance)
    growing = np.arange(len(pool))[:, None]
    found = [growing[:_BEAM]]
    for size in range(2, min(largest, len(pool)) + 1):
        checkpoint()
        found.append(_best_extensions(growing, _distances(growing, shift, correlations), _BEAM))
        growing = found[-1]
        if size == 2:
            # Three features may say much together while no two of them do, but only if correlated.
            singles, closeness = np.arange(len(pool))[:, None], np.abs(correlations)
            np.fill_diagonal(closeness, -np.inf)
            growing = np.vstack([growing, _best_extensions(singles, closeness, _CORRELATED_PAIRS)])
    return [pool[subsets] for subsets in found]


def _pool(moments: Moments, shift: np.ndarray, name_rank: np.ndarray) -> np.ndarray:
    # Single precision drops the rounding noise that would tell identical columns apart.
    order = np.lexsort((name_rank, -np.abs(shift).astype(np.float32)))
    rest = order[_STRONGEST:]
    closeness = np.abs(moments.correlations(order[:_LEADERS])[:, rest]).max(axis=0)
    partners = np.argsort(-closeness.astype(np.float32), kind="stable")[:_PARTNERS]
    return np.concatenate([order[:_STRONGEST], rest[partners]])


def _distances(subsets: np.ndarray, shift: np.ndarray, correlations: np.ndarray) -> np.ndarray:
    """Subsets by features: the squared distance of the subset with that feature added."""
    links, own = correlations[subsets], shift[subsets]
    inverse = np.linalg.inv(np.take_along_axis(links, subsets[:, None, :], axis=2))
    weights = np.einsum("bij,bj->bi", inverse, own)
    new_shift = shift - np.einsum("bi,bij->bj", weights, links)
    new_variance = np.diag(correlations) - np.einsum("bij,bij->bj", inverse @ links, links)
    distances = (weights * own).sum(axis=1)[:, None] + new_shift**2 / np.maximum(new_variance, 1e-9)
    np.put_along_axis(distances, subsets, -np.inf, axis=1)
    return distances


def _best_extensions(subsets: np.ndarray, merit: np.ndarray, count: int) -> np.ndarray:
    """The ``count`` distinct subsets of most ``merit`` (subsets by features) that add a feature."""
    flat = merit.astype(np.float32).ravel()
    enough = min(count * (subsets.shape[1] + 2), len(flat))  # a subset can be reached many ways
    best = np.flatnonzero((flat >= np.partition(flat, -enough)[-enough]) & (flat > -np.inf))
    parent, added = np.divmod(best[np.argsort(-flat[best], kind="stable")], merit.shape[1])
    grown = np.sort(np.column_stack([subsets[parent], added]), axis=1)
    return np.array(list(dict.fromkeys(map(tuple, grown.tolist())))[:count])
