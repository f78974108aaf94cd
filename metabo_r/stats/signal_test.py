"""The permutation test of whether the classes differ at all."""

import numpy as np

from metabo_r.core.ranking import column_ranks
from metabo_r.core.runtime import Run, single_threaded_blas
from metabo_r.data.grouping import group_means, less_group_means
from metabo_r.data.resampling import permutation_p_value
from metabo_r.models.breiman import ForestGrower, Forests
from metabo_r.prepare.study import Study

_TREES = 128


def signal_p_value(study: Study, run: Run, permutations: int = 499) -> float:
    """How often shuffled labels do as well as the real ones, on the best of three untuned probes.

    The strongest single feature finds one marker, ridge regression many weak ones, and a forest's
    out-of-bag margin the rest. All are computed alike on real and shuffled labels, and put on one
    scale by their spread over both.
    """
    return study.once(("signal", run.seed, permutations), lambda: _test(study, run, permutations))


def signal_step(permutations: int) -> str:
    return (
        f"Any signal was tested for with {permutations:,} label permutations, on the best of the "
        "strongest single feature, ridge regression and a random forest."
    )


def _test(study: Study, run: Run, permutations: int) -> float:
    design, preparation = study.design, study.blind_preparation
    first = np.unique(design.cell, return_index=True)[1]
    strata = design.strata[first]

    def compared(values: np.ndarray) -> np.ndarray:
        """Per subject and label, relative to its stratum, with columns of equal length."""
        values = less_group_means(values, strata)
        lengths = np.linalg.norm(values, axis=0)
        return values / np.where(lengths > 1e-9, lengths, np.inf)

    values = less_group_means(preparation.scaled(study.x), design.batch)
    values = compared(group_means(values, design.cell))
    ranks, root = compared(column_ranks(values)), _ridge_root(values)
    leverage = np.sum(root**2, axis=1)

    def probes(forests: Forests) -> np.ndarray:
        single, ridge = 0.0, 0.0
        for label in range(design.n_classes):
            member = (forests.labels[:, first] == label).astype(float)
            member = compared(member.T).T
            single = single + (member @ ranks) ** 2
            ridge = ridge + np.sum((member @ root) ** 2, axis=1) - member**2 @ leverage
        return np.column_stack([np.sqrt(np.max(single, axis=1)), ridge, forests.margin])

    grower = ForestGrower(
        preparation.filled(study.x), design, trees=_TREES, balanced=True, importance=False
    )
    with grower.grow_with_shuffles(permutations, run, "Testing for a signal", "signal") as chunks:
        table = np.vstack([probes(forests) for forests in chunks])
    spread = table.std(axis=0)
    best = np.max((table - table.mean(axis=0)) / np.where(spread > 1e-9, spread, np.inf), axis=1)
    return float(permutation_p_value(np.sum(best[1:] >= best[0] - 1e-9), permutations))


def _ridge_root(values: np.ndarray) -> np.ndarray:
    """A matrix no larger than ``values`` whose product with itself is the ridge's hat matrix."""
    wide = len(values) <= values.shape[1]
    with single_threaded_blas():
        variances, axes = np.linalg.eigh(values @ values.T if wide else values.T @ values)
        variances = np.maximum(variances, 0)
        root = axes * np.sqrt(variances) if wide else values @ axes
    return root / np.sqrt(variances + (variances.mean() or 1))
