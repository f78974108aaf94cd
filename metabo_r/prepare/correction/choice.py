"""Which correction each feature gets, judged on QC injections that the fit left out."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from metabo_r.core.discoveries import q_values
from metabo_r.core.medians import column_medians
from metabo_r.core.results import FALSE_DISCOVERY_RATE
from metabo_r.data.correction import FROM_SAMPLES
from metabo_r.prepare.correction.factors import FEATURES_A_PATTERN
from metabo_r.prepare.correction.injections import FEWEST_QCS
from metabo_r.prepare.correction.methods import Methods
from metabo_r.prepare.correction.screening import FEWEST_FOR_A_CURVE

_GAIN = 0.95  # of the held-out error; a smaller gain is not worth a change
_EVIDENCE = 5.0  # a log likelihood ratio, over all features
_FEWEST_FOR_PATTERNS = 10  # QCs, and study samples


class Choice(NamedTuple):
    method: str
    per_feature: np.ndarray  # a method or "none"
    errors: dict[str, np.ndarray]  # per feature, of each method tried


def held_out_error(methods: Methods, method: str) -> np.ndarray:
    """Each feature's spread over the trusted QCs."""
    run = methods.run
    logs = methods.screen.logs[run.is_qc]
    if method != "none":
        logs = logs - methods.offsets(method).held_out
    if run.scale.known:
        return run.scale.rsd(logs)
    enough = np.sum(~np.isnan(logs), axis=0) >= FEWEST_QCS
    return np.where(enough, np.nanstd(logs, axis=0, ddof=1), np.nan)


def has_qcs(methods: Methods) -> bool:
    return bool(methods.screen.fitted.sum() >= FEWEST_FOR_A_CURVE)


def can_find_patterns(methods: Methods) -> bool:
    rows = min(methods.screen.fitted.sum(), methods.run.is_sample.sum())
    return bool(rows >= _FEWEST_FOR_PATTERNS and methods.run.logs.shape[1] >= FEATURES_A_PATTERN)


def as_asked(methods: Methods, method: str) -> Choice:
    errors = {name: held_out_error(methods, name) for name in ("none", method)}
    changed = methods.offsets(method).fitted.any(axis=0)
    return Choice(method, np.where(changed, method, "none").astype(object), errors)


def from_qcs_alone(methods: Methods) -> Choice:
    """QC curves for the features that they help. No study sample has a say."""
    errors = {"none": held_out_error(methods, "none")}
    per_feature = np.full(len(errors["none"]), "none", dtype=object)
    if has_qcs(methods):
        errors["qc"] = held_out_error(methods, "qc")
        gain = np.log(errors["none"] / errors["qc"]) * (_qc_counts(methods) - 1)
        if np.nansum(np.clip(gain, -100, 100)) > _EVIDENCE:
            per_feature[errors["qc"] < _GAIN * errors["none"]] = "qc"
    return Choice("qc" if (per_feature == "qc").any() else "none", per_feature, errors)


def best(methods: Methods) -> Choice:
    """Start from the QC curves, and let study samples have a say only where that gains."""
    choice = from_qcs_alone(methods)
    if not _rich_in_qcs(methods):
        return _with_samples(methods, choice)
    if not (can_find_patterns(methods) and methods.offsets("correlated").removed):
        return choice
    error = held_out_error(methods, "correlated")
    errors, so_far = choice.errors | {"correlated": error}, _error_of(choice)
    if not column_medians(error / so_far) < _GAIN:
        return choice._replace(errors=errors)
    gains = error < np.fmin(errors["none"], so_far / _GAIN)
    return Choice("correlated", np.where(gains, "correlated", choice.per_feature), errors)


def _with_samples(methods: Methods, choice: Choice) -> Choice:
    """Few QCs cannot carry a correction, but they can still veto one."""
    run, errors = methods.run, dict(choice.errors)
    differs = _differs_by_batch(methods)
    if not has_qcs(methods):
        method, wanted = "batch", differs
    else:
        for name in FROM_SAMPLES[: 1 + run.ordered]:
            errors[name] = held_out_error(methods, name)
        so_far = _error_of(choice)
        relative = {
            name: np.nanmean(np.log(errors[name] / so_far)[so_far > 0])
            for name in FROM_SAMPLES
            if name in errors
        }
        method = min(relative, key=relative.__getitem__)
        if not relative[method] < 0:
            return choice._replace(errors=errors)
        by_luck = np.exp(2 / np.sqrt(2 * np.maximum(_qc_counts(methods) - 1, 1)))
        # A curve through few QCs can fit them by luck too, so it must win by more.
        worse = errors[method] > by_luck * np.fmin(errors["none"], by_luck * so_far)
        wanted = ~worse & (differs | (method == "trend"))
    wanted = wanted & methods.offsets(method).fitted.any(axis=0)
    per_feature = np.where(wanted, method, choice.per_feature)
    return Choice(method if wanted.any() else choice.method, per_feature, errors)


def _rich_in_qcs(methods: Methods) -> bool:
    """Whether nearly every study sample is in a batch with QCs, and most with enough of them."""
    run = methods.run
    counts = np.bincount(run.batch[methods.screen.fitted], minlength=len(run.batches))
    beside = np.where(run.batch >= 0, counts[run.batch], 0)[run.is_sample]
    return bool(np.median(beside) >= FEWEST_FOR_A_CURVE and np.mean(beside == 0) < 0.05)


def _differs_by_batch(methods: Methods) -> np.ndarray:
    """Mask of the features to centre: all if batch effects are the rule, else the clear ones."""
    run = methods.run
    p_values = batch_effects(run.logs[run.is_sample], run.batch[run.is_sample])[1]
    if column_medians(p_values) < 0.25:
        return np.ones(len(p_values), dtype=bool)
    return q_values(np.nan_to_num(p_values, nan=1)) <= FALSE_DISCOVERY_RATE


def batch_effects(logs: np.ndarray, batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of each column's variance that lies between batches, and the ANOVA's p-value."""
    values = pd.DataFrame(logs)
    groups = values.groupby(batch)
    counts = groups.count().to_numpy()
    between = np.nansum(counts * (groups.mean() - values.mean()).to_numpy() ** 2, axis=0)
    total = (values.var(ddof=0) * values.count()).to_numpy()
    levels, rows = np.count_nonzero(counts, axis=0), counts.sum(axis=0)
    share = np.where((levels > 1) & (rows > levels) & (total > 0), between / total, np.nan)
    return share, stats.beta.sf(share, (levels - 1) / 2, (rows - levels) / 2)


def _qc_counts(methods: Methods) -> np.ndarray:
    return np.sum(~np.isnan(methods.screen.logs[methods.run.is_qc]), axis=0)


def _error_of(choice: Choice) -> np.ndarray:
    return np.where(choice.per_feature == "qc", choice.errors.get("qc", 0), choice.errors["none"])
