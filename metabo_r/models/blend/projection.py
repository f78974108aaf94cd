"""The forward search for the few features that best mimic a linear model of all of them."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from metabo_r.models.blend.views import contrasts_of
from metabo_r.models.kernels.forward import choose_terms

_NUGGET = 0.3  # added to each variance: new samples will not repeat the chance correlations
_LEAST_CONTRAST = 0.1  # the model's coefficient, for a contrast to be offered


@dataclass(frozen=True, kw_only=True, eq=False)
class Projection:
    features: np.ndarray  # in their order of entry
    coefficients: np.ndarray  # (sizes, features, outputs), on standardised values
    intercepts: np.ndarray  # (sizes, outputs)
    gains: np.ndarray  # how much closer to the model each feature came
    pairs: np.ndarray  # the contrasts that were taken


def project(
    standard: np.ndarray,
    pairs: np.ndarray,
    fitted: np.ndarray,
    model: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    largest: int,
) -> Projection:
    """``model`` has coefficients for the features, then for the contrasts of ``pairs``.

    What is minimised is the mean squared distance to the model's ``fitted`` values, plus
    `_NUGGET` times the squared distance to its coefficients.
    """
    count, share = standard.shape[1], weights / weights.sum()
    offered = np.flatnonzero(np.abs(model[count:]).max(axis=1) >= _LEAST_CONTRAST)
    pairs, model = pairs[offered], np.vstack([model[:count], model[count + offered]])
    contrasts = contrasts_of(standard, pairs)
    widths = contrasts.std(axis=0)
    terms = np.hstack([standard, contrasts / widths])
    means = share @ terms
    terms -= means
    covariance = terms.T @ (fitted * share[:, None]) + _NUGGET * model
    with_target = terms.T @ (targets * share[:, None])
    chosen, features, factor, steps = choose_terms(
        terms, weights, pairs, covariance, with_target, _NUGGET, largest
    )
    inverse = solve_triangular(factor[:, chosen], np.eye(len(chosen)))
    on_terms = np.cumsum(inverse.T[:, :, None] * steps[:, None], axis=0)
    made_of = np.eye(len(chosen))  # features by terms
    for step in np.flatnonzero(chosen >= count):
        pair = chosen[step] - count
        made_of[:, step] = (features[:, None] == pairs[pair]) @ [1, -1] / widths[pair]
    return Projection(
        features=features,
        coefficients=made_of @ on_terms,
        intercepts=share @ targets - means[chosen] @ on_terms,
        gains=np.mean(steps**2, axis=1),
        pairs=pairs[chosen[chosen >= count] - count],
    )
