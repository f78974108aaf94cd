from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from sklearn.decomposition import PCA

import metabo_r as mr
from metabo_r.data.run_simulation import simulate_run
from metabo_r.prepare.correction.dataset import correct_by_qcs, correct_dataset
from metabo_r.stats.quality.assessment import assess_quality
from metabo_r.stats.quality.dilution import check_dilution
from metabo_r.stats.quality.drift import beyond_drift

CLEAN = {"drift": 0, "batch_effect": 0}


def with_qcs(data, rows):
    names = ("controls", "control_kinds", "control_batch", "control_order")
    return replace(data, **{name: getattr(data, name).iloc[rows] for name in names})


def test_feature_figures_follow_their_definitions():
    data = simulate_run(features=12)
    kinds, controls = data.control_kinds.copy(), data.controls.copy()
    kinds.iloc[[3, 14]] = "blank"
    controls.iloc[[3, 14]] /= 10
    x = data.x.mask(np.random.default_rng(0).random(data.x.shape) < 0.2)
    found = assess_quality(replace(data, x=x, controls=controls, control_kinds=kinds)).features
    qc = controls[kinds == "qc"]
    batch, order = data.control_batch[qc.index], data.control_order[qc.index]
    expected = {
        "rsd": qc.std() / qc.mean(),
        "robust_rsd": stats.median_abs_deviation(qc, scale="normal") / qc.median(),
        "d_ratio": qc.std() / x.std(),
        "blank_ratio": x.mean() / controls[kinds == "blank"].mean(),
        "detection_rate": x.notna().mean(),
        "batch_q_value": stats.false_discovery_control(
            stats.f_oneway(*(np.log(part) for _, part in qc.groupby(batch))).pvalue
        ),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=1e-5, err_msg=name)
    table = pd.DataFrame({"v": np.log(qc["F1"]), "b": batch, "o": order})
    flat, bent = (smf.ols(f, table).fit() for f in ("v ~ b", "v ~ b * (o + I(o**2))"))
    assert found["drift"][0] == pytest.approx(1 - bent.ssr / flat.ssr)


@pytest.mark.parametrize("features", [30, 200])
def test_the_pca_is_scikit_learns(features):
    data = simulate_run(samples=160, features=features)
    quality = assess_quality(data)
    logs = np.log(pd.concat([data.x, data.controls])).loc[quality.pca["sample"]]
    theirs = PCA(2, svd_solver="full")
    scores = theirs.fit_transform((logs - logs.mean()) / logs.std())
    np.testing.assert_allclose(quality.pca[["PC1", "PC2"]].abs(), np.abs(scores), atol=1e-6)
    np.testing.assert_allclose(quality.components["variance"][:2], theirs.explained_variance_ratio_)


def test_the_judgement_follows_the_study(tmp_path):
    clean = assess_quality(simulate_run(**CLEAN))
    assert clean.grade == "good"
    assert "batch" not in clean.judgement
    assert not clean.warnings
    data = simulate_run(drift=0.6)
    raw, after = assess_quality(data), assess_quality(correct_dataset(data))
    assert raw.grade == "poor"
    assert [quality.needs_attention for quality in (clean, raw, after)] == [False, True, False]
    assert "a batch effect in" in raw.judgement
    assert after.grade == "good"
    assert "held-out" in after.judgement
    assert after.steps[0] == after.correction
    np.testing.assert_allclose(after.features["rsd_before"], raw.features["rsd"])
    np.testing.assert_allclose(after.samples["signal_before"], raw.samples["signal"])
    assert repr(mr.load_result(mr.save_result(after, tmp_path / "q.zip"))) == repr(after)


def test_a_correction_is_not_its_own_witness():
    corrected = correct_dataset(simulate_run(unmirrored_drift=0.3))
    assert "study samples still show" in assess_quality(corrected).judgement


def test_it_says_what_it_cannot_know():
    data = with_qcs(simulate_run(), [])
    quality = assess_quality(replace(data, y=None, classes=()))
    assert quality.grade == "unknown"
    assert quality.features["rsd"].isna().all()
    assert "study samples show a batch effect" in quality.judgement
    assert "no RSD or D-ratio" in quality.notes[0]


