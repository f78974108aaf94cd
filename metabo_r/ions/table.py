"""The ions that one metabolite can give in electrospray."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, listing

# Monoisotopic masses in daltons. Those of charged parts allow for the electron.
_PROTON, _SODIUM, _POTASSIUM, _CHLORIDE = 1.007276, 22.989221, 38.963158, 34.969401
_WATER, _AMMONIA, _CARBON_DIOXIDE = 18.010565, 17.026549, 43.989829
_FORMIC_ACID, _ACETIC_ACID, _ACETONITRILE = 46.005479, 60.021129, 41.026549
_CARBON_13 = 1.003355

_COLUMNS = ["ion", "molecules", "charge", "mass_shift", "weight"]
_DEFAULTS = {"molecules": 1, "weight": 0.2}
_MOST_RULES = 200
_RULES = [
    ("[M+H]+", 1, 1, _PROTON, 1.0),
    ("[M+Na]+", 1, 1, _SODIUM, 0.6),
    ("[M+K]+", 1, 1, _POTASSIUM, 0.45),
    ("[M+NH4]+", 1, 1, _PROTON + _AMMONIA, 0.25),
    ("[M+H-H2O]+", 1, 1, _PROTON - _WATER, 0.3),
    ("[M+H-NH3]+", 1, 1, _PROTON - _AMMONIA, 0.15),
    ("[M+H-HCOOH]+", 1, 1, _PROTON - _FORMIC_ACID, 0.15),
    ("[M+2Na-H]+", 1, 1, 2 * _SODIUM - _PROTON, 0.08),
    ("[M+2K-H]+", 1, 1, 2 * _POTASSIUM - _PROTON, 0.05),
    ("[M+ACN+H]+", 1, 1, _PROTON + _ACETONITRILE, 0.05),
    ("[2M+H]+", 2, 1, _PROTON, 0.2),
    ("[2M+Na]+", 2, 1, _SODIUM, 0.15),
    ("[2M+K]+", 2, 1, _POTASSIUM, 0.08),
    ("[M+2H]2+", 1, 2, 2 * _PROTON, 0.15),
    ("[M+H+Na]2+", 1, 2, _PROTON + _SODIUM, 0.05),
    ("[M+H+K]2+", 1, 2, _PROTON + _POTASSIUM, 0.05),
    ("[M+Na+K]2+", 1, 2, _SODIUM + _POTASSIUM, 0.08),
    ("[M-H]-", 1, -1, -_PROTON, 1.0),
    ("[M+Cl]-", 1, -1, _CHLORIDE, 0.45),
    ("[M+FA-H]-", 1, -1, _FORMIC_ACID - _PROTON, 0.4),
    ("[M+HAc-H]-", 1, -1, _ACETIC_ACID - _PROTON, 0.25),
    ("[M+Na-2H]-", 1, -1, _SODIUM - 2 * _PROTON, 0.3),
    ("[M+K-2H]-", 1, -1, _POTASSIUM - 2 * _PROTON, 0.2),
    ("[M+FA+Na-2H]-", 1, -1, _FORMIC_ACID + _SODIUM - 2 * _PROTON, 0.08),
    ("[M-H-H2O]-", 1, -1, -_PROTON - _WATER, 0.3),
    ("[M-H-CO2]-", 1, -1, -_PROTON - _CARBON_DIOXIDE, 0.15),
    ("[2M-H]-", 2, -1, -_PROTON, 0.25),
    ("[2M+Na-2H]-", 2, -1, _SODIUM - 2 * _PROTON, 0.08),
    ("[M-2H]2-", 1, -2, -2 * _PROTON, 0.15),
    ("13C", 0, 0, _CARBON_13, 1.0),
    ("13C2", 0, 0, 2 * _CARBON_13, 0.2),
    ("34S", 0, 0, 1.995796, 0.1),
    ("37Cl", 0, 0, 1.997050, 0.2),
    ("41K", 0, 0, 1.998119, 0.1),
]

RulesLike: TypeAlias = pd.DataFrame | Mapping[str, Any] | None


def ion_rules(extra: RulesLike = None) -> pd.DataFrame:
    """The table of ions that `group_ions` looks for, to read, filter or extend.

    Parameters
    ----------
    extra
        Rows to add, as a table or a dict of columns. ``molecules`` (1) and ``weight`` (0.2) may be
        left out. A row replaces the built-in one with the same ``ion``.

    Returns
    -------
    DataFrame
        An ``ion`` of neutral mass M lies at ``(molecules * M + mass_shift) / abs(charge)``; the
        sign of ``charge`` is its polarity. Rows with charge 0 are isotopes, which any ion may
        show ``mass_shift`` higher. ``weight``, up to 1, is how common it is beside the main ion.
    """
    table = pd.DataFrame(_RULES, columns=_COLUMNS)
    if extra is None:
        return table
    added = _checked(extra)
    return pd.concat([table[~table["ion"].isin(added["ion"])], added], ignore_index=True)


@dataclass(frozen=True, eq=False)
class Rules:
    """A rule table as arrays: the ions, then the isotopes."""

    ion: list[str]
    molecules: np.ndarray
    charge: np.ndarray
    shift: np.ndarray
    log_weight: np.ndarray
    isotope_shift: np.ndarray
    isotope_log_weight: np.ndarray


def as_rules(given: RulesLike) -> Rules:
    return _built_in() if given is None else _as_arrays(_checked(given))


@cache
def _built_in() -> Rules:
    return _as_arrays(ion_rules())


def _as_arrays(table: pd.DataFrame) -> Rules:
    ions, isotopes = table[table["charge"] != 0], table[table["charge"] == 0]
    return Rules(
        ion=ions["ion"].tolist(),
        molecules=ions["molecules"].to_numpy(),
        charge=ions["charge"].to_numpy(),
        shift=ions["mass_shift"].to_numpy(),
        log_weight=np.log(ions["weight"].to_numpy()),
        isotope_shift=isotopes["mass_shift"].to_numpy(),
        isotope_log_weight=np.log(isotopes["weight"].to_numpy()),
    )


def _checked(given: RulesLike) -> pd.DataFrame:
    wanted = "rules must be a table like ion_rules(), with a row for each ion"
    if not isinstance(given, pd.DataFrame | Mapping):
        raise InputError(f"{wanted}, got {type(given).__name__}.")
    columns = {name: np.atleast_1d(values) for name, values in given.items()}
    if absent := [name for name in _COLUMNS if name not in {*columns, *_DEFAULTS}]:
        raise InputError(f"{wanted}, but it has no column {listing(absent)}.")
    if len({len(values) for values in columns.values()}) > 1:
        raise InputError(f"{wanted}, but its columns differ in length.")
    table = pd.DataFrame(columns).reindex(columns=_COLUMNS)
    if len(table) > _MOST_RULES:
        raise InputError(f"rules takes up to {_MOST_RULES} rows, got {len(table):,}.")
    numbers = table[_COLUMNS[1:]].fillna(_DEFAULTS).apply(pd.to_numeric, errors="coerce")
    molecules, charge, shift, weight = numbers.to_numpy(dtype=float).T
    isotope = charge == 0
    for fits, need in (
        (table["ion"].notna() & ~table["ion"].duplicated(), "a name of its own"),
        (np.isin(charge, range(-9, 10)), "a whole charge from -9 to 9"),
        (np.isin(molecules, range(10)) & (isotope | (molecules > 0)), "1 to 9 molecules"),
        (np.isfinite(shift), "a mass_shift in daltons"),
        (~isotope | (shift > 0.5), "a charge, or as an isotope a mass_shift over 0.5"),
        ((weight > 0) & (weight <= 1), "a weight above 0 and up to 1"),
    ):
        if not fits.all():
            raise InputError(f"In rules, {listing(table['ion'][~fits])} must have {need}.")
    if isotope.all():
        raise InputError("rules has no ion with a charge. Extend the table with ion_rules(extra).")
    types = dict(zip(_COLUMNS, ("str", "int64", "int64", "float64", "float64"), strict=True))
    return pd.concat([table["ion"], numbers], axis=1).astype(types)
