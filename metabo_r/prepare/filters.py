"""Which features are measured well enough to be used."""

import numpy as np

from metabo_r.data.resampling import Design
from metabo_r.prepare.preparation import Preparation, intensities
from metabo_r.prepare.summary import summarise


def measured_enough(x: np.ndarray, design: Design, max_missing: float) -> np.ndarray:
    """Mask of the columns that at least one class has mostly measured."""
    missing, y = np.isnan(x), design.y
    classes = (missing[y == label] for label in np.unique(y))
    shares = [rows.sum(axis=0, dtype=np.uint16) / len(rows) for rows in classes]
    return np.min(shares, axis=0) <= max_missing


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
    if (most := options.max_qc_rsd) is not None:
        steady = summarise(intensities(controls["qc"], log_base))
        variance = steady.deviation**2 * steady.observed / np.maximum(steady.observed - 1, 1)
        varies = np.sqrt(variance) > most * np.abs(steady.mean)
        reasons[varies] = f"relative standard deviation over {100 * most:g}% in QC injections"
        reasons[steady.observed < 2] = "seen in under two QC injections"
    return reasons
