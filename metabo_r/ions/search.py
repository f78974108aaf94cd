"""Read correlated features as the ions of one neutral mass.

A *link* says that two correlated features fit two rules with the same mass. It scores the log odds
that this is no accident: high for mutual best partners, tight tolerances and common ions. A
*reading* grows from one feature along its links, and the best readings take their features first.
"""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from metabo_r.ions.correlation import Partners
from metabo_r.ions.table import Rules

_PRIOR = 0.1  # that a best partner is one given, common ion of the same metabolite
_MZ_SPAN = 500  # daltons over which an unrelated partner could lie
_CHANCE_PENALTY = 200  # places lost for each partner that chance would give
_CLOSEST = 0.97  # correlations above this are equally good
_FREE_GAP, _GAP_PENALTY = 0.6, 3  # in Fisher's z below the best partner, and per unit beyond
_LEAST_DALTONS = 0.001
_LIGHTEST = 15  # neutral mass
_HEAVIEST_ISOTOPE = 4
_CARBON_13_PER_DALTON = 0.0108 / 12  # the height of +1 beside its parent, were it all carbon
_FITTING_HEIGHT_ODDS, _HIGH_ODDS, _TOO_TALL_ODDS = 3.0, 0.5, 0.03
_DIMER_ROUNDS_UP = 300  # the mass from which a dimer's mass defect may reach the next bin
_BLOCK = 2048  # pairs matched at once


@dataclass(frozen=True, eq=False)
class Peaks:
    """What is known of each feature. ``sign`` is its polarity, or 0 where that is unknown."""

    mz: np.ndarray
    sign: np.ndarray
    abundance: np.ndarray
    error: np.ndarray  # by which an m/z may be off, in daltons
    nominal: bool


class Member(NamedTuple):
    feature: int
    rule: int  # -1 in a group that rests on correlation alone
    isotope: int
    correlation: float  # of the link that ties it in


class Reading(NamedTuple):
    score: float
    members: tuple[Member, ...]

    @property
    def evidence(self) -> str:
        rules = {member.rule for member in self.members}
        if len(rules) == 1:
            return "correlation" if rules == {-1} else "isotopes"
        isotopes = any(member.isotope for member in self.members)
        return "adducts and isotopes" if isotopes else "adducts"


Link = tuple[float, int, int, float]  # score, partner, its rule or isotope step, correlation


def mz_error(mz: np.ndarray, ppm: float, step: float) -> np.ndarray:
    return np.maximum(mz * ppm * 1e-6, max(0.75 * step, _LEAST_DALTONS))


def neutral_masses(peaks: Peaks, rules: Rules, features: np.ndarray) -> np.ndarray:
    """Features by rules: the neutral mass that each rule would imply."""
    shift = rules.shift.round() if peaks.nominal else rules.shift
    return (peaks.mz[features, None] * np.abs(rules.charge) - shift) / rules.molecules


