"""The top signals of a study, kept in a form that can be grouped into ions without the data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metabo_r.core.results import text_column
from metabo_r.data.resampling import Design
from metabo_r.ions.annotations import ion_annotations, mz_step
from metabo_r.ions.correlation import correlate, residual_ranks
from metabo_r.prepare.study import Study


@dataclass(frozen=True, kw_only=True, eq=False)
class SignalProfile:
    """Ranked features, and how they vary once class, batch and sample intensity are taken out.

    Attributes
    ----------
    features
        Best first: ``feature``, ``mz``, ``rt`` (minutes), ``polarity`` and the median
        ``abundance``, each missing where it is not known.
    ranks
        Features by subjects: the rank of what is left, NaN where nothing was detected.
    degrees_spent
        The degrees of freedom that taking those out has cost.
    mz_step
        What the study's m/z values are rounded to: 1 for nominal masses, 0 for accurate ones.
    """

    features: pd.DataFrame
    ranks: np.ndarray
    degrees_spent: float
    mz_step: float

    def correlations(self) -> pd.DataFrame:
        """Rank correlations, square by feature; NaN where too few subjects have both."""
        rows = [correlate(row, self.ranks, self.degrees_spent)[0] for row in self.ranks]
        names = self.features["feature"].tolist()
        return pd.DataFrame(rows, index=names, columns=names, dtype=float)


def profile_signals(study: Study, columns: Sequence[int] | np.ndarray) -> SignalProfile:
    """Profile these columns of ``study.features``, given best first."""
    return profile_values(study.x, study.design, study.annotations, columns)


def profile_values(
    x: np.ndarray, design: Design, features: pd.DataFrame, columns: Sequence[int] | np.ndarray
) -> SignalProfile:
    """`profile_signals` for a matrix whose columns ``features`` describes."""
    columns, known = np.asarray(columns, dtype=np.int64), ion_annotations(features)
    ranks, spent = residual_ranks(x, design, pd.factorize(known["polarity"])[0] + 1, columns)
    # Heights mean nothing once values are centred.
    heights = (x[:, column][~np.isnan(x[:, column])] for column in columns)
    abundance = [np.median(seen) if len(seen) and seen.min() >= 0 else np.nan for seen in heights]
    table = known.iloc[columns].reset_index(drop=True)
    return SignalProfile(
        features=table.assign(
            polarity=text_column(table["polarity"]), abundance=np.array(abundance, dtype=float)
        ),
        ranks=ranks,
        degrees_spent=spent,
        mz_step=mz_step(known["mz"].to_numpy()),
    )
