"""The permutation test of whether the classes differ at all."""

import numpy as np
from scipy.stats import rankdata

from metabo_r.data.effects import group_means
from metabo_r.data.resampling import permutation_p_value
from metabo_r.data.study import Study
from metabo_r.learners.breiman import ForestGrower, Forests
from metabo_r.runtime import Run, single_threaded_blas

_TREES = 128


def signal_p_value(study: Study, run: Run, permutations: int = 499) -> float:
    """How often shuffled labels do as well as the real ones, on the best of three untuned probes.

    The strongest single feature finds one marker, ridge regression many weak ones, and a forest's
    out-of-bag margin the rest. All are computed alike on real and shuffled labels, and put on one
    scale by their spread over both.
    """
    design, preparation = study.design, study.prepare_blind()
    first = np.unique(design.cell, return_index=True)[1]
    strata = design.strata[first]

    def compared(values: np.ndarray) -> np.ndarray:
        """Per subject and label, relative to its stratum, with columns of equal length."""
        values = values - group_means(values, strata)[strata]
        lengths = np.linalg.norm(values, axis=0)
        return values / np.where(lengths > 1e-9, lengths, np.inf)

    scaled = preparation.scaled(study.x)
    scaled = scaled - group_means(scaled, design.batch)[design.batch]
    values = compared(group_means(scaled, design.cell))
    ranks = compared(rankdata(values, axis=0))
    with single_threaded_blas():
        axes, lengths, _ = np.linalg.svd(values, full_matrices=False)
        shrinkage = lengths**2 / (lengths**2 + (np.mean(lengths**2) or 1))
        hat = (axes * shrinkage) @ axes.T
    np.fill_diagonal(hat, 0)

    def probes(forests: Forests) -> np.ndarray:
        single, ridge = 0.0, 0.0
        for label in range(design.n_classes):
            member = (forests.labels[:, first] == label).astype(float)
            member = compared(member.T).T
            single = single + (member @ ranks) ** 2
            ridge = ridge + np.sum((member @ hat) * member, axis=1)
        return np.column_stack([np.sqrt(np.max(single, axis=1)), ridge, forests.margin])

    grower = ForestGrower(
        preparation.filled(study.x), design, trees=_TREES, balanced=True, importance=False
    )
    with grower.grow_with_shuffles(permutations, run, "Testing for a signal", "signal") as chunks:
        table = np.vstack([probes(forests) for forests in chunks])
    spread = table.std(axis=0)
    best = np.max((table - table.mean(axis=0)) / np.where(spread > 1e-9, spread, np.inf), axis=1)
    return float(permutation_p_value(np.sum(best[1:] >= best[0] - 1e-9), permutations))