class Search:
    """The links among some peaks, and the readings that they allow."""

    def __init__(self, peaks: Peaks, partners: Partners, rules: Rules) -> None:
        self.peaks, self.rules = peaks, rules
        self.charge, self.log_weight = rules.charge.tolist(), rules.log_weight.tolist()
        self.adducts: dict[tuple[int, int], list[Link]] = defaultdict(list)  # by feature and rule
        self.isotopes: dict[tuple[int, int], list[Link]] = defaultdict(list)  # ... and charge
        odds = _pair_scores(partners, len(peaks.mz))
        massed = np.flatnonzero(~np.isnan(peaks.mz[partners.first] + peaks.mz[partners.second]))
        for start in range(0, len(massed), _BLOCK):
            pairs = massed[start : start + _BLOCK]
            ends = partners.first[pairs], partners.second[pairs]
            self._link_adducts(*ends, odds[pairs], partners.correlation[pairs])
            self._link_isotopes(*ends, odds[pairs], partners.correlation[pairs])
        self.readings = [reading for seed in self._seeds() if (reading := self._grow(*seed, ()))]
        self.assumed_sign = self._likelier_sign()

    def groups(self) -> list[Reading]:
        """The best readings that share no feature."""
        queue = [(-reading.score, reading) for reading in self.readings if self._allowed(reading)]
        heapq.heapify(queue)
        taken: set[int] = set()
        chosen = []
        while queue:
            reading = heapq.heappop(queue)[1]
            seed, features = reading.members[0], {member.feature for member in reading.members}
            if taken.isdisjoint(features):
                chosen.append(reading)
                taken |= features
            elif seed.feature not in taken and (rest := self._grow(seed.feature, seed.rule, taken)):
                heapq.heappush(queue, (-rest.score, rest))
        return chosen

    def _link_adducts(
        self, first: np.ndarray, second: np.ndarray, odds: np.ndarray, r: np.ndarray
    ) -> None:
        peaks, rules = self.peaks, self.rules
        sign, size = np.sign(rules.charge), np.abs(rules.charge)
        own, other = (neutral_masses(peaks, rules, end) for end in (first, second))
        for mass, end in ((own, first), (other, second)):
            mass[(peaks.sign[end, None] * sign < 0) | (mass < _LIGHTEST)] = np.nan
        both_known = (peaks.sign[first] * peaks.sign[second] != 0)[:, None]
        scale = size / rules.molecules
        for rule in np.flatnonzero(~np.isnan(own).all(axis=0)).tolist():
            mass = own[:, rule, None]
            if peaks.nominal:  # an odd mass with two charges rounds either way
                slack = (rules.molecules != rules.molecules[rule]) & (mass > _DIMER_ROUNDS_UP)
                tolerance = 0.25 + np.maximum((size > 1) | (size[rule] > 1), slack / 2)
            else:
                errors = peaks.error[first, None] * scale[rule], peaks.error[second, None] * scale
                tolerance = np.hypot(*errors)
            fits = (np.abs(other - mass) <= tolerance) & (both_known | (sign == sign[rule]))
            fits[:, rule] = False
            pair, partner_rule = np.nonzero(fits)
            width = tolerance[pair, partner_rule] * 2
            score = odds[pair] - np.log(np.maximum(width, peaks.nominal))
            links = (score, first[pair], second[pair], partner_rule, r[pair])
            for value, i, j, b, correlation in zip(*(part.tolist() for part in links), strict=True):
                self.adducts[i, rule].append((value + self.log_weight[b], j, b, correlation))
                self.adducts[j, b].append((value + self.log_weight[rule], i, rule, correlation))

    def _link_isotopes(
        self, first: np.ndarray, second: np.ndarray, odds: np.ndarray, r: np.ndarray
    ) -> None:
        peaks, rules = self.peaks, self.rules
        light = np.where(peaks.mz[first] < peaks.mz[second], first, second)
        heavy = first + second - light
        width = 2 * np.hypot(peaks.error[light], peaks.error[heavy])
        width = np.ones(len(light)) if peaks.nominal else width
        height = peaks.abundance[heavy] / peaks.abundance[light]
        steps = rules.isotope_shift.round().astype(int)
        shifts = steps if peaks.nominal else rules.isotope_shift
        for charge in [1] if peaks.nominal else sorted(set(map(abs, self.charge))):
            miss = np.abs((peaks.mz[heavy] - peaks.mz[light])[:, None] - shifts / charge)
            fits = (miss <= width[:, None] / 2) & (peaks.sign[light] == peaks.sign[heavy])[:, None]
            # Only a spacing that one charge cannot give is evidence of more.
            pair, isotope = np.nonzero(fits & ((charge == 1) | (steps % charge > 0)))
            score = odds[pair] + rules.isotope_log_weight[isotope] - np.log(width[pair])
            score += _height_score(height[pair], peaks.mz[light[pair]] * charge, steps[isotope])
            links = (score, light[pair], heavy[pair], steps[isotope], r[pair])
            for value, i, j, step, correlation in zip(*(p.tolist() for p in links), strict=True):
                self.isotopes[i, charge].append((value, j, step, correlation))

    def _seeds(self) -> list[tuple[int, int]]:
        """Every linked ion, and each start of an isotope series as the commonest ion it can be."""
        commonest = {self.charge[rule]: rule for rule in np.argsort(self.log_weight).tolist()}
        series = {
            (feature, commonest[charge])
            for feature, size in self.isotopes
            for charge in (size, -size)
            if charge in commonest
            and charge * self.peaks.sign[feature] >= 0
            and self.peaks.mz[feature] > _LIGHTEST
        }
        return sorted({*self.adducts, *series})

    def _grow(self, feature: int, rule: int, taken: Collection[int]) -> Reading | None:
        """Read ``feature`` by ``rule``, and keep adding the best link that is likelier than not."""
        members = {feature: Member(feature, rule, 0, np.nan)}
        offers = sorted(self._offers(members[feature]))
        score = self.log_weight[rule]
        while offers:
            cost, member = heapq.heappop(offers)
            if member.feature not in members and member.feature not in taken:
                members[member.feature] = member
                score -= cost
                for offer in self._offers(member):
                    heapq.heappush(offers, offer)
        if len(members) < 2 or score <= 0:
            return None
        seed, *rest = members.values()
        return Reading(score, (seed._replace(correlation=rest[0].correlation), *rest))

    def _offers(self, member: Member) -> Iterator[tuple[float, Member]]:
        feature, rule, isotope, _ = member
        for score, partner, step, r in self.isotopes.get((feature, abs(self.charge[rule])), ()):
            if score > 0 and isotope + step <= _HEAVIEST_ISOTOPE:
                yield -score, Member(partner, rule, isotope + step, r)
        if not isotope:
            for score, partner, partner_rule, r in self.adducts.get((feature, rule), ()):
                if score > 0:
                    yield -score, Member(partner, partner_rule, 0, r)

    def _likelier_sign(self) -> int:
        """The one polarity that best explains the features whose own is unknown."""
        best = np.zeros((2, len(self.peaks.mz)))
        for reading in self.readings:
            for member in reading.members:
                place = int(self.charge[member.rule] < 0), member.feature
                best[place] = max(best[place], reading.score / len(reading.members))
        positive, negative = best[:, self.peaks.sign == 0].sum(axis=1)
        return 1 if positive >= negative else -1

    def _allowed(self, reading: Reading) -> bool:
        seed = reading.members[0]
        return bool(self.peaks.sign[seed.feature]) or self.charge[seed.rule] * self.assumed_sign > 0


