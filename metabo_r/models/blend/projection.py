"""The forward search for the few features that best mimic a linear model of all of them."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from metabo_r.models.blend.views import contrasts_of
from metabo_r.models.kernels.forward import choose_terms

_SHRINKAGE = 0.5  # a component with this many times the mean variance keeps half its correlations
_NUGGET = 0.03  # added to each variance, so that even the largest component leaves some
_TWINS = 0.8  # features correlated beyond this are taken for one metabolite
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
    clipped: np.ndarray,
    pairs: np.ndarray,
    fitted: np.ndarray,
    model: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    largest: int,
) -> Projection:
    """``model`` has coefficients for the features, then for the contrasts of ``pairs``.

    What is minimised is the mean squared distance to the model's ``fitted`` values on new samples.
    Those will not repeat the chance correlations, so each term's variance outside the main
    components counts as its own. Twins are known by their ``clipped`` values.
    """
    rows = np.flatnonzero(weights)
    standard, fitted, targets = standard[rows], fitted[rows], targets[rows]
    count, share = standard.shape[1], weights[rows] / weights.sum()
    root = np.sqrt(share)[:, None]
    offered = np.flatnonzero(np.abs(model[count:]).max(axis=1) >= _LEAST_CONTRAST)
    pairs, model = pairs[offered], np.vstack([model[:count], model[count + offered]])
    contrasts = contrasts_of(standard, pairs)
    widths = contrasts.std(axis=0).clip(1e-9)
    terms = np.hstack([standard, contrasts / widths])
    means = share @ terms
    terms -= means
    terms *= root
    components = _shrunken_components(terms[:, :count])
    loadings = components.T @ terms
    variance = np.einsum("ij,ij->j", terms, terms)
    own = variance - np.einsum("ij,ij->j", loadings, loadings) + _NUGGET
    covariance = loadings.T @ (components.T @ (fitted * root)) + own[:, None] * model
    clipped = clipped[rows]
    clipped -= share @ clipped
    clipped *= root
    chosen, features, factor, steps = choose_terms(
        loadings,
        own,
        variance,
        pairs,
        covariance,
        clipped,
        clipped.T @ (targets * root),
        weights.sum(),
        _TWINS,
        largest,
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


def _shrunken_components(weighted: np.ndarray) -> np.ndarray:
    """Rows by principal components: a small one is shorter than 1, by how much it is believed."""
    wide = weighted.shape[1] > len(weighted)
    variances, axes = np.linalg.eigh(weighted @ weighted.T if wide else weighted.T @ weighted)
    real = variances > 1e-9
    variances, axes = variances[real], axes[:, real]
    components = axes * np.sqrt(variances) if wide else weighted @ axes
    return components / np.sqrt(variances + _SHRINKAGE * variances.sum() / max(real.sum(), 1))
