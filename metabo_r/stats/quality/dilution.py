"""Samples that are more or less concentrated as a whole, and signals that are only that."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from metabo_r.core.discoveries import q_values
from metabo_r.core.results import FALSE_DISCOVERY_RATE, SIGNIFICANCE
from metabo_r.data.dataset import Dataset
from metabo_r.prepare.correction.injections import FEWEST_FEATURES, allowing_gaps, injections_of
from metabo_r.stats.quality.contrasts import (
    outcome_columns,
    repeated_squares,
    repeats,
    where_measured,
    within,
    without,
)

_MOST_FEATURES = 0.75  # dilution moves all features one way; a real signal moves some


class DilutionCheck(NamedTuple):
    dilution: pd.Series  # per sample: the median fold of its features over the median sample's
    p_value: float  # of the outcome going with it, within batch
    beyond: int  # features that go with the outcome at equal dilution
    only_dilution: bool
    sentence: str | None  # None unless the outcome goes with dilution


def check_dilution(data: Dataset) -> DilutionCheck:
    """Does the outcome go with the samples' overall concentration, and with anything else?"""
    run = injections_of(data)
    rows, signal = run.rows[run.is_sample], run.signal()[run.is_sample]
    dilution = pd.Series(run.scale.folds(signal)[np.argsort(rows)], data.x.index, name="dilution")
    logs, batch, units = run.logs[run.is_sample], run.batch[run.is_sample], repeats(data, run)
    columns = [] if data.y is None else list(outcome_columns(data, run).T)
    if logs.shape[1] < FEWEST_FEATURES or not columns:
        return DilutionCheck(dilution, np.nan, 0, False, None)
    with allowing_gaps():
        slopes, p_values = np.hstack(
            [_slopes(column, signal[:, None], batch, units) for column in columns]
        )
        p_value = float(np.minimum(np.nanmin(p_values) * len(columns), 1))
        if not p_value <= SIGNIFICANCE:
            return DilutionCheck(dilution, p_value, 0, False, None)
        strongest = np.nanargmin(p_values)
        each = _slopes(columns[strongest], logs, batch, units)[0]
        alike = np.mean(np.sign(each[~np.isnan(each)]) == np.sign(slopes[strongest]))
        left = [_slopes(column, logs, batch, units, signal)[1] for column in columns]
        beyond = int(np.sum(q_values(np.fmin.reduce(left) * len(columns)) <= FALSE_DISCOVERY_RATE))
    if alike < _MOST_FEATURES:
        return DilutionCheck(dilution, p_value, beyond, False, None)
    start = f"The outcome goes with the samples' overall concentration (p = {p_value:.2g})"
    if data.positive is not None and len(columns) == 1 and run.scale.known:
        start = (
            f"Samples of class {data.positive!r} are {np.exp(slopes[0]):.2f} times as concentrated "
            f"overall as those of {data.classes[0]!r} (p = {p_value:.2g})"
        )
    end = (
        f"and {beyond:,} of the features differ beyond that"
        if beyond
        else "and no feature differs beyond that: the signal may be only dilution"
    )
    return DilutionCheck(dilution, p_value, beyond, not beyond, f"{start}, {end}.")


def _slopes(
    outcome: np.ndarray,
    logs: np.ndarray,
    batch: np.ndarray,
    units: np.ndarray,
    covariate: np.ndarray | None = None,
) -> np.ndarray:
    """Each column's slope on the outcome within batch, over its p-value."""
    contrast = where_measured(outcome, logs, batch)
    values = np.nan_to_num(within(logs, batch))
    if covariate is not None:
        held = where_measured(covariate, logs, batch)
        contrast, values = without(contrast, held), without(values, held)
    spent = len(np.unique(batch)) + 1 + (covariate is not None)
    measured = np.sum(~np.isnan(logs), axis=0)
    variance = np.square(without(values, contrast)).sum(axis=0) / (measured - spent)
    total = np.sum(contrast * values, axis=0)
    t = total / np.sqrt(variance * repeated_squares(contrast, units))
    degrees = np.minimum(measured, units.max() + 1) - spent
    return np.array([total / np.sum(contrast**2, axis=0), 2 * stats.t.sf(np.abs(t), degrees)])
