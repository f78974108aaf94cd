"""What a clinical paper reports of a model: the same tables for every result that has one."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from metabo_r.core.results import Result
from metabo_r.evaluate.metrics import Metrics
from metabo_r.evaluate.predictor import Predictor
from metabo_r.evaluate.reporting import flow, left_out, participants


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Performance(Result):
    """How a model did on samples that it had not seen. Intervals are 95%.

    A table that does not apply, such as ``roc`` to a numeric outcome, is empty.

    Attributes
    ----------
    metrics
        ``metric``, ``value``, ``low``, ``high``, for ``balanced_accuracy``, ``accuracy``,
        ``precision``, ``recall``, ``specificity``, ``f1``, ``auc``, ``sensitivity_at_specificity``,
        ``brier``, ``calibration_slope``, ``calibration_intercept`` and, given a prevalence, ``ppv``
        and ``npv``. With more than two classes, means over them. For a number: ``r_squared``,
        ``rmse``, ``mae``, ``bias`` (predicted minus observed) and ``calibration_slope``.
    by_class
        ``class``, then the same for each class against the rest.
    confusion
        Per true ``class`` and ``prediction``: the ``samples``, as a mean over rounds, and their
        ``share`` of the class, weighted as the score is.
    roc
        ``class``, ``threshold``, ``sensitivity`` (``low`` to ``high``), ``specificity``.
    calibration
        Bins of risk at the study's own prevalence, or of the predicted number: ``class``,
        ``predicted``, ``observed``, ``low``, ``high``, ``share``.
    decision_curve
        With two classes, per ``threshold`` of risk: the ``net_benefit`` of acting on the model,
        that of acting on everyone (``treat_all``), and the ``prevalence`` that both assume.
    predictions
        The answers behind all these: ``sample``, ``round``, ``class`` (for a number, ``observed``),
        ``prediction``, ``probability``.
    participants
        The subjects by ``characteristic`` and ``level``, as text: in ``all``, and in each class.
    flow
        What became of the samples and the features: ``unit``, ``step``, ``count``.
    """

    metrics: pd.DataFrame = field(default_factory=pd.DataFrame)
    by_class: pd.DataFrame = field(default_factory=pd.DataFrame)
    confusion: pd.DataFrame = field(default_factory=pd.DataFrame)
    roc: pd.DataFrame = field(default_factory=pd.DataFrame)
    calibration: pd.DataFrame = field(default_factory=pd.DataFrame)
    decision_curve: pd.DataFrame = field(default_factory=pd.DataFrame)
    predictions: pd.DataFrame = field(default_factory=pd.DataFrame)
    participants: pd.DataFrame = field(default_factory=pd.DataFrame)
    flow: pd.DataFrame = field(default_factory=pd.DataFrame)


def performance_fields(metrics: Metrics, predictor: Predictor | None) -> dict[str, pd.DataFrame]:
    """The fields of a `Performance`, for a workflow that fitted ``predictor`` to its study."""
    study = metrics.predictions.study
    dropped = Counter(filter(None, study.dropped))
    features = {**left_out(dropped), "analysed": len(study.dropped) - dropped.total()}
    if predictor is not None:
        features["in the model"] = len(predictor.model.used())
    return metrics.tables() | {
        "participants": study.once("participants", lambda: participants(study)),
        "flow": flow(study, scored_samples(metrics), features),
    }


def scored_samples(metrics: Metrics) -> int:
    return len(np.unique(metrics.predictions.rows[metrics.predictions.weights > 0]))