@pytest.mark.parametrize(("samples", "features"), [(2, 1), (3, 100), (120, 1), (12, 12)])
def test_tiny_tables(samples, features):
    data = simulate_run().take(np.arange(120) < samples, np.arange(100) < features)
    for version in (data, correct_dataset(data), with_qcs(data, [0])):
        quality = assess_quality(version)
        assert list(quality.samples["sample"]) == list(data.x.index)
        assert list(quality.features["feature"]) == list(data.x.columns)


def test_outliers_are_named_and_a_small_class_is_none():
    data = simulate_run(**CLEAN, signals=30, effect=1, aligned=0.1, batches=1)
    assert not assess_quality(data).samples["outlier"].any()
    x = data.x.copy()
    x.iloc[5] *= np.random.default_rng(0).lognormal(0, 0.6, 100)
    x.iloc[9] /= 5
    x.iloc[20, ::2] = np.nan
    samples = assess_quality(replace(data, x=x)).samples
    assert list(np.flatnonzero(samples["outlier"])) == [5, 9, 20]


def test_a_signal_that_is_only_dilution_is_called_that():
    def urine(shift, **design):
        data = simulate_run(**CLEAN, **design)
        level = np.random.default_rng(0).normal(shift * (data.y == "case"), 0.6)
        return replace(data, x=data.x.mul(np.exp(level), axis=0)), level

    data, level = urine(0.7)
    quality = assess_quality(data)
    assert quality.only_dilution
    assert "fold in dilution" in quality.judgement
    assert np.corrcoef(np.log(check_dilution(data).dilution), level)[0, 1] > 0.99
    both = check_dilution(urine(0.7, signals=5, effect=0.5)[0])
    assert not both.only_dilution
    assert both.beyond == 5
    assert check_dilution(urine(0, signals=5)[0]).sentence is None


def test_the_error_of_a_qc_curve_is_no_class_difference():
    """Trusting the curve finds a difference in every one of these studies."""
    naive, ours = [], []
    for seed in range(12):
        data = correct_by_qcs(simulate_run(blocked=True, batches=1, noise=0.25, seed=seed))
        p_values = stats.ttest_ind(*(part for _, part in np.log(data.x).groupby(data.y))).pvalue
        naive.append(stats.false_discovery_control(p_values).min() <= 0.05)
        ours.append(beyond_drift(data).features["p_value"])
    assert np.mean(naive) > 0.9
    assert 0.01 < (pd.concat(ours) <= 0.05).mean() <= 0.06


def test_a_study_in_blocks_becomes_answerable():
    test = beyond_drift(correct_by_qcs(simulate_run(blocked=True, signals=3, effect=0.6)))
    assert test.answerable
    assert test.p_value < 0.001
    assert list(test.features.query("q_value <= 0.05")["feature"]) == ["F1", "F2", "F3"]


@pytest.mark.parametrize(
    ("design", "qcs", "reason"),
    [
        ({"unmirrored_drift": 0.6}, slice(None), "drift in a way that the QCs do not"),
        ({}, slice(0, 11), "do not lie between two"),
        ({"batches": 1}, [0, 1, 2, 3, 19, 20], "too far apart"),
        ({}, [], "too few QC injections"),
    ],
)
def test_qcs_that_cannot_vouch_leave_it_unanswerable(design, qcs, reason):
    test = beyond_drift(correct_by_qcs(with_qcs(simulate_run(blocked=True, **design), qcs)))
    assert not test.answerable
    assert reason in test.reason


def test_real_studies(real_data):
    folder = real_data / "tables"
    data = mr.read_dataset(
        folder / "MTBLS79/peaks.txt", samples=folder / "MTBLS79/samples.txt", target="class"
    )
    qc = data.controls.where(data.controls > 0)
    np.testing.assert_allclose(assess_quality(data).features["rsd"], qc.std() / qc.mean())
    assert assess_quality(correct_dataset(data)).features["rsd"].median() < 0.14
    logs = mr.read_dataset(folder / "arabidopsis/set2.csv", target="accession")
    assert "look logged" in assess_quality(logs).judgement
    gastric = mr.read_dataset(folder / "cimcb/ST001047.xlsx", target="Class")
    assert "fold in dilution" in assess_quality(gastric).judgement
    cachexia = mr.read_dataset(folder / "metaboanalyst/human_cachexia.csv", target="Muscle loss")
    assert assess_quality(cachexia).only_dilution
