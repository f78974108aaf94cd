"""`group_ions`: which signals are the same metabolite?"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, check_choice, check_count, check_number, counted
from metabo_r.core.results import SIGNIFICANCE, Result
from metabo_r.core.runtime import Progress, Run
from metabo_r.data.dataset import Dataset
from metabo_r.data.resampling import Design, permutation_p_value
from metabo_r.ions.groups import (
    PPM,
    RT_TOLERANCE,
    SIGNS,
    TOP_SIGNALS,
    Grouping,
    group_table,
    rival_table,
)
from metabo_r.ions.search import Search
from metabo_r.ions.signals import SignalProfile, profile_signals, profile_values
from metabo_r.ions.table import RulesLike, as_rules
from metabo_r.prepare.coding import outcome_name
from metabo_r.prepare.study import code_study
from metabo_r.stats.effects import feature_effects

_FEATURES_FOR_DESIGN = 2000  # plenty to notice near-duplicate samples
_SHUFFLED_FEATURES = 40_000  # over all shuffles, which sets their default number


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class IonGroups(Result):
    """The result of `group_ions`, which describes the fields."""

    ions: pd.DataFrame
    groups: pd.DataFrame
    rivals: pd.DataFrame
    grouped: int
    chance_grouped: float
    chance_groups: float
    p_value: float

    def findings(self) -> list[str]:
        signals = counted(len(self.ions), "signal")
        if self.groups.empty:
            return [f"No groups among {signals}."]
        lines = [f"{self.grouped:,} of {signals} fall into {counted(len(self.groups), 'group')}."]
        if not np.isnan(self.p_value):
            beyond = "more" if self.p_value <= SIGNIFICANCE else "not clearly more"
            lines.append(
                f"With the m/z labels shuffled, {self.chance_grouped:,.1f} signals fall into "
                f"{self.chance_groups:,.1f} groups: the real labels group {beyond} than chance "
                f"(p = {self.p_value:.2g})."
            )
        for group in self.groups["group"].head(5):
            members = self.ions[self.ions["group"].eq(group).fillna(False)].sort_values("mz")
            named = (members["feature"] + " " + members["ion"].fillna("")).str.strip()
            mass = round(members["neutral_mass"].iloc[0], 4)
            about = "correlated" if np.isnan(mass) else f"neutral mass {mass:.10g}"
            rest = f" and {len(named) - 6} more" if len(named) > 6 else ""
            lines.append(f"Group {group}, {about}: {', '.join(named.head(6))}{rest}")
        return lines


def group_ions(
    source: Any,
    *,
    polarity: str | None = None,
    top: int | None = None,
    rules: RulesLike = None,
    ppm: float = PPM,
    mz_tolerance: float | None = None,
    rt_tolerance: float = RT_TOLERANCE,
    min_correlation: float | None = None,
    shuffles: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> IonGroups:
    """Group signals that are isotopes, adducts, losses, dimers or charge states of one metabolite.

    Signals are grouped when they fit one neutral mass, elute together, and correlate for another
    reason than class, batch or overall sample intensity. Features with no m/z are grouped by that
    correlation alone.

    Parameters
    ----------
    source
        A result of `forest_significance`, or a `Dataset`, with or without labels.
    polarity
        ``"positive"`` or ``"negative"``. By default it is the forest's, or comes from the
        annotations or names.
    top
        How many of the best signals to group: by default 40 of a result and all of a data set.
        A data set's best differ most between classes or, without labels, are the most intense.
    rules
        The ions to look for, as from `ion_rules`.
    ppm, mz_tolerance
        By how much an m/z may be off, in parts per million, or in daltons instead. Neither is
        needed for m/z values that are whole numbers, which are taken as nominal masses.
    rt_tolerance
        The largest difference in retention time, in minutes.
    min_correlation
        The least rank correlation: by default 0.4, or 0.7 for features with no m/z.
    shuffles
        How often to shuffle the m/z labels: by default 200, falling to 20 for large tables.
    seed, jobs, progress
        The seed fixes the shuffles; the groups do not depend on it.

    Returns
    -------
    IonGroups
        ``ions`` has a row per signal, best first: ``feature``, ``group`` (missing if it has
        none), ``ion``, ``neutral_mass``, ``mz``, ``rt``, the ``correlation`` that ties it in, the
        kind of ``evidence`` and its ``rivals`` in words.
        ``groups`` has a row per group: ``group``, ``neutral_mass``, ``rt``, ``size``,
        ``features``, ``ions``, its weakest ``correlation`` and ``evidence``.
        ``rivals`` has a row per feature of each other reading: ``group``, ``rival``,
        ``neutral_mass``, rough ``odds`` against the chosen reading, ``feature`` and ``ion``.
        ``grouped`` counts the signals in groups. ``chance_grouped`` and ``chance_groups`` are the
        mean numbers of signals and groups with the m/z labels shuffled, and ``p_value`` is for
        grouping as many signals by chance; all three are missing where no signal has an m/z.
    """
    run = Run(seed, jobs, progress)
    if polarity is not None:
        check_choice("polarity", polarity, SIGNS)
    polarity = polarity or getattr(source, "settings", {}).get("polarity")
    as_rules(rules)
    limits: dict[str, Any] = {
        "ppm": check_number("ppm", ppm, 0, 10_000),
        "rt_tolerance": check_number("rt_tolerance", rt_tolerance, 0),
    }
    for name, value, least in (
        ("mz_tolerance", mz_tolerance, 1e-6),
        ("min_correlation", min_correlation, 0),
    ):
        limits[name] = None if value is None else check_number(name, value, least, 1)
    top = None if top is None else check_count("top", top, 2)
    shuffles = None if shuffles is None else check_count("shuffles", shuffles, 0, 10_000)

    profile, notes = _profile(source, top)
    top = top or (len(profile.features) if isinstance(source, Dataset) else TOP_SIGNALS)
    grouping = Grouping(profile, top=top, polarity=polarity, rules=rules, run=run, **limits)
    ions = grouping.ions()
    if shuffles is None:
        shuffles = int(np.clip(_SHUFFLED_FEATURES // max(len(ions), 1), 20, 200))
    grouped, chance = int(ions["group"].count()), _chance_counts(grouping, shuffles, run)
    chance_grouped, chance_groups, p_value = np.nan, np.nan, np.nan
    if len(chance):
        chance_grouped, chance_groups = chance.mean(axis=0).tolist()
        p_value = float(permutation_p_value(int(np.sum(chance[:, 0] >= grouped)), shuffles))
    return IonGroups(
        ions=ions,
        groups=group_table(grouping),
        rivals=rival_table(grouping),
        grouped=grouped,
        chance_grouped=chance_grouped,
        chance_groups=chance_groups,
        p_value=p_value,
        classes=source.classes,
        positive=source.positive,
        outcome=outcome_name(source)
        if isinstance(source, Dataset)
        else getattr(source, "outcome", None),
        settings={"polarity": polarity, "top": len(ions), "shuffles": shuffles, **limits}
        | {"rules": tuple(grouping.rules.ion), "nominal": grouping.peaks.nominal},
        seed=run.seed,
        steps=(_step(ions, grouping, limits),),
        notes=(*notes, *_mass_notes(grouping)),
        origin=source.origin() if isinstance(source, Dataset) else source.origin,
    )


def _step(ions: pd.DataFrame, grouping: Grouping, limits: dict[str, Any]) -> str:
    start = f"The top {counted(len(ions), 'signal')} were grouped by rank correlation"
    if ions["mz"].isna().all():
        return f"{start} alone, as no m/z was known."
    within = "at nominal mass" if grouping.peaks.nominal else f"within {limits['ppm']:g} ppm"
    if limits["mz_tolerance"] is not None:
        within = f"within {limits['mz_tolerance']:g} Da"
    if ions["rt"].notna().any():
        within += f" and {limits['rt_tolerance']:g} min"
    return f"{start} and by isotope, adduct and loss rules [@enot], {within}."


def _profile(source: Any, top: int | None) -> tuple[SignalProfile, tuple[str, ...]]:
    if not isinstance(source, Dataset):
        profile = getattr(source, "profile", None)
        if not isinstance(profile, SignalProfile):
            raise InputError(
                "source must be a result of forest_significance or a Dataset, got "
                f"{type(source).__name__}."
            )
        kept = len(profile.features)
        short = f"The result keeps its top {kept} signals only; give the data set to group more."
        return profile, (short,) if top and top > kept else ()
    features = source.x.shape[1]
    if top and source.y is not None and len(source.classes) != 1:
        study = code_study(source)
        ranking = np.argsort(feature_effects(study)["p_value"].to_numpy(), kind="stable")
        return profile_signals(study, ranking[:top]), ()
    # Coding a very wide table whole would cost several copies of it.
    slim = replace(source, x=source.x.iloc[:, :: max(features // _FEATURES_FOR_DESIGN, 1)])
    if source.y is None:
        slim = replace(slim, y=pd.Series("all", source.x.index), classes=("all",))
    study = code_study(slim)
    design = study.design.take(np.argsort(study.rows))
    columns = np.arange(features)
    if top:
        columns = np.argsort(-source.x.mean().to_numpy(), kind="stable")[:top]
    return profile_values(source.x.to_numpy(dtype=float), design, source.features, columns), ()


def _chance_counts(grouping: Grouping, shuffles: int, run: Run) -> np.ndarray:
    """Per shuffle of the m/z labels, the number of grouped signals and of groups."""
    peaks = grouping.peaks
    massed = np.flatnonzero(~np.isnan(peaks.mz))
    if not len(massed):
        return np.empty((0, 2))
    unaffected = [group for group in grouping.groups if group.members[0].rule < 0]

    def count(shuffle: int) -> tuple[int, int]:
        donor = np.arange(len(peaks.mz))
        rng = run.rng("m/z labels", shuffle)
        donor[massed] = Design.independent(massed).permutations(1, rng)[0]
        # Heights move too, or real isotope pairs would have an edge that is not their correlation.
        moved = ("mz", "sign", "abundance", "error")
        shuffled = replace(peaks, **{name: getattr(peaks, name)[donor] for name in moved})
        groups = Search(shuffled, grouping.partners, grouping.rules).groups() + unaffected
        return sum(len(group.members) for group in groups), len(groups)

    return np.array(run.map(count, range(shuffles), "Shuffling m/z labels"))


def _mass_notes(grouping: Grouping) -> list[str]:
    massed, notes = ~np.isnan(grouping.peaks.mz), []
    if not massed.all():
        notes.append(
            f"No m/z is known for {counted(int((~massed).sum()), 'signal')}, so their groups rest "
            "on correlation alone and may join different metabolites."
        )
    if (grouping.peaks.sign[massed] == 0).any():
        assumed = "positive" if grouping.search.assumed_sign > 0 else "negative"
        notes.append(
            f"The polarity is not stated, so {assumed} ions were assumed, which fit at least as "
            "well. Give polarity= before relying on the neutral masses."
        )
    if grouping.peaks.nominal:
        notes.append("The masses are nominal, so a reading is a lead to confirm at accurate mass.")
    return notes
