"""Whether QC injections can tell an outcome from drift, where the run order cannot.

A curve through QCs is itself a little wrong, and its error is a smooth trend that can pose as a
class difference. So a difference is set against the same difference in the QCs beside the samples,
and counts only beyond the noise of both, and beyond any drift that the QCs failed to mirror.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, stats

from metabo_r.core.discoveries import q_values
from metabo_r.core.errors import counted
from metabo_r.core.results import table
from metabo_r.data.correction import FROM_SAMPLES
from metabo_r.data.dataset import Dataset
from metabo_r.prepare.correction.injections import Injections, allowing_gaps, injections_of
from metabo_r.prepare.correction.screening import FEWEST_FOR_A_CURVE, recorded_use
from metabo_r.stats.quality.contrasts import (
    outcome_columns,
    repeated_squares,
    repeats,
    where_measured,
    within,
    without,
)

_COVERED = 0.9  # of the samples lie between two QCs
_LONGEST_STRETCH = 0.3  # of the samples lie between the same two
_STILL_DRIFTING = 0.01


class BeyondDrift(NamedTuple):
    answerable: bool
    reason: str  # a sentence, either way
    p_value: float  # of any feature going with the outcome beyond drift (Simes)
    features: pd.DataFrame  # feature, p_value, q_value


def beyond_drift(data: Dataset) -> BeyondDrift:
    """Test the outcome against drift as the QCs measure it. ``data`` may be corrected or not."""
    run = injections_of(data)
    fitted = recorded_use(data, run) == "fitted"
    if obstacle := _obstacle(data, run, fitted):
        return _unanswerable(obstacle)
    with allowing_gaps():
        return _tested(data, _Comparison.of(data, run, fitted))


def _unanswerable(reason: str) -> BeyondDrift:
    return BeyondDrift(False, reason, np.nan, table([], feature=str, p_value=float, q_value=float))


def _obstacle(data: Dataset, run: Injections, fitted: np.ndarray) -> str | None:
    if not run.ordered or fitted.sum() < FEWEST_FOR_A_CURVE:
        return "There are too few QC injections of known order to measure the drift."
    if data.correction is not None and data.correction.method in FROM_SAMPLES:
        return "The correction was fitted to the study samples, not to QC injections."
    if not outcome_columns(data, run).size:
        return "No class has enough samples."
    qc = pd.Series(fitted)
    before, total = qc.groupby(run.batch).cumsum(), qc.groupby(run.batch).transform("sum")
    between = ((before > 0) & (before < total) & run.placed)[run.is_sample]
    if between.mean() < _COVERED:
        return f"{1 - between.mean():.0%} of the samples do not lie between two QC injections."
    if qc.cumsum()[run.is_sample].value_counts(normalize=True).max() > _LONGEST_STRETCH:
        return "The QC injections are too far apart to follow the drift."
    return None


@dataclass(frozen=True, kw_only=True, eq=False)
class _Comparison:
    """Study samples, each less the line between the QCs on either side of it."""

    logs: np.ndarray
    outcomes: np.ndarray
    batch: np.ndarray
    units: np.ndarray
    place: np.ndarray  # in the batch, from 0 to 1
    weights: sparse.csr_array  # samples by QCs
    qc_variance: np.ndarray
    qc_degrees: np.ndarray

    @classmethod
    def of(cls, data: Dataset, run: Injections, fitted: np.ndarray) -> "_Comparison":
        beside = run
        if data.correction is not None:
            controls = data.correction.fitted_controls.reindex(data.controls.index)
            beside = injections_of(replace(data, controls=controls), run.scale)
        qc_batch, samples = run.batch[fitted], run.is_sample
        qc = pd.DataFrame(beside.logs[fitted]).groupby(qc_batch)
        filled = (qc.ffill().fillna(qc.bfill()) + qc.bfill().fillna(qc.ffill())).to_numpy() / 2
        weights, placed = _interpolation(run, fitted)
        logs = np.where(placed[:, None], run.logs[samples] - weights @ filled, np.nan)
        # Held-out QCs, so the error of following the drift between two QCs is counted too.
        noise = within(run.logs[fitted], qc_batch)
        measured = np.sum(~np.isnan(noise), axis=0)
        degrees = np.where(2 * measured >= len(noise), measured - len(set(qc_batch)), np.nan)
        order = pd.Series(run.order[samples]).groupby(run.batch[samples])
        return cls(
            logs=logs,
            outcomes=outcome_columns(data, run),
            batch=run.batch[samples],
            units=repeats(data, run),
            place=order.rank(pct=True).to_numpy(),
            weights=weights,
            qc_variance=np.nansum(noise**2, axis=0) / degrees * len(noise) / measured,
            qc_degrees=degrees,
        )

    @cached_property
    def _centred(self) -> np.ndarray:
        return np.nan_to_num(within(self.logs, self.batch))

    def contrast(self, column: np.ndarray) -> np.ndarray:
        return where_measured(column, self.logs, self.batch)

    def beyond_outcome(self, values: np.ndarray) -> np.ndarray:
        done: list[np.ndarray] = []
        for column in self.outcomes.T:
            contrast = self.contrast(column)
            for earlier in done:
                contrast = without(contrast, earlier)
            done.append(np.where(np.square(contrast).sum(axis=0) > 1e-12, contrast, 0))
            values = without(values, done[-1])
        return values

    @cached_property
    def _sample_noise(self) -> tuple[np.ndarray, np.ndarray]:
        spent = len(set(self.batch)) + self.outcomes.shape[1]
        measured = np.sum(~np.isnan(self.logs), axis=0)
        squares = np.square(self.beyond_outcome(self._centred)).sum(axis=0)
        return squares / (measured - spent), np.minimum(measured, self.units.max() + 1) - spent

    def measured(self, contrast: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A contrast's value, its variance and Welch's degrees of freedom."""
        variance, degrees = self._sample_noise
        own = variance * repeated_squares(contrast, self.units)
        of_qcs = self.qc_variance * np.square(self.weights.T @ contrast).sum(axis=0)
        welch = (own + of_qcs) ** 2 / (own**2 / degrees + of_qcs**2 / self.qc_degrees)
        usable = (degrees > 1) & (self.qc_degrees > 1)
        return (
            np.sum(contrast * self._centred, axis=0),
            own + of_qcs,
            np.where(usable, welch, np.nan),
        )


