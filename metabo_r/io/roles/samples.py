"""Which rows of a body are samples, and which describe or summarise the features."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import compress

import numpy as np
import pandas as pd

from metabo_r.core.medians import column_medians
from metabo_r.core.text import NO_LABEL, find_name, match_ids, name_key
from metabo_r.io.account import ANNOTATION, SKIPPED, SUMMARY, Roles
from metabo_r.io.annotations import is_annotation_name, standard_name
from metabo_r.io.cells import is_above_limit, is_number
from metabo_r.io.classes import control_kind
from metabo_r.io.columns import is_metadata_name
from metabo_r.io.roles.body import (
    Body,
    at_edges,
    flags,
    has_digit,
    magnitudes,
    namesakes,
    spread_over,
)
from metabo_r.io.roles.summaries import computed_rows, is_summary_name, named_summaries

_PROBE = 1000  # features on which samples are compared
_FEWEST_FEATURES = 6


def by_name(body: Body, roles: Roles, named: Collection[str], known: Collection[str]) -> None:
    """``known`` are the ids of the sample table."""
    titles = body.row_titles
    listed = flags(known.__contains__, titles)
    measure = flags(lambda title: standard_name(title) in ("mz", "rt"), titles)
    annotation = measure | (flags(is_annotation_name, titles) & ~listed)
    if not body.turned:  # further down, RI or MW are someone's initials
        roles.give(at_edges(annotation) | measure, ANNOTATION, "a usual name of an annotation")
        return
    uses, given = Counter(titles), {find_name(name, titles) for name in named}
    roles.give(flags(given.__contains__, titles), ANNOTATION, "named in the call")
    other = flags(lambda t: is_metadata_name(t) and not control_kind(t) and uses[t] == 1, titles)
    other &= ~flags(has_digit, titles) & ~flags(is_summary_name, titles)
    annotation |= (other | flags(standard_name, titles)) & ~listed
    # "Case" before "Case.1" is a sample, and so is RI amid other initials.
    stems = {re.sub(r"[ _.]*\d+$", "", title) for title in titles if has_digit(title)}
    annotation &= ~(other & flags(stems.__contains__, titles))
    initials = flags(re.compile(r"[A-Za-z]{2,3}").fullmatch, titles)
    if initials.mean() > 0.5:
        annotation &= at_edges(annotation | ~roles.open) | ~initials
    roles.give(annotation, ANNOTATION, "a usual name of an annotation")
    keys = [name_key(title) for title in titles]
    if {"q1", "q3"} <= set(keys) and "q2" not in keys:
        roles.give(np.isin(keys, ("q1", "q3")) & ~listed, ANNOTATION, "the masses of a transition")
    if "npeaks" in keys:  # XCMS follows it with a count of samples for each class
        for row in range(keys.index("npeaks") + 1, len(titles)):
            if roles.open[row] and not np.isin(body.numbers.values[row], range(len(titles))).all():
                break
            roles.give([row], ANNOTATION, "XCMS's count of samples with a peak")


def by_text(body: Body, roles: Roles, features: np.ndarray) -> None:
    """Rows of words: annotations, or samples that have a remark in place of their values."""
    count = (~np.isnan(body.numbers.values))[:, features].sum(axis=1)
    words = body.numbers.is_text[:, features].sum(axis=1)
    measured = np.flatnonzero(roles.open & (count > words))
    kin = namesakes(body.row_titles) > 1
    for row in np.flatnonzero(roles.open & (words > count)).tolist() if len(measured) else []:
        cells = [cell for cell, wanted in zip(body.row(row), features, strict=True) if wanted]
        if 2 * sum(is_number(cell) or is_above_limit(cell) for cell in cells) > words[row]:
            continue  # a mistake, which is reported by its cell
        said = set(cells) - NO_LABEL
        if len(said) < 3 and (
            (kin[row] and has_digit(body.row_titles[row])) or measured[0] < row < measured[-1]
        ):
            roles.give([row], SKIPPED, f"it has {min(said)!r} in place of values")
        roles.give([row], ANNOTATION, "text")


def summaries_by_name(
    body: Body, roles: Roles, labels: list[list[str]], known: Collection[str]
) -> None:
    """``labels`` are the cells of the columns of text."""
    rows = np.flatnonzero(roles.open)
    titles = [body.row_titles[row] for row in rows]
    found = named_summaries(titles) & ~flags(known.__contains__, titles)
    words = set(compress(titles, found))
    for cells in labels:
        # The word can stand in any column. As a label of samples with their own ids, it is a class.
        said = flags(is_summary_name, [cells[row] for row in rows])
        found |= said & ~flags(has_digit, titles) & (2 * said.sum() < len(rows))
        words |= {cells[row] for row in rows[said]}
    if found.sum() > 2 and words == {"SD"}:  # with no means, a standard diet or a strain of rat
        return
    roles.give(rows[found], SUMMARY, "named as a statistic")


def by_values(
    body: Body, roles: Roles, features: np.ndarray, labels: list[list[str]], known: Collection[str]
) -> np.ndarray:
    """Set aside what the values show to be no sample, and return the rows in doubt."""
    doubtful = np.zeros(len(roles.role), dtype=bool)
    columns = spread_over(np.flatnonzero(features), _PROBE)
    if body.turned and len(columns):
        doubtful = _strangers(body, roles, columns, labels, known)
    values = body.numbers.values[:, columns]
    rows = np.flatnonzero(roles.open & ~np.isnan(values).all(axis=1))
    stems = [title.rstrip("0123456789") for title in body.row_titles]
    groups = [
        members
        for cells in (stems, *labels[:5])
        for members in pd.Series(rows).groupby(np.array(cells, object)[rows]).indices.values()
        if len(members) > 2
    ]
    for place, reason in computed_rows(values[rows], groups[:200]).items():
        title = body.row_titles[rows[place]]
        if not (control_kind(title) or "pool" in title.casefold()):  # a pool is a mean by nature
            roles.give([rows[place]], SUMMARY, reason)
    return doubtful & roles.open


def _strangers(
    body: Body, roles: Roles, columns: np.ndarray, labels: list[list[str]], known: Collection[str]
) -> np.ndarray:
    """Columns of numbers beside the samples that are named unlike them, and unlike in value."""
    rows, doubtful = np.flatnonzero(roles.open), np.zeros(len(roles.role), dtype=bool)
    titles = [body.row_titles[row] for row in rows]
    vouched = flags(control_kind, titles) | (match_ids(titles, list(known)) >= 0)
    for cells in labels:
        uses = Counter(cells[row] for row in rows)
        vouched |= np.array([cells[k] not in NO_LABEL and uses[cells[k]] > 1 for k in rows], bool)
    if len(rows) < 3 or vouched.all():
        return doubtful
    odd, alike = _likeness(body.numbers.values[np.ix_(rows, columns)], vouched)
    numbered = flags(has_digit, titles)
    starts = [re.sub(r"(?<=\d)\D.*", "", title) for title in titles]  # KO_6b is like KO_5
    alone = ((namesakes(starts) == 1) | flags("".__eq__, titles)) & ~vouched
    plain = alone & ~numbered & (2 * numbered.sum() >= len(rows) or 2 * alone.sum() <= len(rows))
    roles.give(
        rows[at_edges(plain | (alone & odd)) & odd],
        ANNOTATION,
        "unlike the samples in name and values",
    )
    if 2 * vouched.sum() > len(rows):  # the rest would be left out anyway, for want of a label
        worded = body.numbers.is_text[np.ix_(rows, columns)].any(axis=1)
        outside = (
            at_edges(~vouched)
            & alone
            & (worded | (plain & ~alike & (len(columns) >= _FEWEST_FEATURES)))
        )
        roles.give(rows[outside], ANNOTATION, "unlike the samples in name, and it has no label")
        return doubtful
    # The samples stand together: a column beyond an annotation is cut off from them.
    part = np.cumsum(roles.role == ANNOTATION)[rows]
    cut_off = alone & (part != np.bincount(part[~alone] if (~alone).any() else part).argmax())
    roles.give(rows[cut_off & plain & ~alike], ANNOTATION, "it stands among the annotations")
    doubtful[rows] = cut_off | (at_edges(plain) & ~alike)
    return doubtful


def _likeness(values: np.ndarray, vouched: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which rows plainly differ from the typical one, and which plainly follow it."""
    sizes = magnitudes(values)
    usual = vouched if vouched.mean() > 0.5 else np.ones(len(values), dtype=bool)
    profile = column_medians(sizes[usual])
    level = column_medians((sizes - profile).T)
    scatter = 1.48 * np.median(np.nan_to_num(np.abs(level[usual])))
    scaled = ~(np.abs(level) <= max(np.log(10), 4 * scatter))
    if values.shape[1] < _FEWEST_FEATURES:
        return scaled, np.zeros_like(scaled)
    odd = ~(np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1))
    odd |= (np.diff(values, axis=1) == 1).mean(axis=1) > 0.8
    ranks = pd.DataFrame(values).rank(axis=1, pct=True).fillna(0.5).to_numpy()
    ranks = ranks - ranks.mean(axis=1, keepdims=True)
    others = ranks[usual].sum(axis=0) - ranks * usual[:, None]
    lengths = np.linalg.norm(ranks, axis=1) * np.linalg.norm(others, axis=1)
    agreement = (ranks * others).sum(axis=1) / np.maximum(lengths, 1e-12)
    typical = np.median(agreement[usual])
    if typical < 0.5:
        return odd | scaled, np.zeros_like(odd)
    odd |= agreement < min(0.6 * typical, typical - 2 / np.sqrt(values.shape[1]))
    follows = agreement > typical - 0.15  # as a dilute sample does
    return odd | (scaled & ~follows), follows & ~odd & ~scaled
