"""The groups among a profile's top signals, and the tables that describe them."""

from collections import defaultdict

import numpy as np
import pandas as pd

from metabo_r.core.results import table, text_column
from metabo_r.core.runtime import Run
from metabo_r.ions.correlation import find_partners
from metabo_r.ions.search import (
    Member,
    Peaks,
    Reading,
    Search,
    correlation_groups,
    mz_error,
    neutral_masses,
)
from metabo_r.ions.signals import SignalProfile
from metabo_r.ions.table import RulesLike, as_rules

TOP_SIGNALS = 40
PPM = 10.0
RT_TOLERANCE = 0.1
SIGNS = {"positive": 1, "negative": -1}

_LEAST_CORRELATION = 0.4
_LEAST_CORRELATION_ALONE = 0.7  # where no mass difference backs it
_LEAST_RIVAL_ODDS = 0.02
_MOST_RIVALS = 3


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
                "ion": text_column(ion),
                "neutral_mass": mass,
                "mz": self.features["mz"],
                "rt": self.features["rt"],
                "correlation": correlation,
                "evidence": text_column(evidence),
                "rivals": text_column(rivals),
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


def group_table(grouping: Grouping) -> pd.DataFrame:
    names, times = grouping.features["feature"].tolist(), grouping.features["rt"].tolist()
    rows = []
    for number, reading in enumerate(grouping.groups, 1):
        members = sorted(reading.members, key=lambda member: grouping.peaks.mz[member.feature])
        rows.append(
            (
                number,
                grouping.neutral_mass(reading),
                times[reading.members[0].feature],
                len(members),
                "; ".join(names[member.feature] for member in members),
                "; ".join(filter(None, map(grouping.label, members))),
                min(member.correlation for member in members),
                reading.evidence,
            )
        )
    return table(
        rows,
        group=int,
        neutral_mass=float,
        rt=float,
        size=int,
        features=str,
        ions=str,
        correlation=float,
        evidence=str,
    )


def rival_table(grouping: Grouping) -> pd.DataFrame:
    names, rows = grouping.features["feature"].tolist(), []
    for group, (chosen, rivals) in enumerate(zip(grouping.groups, grouping.rivals, strict=True), 1):
        for number, rival in enumerate(rivals, 1):
            about = group, number, grouping.neutral_mass(rival), np.exp(rival.score - chosen.score)
            rows += [(*about, names[ion.feature], grouping.label(ion)) for ion in rival.members]
    return table(rows, group=int, rival=int, neutral_mass=float, odds=float, feature=str, ion=str)
