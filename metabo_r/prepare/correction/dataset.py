"""`correct_dataset`, and the corrections that analyses and predictions make by themselves."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, check_choice, listing
from metabo_r.core.medians import column_medians
from metabo_r.core.results import table, text_column
from metabo_r.core.runtime import single_threaded_blas
from metabo_r.data.correction import FROM_SAMPLES, Correction
from metabo_r.data.dataset import Dataset
from metabo_r.prepare.correction import choice as choose
from metabo_r.prepare.correction.choice import Choice
from metabo_r.prepare.correction.injections import (
    Injections,
    allowing_gaps,
    injections_of,
    stacked_values,
)
from metabo_r.prepare.correction.methods import Methods, Offsets
from metabo_r.prepare.correction.screening import FEWEST_FOR_A_CURVE, screen_qcs
from metabo_r.prepare.correction.wording import described

Method = Literal["auto", "qc", "spline", "correlated", "batch", "trend"]
METHODS = ("auto", "qc", "spline", "correlated", "batch", "trend")
_ERASED, _UNEVEN = 0.9, 0.1  # shares of a class difference, beyond what chance gives


def correct_dataset(data: Dataset, *, method: Method = "auto") -> Dataset:
    """Remove drift and batch effects. The corrected values never depend on the classes.

    Missing values and zeros stay as they are. QC injections that condition the instrument or are
    outlying are not fitted. Before a batch's first QC and after its last, the curve stays level.

    Parameters
    ----------
    method
        ``"qc"`` fits each feature's level and drift to the QC injections of each batch, as
        smoothly as they call for. ``"spline"`` is the usual cubic smoothing spline through them.
        ``"correlated"`` adds to ``"qc"`` what the other features of an injection tell of its
        technical error, as SERRF does. ``"batch"`` centres each batch on its study samples, and
        ``"trend"`` also removes their trend along the run; these two need no QCs. ``"auto"`` picks
        by the error in held-out QCs, and leaves alone the features that it would make worse.

    Returns
    -------
    Dataset
        On the scale of the input. Its ``correction`` records what was done to each feature. Each
        QC in ``controls`` was corrected by a fit that left it out, so their RSDs are honest.
    """
    check_choice("method", method, METHODS)
    run = injections_of(data)
    if data.correction is not None and data.correction.method != "none":
        raise InputError("The data is corrected already. Correct the data set as it was read.")
    with allowing_gaps(), single_threaded_blas():
        methods = Methods(run, screen_qcs(run))
        if method != "auto":
            _check_possible(methods, method)
        choice = choose.best(methods) if method == "auto" else choose.as_asked(methods, method)
        notes = _erasure_notes(data, run, choice.method) if choice.method in FROM_SAMPLES else []
        corrected = _applied(data, methods, choice, picked=method == "auto")
    return replace(corrected, notes=(*data.notes, *notes))


def correct_by_qcs(data: Dataset) -> Dataset:
    """The correction that is safe before any split; ``data`` itself unless QCs show that it helps.

    Each offset is a function of the QC injections, the batch and the order, and of nothing else.
    """
    run = injections_of(data)
    if data.correction is not None or run.is_qc.sum() < FEWEST_FOR_A_CURVE:
        return data
    with allowing_gaps(), single_threaded_blas():
        methods = Methods(run, screen_qcs(run))
        choice = choose.from_qcs_alone(methods)
        return data if choice.method == "none" else _applied(data, methods, choice, picked=True)


def _check_possible(methods: Methods, method: str) -> None:
    run, fitted = methods.run, int(methods.screen.fitted.sum())
    if method not in FROM_SAMPLES and not choose.has_qcs(methods):
        unplaced = np.sum(methods.screen.use == "unplaced")
        raise InputError(
            f"method={method!r} needs {FEWEST_FOR_A_CURVE} QC injections or more, and the data has "
            f"{fitted} that can be used"
            + (f" ({unplaced} more have no batch or order)" if unplaced else "")
            + ". Use method='batch', which needs none."
        )
    if method in ("spline", "trend") and not run.ordered:
        raise InputError(f"method={method!r} needs the injection order. Name its column in order=.")
    if method == "batch" and len(run.batches) < 2:
        raise InputError("method='batch' needs two batches or more. Name their column in batch=.")
    if method == "qc" and not run.ordered and len(run.batches) < 2:
        raise InputError("method='qc' needs batches or the injection order. Give batch= or order=.")
    if method == "correlated" and not choose.can_find_patterns(methods):
        raise InputError(
            "method='correlated' needs 10 QC injections, 10 samples and 20 features, and the data "
            f"has {fitted}, {run.is_sample.sum()} and {run.logs.shape[1]}. Use method='qc'."
        )


def _erasure_notes(data: Dataset, run: Injections, method: str) -> list[str]:
    """Offsets fitted to study samples take with them whatever of the classes follows the design."""
    if data.y is None or len(data.classes) < 2:
        return []
    labels = data.y.to_numpy()[run.rows[run.is_sample]]
    design = pd.get_dummies(run.batch[run.is_sample]).to_numpy(dtype=float)
    if method == "trend":
        design = np.hstack([design, design * run.time(run.is_sample)[run.is_sample, None]])
    members = pd.get_dummies(labels).astype(float)
    members = members.loc[:, members.sum() >= FEWEST_FOR_A_CURVE]
    members -= members.mean()
    solution, _, rank, _ = np.linalg.lstsq(design, members.to_numpy())
    lost = np.square(design @ solution).sum(axis=0) / np.square(members).sum()
    chance, what = (rank - 1) / (len(labels) - 1), "batch" if method == "batch" else "run order"
    # A line takes three quarters of a step, so that is what classes in two blocks lose.
    if len(erased := lost.index[lost > (_ERASED if method == "batch" else 0.7) + chance / 10]):
        raise InputError(
            f"Class and {what} cannot be separated for {listing(erased)}, so a correction fitted "
            "to the study samples would erase the class difference. Only QC injections can tell "
            "the two apart: use method='qc' if the study has them."
        )
    if not lost.max() > 2 * chance + _UNEVEN:
        return []
    return [
        f"Classes are uneven over {what}. The correction keeps their difference at a given {what}, "
        f"which analyses here use; a comparison that ignores {what} would lose about "
        f"{lost.max():.0%} of it."
    ]


def _mixed(methods: Methods, choice: Choice) -> Offsets:
    run = methods.run
    mixed = Offsets(np.zeros(run.logs.shape), np.zeros(run.logs[run.is_qc].shape))
    for method in set(choice.per_feature) - {"none"}:
        own, offsets = choice.per_feature == method, methods.offsets(method)
        mixed.fitted[:, own], mixed.held_out[:, own] = (
            offsets.fitted[:, own],
            offsets.held_out[:, own],
        )
    return mixed


def _applied(data: Dataset, methods: Methods, choice: Choice, *, picked: bool) -> Dataset:
    run, scale, samples = methods.run, methods.run.scale, len(data.x)
    offsets, held_out, _ = _mixed(methods, choice)
    values = stacked_values(data)
    fitted = scale.lowered(values, run.stacked(offsets))
    qc_level = np.nanmean((methods.screen.logs - offsets)[methods.screen.fitted], axis=0)
    offsets[run.is_qc] = held_out
    honest = scale.lowered(values[samples:], run.stacked(offsets)[samples:])
    logs = run.logs - offsets
    features = pd.DataFrame(
        {
            "feature": text_column(data.x.columns),
            "method": text_column(choice.per_feature),
            "rsd_before": scale.rsd(run.logs[run.is_qc]),
            "rsd_after": scale.rsd(logs[run.is_qc]),
            "qc_level": scale.values(qc_level),
            "sample_level": scale.values(column_medians(logs[run.is_sample])),
        }
    )
    injections = pd.DataFrame(
        {
            "injection": text_column(run.names),
            "kind": text_column(run.kind),
            "use": text_column(methods.screen.use),
            "signal_before": scale.folds(run.signal()),
        }
    )
    errors = [(name, column_medians(error)) for name, error in choice.errors.items()]

    def like(frame: pd.DataFrame, content: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(content, frame.index, data.x.columns)

    correction = Correction(
        method=choice.method,
        description=described(methods, choice, features, picked),
        features=features,
        injections=injections,
        candidates=table(errors, method=str, qc_error=float),
        fitted_controls=like(data.controls, fitted[samples:]),
        measured=data.x,
    )
    x, controls = like(data.x, fitted[:samples]), like(data.controls, honest)
    return replace(data, x=x, controls=controls, correction=correction)
