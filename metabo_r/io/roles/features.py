"""Which columns of a body are features, and which describe the samples."""

import re
from collections.abc import Collection
from itertools import compress

import numpy as np

from metabo_r.core.medians import column_medians
from metabo_r.core.text import find_name
from metabo_r.io.account import METADATA, SUMMARY, Roles
from metabo_r.io.cells import is_above_limit, is_number
from metabo_r.io.columns import is_clinical_name, is_metadata_name, may_be_clinical
from metabo_r.io.roles.body import (
    Body,
    at_edges,
    flags,
    has_digit,
    magnitudes,
    spread_over,
)
from metabo_r.io.roles.summaries import is_summary_name

_FEWEST_ROWS = 8  # for values to be evidence
_WIDEST_GAP = 8  # unknown columns within a block of metadata
_EDGE = 30
_ERROR = re.compile(r"(?i).+[ _.(]+(r?sd|sem|stdev)\)?")
_RATIO = re.compile(r"^\w{3,} ?/ ?\w{3,}$")  # Kyn/Trp
_NAMED = "named in the call"
CODES = "small whole numbers, unlike the features"
CLINICAL = "a clinical or physiological measurement"


def by_text(body: Body, roles: Roles, samples: np.ndarray, named: Collection[str]) -> None:
    """Columns that the call names, and columns of words."""
    titles, numbers = body.column_titles, body.numbers
    given = {find_name(name, titles) for name in named}
    roles.give(flags(given.__contains__, titles), METADATA, _NAMED)
    present = ~np.isnan(numbers.values) & samples[:, None]
    count = present.sum(axis=0)
    # A row of words, such as a failed sample's, says nothing about the columns.
    words = numbers.is_text[present.any(axis=1) | ~count.any()].sum(axis=0)
    for column in np.flatnonzero(words > count).tolist():
        cells = list(compress(body.column(column), samples))
        # Numbers with the other decimal mark are no labels, nor are values out of range.
        count[column] = sum(map(is_number, cells))
        if count[column] or not any(map(has_digit, cells)):
            words[column] -= sum(map(is_above_limit, cells))
    roles.give((words > 0) & (count == 0), METADATA, "text")
    measured = np.flatnonzero(
        roles.open & (words <= 0) & (count > 0) & ~body.columns_named(is_metadata_name)
    )
    outside = np.ones(len(titles), dtype=bool)
    if len(measured):
        outside[measured[0] : measured[-1]] = False
    roles.give(outside & (words > count), METADATA, "text")


def by_name(body: Body, roles: Roles) -> None:
    roles.give(body.columns_named(is_summary_name), SUMMARY, "named as a statistic")
    if 1 < (errors := body.columns_named(_ERROR.fullmatch)).sum() <= roles.open.sum() / 2:
        roles.give(errors, SUMMARY, "named as the error of a feature")
    lettered = body.columns_named("y".__eq__) & (body.column_kin > 2)  # as in x, y and z
    roles.give(
        body.columns_named(is_metadata_name) & ~lettered, METADATA, "a usual name of metadata"
    )
    clinical, perhaps = body.columns_named(is_clinical_name), body.columns_named(may_be_clinical)
    # Among metabolites, SBP is a sugar phosphate and HDL-C is part of the panel.
    stretch = np.cumsum(~(clinical | perhaps | ~roles.open))
    several = np.bincount(stretch, clinical | perhaps)[stretch] > 1
    beside = np.isin(stretch, stretch[clinical | ~roles.open]) | at_edges(perhaps)
    clinical |= perhaps & several & beside
    if (clinical & roles.open).sum() <= 0.6 * roles.open.sum():  # or else they are the study
        roles.give(clinical, METADATA, CLINICAL)


