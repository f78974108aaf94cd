"""How well covariates alone predict the class, and what the metabolites add to them."""

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM

from metabo_r.core.results import SIGNIFICANCE, table
from metabo_r.core.runtime import Run, checkpoint, single_threaded_blas
from metabo_r.data.grouping import cell_means, less_group_means
from metabo_r.data.resampling import Design
from metabo_r.evaluate.scoring import (
    balanced_score,
    effective_subjects,
    refit_inflation,
    score_interval,
)
from metabo_r.prepare.study import Study

_COLUMNS = {"model": str, "covariates": str} | dict.fromkeys(
    ("score", "low", "high", "p_value"), float
)
_FOLDS = 8
_MOST_LEVELS = 20  # of one text covariate; rarer ones are pooled
_PRIOR_SUBJECTS = 2.0  # the weight that pulls each coefficient towards zero
_NEGLIGIBLE = 1e-8


def covariate_value(study: Study, evidence: np.ndarray, run: Run) -> pd.DataFrame:
    """Compare the covariates alone with the covariates and the metabolites together.

    ``evidence`` is each sample's held-out metabolite score in the study's row order: a vector
    that is higher for the positive class, or a column per class. It may hold NaN.

    The rows are the ``model`` ``"covariates"`` and ``"covariates + metabolites"``, with the
    ``covariates`` used, the cross-validated balanced accuracy ``score`` and its 95% interval
    ``low`` to ``high``. The second row's ``p_value`` is one-sided, for a score that follows the
    class among subjects with like covariates. Without covariates there are no rows.
    """
    given, design = study.data.covariates, study.design
    if given is None or given.empty:
        return table([], **_COLUMNS)
    covariates = _as_numbers(given.iloc[study.rows])
    evidence = np.asarray(evidence, dtype=float)
    if evidence.ndim == 1:
        evidence = np.column_stack([-evidence, evidence])
    # Ranks, so that votes, probabilities and decision values count alike.
    evidence = stats.rankdata(evidence, axis=0, nan_policy="omit")

    folds = design.folds(_FOLDS, run.rng("covariates"))
    inflation = refit_inflation(len(folds))
    predicted = np.zeros((2, len(design.y)), dtype=np.int64)
    with single_threaded_blas():
        for train, test in folds:
            checkpoint()
            alone, together = _chances(design, covariates, evidence, train)
            predicted[:, test] = alone[test].argmax(axis=1), together[test].argmax(axis=1)
        p_value = _added_p_value(design, covariates, evidence, inflation)
    rows = [
        (
            model,
            ", ".join(map(str, given.columns)),
            float(balanced_score(design, correct)),
            *score_interval(design, correct, inflation),
            p,
        )
        for model, correct, p in zip(
            ("covariates", "covariates + metabolites"),
            predicted == design.y,
            (np.nan, p_value),
            strict=True,
        )
    ]
    return table(rows, **_COLUMNS)


def covariate_finding(scores: pd.DataFrame) -> list[str]:
    """The table of `covariate_value` in one sentence, or none if it is empty."""
    if scores.empty:
        return []
    alone, together = scores.iloc[0], scores.iloc[1]
    p_value = together["p_value"]
    verdict = "they add to" if p_value <= SIGNIFICANCE else "there is no evidence that they add to"
    return [
        f"The covariates ({alone['covariates']}) alone score {alone['score']:.2f} "
        f"({alone['low']:.2f} to {alone['high']:.2f}), and {together['score']:.2f} with the "
        f"metabolites: {verdict} the covariates (p = {p_value:.2g})."
    ]


def _as_numbers(covariates: pd.DataFrame) -> np.ndarray:
    """A column per number or text level. Being missing is a level too, as it may tell the class."""
    columns = []
    for _, values in covariates.items():
        columns.append(values.isna().to_numpy(dtype=float))
        if pd.api.types.is_numeric_dtype(values):
            columns.append(values.to_numpy(dtype=float, na_value=np.nan))
        else:
            level = pd.factorize(values)[0]
            sizes = np.bincount(level[level >= 0])
            common = np.argsort(-sizes, kind="stable")[:_MOST_LEVELS]
            columns.extend(level == code for code in common if sizes[code] > 1)
    return np.column_stack(columns)