def _interpolation(run: Injections, fitted: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """The weights of the two QCs around each sample, and a mask of the samples that have two."""
    qcs, samples = np.flatnonzero(fitted), np.flatnonzero(run.is_sample)
    after = np.clip(np.searchsorted(qcs, samples), 1, len(qcs) - 1)
    first, last = qcs[after - 1], qcs[after]
    placed = (first < samples) & (samples < last) & run.placed[samples]
    placed &= (run.batch[first] == run.batch[samples]) & (run.batch[last] == run.batch[samples])
    share = (run.order[samples] - run.order[first]) / (run.order[last] - run.order[first])
    share = np.where(placed & np.isfinite(share), share, 0.5)
    where = np.tile(np.arange(len(samples)), 2), np.concatenate([after - 1, after])
    shape = len(samples), len(qcs)
    return sparse.csr_array((np.concatenate([1 - share, share]), where), shape), placed


def _tested(data: Dataset, comparison: _Comparison) -> BeyondDrift:
    place = comparison.contrast(comparison.place)
    trend = comparison.beyond_outcome(place)
    value, variance, degrees = comparison.measured(trend)
    squared = np.where(np.isnan(degrees), np.nan, value**2 / variance)
    if np.isnan(squared).all():
        return _unanswerable("No feature is measured often enough in samples and QC injections.")
    drifting = np.sum(q_values(stats.f.sf(squared, 1, degrees)) <= _STILL_DRIFTING)
    if drifting:
        where = counted(int(drifting), "feature")
        return _unanswerable(f"The samples drift in a way that the QCs do not, in {where}.")
    # The squared slope that the QCs may have missed: that of the features at large, or of this one.
    excess = np.fmax(max(np.nanmean(squared) - 1, 0), squared - 4)
    missed = excess * variance / np.square(trend).sum(axis=0) ** 2
    p_values = []
    for column in comparison.outcomes.T:
        contrast = comparison.contrast(column)
        value, variance, degrees = comparison.measured(contrast)
        variance += missed * np.sum(contrast * place, axis=0) ** 2
        p_values.append(stats.f.sf(value**2 / variance, 1, degrees))
    smallest = np.minimum(np.fmin.reduce(p_values) * len(p_values), 1)
    if np.isnan(smallest).all():
        return _unanswerable("The outcome does not vary within any batch.")
    features = pd.DataFrame(
        {"feature": data.x.columns, "p_value": smallest, "q_value": q_values(smallest)}
    )
    reason = (
        f"{comparison.weights.shape[1]} QC injections follow the drift, and the samples show none "
        "beyond it. A difference counts only if it exceeds the error of following it."
    )
    return BeyondDrift(True, reason, float(features["q_value"].min()), features)
