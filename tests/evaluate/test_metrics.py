import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import norm
from sklearn import metrics

from metabo_r import simulate_dataset
from metabo_r.data.resampling import Design
from metabo_r.evaluate.cross_fit import Predictions
from metabo_r.evaluate.decision import Errors
from metabo_r.evaluate.metrics import IntendedUse, Metrics
from metabo_r.prepare.study import code_study


def performance(y, scores, design=None, prevalence=None):
    study = code_study(simulate_dataset(features=1, signals=0, classes=scores.shape[1], seed=0))
    rows = np.zeros(len(y), dtype=int)
    study = replace(study.take(rows), design=design or Design.independent(y))
    return Metrics(Predictions.on_new_samples(study, scores), IntendedUse(0.9, prevalence))


def binormal(rng, controls, cases, distance):
    y = np.repeat([0, 1], [controls, cases])
    log_odds = distance * (rng.normal(size=len(y)) + distance * (y - 0.5))
    return y, np.column_stack([0 * log_odds, log_odds])


@pytest.mark.parametrize("sizes", [[50, 20], [30, 20, 12]])
def test_metrics_match_scikit_learn(sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    scores = np.random.default_rng(0).normal(size=(len(y), len(sizes))) + np.eye(len(sizes))[y]
    called, chances, two = scores.argmax(axis=1), softmax(scores, axis=1), len(sizes) == 2
    average = "binary" if two else "macro"
    expected = {
        "balanced_accuracy": metrics.balanced_accuracy_score(y, called),
        "accuracy": metrics.accuracy_score(y, called),
        "precision": metrics.precision_score(y, called, average=average),
        "recall": metrics.recall_score(y, called, average=average),
        "f1": metrics.f1_score(y, called, average=average),
        "auc": metrics.roc_auc_score(
            y,
            chances[:, 1] if two else chances,
            multi_class="ovo" if two else "ovr",
            sample_weight=1 / np.bincount(y)[y],
        ),
    }
    table = performance(y, scores).tables()["metrics"].set_index("metric")
    assert table["value"][list(expected)].to_dict() == pytest.approx(expected)
    assert ((table["low"] <= table["value"]) & (table["value"] <= table["high"])).all()


def test_intervals_cover_the_truth():
    recall, rng = norm.cdf(0.75), np.random.default_rng(0)
    truth = {
        "auc": norm.cdf(1.5 / np.sqrt(2)),
        "f1": 2 * 30 * recall / (2 * 30 * recall + 70 * (1 - recall)),
        "sensitivity_at_specificity": norm.cdf(1.5 - norm.ppf(0.9)),
        "ppv": 0.1 * recall / (0.1 * recall + 0.9 * (1 - recall)),
        "npv": 0.9 * recall / (0.9 * recall + 0.1 * (1 - recall)),
    }
    values, covered = np.array(list(truth.values())), []
    for _ in range(100):
        table = performance(*binormal(rng, 40, 30, 1.5), prevalence=0.1).tables()["metrics"]
        table = table.set_index("metric").loc[list(truth)]
        covered.append((table["low"] <= values) & (values <= table["high"]))
        assert (table["high"] - table["low"]).max() < 0.9
    assert np.mean(covered, axis=0).min() >= 0.9


def test_threshold_gives_the_specificity_and_true_odds_are_calibrated():
    y, scores = binormal(np.random.default_rng(1), 3000, 1000, 1.5)
    result = performance(y, scores)
    assert np.mean(scores[y == 0, 1] <= result.specificity_threshold) == pytest.approx(
        0.9, abs=0.003
    )
    tables = result.tables()
    bins, roc = tables["calibration"], tables["roc"]
    assert bins["observed"].to_numpy() == pytest.approx(bins["predicted"], abs=0.06)
    area = metrics.auc(1 - roc["specificity"], roc["sensitivity"])
    assert area == pytest.approx(metrics.roc_auc_score(y, scores[:, 1]))


def test_predicting_the_batch_earns_nothing():
    y, batch = np.repeat([0, 1], 20), np.repeat([0, 1, 0, 1], [16, 4, 4, 16])
    design = Design(y, np.arange(40), batch, 2)
    table = performance(y, np.eye(2)[batch], design).tables()["metrics"].set_index("metric")
    assert table["value"][["balanced_accuracy", "accuracy", "auc"]].tolist() == pytest.approx(
        [0.5] * 3
    )


def test_chance_is_higher_where_batches_hold_two_of_three_classes():
    y = np.array([0, 1, 1, 2])
    assert Design(y, np.arange(4), np.array([0, 0, 1, 1]), 3).chance == 0.5
    assert Design.independent(y).chance == pytest.approx(1 / 3)


IN_R = """
d <- read.csv(commandArgs(TRUE))
curve <- pROC::roc(d$y, d$odds, direction = "<", quiet = TRUE)
d$risk <- d$odds + qlogis(mean(d$y))
slope <- glm(y ~ risk, binomial, d)
level <- glm(y ~ 1, binomial, d, offset = risk)
found <- prop.test(sum(d$odds > 0 & d$y), sum(d$y), correct = FALSE)
set.seed(1)
band <- pROC::ci.se(curve, specificities = c(0.9, 0.6), boot.n = 500)
cat(
  pROC::ci.auc(curve)[c(2, 1, 3)], coef(slope)[2], confint.default(slope)[2, ],
  coef(level), confint.default(level), found$estimate, found$conf.int,
  mean((plogis(d$risk) - d$y)^2), t(band[, c(1, 3)])
)
"""


@pytest.mark.usefixtures("with_r")
def test_metrics_and_intervals_agree_with_proc_and_glm(tmp_path):
    y, scores = binormal(np.random.default_rng(3), 140, 60, 1.2)
    scores[:, 1] = (1.7 * scores[:, 1] + 0.8).round(1)
    pd.DataFrame({"y": y, "odds": scores[:, 1]}).to_csv(tmp_path / "d.csv")
    said = subprocess.check_output(["Rscript", "-e", IN_R, tmp_path / "d.csv"], text=True)
    expected, tables = np.array(said.split(), dtype=float), performance(y, scores).tables()
    table = tables["metrics"].set_index("metric")
    ours = table.loc[["auc", "calibration_slope", "calibration_intercept", "recall"]]
    assert [*ours.to_numpy().ravel(), table["value"]["brier"]] == pytest.approx(
        expected[:13], abs=1e-4
    )
    roc = tables["roc"]
    band = [roc[roc["specificity"] >= at - 1e-9].iloc[-1][["low", "high"]] for at in (0.9, 0.6)]
    assert np.ravel(band) == pytest.approx(expected[13:], abs=0.06)


def test_confusion_and_net_benefit_are_counts_of_samples():
    y, scores = binormal(np.random.default_rng(4), 70, 30, 1.5)
    tables = performance(y, scores).tables()
    counts = metrics.confusion_matrix(y, scores[:, 1] > 0)
    assert tables["confusion"]["samples"].tolist() == counts.ravel().tolist()
    risk = softmax(scores + np.log([0.7, 0.3]), axis=1)[:, 1]
    for threshold, benefit, everyone, _ in tables["decision_curve"].to_numpy():
        gains = np.where(y, 1, -threshold / (1 - threshold))
        assert (benefit, everyone) == pytest.approx(
            (np.mean(gains * (risk >= threshold)), gains.mean())
        )
    bins = tables["calibration"]
    assert bins["share"] @ bins["observed"] == pytest.approx(0.3)


def test_a_clean_split_has_no_calibration_slope():
    y = np.repeat([0, 1], 10)
    table = performance(y, 900.0 * np.eye(2)[y]).tables()["metrics"].set_index("metric")
    assert table.index[table.isna().any(axis=1)].tolist() == ["calibration_slope"]
    assert table["low"]["auc"] < 0.9


@pytest.mark.parametrize("subjects", [15, 40, 200])
def test_prediction_intervals_cover_skewed_outcomes(subjects):
    rng, covered = np.random.default_rng(subjects), []
    for _ in range(300):
        predicted = rng.normal(size=subjects + 200)
        y = predicted + np.exp(0.4 * predicted) * (rng.gamma(2, size=len(predicted)) - 2)
        errors = Errors.of(predicted[None, :subjects], Design.independent(y[:subjects]))
        low, high = errors.limits(predicted[subjects:])
        covered.append(((low <= y[subjects:]) & (y[subjects:] <= high)).mean())
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)
