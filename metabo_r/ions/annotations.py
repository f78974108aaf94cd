"""The m/z, retention time and polarity of features, from their annotations or else their names."""

import re

import numpy as np
import pandas as pd

from metabo_r.core.text import name_key

_NUMBER = r"\d+(?:[.,]\d+)?"
_MODE = r"(?:(?P<mode>pos|neg|positive|negative)[ _.:-]*)?"
_END = r"(?:[ _.]?(?P<last_mode>pos|neg|positive|negative))?(?:_\d+| \(\d+\))?"
# Names that say they are an m/z: M71.0126T15.2; mz 59.0128; 11.14_546.3562m/z; 71.01@1.2.
_EXPLICIT = (
    rf"M(?P<mz>{_NUMBER})_?T(?P<rt>{_NUMBER})",
    rf"m[/._]?z[ _=:]*(?P<mz>{_NUMBER})(?:[ _/@,;]*rt[ _=:]*(?P<rt>{_NUMBER}))?",
    rf"(?:(?P<rt>{_NUMBER})_)?(?P<mz>{_NUMBER}) ?m/z",
    rf"(?P<mz>{_NUMBER})(?:mz/|@)(?P<rt>{_NUMBER})(?:min)?",
)
_FINGERPRINT = rf"(?P<letter>[NP])(?P<mz>{_NUMBER})"
# Names that may be: 132.0766, X132.0766 as R writes it, M132, 132.0766/45.2, 132.0766_4.52.
_BARE = rf"[XM]?(?P<mz>{_NUMBER})(?:(?:/|__|_(?=\d+\.))(?P<rt>{_NUMBER}))?"
_MZ_RANGE = (15, 10_000)  # serial numbers and NMR shifts start below it
_LONGEST_RUN_MINUTES = 100
_LEAST_SHARE = 0.5  # of names that must be numbers: a lone "P450" among metabolites is no m/z
_NEUTRAL_MASS = r"neutralmass(da)?|(calc)?mw|molecular(mass|weight)"


def ion_annotations(features: pd.DataFrame) -> pd.DataFrame:
    """``feature``, ``mz``, ``rt`` (minutes) and ``polarity``, missing where they are not known."""
    given = features.reset_index(drop=True).reindex(columns=["feature", "mz", "rt", "polarity"])
    names = given["feature"].astype("str")
    named = _from_names(names.str.strip())
    for column, values in features.items():
        if re.fullmatch(_NEUTRAL_MASS, name_key(str(column))):  # a name that repeats it is no m/z
            neutral = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
            named["mz"] = named["mz"].mask((named["mz"] - neutral).abs() < 0.01)
    mz, rt = (
        pd.to_numeric(given[column], errors="coerce").astype(float).fillna(named[column])
        for column in ("mz", "rt")
    )
    stated = _polarity(given["polarity"])
    return pd.DataFrame(
        {
            "feature": names,
            "mz": mz.where(np.isfinite(mz) & (mz > 0)),
            "rt": rt.where(np.isfinite(rt)),
            "polarity": np.where(stated.notna(), stated, named["polarity"]),
        }
    )


def mz_step(mz: np.ndarray) -> float:
    """What the m/z values are rounded to: 1 for nominal masses, 0 beyond three decimals."""
    known = mz[~np.isnan(mz)]
    for decimals in range(4 if len(known) else 0):
        if np.mean(np.abs(known - known.round(decimals)) < 1e-9) > 0.9:
            return 10.0**-decimals
    return 0.0


def _from_names(names: pd.Series) -> pd.DataFrame:
    parts = _match(names, _BARE)
    if not parts["mz"].dropna().between(*_MZ_RANGE).all():
        parts = parts.iloc[:0]
    parts = parts.combine_first(_match(names, _FINGERPRINT))
    if len(parts) < _LEAST_SHARE * len(names):
        parts = parts.iloc[:0]
    for pattern in _EXPLICIT:
        parts = parts.combine_first(_match(names, pattern))
    parts = parts.reindex(names.index)
    in_seconds = parts["rt"].max() > _LONGEST_RUN_MINUTES
    return parts.assign(rt=parts["rt"] / (60 if in_seconds else 1))


def _match(names: pd.Series, pattern: str) -> pd.DataFrame:
    """``mz``, ``rt`` and ``polarity`` of the names that fit."""
    found = names.str.extract(f"(?i)^{_MODE}{pattern}{_END}$").dropna(subset="mz")
    found = found.reindex(columns=["mz", "rt", "mode", "last_mode", "letter"]).astype("string")
    mz, rt = (
        pd.to_numeric(found[part].str.replace(",", "."), errors="coerce").astype(float)
        for part in ("mz", "rt")
    )
    mode = found["mode"].fillna(found["last_mode"]).fillna(found["letter"])
    return pd.DataFrame({"mz": mz, "rt": rt, "polarity": _polarity(mode)})


def _polarity(words: pd.Series) -> pd.Series:
    first = words.astype("string").str.strip().str[:1].str.lower()
    signs = {"p": "positive", "+": "positive", "n": "negative", "-": "negative"}
    return first.map(signs).astype(object)
