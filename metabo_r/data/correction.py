"""What a corrected data set records of its correction."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, kw_only=True, eq=False)
class Correction:
    """What `correct_dataset` did. Its tables go by name, so they stay true of any subset.

    Attributes
    ----------
    method
        The method that ran, or ``"none"`` if nothing would have helped.
    description
        The steps that ran, in words fit for a methods section.
    features
        Per ``feature``: the ``method`` that it got; its RSD in held-out QC injections,
        ``rsd_before`` and ``rsd_after``; and its ``qc_level`` and ``sample_level`` afterwards.
    injections
        Per ``injection``: its ``kind``, the ``use`` that was made of a QC, and its
        ``signal_before``, the median fold of its features over their usual values.
    candidates
        Per ``method`` that was tried: the median ``qc_error``, a held-out standard deviation.
    fitted_controls
        The controls, corrected exactly as the samples beside them were. Those of the data set
        itself were corrected without their own help, so that they flatter nothing.
    measured
        The samples' values as read, by which they are known again in a validation.
    """

    method: str
    description: str
    features: pd.DataFrame
    injections: pd.DataFrame
    candidates: pd.DataFrame
    fitted_controls: pd.DataFrame
    measured: pd.DataFrame
