"""PLS on one training part, for the real outcome and all its shuffles at once."""

from dataclasses import dataclass, replace

import numpy as np

from metabo_r.core.runtime import Run, checkpoint
from metabo_r.data.resampling import Design
from metabo_r.models.pls import Components, fit_components, pls_steps, row_space
from metabo_r.prepare.preparation import FittedPreparation
from metabo_r.prepare.study import Study

PLOTTED = 2  # components
INNER_FOLDS = 5
_WORTHWHILE = 0.01  # the gain in Q² for which more components are taken
_BLOCK = 2**17  # outcome values fitted at once


def design_matrix(design: Design, batches: int) -> np.ndarray:
    """A mean for each batch, then order and covariates."""
    means = np.eye(batches)[design.batch]
    shared = np.ones((len(means), 1))  # for a batch that the training part lacks
    return np.hstack([shared, means, *([design.terms.values] if design.terms else [])])


@dataclass(frozen=True, eq=False)
class Adjusted:
    """Features and outcomes less what the design predicts, and the slopes of those predictions."""

    x: np.ndarray  # samples by features
    y: np.ndarray  # problems by outcome columns by samples
    x_slopes: np.ndarray
    y_slopes: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray, design: np.ndarray) -> "Adjusted":
        inverse = np.linalg.pinv(design, rtol=1e-8)
        x_slopes, y_slopes = inverse @ x, y @ inverse.T
        return cls(x - design @ x_slopes, y - y_slopes @ design.T, x_slopes, y_slopes)


@dataclass(frozen=True, kw_only=True, eq=False)
class TrainedPLS:
    """Every answer is linear in the features, so it is kept as one row of ``directions``.

    The rows are the predictions of each problem and outcome column, then the plotted scores.
    """

    preparation: FittedPreparation
    axes: np.ndarray | None
    directions: np.ndarray
    design_slopes: np.ndarray  # design columns by directions: what the design adds to the answers
    y_slopes: np.ndarray
    y_loadings: np.ndarray
    count: int  # of components, for the real outcome

    def scores(self, x: np.ndarray) -> np.ndarray:
        prepared = self.preparation.scaled(x)
        return (prepared if self.axes is None else prepared @ self.axes.T) @ self.directions.T

    def answered(self) -> "TrainedPLS":
        """Without what only `scores` needs."""
        return replace(self, axes=None, directions=np.zeros(0))


def train_pls(
    part: Study, y: np.ndarray, counts: range, orthogonal: bool, run: Run, number: int
) -> TrainedPLS:
    """Fit each problem in ``y`` with its own choice among ``counts`` of components."""
    preparation = part.blind_preparation
    x = preparation.scaled(part.x)
    axes = row_space(x)
    x = x if axes is None else x @ axes.T
    design = design_matrix(part.design, len(part.batches))
    folds = part.design.folds(INNER_FOLDS, run.rng("PLS components", number))
    size = max(_BLOCK // y[0].size, 1)
    blocks = [slice(start, start + size) for start in range(0, len(y), size)]
    chosen = np.concatenate([choose_counts(x, y[b], design, folds, counts) for b in blocks])
    adjusted, unit = Adjusted.of(x, y, design), np.eye(x.shape[1])
    slopes = np.zeros((*y.shape[:2], x.shape[1]))
    for block in blocks:
        checkpoint()
        steps = pls_steps(adjusted.x, adjusted.y[block], unit, chosen[block].max())
        for count, (_, so_far) in enumerate(steps, start=1):
            np.copyto(slopes[block], so_far, where=chosen[block, None, None] == count)
    plotted = plotted_components(adjusted, int(chosen[0]), orthogonal)
    directions = np.vstack([slopes.reshape(-1, x.shape[1]), plotted.rotations[:PLOTTED]])
    return TrainedPLS(
        preparation=preparation,
        axes=axes,
        directions=directions,
        design_slopes=adjusted.x_slopes @ directions.T,
        y_slopes=adjusted.y_slopes,
        y_loadings=plotted.y_loadings[:PLOTTED],
        count=int(chosen[0]),
    )


def plotted_components(adjusted: Adjusted, count: int, orthogonal: bool) -> Components:
    """The real outcome's model, with a second component to plot if it has only one."""
    return fit_components(adjusted.x, adjusted.y[0], max(count, PLOTTED), orthogonal)


def choose_counts(
    x: np.ndarray,
    y: np.ndarray,
    design: np.ndarray,
    folds: list[tuple[np.ndarray, np.ndarray]],
    counts: range,
) -> np.ndarray:
    """Per problem, the fewest components whose Q² in these folds is near the best."""
    if len(counts) == 1:
        return np.full(len(y), counts[0])
    errors, total = np.zeros((counts[-1], len(y))), np.zeros(len(y))
    for train, test in folds:
        checkpoint()
        fit = Adjusted.of(x[train], y[..., train], design[train])
        new, wanted = (
            x[test] - design[test] @ fit.x_slopes,
            y[..., test] - fit.y_slopes @ design[test].T,
        )
        total += np.sum(wanted**2, axis=(1, 2))
        for number, (_, predicted) in enumerate(pls_steps(fit.x, fit.y, new, counts[-1])):
            errors[number] += np.sum((wanted - predicted) ** 2, axis=(1, 2))
    errors = errors[counts[0] - 1 :]
    return counts[0] + np.argmax(errors <= errors.min(axis=0) + _WORTHWHILE * total, axis=0)