def _standardised(values: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Scaled on the training rows; missing values and constant columns become zero."""
    known = np.ma.masked_invalid(values)
    return ((known - known[train].mean(axis=0)) / known[train].std(axis=0)).filled(0.0)


def _chances(
    design: Design, covariates: np.ndarray, evidence: np.ndarray, train: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Every sample's chance of each class, from the covariates alone and with the evidence."""
    covariates, evidence = _standardised(covariates, train), _standardised(evidence, train)
    alone = _class_chances(design, covariates, train)
    together = alone.copy()
    for label in _modelled_classes(design):
        terms = np.column_stack([covariates, evidence[:, label]])
        chance, slopes = _logistic(design, terms, label, train)
        # Held-out scores on noise lean towards the wrong class. Flipping them would be a leak.
        if slopes[-1] > 0:
            together[:, label] = chance
    return alone, together


def _modelled_classes(design: Design) -> range:
    return range(1, 2) if design.n_classes == 2 else range(design.n_classes)


def _class_chances(design: Design, terms: np.ndarray, train: np.ndarray) -> np.ndarray:
    """A column per class. Of two classes, the first stays at the 0.5 that the second must beat."""
    chances = np.full((len(terms), design.n_classes), 0.5)
    for label in _modelled_classes(design):
        chances[:, label] = _logistic(design, terms, label, train)[0]
    return chances


def _logistic(
    design: Design, terms: np.ndarray, label: int, train: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit one class against the rest, balanced within batch: all rows' chances, and the slopes.

    Each coefficient gets a made-up undecided observation (a log-F prior), which keeps it finite
    when a covariate separates the classes or repeats another.
    """
    part = design.take(train)
    weights = part.score_weights()
    terms = np.column_stack([np.ones(len(terms)), terms])
    if not weights.any():
        return np.full(len(terms), 0.5), np.zeros(terms.shape[1])
    used, width = train[weights > 0], terms.shape[1]
    fit = GLM(
        np.concatenate([design.y[used] == label, np.full(width, 0.5)]),
        np.vstack([terms[used], np.eye(width)]),
        family=Binomial(),
        var_weights=np.concatenate(
            [weights[weights > 0] * effective_subjects(part), np.full(width, _PRIOR_SUBJECTS)]
        ),
        hasconst=False,
    ).fit(tol=1e-5)
    return fit.predict(terms), fit.params


def _added_p_value(
    design: Design, covariates: np.ndarray, evidence: np.ndarray, inflation: float
) -> float:
    """Score test of evidence against class, within pairs and batches and given the covariates."""
    everyone = np.arange(len(design.y))
    covariates, evidence = _standardised(covariates, everyone), _standardised(evidence, everyone)
    # The covariates' own chances take out the curve that straight lines would leave in both.
    known = np.column_stack([covariates, _class_chances(design, covariates, everyone)])
    if design.spans_batches.any():  # such batches are not strata
        known = np.column_stack([known, np.eye(design.batch.max() + 1)[design.batch]])
    values = np.column_stack([evidence, np.eye(design.n_classes)[design.y], known])
    means, _, stratum = cell_means(values, design)
    means = less_group_means(means, stratum)
    compared, known = np.hsplit(means, [2 * design.n_classes])
    slopes, _, rank, _ = np.linalg.lstsq(known, compared, rcond=_NEGLIGIBLE)
    score, member = np.hsplit(compared - known @ slopes, 2)
    degrees = len(means) - stratum.max() - 1 - rank
    variance = np.sum((score.T @ score) * (member.T @ member))
    if degrees < 2 or variance < _NEGLIGIBLE:
        return 1.0
    # Each held-out score was learned from the other labels, which doubles the usual variance.
    return float(stats.norm.sf(np.sum(score * member) / np.sqrt(inflation * variance / degrees)))