def _pair_scores(partners: Partners, features: int) -> np.ndarray:
    """Log odds that each pair is one metabolite, should it fit common ions within one dalton."""
    z, best = np.arctanh(partners.correlation.clip(0, _CLOSEST)), np.zeros(features)
    for end in (partners.first, partners.second):
        np.maximum.at(best, end, z)
    # Features that each have far closer partners are related metabolites rather than one.
    gap = (best[partners.first] + best[partners.second]) / 2 - z
    place = partners.place * np.exp(_GAP_PENALTY * np.maximum(gap - _FREE_GAP, 0))
    return np.log(_PRIOR * _MZ_SPAN / (place + _CHANCE_PENALTY * partners.by_chance))


def _height_score(height: np.ndarray, mass: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Log odds from an isotope's height beside its parent's, which carbon sets; 0 if unknown."""
    most = mass * _CARBON_13_PER_DALTON
    cases = [height > np.maximum(most, 1), step > 1, height > most, height > most / 8]
    return np.log(np.select(cases, [_TOO_TALL_ODDS, 1, _HIGH_ODDS, _FITTING_HEIGHT_ODDS], 1))


def correlation_groups(partners: Partners, eligible: np.ndarray, least: float) -> list[Reading]:
    """Groups without masses: a well-connected feature, and its free partners beyond chance."""
    keep = eligible[partners.first] & eligible[partners.second]
    keep &= (partners.correlation >= least) & (partners.by_chance <= 0.02)
    linked: dict[int, dict[int, float]] = defaultdict(dict)
    pairs = (partners.first, partners.second, partners.correlation)
    for first, second, r in zip(*(part[keep].tolist() for part in pairs), strict=True):
        linked[first][second] = linked[second][first] = r
    taken: set[int] = set()
    groups = []
    for centre in sorted(linked, key=lambda feature: -sum(linked[feature].values())):
        free = {feature: r for feature, r in linked[centre].items() if feature not in taken}
        if free and centre not in taken:
            free[centre] = max(free.values())
            taken.update(free)
            groups.append(Reading(0, tuple(Member(i, -1, 0, r) for i, r in free.items())))
    return groups
