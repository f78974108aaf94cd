"""The quality of each feature."""

import numpy as np
import pandas as pd
from scipy import stats

from metabo_r.core.discoveries import q_values
from metabo_r.core.medians import column_medians
from metabo_r.core.results import text_column
from metabo_r.data.correction import FROM_SAMPLES
from metabo_r.data.dataset import Dataset
from metabo_r.prepare.correction.choice import batch_effects
from metabo_r.prepare.correction.injections import (
    FEWEST_QCS,
    Injections,
    robust_deviation,
)
from metabo_r.prepare.correction.screening import FEWEST_FOR_A_CURVE
from metabo_r.stats.quality.contrasts import where_measured, within, without

_FEWEST_FOR_A_BEND = 8


def witness(data: Dataset, run: Injections) -> str:
    """Which injections show drift and batch effects: ``"qc"`` or ``"sample"``.

    Those that a correction was fitted to would show none, whether it worked or not.
    """
    method = "none" if data.correction is None else data.correction.method
    qcs = run.is_qc & run.placed
    order_lost = not run.ordered and data.order is not None
    enough = qcs.sum() >= max(FEWEST_FOR_A_CURVE, FEWEST_QCS * len(run.batches))
    return "qc" if enough and not order_lost and method in ("none", *FROM_SAMPLES) else "sample"


def feature_table(data: Dataset, run: Injections, fitted: np.ndarray) -> pd.DataFrame:
    scale, qc, samples = run.scale, run.logs[run.is_qc], run.logs[run.is_sample]
    usual = column_medians(samples)
    # With logs of an unknown base, spreads can still be compared with one another.
    qc_values, sample_values, blanks = (
        scale.folds(logs - usual) if scale.known else logs
        for logs in (qc, samples, run.logs[run.kind == "blank"])
    )
    enough = np.where(np.sum(~np.isnan(qc), axis=0) >= FEWEST_QCS, 1, np.nan)
    folds = scale.folds(qc - column_medians(qc))
    blank_ratio = np.nanmean(sample_values, axis=0) / np.nan_to_num(blanks).mean(axis=0)
    logs, batch, order = _witnesses(data, run)
    drift, drift_p = _drift(logs, batch, order)
    batch_effect, batch_p = batch_effects(logs, batch)
    before = np.nan
    if data.correction is not None:
        recorded = data.correction.features.set_index("feature")["rsd_before"]
        before = recorded.reindex(data.x.columns).to_numpy()
    return pd.DataFrame(
        {
            "feature": text_column(data.x.columns),
            "rsd": scale.rsd(qc),
            "robust_rsd": enough * robust_deviation(folds) / column_medians(folds),
            "screened_rsd": scale.rsd(run.logs[fitted]),
            "rsd_before": before,
            "d_ratio": enough * _deviation(qc_values) / _deviation(sample_values),
            "robust_d_ratio": enough
            * robust_deviation(qc_values)
            / robust_deviation(sample_values),
            "blank_ratio": blank_ratio if scale.known else np.nan,
            "detection_rate": np.mean(~np.isnan(samples), axis=0),
            "qc_detection_rate": np.mean(~np.isnan(qc), axis=0),
            "drift": drift,
            "drift_q_value": q_values(drift_p),
            "batch_effect": batch_effect,
            "batch_q_value": q_values(batch_p),
        }
    )


def _deviation(values: np.ndarray) -> np.ndarray:
    return np.nanstd(values, axis=0, ddof=1)


def _witnesses(data: Dataset, run: Injections) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their logs, batch and order. Study samples lose their class means first."""
    if witness(data, run) == "qc":
        rows = run.is_qc & run.placed
        return run.logs[rows], run.batch[rows], run.order[rows]
    logs = run.logs[run.is_sample]
    if data.y is not None and 0 < len(data.classes) <= len(logs) / FEWEST_FOR_A_CURVE:
        logs = within(logs, data.y.to_numpy()[run.rows[run.is_sample]])
    return logs, run.batch[run.is_sample], run.order[run.is_sample]


def _drift(logs: np.ndarray, batch: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of the variance within batches that follows the order, and its p-value.

    Each batch gets its own line, or with enough values its own parabola.
    """
    explained, total, terms, degrees = np.zeros((4, logs.shape[1]))
    for code in np.unique(batch[~np.isnan(order)]):
        rows = (batch == code) & ~np.isnan(order)
        own, group = logs[rows], batch[rows]
        measured = np.sum(~np.isnan(own), axis=0)
        place = order[rows] - order[rows].mean()
        values = np.nan_to_num(within(own, group)) * (measured >= FEWEST_QCS)
        line = where_measured(place, own, group) * (measured >= FEWEST_QCS)
        bend = without(where_measured(place**2, own, group), line) * (
            measured >= _FEWEST_FOR_A_BEND
        )
        total += np.square(values).sum(axis=0)
        explained += np.square(values - without(without(values, line), bend)).sum(axis=0)
        terms += line.any(axis=0) * (1 + (measured >= _FEWEST_FOR_A_BEND))
        degrees += (measured - 1) * (measured >= FEWEST_QCS)
    share = np.where((terms > 0) & (total > 1e-20), explained / total, np.nan)
    return share, stats.beta.sf(share, terms / 2, (degrees - terms) / 2)
