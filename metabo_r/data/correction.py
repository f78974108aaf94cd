"""What a corrected data set records of its correction."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd

from metabo_r.core.errors import InputError, listing

FROM_SAMPLES = ("batch", "trend")  # the methods that are fitted to study samples, not to QCs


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

    def renamed(self, features: Mapping[str, str], injections: Mapping[str, str]) -> "Correction":
        """The record of only these features and injections, under their new names."""

        def listed(table: pd.DataFrame, key: str, names: Mapping[str, str]) -> pd.DataFrame:
            return table.assign(**{key: table[key].map(names)}).dropna(subset=key)

        def values(table: pd.DataFrame) -> pd.DataFrame:
            table = table.loc[table.index.isin(injections), table.columns.isin(features)]
            return table.rename(index=injections, columns=features)

        return replace(
            self,
            features=listed(self.features, "feature", features),
            injections=listed(self.injections, "injection", injections),
            fitted_controls=values(self.fitted_controls),
            measured=values(self.measured),
        )


def combined(records: Mapping[str, Correction | None], axis: Literal[0, 1]) -> Correction | None:
    """The record of data sets put one under another (0) or side by side (1)."""
    known = {name: record for name, record in records.items() if record is not None}
    corrected = {name: own.method for name, own in known.items() if own.method != "none"}
    if not corrected:
        return None
    if raw := [name for name in records if name not in known]:
        raise InputError(
            f"Of these data sets, {listing(corrected)} had been corrected and {listing(raw)} had "
            "not. Call correct_dataset on each of them, or on none."
        )

    def all_of(field: str, axis: Literal[0, 1] = 0) -> pd.DataFrame:
        return pd.concat([getattr(own, field) for own in known.values()], axis=axis)

    def typical(table: pd.DataFrame, *keys: str) -> pd.DataFrame:
        rules = {k: "median" if table[k].dtype == float else "first" for k in table.columns}
        return table.groupby(list(keys), sort=False).agg(rules).reset_index(drop=True)

    # A QC that failed in one assay is trusted in none.
    injections = all_of("injections").sort_values("use", key=lambda u: u == "fitted", kind="stable")
    return Correction(
        method=max(corrected.values(), key=lambda method: method in FROM_SAMPLES),
        description=" ".join(f"Data set {name}: {own.description}" for name, own in known.items()),
        features=typical(all_of("features"), "feature"),
        injections=typical(injections, "kind", "injection"),
        candidates=typical(all_of("candidates"), "method"),
        fitted_controls=all_of("fitted_controls", axis),
        measured=all_of("measured", axis),
    )