def by_values(body: Body, roles: Roles, samples: np.ndarray) -> np.ndarray:
    """Set aside what the values show to be no feature, and return the columns in doubt."""
    titles, rows = body.column_titles, np.flatnonzero(samples)
    doubtful = np.zeros(len(titles), dtype=bool)
    counters = _counts_rows(body.numbers.values[rows]) & roles.open
    if counters.sum() <= min(3, roles.open.sum() / 2):  # more of them are ranked data
        roles.give(counters, METADATA, "it numbers the samples")
    features = np.flatnonzero(roles.open)
    if len(features) < 3 or not len(rows):
        return doubtful
    values = body.numbers.values[np.ix_(spread_over(rows, 200), features)]
    kin = body.column_kin[features]
    alone = kin < 3  # a column that is named like several others is what they are
    alone[_EDGE:-_EDGE] = False
    alone[alone] = ~flags(_RATIO.search, [titles[k] for k in features[alone]])
    if not alone.any():
        return _clinical_block(body, roles) & roles.open
    varies = np.fmax.reduce(values) > np.fmin.reduce(values)
    whole = varies & ~(values % 1 > 0).any(axis=0)
    # Rounding to a few digits leaves large values whole.
    with_decimals = np.abs(values[values % 1 > 0]).max(initial=0)
    stands_out = at_edges(whole & alone & (np.fmin.reduce(values) < max(100, with_decimals)))
    stands_out &= whole[~stands_out].sum() < 0.1 * varies[~stands_out].sum()
    for place in np.flatnonzero(
        stands_out | (alone & whole & _enclosed(body, roles)[features])
    ).tolist():
        column = body.numbers.values[rows, features[place]]
        if _is_serial(column, first=features[place] == 0):
            roles.give([features[place]], METADATA, "whole numbers that never repeat")
        elif len(rows) >= _FEWEST_ROWS and stands_out[place]:
            if np.nanmax(np.abs(column)) <= 10:
                roles.give([features[place]], METADATA, CODES)
            # Peak areas that are often zero can be whole numbers by chance.
            doubtful[features[place]] = not (np.nanmax(column) > 100 and (column == 0).mean() > 0.2)
    numbered = flags(has_digit, [titles[k] for k in features])
    unlike = (
        alone
        & ~numbered
        & (numbered[~at_edges(alone & ~numbered)].sum() > 0.9 * max(10, len(features) - _EDGE))
    )
    unlike &= (kin >= 3).mean() > 0.5
    small = _on_another_scale(values, alone)
    roles.give(features[small & at_edges(unlike)], METADATA, "unlike the features in name and size")
    doubtful[features[small]] = True
    vital = body.columns_named(lambda title: may_be_clinical(title) and "dl" not in title.lower())
    doubtful[features[at_edges(alone & vital[features])]] = True  # HDL may be either
    enclosed = _enclosed(body, roles)
    worded = body.numbers.is_text[rows].any(axis=0)
    roles.give(enclosed & worded, METADATA, "it holds text, and stands among the metadata")
    roles.give(features[enclosed[features] & unlike], METADATA, "it stands among the metadata")
    doubtful[features[enclosed[features] & alone]] = True
    doubtful |= _clinical_block(body, roles)
    return doubtful & roles.open & ~np.isnan(body.numbers.values[rows]).all(axis=0)


def _enclosed(body: Body, roles: Roles) -> np.ndarray:
    """The few columns inside the block of metadata at either end of the table."""
    found = np.zeros(len(roles.role), dtype=bool)
    metadata = roles.role == METADATA
    # A metabolite that the call excludes, or adjusts for, stands wherever it happens to.
    for column in np.flatnonzero(roles.reason == _NAMED):
        worded = body.numbers.is_text[:, column].mean() > 0.5
        metadata[column] = worded or is_metadata_name(body.column_titles[column])
    for places in (np.arange(len(found)), np.arange(len(found))[::-1]):
        is_open = roles.open[places]
        before = np.cumsum(is_open)
        known = np.flatnonzero(metadata[places] & (2 * before < before[-1]))
        known = known[np.logical_and.accumulate(np.diff(before[known], prepend=0) <= _WIDEST_GAP)]
        found[places[: known.max(initial=0)]] = True
    return found & roles.open


def _clinical_block(body: Body, roles: Roles) -> np.ndarray:
    """A long stretch at either end in which known clinical measurements keep turning up."""
    known = roles.reason == CLINICAL
    found = np.zeros(len(known), dtype=bool)
    if known.sum() < 4:
        return found
    marks = known | body.columns_named(may_be_clinical)
    for places in (np.arange(len(known)), np.arange(len(known))[::-1]):
        seen, width = np.cumsum(marks[places]), np.arange(1, len(known) + 1)
        ends = marks[places] & (seen >= 4) & (6 * seen >= width) & (width <= 0.6 * len(known))
        found[places[: np.flatnonzero(ends).max(initial=-1) + 1]] = True
    return found


def _on_another_scale(values: np.ndarray, alone: np.ndarray) -> np.ndarray:
    """Columns at the edges with everyday numbers, where all others hold peak areas."""
    sizes = column_medians(magnitudes(values))
    small = at_edges(alone & (sizes < np.log(300)))
    rest = sizes[~small & ~np.isnan(sizes)]
    if len(rest) <= max(4, small.sum()) or np.percentile(rest, 2) < np.log(1000):
        return np.zeros_like(small)
    return small & (sizes < min(np.percentile(rest, 2) - np.log(20), rest.mean() - 3 * rest.std()))


def _counts_rows(values: np.ndarray) -> np.ndarray:
    """Which columns number the rows from 0 or 1, in any order."""
    rows = len(values)
    if rows < _FEWEST_ROWS:
        return np.zeros(values.shape[1], dtype=bool)
    low = values.min(axis=0)
    found = np.isin(low, (0, 1)) & (values.max(axis=0) == low + rows - 1)
    steps = np.diff(np.sort(values[:, found], axis=0), axis=0)
    found[found] = (steps == 1).all(axis=0)
    return found


def _is_serial(values: np.ndarray, *, first: bool) -> bool:
    """Whole numbers that never repeat: ids in the first column, elsewhere an order with gaps."""
    if (values % 1 != 0).any() or len(np.unique(values)) < len(values):
        return False
    return first or (len(values) >= _FEWEST_ROWS and np.ptp(values) < 3 * len(values))
