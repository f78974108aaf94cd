"""The outer splits that single features and models share."""

import numpy as np

from metabo_r.core.errors import InputError, check_count
from metabo_r.core.runtime import Run
from metabo_r.data.resampling import Split
from metabo_r.prepare.study import Study


def outer_splits(study: Study, count: int, run: Run) -> tuple[list[Split], list[str]]:
    """The splits, and a note if there are fewer than asked for."""
    count, design = check_count("splits", count, 2), study.design
    splits = study.protocol.outer_splits(design, count, run.rng("outer folds"))
    if design.n_classes and any(
        np.bincount(design.y[train], minlength=2).min() < 2 for train, _ in splits
    ):
        raise InputError(
            "A split leaves fewer than two samples of a class to train on. Use more splits, or "
            "protocol='nested', which stratifies them."
        )
    lowered = f"Splits were lowered to {len(splits)}, the subjects in the smallest class."
    return splits, [lowered] if len(splits) < count else []
