"""How well covariates alone predict the class, and what the metabolites add to them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import log_softmax

from metabo_r.core.errors import in_words
from metabo_r.core.results import table, with_interval
from metabo_r.core.runtime import Run
from metabo_r.data.outcome import class_scores
from metabo_r.data.propensity import class_slopes
from metabo_r.data.terms import design_terms
from metabo_r.evaluate.auc import auc_terms
from metabo_r.evaluate.cross_fit import Predictions, cross_fit
from metabo_r.evaluate.gain import gain_of
from metabo_r.evaluate.scoring import Z_95, effective_subjects
from metabo_r.prepare.study import Study

_COLUMNS = {"model": str, "covariates": str} | dict.fromkeys(
    ("score", "low", "high", "p_value", "auc", "gain", "gain_low", "gain_high"), float
)
_FOLDS = 8
_PENALTY = 1.0
_NEGLIGIBLE = 1e-8


def covariate_value(held_out: Predictions, run: Run) -> pd.DataFrame:
    """Compare the covariates alone with the covariates and the metabolites' held-out scores.

    The rows are the ``model`` ``"covariates"`` and ``"covariates + metabolites"``, with the
    ``covariates`` used, the cross-validated balanced accuracy ``score`` (``low`` to ``high``) and
    ``auc``. The second row has the ``gain`` in AUC or R² (``gain_low`` to ``gain_high``), and a
    one-sided ``p_value`` for scores that follow the class among subjects with like covariates.
    """
    study = held_out.study.take(held_out.rows)
    if not (names := _names(study)):
        return table([], **_COLUMNS)
    design, scores = study.design, class_scores(held_out.scores.mean(axis=0))
    # Ranks, so that votes, probabilities and decision values count alike.
    numeric = design.outcome.numeric
    ranked = scores[:, 1:] if numeric else log_softmax(scores, axis=1)
    evidence = stats.rankdata(ranked, axis=0) / len(scores)
    evidence = (evidence - evidence.mean(axis=0)) * np.sqrt(12)
    terms = design_terms(design.subject, design.batch, None, study.data.covariates.iloc[study.rows])  # type: ignore[union-attr]
    known = np.column_stack([np.ones(len(scores)), *([terms.values] if terms else [])])
    joined = replace(study, x=np.column_stack([known, evidence]), design=design.unadjusted())
    folds = design.folds(_FOLDS, run.rng("covariates"))
    both = cross_fit(_Regression.fit, joined, folds, run, "Covariates")
    alone, together = (both.of_variants([k] * len(folds)) for k in (0, 1))
    gain, error = gain_of(together, alone)
    reach = Z_95 * error * np.sqrt(both.inflation)
    p_value = _added_p_value(replace(study, design=replace(design, terms=terms)), evidence, both)
    areas = [np.nan if numeric else auc_terms(own)[0] for own in (alone, together)]
    rows = [
        (
            "covariates",
            ", ".join(names),
            *alone.estimate,
            np.nan,
            areas[0],
            *[np.nan] * 3,
        ),
        (
            "covariates + metabolites",
            ", ".join(names),
            *(*together.estimate, p_value, areas[1]),
            *(gain, gain - reach, gain + reach),
        ),
    ]
    return table(rows, **_COLUMNS)


def covariate_steps(study: Study) -> list[str]:
    if not (names := _names(study)):
        return []
    return [
        f"A penalised linear model of {in_words(names)} was cross-validated alone and with the "
        "metabolites' held-out score, to find the gain."
    ]


def covariate_finding(scores: pd.DataFrame) -> list[str]:
    """The table of `covariate_value` in one sentence, or none if it is empty."""
    if scores.empty:
        return []
    alone, together = scores.iloc[0], scores.iloc[1]
    if "auc" not in scores:  # format 1
        figures = f"score {alone['score']:.2f}, and {together['score']:.2f} with the metabolites"
    else:
        gain = with_interval(together["gain"], (together["gain_low"], together["gain_high"]))
        measure, column = ("an R²", "score") if np.isnan(alone["auc"]) else ("an AUC", "auc")
        figures = (
            f"have {measure} of {alone[column]:.2f}, and {together[column]:.2f} with the "
            f"metabolites: a gain of {gain}"
        )
    return [f"The covariates ({alone['covariates']}) alone {figures}."]


def _names(study: Study) -> list[str]:
    given = study.data.covariates
    return [] if given is None or not study.protocol.uses_design else list(map(str, given.columns))


@dataclass(frozen=True, eq=False)
class _Regression:
    """Of the covariates alone, and with the evidence in the last column of each class."""

    slopes: np.ndarray  # 2 by columns by classes

    @classmethod
    def fit(cls, training: Study, _: int) -> "_Regression":
        design, x = training.design, training.x
        targets = design.outcome.targets(design.y)
        known = x.shape[1] - targets.shape[1]
        solve = _least_squares if design.outcome.numeric else class_slopes
        weights = design.comparison_weights() * effective_subjects(design)
        slopes = np.zeros((2, x.shape[1], targets.shape[1]))
        slopes[:, :known] = solve(x[:, :known], targets, weights, penalty=_PENALTY)
        together = solve(x, targets, weights, penalty=_PENALTY)
        # Held-out scores on noise lean towards the wrong class. Flipping them would be a leak.
        if np.trace(together[known:]) > 0:
            slopes[1] = together
        return cls(slopes.round(9))  # or rounding would make the calls where nothing else does

    def scores(self, x: np.ndarray) -> np.ndarray:
        return x @ self.slopes


def _least_squares(
    x: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: float
) -> np.ndarray:
    """Ridge regression, whose first column is the free intercept."""
    ridge = np.diag([0.0] + [penalty] * (x.shape[1] - 1))
    return np.linalg.solve((x.T * weights) @ x + ridge, (x.T * weights) @ targets)


def _added_p_value(study: Study, evidence: np.ndarray, folds: Predictions) -> float:
    """Score test of evidence against class, within pairs and batches and given the covariates."""
    design = study.design
    compared = design.cell_means(np.column_stack([evidence, design.outcome.targets(design.y)]))[0]
    rest, degrees = design.beyond(compared)
    score, member = np.hsplit(rest, 2)
    variance = np.sum((score.T @ score) * (member.T @ member))
    if degrees < 2 or variance < _NEGLIGIBLE:
        return 1.0
    # Each held-out score was learned from the other labels, which doubles the usual variance.
    spread = np.sqrt(folds.inflation * variance / degrees)
    return float(stats.norm.sf(np.sum(score * member) / spread))
