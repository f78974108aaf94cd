"""The top signals of a study, kept in a form that can be grouped into ions without the data."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metabo_r.data.resampling import Design
from metabo_r.data.study import Study
from metabo_r.forest.ion_annotations import ion_annotations, mz_step
from metabo_r.forest.ion_correlation import correlate, find_partners, residual_ranks
from metabo_r.forest.ion_search import (
    Member,
    Peaks,
    Reading,
    Search,
    correlation_groups,
    mz_error,
    neutral_masses,
)
from metabo_r.forest.ion_table import RulesLike, as_rules
from metabo_r.runtime import Run

TOP_SIGNALS = 40
PPM = 10.0
RT_TOLERANCE = 0.1
SIGNS = {"positive": 1, "negative": -1}

_LEAST_CORRELATION = 0.4
_LEAST_CORRELATION_ALONE = 0.7  # where no mass difference backs it
_LEAST_RIVAL_ODDS = 0.02
_MOST_RIVALS = 3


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
    return profile_values(study.x, study.design, study.data.features, columns)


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
            polarity=_text(table["polarity"]), abundance=np.array(abundance, dtype=float)
        ),
        ranks=ranks,
        degrees_spent=spent,
        mz_step=mz_step(known["mz"].to_numpy()),
    )


def group_profile(
    profile: SignalProfile, *, top: int = TOP_SIGNALS, polarity: str | None = None
) -> pd.DataFrame:
    """The ``ions`` table of `group_ions` for the ``top`` signals, by the default rules."""
    return Grouping(profile, top=top, polarity=polarity).ions()


class Grouping:
    """The groups among a profile's top signals, numbered from 1 by their best-ranked feature."""

    def __init__(
        self,
        profile: SignalProfile,
        *,
        top: int,
        polarity: str | None,
        rules: RulesLike = None,
        ppm: float = PPM,
        mz_tolerance: float | None = None,
        rt_tolerance: float = RT_TOLERANCE,
        min_correlation: float | None = None,
        run: Run | None = None,
    ) -> None:
        self.features, self.rules = profile.features.iloc[:top], as_rules(rules)
        mz, rt, abundance = self.features[["mz", "rt", "abundance"]].to_numpy(dtype=float).T
        modes = [polarity] * len(mz) if polarity else self.features["polarity"].tolist()
        error = mz_error(mz, ppm, profile.mz_step)
        self.peaks = Peaks(
            mz=mz,
            sign=np.array([SIGNS.get(mode, 0) for mode in modes], dtype=np.int64),
            abundance=np.where(abundance > 0, abundance, np.nan),
            error=error if mz_tolerance is None else np.full(len(mz), mz_tolerance),
            nominal=profile.mz_step == 1 and mz_tolerance is None,
        )
        least, least_alone = (
            (_LEAST_CORRELATION, _LEAST_CORRELATION_ALONE)
            if min_correlation is None
            else (min_correlation, min_correlation)
        )
        rt = np.where(np.isnan(mz), np.nan, rt)  # distinct metabolites need not elute together
        self.partners = find_partners(
            profile.ranks[:top], profile.degrees_spent, rt, rt_tolerance, least, run
        )
        self.search = Search(self.peaks, self.partners, self.rules)
        found = self.search.groups() + correlation_groups(self.partners, np.isnan(mz), least_alone)
        self.groups = sorted(found, key=lambda reading: min(reading.members))
        self.rivals = self._find_rivals()

    def ions(self) -> pd.DataFrame:
        """A row per feature, in rank order."""
        group, mass, correlation = np.full((3, len(self.features)), np.nan)
        ion, evidence, rivals = np.full((3, len(self.features)), None)
        for index, reading in enumerate(self.groups):
            rows = [member.feature for member in reading.members]
            group[rows], mass[rows] = index + 1, self.neutral_mass(reading)
            ion[rows] = [self.label(member) for member in reading.members]
            correlation[rows] = [member.correlation for member in reading.members]
            evidence[rows] = reading.evidence
            others = defaultdict(list)
            for rival in self.rivals[index]:
                rival_mass = round(self.neutral_mass(rival), 4)
                for member in rival.members:
                    others[member.feature].append(f"{self.label(member)} of {rival_mass:.10g}")
            rivals[rows] = ["; ".join(others[row]) or None for row in rows]
        return pd.DataFrame(
            {
                "feature": self.features["feature"],
                "group": pd.array(group, dtype="Int64"),
                "ion": _text(ion),
                "neutral_mass": mass,
                "mz": self.features["mz"],
                "rt": self.features["rt"],
                "correlation": correlation,
                "evidence": _text(evidence),
                "rivals": _text(rivals),
            }
        )

    def label(self, member: Member) -> str | None:
        if member.rule < 0:
            return None
        return self.rules.ion[member.rule] + (f" +{member.isotope}" if member.isotope else "")

    def neutral_mass(self, reading: Reading) -> float:
        """The mean over the monoisotopic ions; at nominal mass, that of the commonest ion."""
        ions = [member for member in reading.members if member.rule >= 0 and not member.isotope]
        if not ions:
            return np.nan
        features, rules = np.array([member[:2] for member in ions]).T
        masses = neutral_masses(self.peaks, self.rules, features)[np.arange(len(ions)), rules]
        commonest = np.argmax(self.rules.log_weight[rules])
        return float(masses[commonest] if self.peaks.nominal else masses.mean())

    def _find_rivals(self) -> list[list[Reading]]:
        """Per group, the best readings that give some of its features another neutral mass."""
        rivals: list[list[Reading]] = [[] for _ in self.groups]
        home = {m.feature: index for index, group in enumerate(self.groups) for m in group.members}
        shown = {member[:3] for group in self.groups for member in group.members}
        for reading in sorted(self.search.readings, reverse=True):
            index = home.get(reading.members[0].feature)
            if index is None or len(rivals[index]) == _MOST_RIVALS:
                continue
            group, ions = self.groups[index], {member[:3] for member in reading.members}
            likely = reading.score - group.score >= np.log(_LEAST_RIVAL_ODDS)
            complete = {ion[0] for ion in ions} >= {member.feature for member in group.members}
            if (likely or complete) and shown.isdisjoint(ions):
                rivals[index].append(reading)
                shown |= ions
        return rivals


def _text(values: np.ndarray | pd.Series) -> pd.Series:
    """A text column whose missing values stay missing."""
    column = pd.Series(values)
    return column.astype("str").where(column.notna())
