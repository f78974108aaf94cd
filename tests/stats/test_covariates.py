from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from metabo_r import simulate_dataset
from metabo_r.core.runtime import Run
from metabo_r.evaluate.cross_fit import Predictions
from metabo_r.prepare.study import code_study
from metabo_r.stats.covariates import covariate_finding, covariate_value

pytestmark = pytest.mark.filterwarnings("error")


def study_of(**options):
    return code_study(simulate_dataset(features=5, signals=0, seed=0, **options))


def value(study, evidence, seed=1, **covariates):
    """Covariates are given in the study's row order, like the evidence."""
    table = pd.DataFrame(covariates, index=study.samples).loc[study.data.x.index]
    study = replace(study, data=replace(study.data, covariates=table))
    held_out = Predictions.on_new_samples(study, evidence.reshape(len(evidence), -1) * 1.0)
    return covariate_value(held_out, Run(seed, 1, False))


def held_out_score(x, design, rng):
    score = np.empty(len(x))
    for train, test in design.folds(8, rng):
        control, case = (x[train][design.y[train] == label].mean(axis=0) for label in (0, 1))
        score[test] = (x[test] - (case + control) / 2) @ (case - control)
    return score


def test_no_covariates_give_a_typed_empty_table():
    study = study_of()
    empty = value(study, np.zeros(60))
    assert empty.empty
    assert empty.dtypes.equals(value(study, np.zeros(60), age=np.arange(60.0)).dtypes)
    assert covariate_finding(empty) == []


def test_scores_are_near_the_best_possible():
    study, rng = study_of(subjects=400), np.random.default_rng(0)
    y = study.design.y
    table = value(study, 2 * y + rng.normal(size=800), age=y + rng.normal(size=800))
    best = norm.cdf([0.5, np.sqrt(5) / 2])
    assert table["score"].to_numpy() == pytest.approx(best, abs=0.04)
    assert ((table["low"] < best) & (best < table["high"])).all()
    assert table["p_value"][1] < 1e-10
    areas = norm.cdf(np.array([1, np.sqrt(5)]) / np.sqrt(2))
    assert table["auc"].to_numpy() == pytest.approx(areas, abs=0.03)
    assert 0 < table["gain_low"][1] < areas[1] - areas[0] < table["gain_high"][1]


def test_metabolites_that_only_mirror_a_covariate_add_nothing():
    study, rng = study_of(), np.random.default_rng(1)
    p_values = []
    for _ in range(20):
        age = 1.5 * study.design.y + rng.normal(size=60)
        x = age[:, None] * rng.normal(size=30) + rng.normal(size=(60, 30))
        p_values.append(value(study, held_out_score(x, study.design, rng), age=age)["p_value"][1])
    assert np.sum(np.array(p_values) <= 0.05) <= 2


def test_a_score_that_points_the_wrong_way_is_no_gain():
    study, rng = study_of(), np.random.default_rng(2)
    table = value(study, -3.0 * study.design.y + rng.normal(size=60), age=rng.normal(size=60))
    assert table["score"][1] == table["score"][0]
    assert table["p_value"][1] > 0.99
    assert "a gain of 0.00" in covariate_finding(table)[0]


def test_a_text_covariate_that_separates_the_classes_leaves_nothing_to_add():
    study = study_of()
    y = study.design.y
    table = value(study, y.astype(float), site=np.array(["north", "south"])[y])
    assert table["score"].to_numpy() == pytest.approx([1, 1])
    assert table["p_value"][1] == 1


def test_missing_constant_and_unique_covariates_do_not_hide_a_signal():
    study, rng = study_of(), np.random.default_rng(3)
    evidence = 3.0 * study.design.y + rng.normal(size=60)
    table = value(
        study,
        evidence,
        age=np.where(rng.random(60) < 0.2, np.nan, rng.normal(size=60)),
        sex=rng.choice(np.array(["F", "M", None]), 60),
        empty=np.full(60, np.nan),
        constant=np.full(60, 0.1),
        barcode=[f"tube {number}" for number in range(60)],
    )
    assert table["score"][0] < 0.7 < 0.8 < table["score"][1]
    assert table["p_value"][1] < 0.001


def test_batch_earns_neither_the_covariates_nor_the_metabolites_anything():
    study = study_of(subjects=50, batches=2, confounding=0.6)
    batch = study.design.batch
    sign = np.sign(np.corrcoef(batch, study.design.y)[0, 1])
    tables = [value(study, sign * batch, seed, freezer=batch.astype(str)) for seed in range(10)]
    assert [table["score"].max() for table in tables] == pytest.approx([0.5] * 10)
    assert {table["p_value"][1] for table in tables} == {1}


def test_repeated_injections_add_no_certainty():
    tables = []
    for replicates in (1, 4):
        study = study_of(subjects=15, replicates=replicates)
        person = study.data.samples["subject"].str[1:].astype(int).to_numpy()[study.rows] - 1
        noise, age = np.random.default_rng(4).normal(size=(2, 30))[:, person]
        tables.append(value(study, study.design.y + noise, age=age))
    assert tables[1]["p_value"][1] == pytest.approx(tables[0]["p_value"][1])
    assert (tables[1]["high"] - tables[1]["low"]).min() > 0.35


def test_three_classes_ordered_by_a_covariate():
    study, rng = study_of(classes=3), np.random.default_rng(5)
    y = study.design.y
    table = value(
        study, 3 * np.eye(3)[y] + rng.normal(size=(90, 3)), age=2 * y + rng.normal(size=90)
    )
    assert 0.65 < table["score"][0] < table["score"][1]
    assert table["p_value"][1] < 0.001
