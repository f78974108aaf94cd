"""Fits PLS to all samples to describe it, and to training parts to judge it."""

from typing import Literal

import numpy as np
import pandas as pd
from scipy.linalg import orthogonal_procrustes

from metabo_r.core.errors import InputError, check_count, counted, in_words
from metabo_r.core.results import text_column
from metabo_r.core.runtime import Progress, Run, single_threaded_blas
from metabo_r.data.dataset import Dataset
from metabo_r.data.resampling import permutation_p_value
from metabo_r.evaluate.cross_fit import Predictions, cross_fit_each
from metabo_r.models.pls import Components, fit_components
from metabo_r.prepare.preparation import PreparationLike
from metabo_r.prepare.study import Study
from metabo_r.stats.review import open_reviewed
from metabo_r.workflows.pls.result import PLSResult
from metabo_r.workflows.pls.training import (
    INNER_FOLDS,
    PLOTTED,
    Adjusted,
    TrainedPLS,
    design_matrix,
    plotted_components,
    train_pls,
)

_MOST_CHOSEN = 8  # components, or as many as there are classes
_MOST_CLASSES = 20
_MOST_PERMUTATIONS = 9_999


def fit_pls(
    data: Dataset,
    *,
    components: int | None = None,
    orthogonal: int | Literal["auto"] = 0,
    splits: int = 7,
    repeats: int = 3,
    permutations: int = 199,
    preparation: PreparationLike = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> PLSResult:
    """Fit PLS to a numeric target or PLS-DA to classes, or their orthogonal forms.

    Batch, injection order and covariates are taken out of the features and the target first, so
    every figure is of what lies beyond them. Q² and the plotted scores come from samples that the
    model did not see, with each subject kept on one side.

    Parameters
    ----------
    data
        A data set with 2 to 20 classes, or a numeric target.
    components
        Predictive components. By default each training part chooses for itself.
    orthogonal
        Orthogonal components, for OPLS or OPLS-DA of two classes; ``"auto"`` chooses one or more.
    splits, repeats
        Folds of the cross-validation, and how often it is repeated.
    permutations
        Shuffles of the target for the test of Q²; 0 leaves the test out.
    preparation
        A `Preparation`, or a dict of its fields, such as ``{"scale": "pareto"}``.
    seed, jobs, progress
        The seed fixes the result for any number of jobs (threads; by default all cores).

    Returns
    -------
    PLSResult
        ``q2`` with its ``p_value`` and the shuffles' ``null_q2``; the training fit ``r2x`` and
        ``r2y``, by component in ``explained``; the ``method`` and its numbers of ``components`` and
        ``orthogonal`` components. ``scores`` has each ``sample``, its ``target``, its held-out
        ``score_1`` and ``score_2`` (in OPLS, the first orthogonal one), and its training scores
        ``fitted_1`` and on. ``features``, by falling ``vip``, has the first component's
        ``loading`` and ``weight``, the S-plot's ``covariance`` and ``correlation``, the loadings of
        later components from ``loading_2``, and why a feature was ``dropped``.
    """
    run = Run(seed, jobs, progress)
    splits, repeats = check_count("splits", splits, 2), check_count("repeats", repeats, 1, 100)
    permutations = check_count("permutations", permutations, 0, _MOST_PERMUTATIONS)
    study = open_reviewed(data, preparation=preparation)
    design = study.design
    if study.review.inseparable:  # no other labelling fits the design
        permutations = 0
    folds = [
        split for round_ in range(repeats) for split in design.folds(splits, run.rng("PLS", round_))
    ]
    matrix = design_matrix(design, len(study.batches))
    room = min(len(train) for train, _ in folds) - np.linalg.matrix_rank(matrix)
    counts = _counts(study, components, orthogonal, int(room))
    opls = orthogonal != 0
    y = _targets(study, permutations, run)
    place = np.argsort(study.rows)

    def procedure(part: Study, number: int) -> TrainedPLS:
        own = place[np.searchsorted(study.rows[place], part.rows)]
        return train_pls(part, y[..., own], counts, opls, run, number)

    [held_out] = cross_fit_each(
        [procedure], study, folds, run, "Cross-validating PLS", keep=TrainedPLS.answered
    )
    with single_threaded_blas():
        count = counts[0]
        if len(counts) > 1:
            count = train_pls(study, y[:1], counts, opls, run, len(folds)).count
        adjusted = Adjusted.of(study.blind_preparation.scaled(study.x), y[:1], matrix)
        model = fit_components(adjusted.x, adjusted.y[0], count, opls)
        plotted = plotted_components(adjusted, count, opls)
        q2, scores = _held_out(held_out, y, matrix, plotted)
        fitted = adjusted.x @ plotted.rotations.T
        features = _feature_table(study, model, adjusted.x, fitted[:, 0])

    method = ("OPLS" if opls else "PLS") + ("" if design.outcome.numeric else "-DA")
    adjusted_for = (
        *(["batch"] if design.batch.any() else []),
        *(design.terms.names if design.terms else ()),
    )
    p_value = permutation_p_value(np.sum(q2[1:] >= q2[0] - 1e-9), permutations)
    shared = study.result_fields(
        run.seed,
        steps=_steps(method, counts, adjusted_for, len(folds) // repeats, repeats, permutations),
        components=components,
        orthogonal=orthogonal,
        splits=len(folds) // repeats,
        repeats=repeats,
        permutations=permutations,
    )
    # The design is regressed out here, where the other workflows weigh samples.
    shared["steps"] = tuple(step for step in shared["steps"] if "overlap weights" not in step)
    assert study.data.y is not None
    return PLSResult(
        method=method,
        target=str(study.data.y.name or "the target"),
        components=1 if opls else count,
        orthogonal=count - 1 if opls else 0,
        r2x=float(model.r2x.sum()),
        r2y=float(model.r2y.sum()),
        q2=float(q2[0]),
        p_value=max(float(p_value), study.review.drift_p_value) if permutations else None,
        null_q2=q2[1:],
        scores=_score_table(study, scores, fitted),
        features=features,
        explained=pd.DataFrame(
            {
                "component": np.arange(1, count + 1),
                "orthogonal": (np.arange(count) > 0) & opls,
                "r2x": model.r2x,
                "r2y": model.r2y,
            }
        ),
        adjusted_for=adjusted_for,
        **shared,
    )


def _counts(study: Study, components: object, orthogonal: object, room: int) -> range:
    """The numbers of components, orthogonal ones included, that may be chosen."""
    classes = study.design.n_classes
    most = min(room, len(study.blind_preparation.kept))
    if classes > _MOST_CLASSES:
        raise InputError(f"fit_pls takes up to {_MOST_CLASSES} classes, got {classes}.")
    if orthogonal != "auto":
        orthogonal = check_count("orthogonal, unless it is 'auto',", orthogonal, 0)
    wanted = None if components is None else check_count("components", components)
    if orthogonal and classes > 2:
        raise InputError(
            f"OPLS-DA compares two classes, but the data has {classes}. Use orthogonal=0, or read "
            "it with classes= to pick two."
        )
    if orthogonal and wanted not in (None, 1):
        raise InputError(f"OPLS has one predictive component, so components cannot be {wanted}.")
    if isinstance(orthogonal, int) and orthogonal:
        wanted = 1 + orthogonal
    elif orthogonal:
        wanted = None
    fewest = wanted or (2 if orthogonal else 1)
    if fewest > most:
        raise InputError(
            f"The training samples and features allow {counted(max(most, 0), 'component')}, but "
            f"the model needs {fewest}."
        )
    return range(fewest, (wanted or min(most, max(_MOST_CHOSEN, classes))) + 1)


def _targets(study: Study, permutations: int, run: Run) -> np.ndarray:
    """The real outcome and its shuffles, by outcome columns of unit variance, by samples."""
    design, outcomes = study.design, study.design.y[None]
    if permutations:
        outcomes = np.vstack([outcomes, design.permutations(permutations, run.rng("PLS shuffles"))])
    targets = design.outcome.targets(outcomes).mT
    targets = targets[:, 1:] if design.n_classes == 2 else targets
    return (targets - targets[0].mean(axis=1)[:, None]) / targets[0].std(axis=1)[:, None]


def _held_out(
    held_out: Predictions[TrainedPLS], y: np.ndarray, matrix: np.ndarray, plotted: Components
) -> tuple[np.ndarray, np.ndarray]:
    """Q² of each problem, against the design's own prediction; and the real outcome's scores."""
    cell = held_out.study.design.cell
    weights = 1 / np.bincount(cell)[cell]  # repeated measurements count once
    errors, total = np.zeros((2, len(y)))
    scores, times = np.zeros((len(cell), PLOTTED)), np.zeros((len(cell), 1))
    for (_, test), fit, answers in zip(
        held_out.splits, held_out.fits, held_out.answers, strict=True
    ):
        answers = answers - matrix[test] @ fit.design_slopes
        wanted = y[..., test] - fit.y_slopes @ matrix[test].T
        predicted = answers[:, :-PLOTTED].T.reshape(wanted.shape)
        errors += np.sum((wanted - predicted) ** 2, axis=1) @ weights[test]
        total += np.sum(wanted**2, axis=1) @ weights[test]
        own = answers[:, -PLOTTED:]
        if y.shape[1] > 1:  # with several classes, each part finds the same plane at its own angle
            own = own @ orthogonal_procrustes(fit.y_loadings.T, plotted.y_loadings[:PLOTTED].T)[0]
        scores[test] += own
        times[test] += 1
    if total[0] < 1e-12 * len(cell):
        raise InputError(
            "The target cannot be separated from the design: batch, order and covariates predict "
            "it exactly, so nothing is left for the features to explain."
        )
    return 1 - errors / total, scores / times


def _score_table(study: Study, held_out: np.ndarray, fitted: np.ndarray) -> pd.DataFrame:
    assert study.data.y is not None
    table = pd.DataFrame(
        {"sample": text_column(study.samples), "target": study.data.y.to_numpy()[study.rows]}
        | {f"score_{k}": column for k, column in enumerate(held_out.T, start=1)}
        | {f"fitted_{k}": column for k, column in enumerate(fitted.T, start=1)}
    )
    return table.iloc[np.argsort(study.rows)].reset_index(drop=True)


def _feature_table(
    study: Study, model: Components, x: np.ndarray, score: np.ndarray
) -> pd.DataFrame:
    lengths, fitted = np.linalg.norm(x, axis=0) * np.linalg.norm(score), study.blind_preparation
    figures = {
        "vip": model.vip(),
        "loading": model.loadings[0],
        "weight": model.weights[0],
        # Unscaled, or at unit variance the S-plot would be a straight line.
        "covariance": score @ x * fitted.spread / (len(x) - 1),
        "correlation": score @ x / np.where(lengths > 0, lengths, np.inf),
    } | {f"loading_{k}": row for k, row in enumerate(model.loadings[1:], start=2)}
    table = pd.DataFrame(figures, index=fitted.kept).reindex(range(len(study.features)))
    table.insert(0, "feature", text_column(study.features))
    table["dropped"] = text_column(study.dropped).where(table["vip"].isna())
    order = np.argsort(-table["vip"].round(10).to_numpy(), kind="stable")
    return table.iloc[order].reset_index(drop=True)


def _steps(
    method: str,
    counts: range,
    adjusted_for: tuple[str, ...],
    splits: int,
    repeats: int,
    permutations: int,
) -> list[str]:
    steps = []
    if adjusted_for:
        steps.append(
            f"The effects of {in_words(adjusted_for)} were regressed out of the features and the "
            "target, within each training part."
        )
    size = f"had {counted(counts[0], 'component')}"
    if len(counts) > 1:
        size = (
            f"took the fewest of {counts[0]} to {counts[-1]} components whose Q² in up to "
            f"{INNER_FOLDS} inner folds was within 0.01 of the best, anew in each training part"
        )
    if method.startswith("O"):
        size += ": one predictive, and the rest orthogonal"
    steps += [
        f"The {method} model {size}.",
        f"Q² and the plotted scores come from {counted(repeats, 'round')} of {splits}-fold "
        "cross-validation; R²X, R²Y, loadings and VIP from the fit to all samples.",
    ]
    if permutations:
        steps.append(f"Q² was tested by repeating all this on {permutations:,} permutations.")
    return steps
