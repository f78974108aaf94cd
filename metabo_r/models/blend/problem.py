"""Training rows in an order of their own, with their targets and their inner folds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import nnls

from metabo_r.core.ranking import column_ranks
from metabo_r.data.resampling import Design, codes
from metabo_r.models.blend.loss import Loss, usual_loss
from metabo_r.models.portable import LinearModel

FOLDS = 5
_ENOUGH_HELD_OUT = 400  # subjects; in a tall table, some of the folds hold that many
_PULL_TO_USUAL_SHARES = 4.0  # in samples


@dataclass(frozen=True, kw_only=True, eq=False)
class Problem:
    """Nothing here depends on a seed, or on where a row or a column stood in the table."""

    columns: np.ndarray  # where each column of the posed values stood
    y: np.ndarray
    targets: np.ndarray  # (rows, outputs)
    subject: np.ndarray
    fold: np.ndarray
    #: Row weights for each fit: one without each scored fold, then one on all rows. Each sums to
    #: the number of independent samples that it is worth.
    weightings: np.ndarray
    loss: Loss

    @property
    def weights(self) -> np.ndarray:
        return self.weightings[-1]

    @cached_property
    def scored(self) -> np.ndarray:
        """The rows that some fit left out."""
        return np.flatnonzero(self.fold < len(self.weightings) - 1)

    def held_out(self, fitted: np.ndarray) -> np.ndarray:
        """From values by fit and row, those of the `scored` rows by the fit that left them out."""
        return fitted[self.fold[self.scored], self.scored]

    def shares(self, held_out: list[np.ndarray], usual: np.ndarray) -> np.ndarray:
        """Stacking: the members' non-negative weights, which lean to the ``usual`` ones."""
        root = np.sqrt(self.weights[self.scored])[:, None]
        members = np.column_stack([(root * member).ravel() for member in held_out])
        target = (root * self.targets[self.scored]).ravel()
        error = ((members - target[:, None]) ** 2).sum(axis=0).min() / (root**2).sum()
        pull = np.sqrt(_PULL_TO_USUAL_SHARES * error)
        rows = np.vstack([members, pull * np.eye(len(usual))])
        shares = nnls(rows, np.append(target, pull * usual))[0]
        return shares if shares.any() else usual

    def link(self, held_out: np.ndarray) -> LinearModel:
        """The loss's link, learned on held-out scores of the `scored` rows."""
        return self.loss.link(held_out, self.y[self.scored], self.weights[self.scored])


def pose(
    values: np.ndarray, design: Design, loss: Loss | None = None
) -> tuple[Problem, np.ndarray]:
    """The problem, and the values in its order."""
    loss = loss or usual_loss(design)
    ranks = column_ranks(values)
    rows = np.lexsort((design.y, np.einsum("ij,ij->i", ranks, ranks), ranks.sum(axis=1)))
    # Sums of ranks are exact, so that these keys do not depend on the order of adding.
    marks = np.empty(len(rows))
    marks[rows] = np.random.default_rng(0).integers(2**20, size=len(rows))
    columns = np.lexsort((values.min(axis=0), values.max(axis=0), marks @ ranks))
    design = design.take(rows)
    subject = _by_first_row(design.subject)
    fold = _dealt(design.y, subject, _by_first_row(design.batch))
    subjects_so_far = np.cumsum(np.bincount(fold[np.unique(subject, return_index=True)[1]]))
    scored = min(np.searchsorted(subjects_so_far, _ENOUGH_HELD_OUT), fold.max()) + 1
    problem = Problem(
        columns=columns,
        y=design.y,
        targets=loss.targets(design.y),
        subject=subject,
        fold=fold,
        weightings=np.array([_weighting(design, fold != k) for k in (*range(scored), FOLDS)]),
        loss=loss,
    )
    return problem, values.take(rows, axis=0).take(columns, axis=1)


def _by_first_row(groups: np.ndarray) -> np.ndarray:
    """The groups, numbered in the order in which they appear."""
    _, first_rows, which = np.unique(groups, return_index=True, return_inverse=True)
    return codes(first_rows[which])


def _dealt(y: np.ndarray, subject: np.ndarray, batch: np.ndarray) -> np.ndarray:
    """Each row's fold. Subjects are dealt in the order of their outcomes, then of their batches."""
    keys = [np.bincount(subject, key) / np.bincount(subject) for key in (batch, y)]
    return (np.argsort(np.lexsort(keys)) % FOLDS)[subject]


def _weighting(design: Design, rows: np.ndarray) -> np.ndarray:
    """Weights that balance the design anew in these rows. They sum to Kish's effective size."""
    weights = np.zeros(len(rows))
    weights[rows] = design.take(np.flatnonzero(rows)).training_weights()
    return weights * weights.sum() / np.sum(np.bincount(design.cell, weights) ** 2)
