"""Which features are measured well enough to be used."""

import numpy as np

from metabo_r.core.errors import InputError
from metabo_r.core.ranking import column_ranks
from metabo_r.core.results import SIGNIFICANCE
from metabo_r.data.rank_test import patchy_rank_test
from metabo_r.data.resampling import Design
from metabo_r.prepare.preparation import Preparation, intensities
from metabo_r.prepare.summary import summarise

_EVIDENT = 1e-3


def measured_enough(x: np.ndarray, design: Design, max_missing: float) -> np.ndarray:
    """Mask of the columns that a class has mostly measured, or that are evident markers.

    The test for a signal cannot filter by class, so it sees such markers. A search must too.
    """
    missing, y = np.isnan(x), design.y
    classes = (missing[y == label] for label in np.unique(y))
    shares = [rows.sum(axis=0, dtype=np.uint16) / len(rows) for rows in classes]
    enough = np.min(shares, axis=0) <= max_missing
    if not enough.all():
        tested = possibly_measured_enough(x, design, max_missing)
        if len(patchy := np.flatnonzero(tested & ~enough)):
            level = min(SIGNIFICANCE / tested.sum(), _EVIDENT)
            ranks = column_ranks(x[:, patchy])
            enough[patchy] = patchy_rank_test(ranks, missing[:, patchy], design) <= level
    return enough


def possibly_measured_enough(x: np.ndarray, design: Design, max_missing: float) -> np.ndarray:
    """Mask of the columns that `measured_enough` would keep under some shuffle of the labels.

    Permutation tests filter once, and a filter that looked at who has which label would favour
    the real labels.
    """
    smallest_class = np.unique(design.y, return_counts=True)[1].min()
    return 1 - (~np.isnan(x)).sum(axis=0) / smallest_class <= max_missing


def control_failures(
    options: Preparation, x: np.ndarray, controls: dict[str, np.ndarray], log_base: float | None
) -> np.ndarray:
    """Per column: how it fails in QC injections or against blanks, or None."""
    reasons = np.full(x.shape[1], None)
    if (least := options.min_blank_ratio) is not None:
        in_blanks = np.nan_to_num(intensities(controls["blank"], log_base)).mean(axis=0)
        low = summarise(intensities(x, log_base)).mean < least * in_blanks
        reasons[low] = f"under {least:g} times its mean in blanks"
    if options.max_qc_rsd is None and options.max_d_ratio is None:
        return reasons
    if len(controls["qc"]) < 2:
        raise InputError("QC limits need two QC injections or more, and the data has fewer.")
    observed, mean, deviation = _detected(controls["qc"], log_base)
    if (most := options.max_d_ratio) is not None:
        noisy = deviation > most * _detected(x, log_base)[2]
        reasons[noisy] = f"D-ratio over {100 * most:g}%"
    if (most := options.max_qc_rsd) is not None:
        varies = deviation > most * np.abs(mean)
        reasons[varies] = f"relative standard deviation over {100 * most:g}% in QC injections"
    reasons[observed < 2] = "seen in under two QC injections"
    return reasons


def _detected(x: np.ndarray, log_base: float | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The count, mean and standard deviation of intensities. A zero was not detected."""
    values = intensities(x, log_base)
    found = summarise(np.where(values == 0, np.nan, values))
    unbiased = np.sqrt(found.observed / np.maximum(found.observed - 1, 1))
    return found.observed, found.mean, found.deviation * unbiased
