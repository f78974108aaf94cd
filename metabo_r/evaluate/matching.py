"""Finding a model's features in new data: by name, and among namesakes by m/z and time."""

import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, listing
from metabo_r.core.text import match_ids
from metabo_r.data.dataset import Dataset

_NUMBER = re.compile(r" \(\d+\)$")
_NUMBERED = "Repeated feature names were numbered"
_TOLERANCES = {"mz": 0.01, "rt": 0.5}
_CLEARLY_NEARER = 2


@dataclass(frozen=True, kw_only=True, eq=False)
class FeatureIdentities:
    """What tells the training features apart, besides their names.

    Attributes
    ----------
    positions
        ``mz`` and ``rt``, where known, in the order of the training features.
    source
        A checksum of the ids and names in the table that they were read from, if they are a
        subset of it. Its other subsets number their namesakes alike.
    """

    positions: pd.DataFrame
    source: int | None

    @classmethod
    def of(cls, data: Dataset, features: Sequence[str]) -> "FeatureIdentities":
        known = data.features.filter(_TOLERANCES).reindex(list(features)).astype(float)
        return cls(positions=known.reset_index(drop=True), source=_checksum(data))


def _checksum(data: Dataset) -> int | None:
    if not (data.reading["reason"] == "not in the subset").any():
        return None
    return zlib.crc32("\n".join(data.reading["name"].fillna("")).encode(errors="replace"))


def numeric_columns(data: Dataset) -> pd.DataFrame:
    """In a few rows a feature can look like an index or an age, and be taken for metadata."""
    return pd.concat([data.x, data.samples.select_dtypes("number").loc[data.x.index]], axis=1)


def find_features(
    data: Dataset,
    features: Sequence[str],
    identities: FeatureIdentities | None = None,
    needed: np.ndarray | None = None,
) -> np.ndarray:
    """The column of each feature in `numeric_columns` the data, or -1.

    Reading numbers a repeated name by its position, which says nothing in another table. A
    ``needed`` feature (by default, any) that cannot be told from its namesakes is an error.
    """
    names = list(numeric_columns(data))
    places = match_ids(features, names)
    if identities and identities.source is not None and identities.source == _checksum(data):
        return places
    numbered = any(note.startswith(_NUMBERED) for note in data.notes)
    old, new = _namesakes(features), _namesakes(list(data.x.columns))
    stems = [stem for stem in old if stem in new and len(old[stem]) + len(new[stem]) > 2]
    here = data.features.reindex(columns=list(_TOLERANCES)).to_numpy(float) if stems else None
    known = identities.positions if identities else pd.DataFrame(index=range(len(features)))
    there = known.reindex(columns=list(_TOLERANCES)).to_numpy(float)
    unclear = []
    for stem in stems:
        assert here is not None
        own, candidates = np.array(old[stem]), np.array(new[stem])
        gaps = np.abs(there[own, None] - here[candidates]) / list(_TOLERANCES.values())
        if np.isnan(gaps).all() and len(candidates) > 1 and not numbered:
            continue  # the user has numbered them
        nearest = _nearest(gaps)
        places[own] = np.where(nearest >= 0, candidates[nearest], -1)
        unclear += own[nearest < 0].tolist()
    if unclear := sorted(set(unclear) if needed is None else set(unclear) & set(needed.tolist())):
        stems = list(dict.fromkeys(_NUMBER.sub("", features[column]) for column in unclear))
        raise InputError(
            f"Several features are named {listing(stems)}, and neither m/z nor retention time "
            f"shows which of them is the model's {listing(features[k] for k in unclear)}. Give "
            "both data sets their mz and rt with features=, or give each feature its own name."
        )
    return places


def _namesakes(names: Sequence[str]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for place, name in enumerate(names):
        groups[_NUMBER.sub("", name)].append(place)
    return groups


def _nearest(gaps: np.ndarray) -> np.ndarray:
    """Per training feature: the candidate that it and no other is clearly nearest to, or -1."""
    distances = np.where(np.isnan(gaps).all(axis=2), np.inf, np.nansum(gaps, axis=2))
    best, nearest = distances.min(axis=1), distances.argmin(axis=1)
    reach = _CLEARLY_NEARER * best[:, None]
    rivals = np.sum(distances <= reach, axis=1) + np.sum(reach >= distances[:, nearest].T, axis=1)
    within = ~(gaps[np.arange(len(gaps)), nearest] > 1).any(axis=1) & np.isfinite(best)
    return np.where(within & (rivals == 2), nearest, -1)


def in_training_columns(data: Dataset, places: np.ndarray) -> np.ndarray:
    """The new values in the order of the training features, NaN for those that it lacks."""
    numbers = numeric_columns(data)
    x = np.full((len(numbers), len(places)), np.nan)
    x[:, places >= 0] = numbers.iloc[:, places[places >= 0]].to_numpy(float, na_value=np.nan)
    return x
