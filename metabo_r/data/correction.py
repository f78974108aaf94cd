"""What a corrected data set records of its correction."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, kw_only=True, eq=False)
class Correction:
    """What `correct_dataset` did. Its tables go by name, so they stay true of any subset.

    Attributes
    ----------
    description
        The steps that ran, in words fit for a methods section.
    features
        What was done to each feature, and its RSD in QC injections before and after.
    """

    description: str
    features: pd.DataFrame
