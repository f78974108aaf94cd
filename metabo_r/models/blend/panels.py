"""Nested panels of every size, each the best small stand-in for a model of all the features.

Searching on the labels chases their noise. A model has already smoothed that away, so the search
mimics the model instead (projection, as in Piironen et al. 2020).
"""

from dataclasses import dataclass, replace

import numpy as np

from metabo_r.data.resampling import Design
from metabo_r.models.blend.loss import Loss
from metabo_r.models.blend.model import linear_members
from metabo_r.models.blend.partners import correlated_pairs
from metabo_r.models.blend.problem import pose
from metabo_r.models.blend.projection import Projection, project
from metabo_r.models.blend.views import contrasts_of, soft_clip, standard_scale
from metabo_r.models.portable import LinearModel

LARGEST_PANEL = 35
_USUAL_SHARES = np.array([0.4, 0.4, 0.2])
_MIMICRY = 0.5  # the part of a panel's worth that is its likeness to the model
# Times the square root of the size. Classes are called nearly as well with less explained, whereas
# for a number that share is the score itself.
_COST_FOR_CLASSES, _COST_FOR_NUMBERS = 0.05, 0.02


@dataclass(frozen=True, kw_only=True, eq=False)
class PanelPath:
    """The panel of ``k`` features is the first ``k`` of ``features``.

    Attributes
    ----------
    features
        Column numbers, in their order of entry.
    equations
        For each size from 1, the decision from the panel's prepared values, in that order.
    explained
        For each size, the share of the targets' variance explained in the inner folds.
    size
        The recommended size.
    pairs
        Rows of two column numbers that entered as a contrast: their ratio is the marker.
    """

    features: np.ndarray
    equations: tuple[LinearModel, ...]
    explained: np.ndarray
    size: int
    pairs: np.ndarray
    columns: int  # of the training values

    def model(self, size: int | None = None) -> LinearModel:
        """One panel as a model of all the columns; past the end of the path, the largest."""
        equation = self.equations[min(size or self.size, len(self.equations)) - 1]
        weights = np.zeros((self.columns, *equation.weights.shape[1:]))
        weights[self.features[: len(equation.weights)]] = equation.weights
        return replace(equation, weights=weights)


def fit_panels(
    values: np.ndarray, design: Design, loss: Loss | None = None, largest: int = LARGEST_PANEL
) -> PanelPath:
    """Find the panels and the recommended size in prepared training values. Nothing is random."""
    problem, standard = pose(values, design, loss)
    del values  # on a large table, each copy counts
    scale, count = standard_scale(standard, least=0), standard.shape[1]
    standard = scale(standard)
    features = soft_clip(standard)[1]
    pairs = correlated_pairs(features)
    plain = np.hstack([features, soft_clip(contrasts_of(standard, pairs))[1]])
    features = plain[:, :count]
    members = linear_members(plain, count, problem)
    shares = problem.shares([member.held_out for member in members], _USUAL_SHARES)
    models = np.tensordot(shares, [member.coefficients for member in members], 1)
    searches = [
        project(standard, features, pairs, plain @ model, model, problem.targets, weights, largest)
        for model, weights in zip(models, problem.weightings, strict=True)
    ]
    final = searches[-1]
    sizes = np.arange(len(final.features))
    fitted = np.array([_fitted(search, standard, sizes) for search in searches[:-1]])
    held_out = problem.held_out(fitted)  # (rows, sizes, outputs)
    errors = np.mean((held_out - problem.targets[problem.scored, None]) ** 2, axis=2)
    explained = 1 - np.average(errors, axis=0, weights=problem.weights[problem.scored])
    equations = []
    for size in sizes:
        panel, link = final.features[: size + 1], problem.link(held_out[:, size])
        slopes = final.coefficients[size, : size + 1] / scale.spread[panel, None]
        intercept = link.line(final.intercepts[size] - scale.center[panel] @ slopes)
        equations.append(replace(link, weights=slopes @ link.weights, intercept=intercept))
    return PanelPath(
        features=problem.columns[final.features],
        equations=tuple(equations),
        explained=explained,
        size=_recommended_size(final.gains, explained, design.outcome.numeric),
        pairs=problem.columns[final.pairs],
        columns=count,
    )


def _recommended_size(gains: np.ndarray, explained: np.ndarray, numeric: bool) -> int:
    """The size whose worth most exceeds its cost.

    The inner folds alone are too noisy to judge by. The cost rises fastest at first, so that a
    marker or two are not padded, while a diffuse signal can still gather a dozen.
    """
    mimicked = np.cumsum(gains) / (gains.sum() or 1)
    worth = _MIMICRY * mimicked + (1 - _MIMICRY) * explained
    cost = _COST_FOR_NUMBERS if numeric else _COST_FOR_CLASSES
    return int(np.argmax(worth - cost * np.sqrt(np.arange(1, len(worth) + 1)))) + 1


def _fitted(search: Projection, standard: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Rows by sizes by outputs."""
    fitted = standard[:, search.features] @ search.coefficients + search.intercepts[:, None]
    return fitted[np.minimum(sizes, len(fitted) - 1)].transpose(1, 0, 2)
