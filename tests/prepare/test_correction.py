from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import make_smoothing_spline

import metabo_r as mr
from metabo_r.data.run_simulation import simulate_run
from metabo_r.prepare.correction.cohort import correct_cohort
from metabo_r.prepare.correction.curves import fit_curves
from metabo_r.prepare.correction.dataset import correct_by_qcs, correct_dataset

CLEAN = {"drift": 0, "batch_effect": 0}


def error(data, truth):
    """The root mean square distance from the true logs, but for each feature's constant."""
    return float(np.sqrt(np.log(data.x / truth.x).var().mean()))


def no_qcs(data):
    names = ("controls", "control_kinds", "control_batch", "control_order")
    return replace(data, **{name: getattr(data, name).iloc[:0] for name in names})


def difference(data, features=10):
    means = np.log(data.x.iloc[:, :features]).mean(axis=1).groupby(data.y).mean()
    return means["case"] - means["control"]


def uses(data):
    return data.correction.injections.set_index("injection")["use"]


def test_the_spline_is_scipys():
    rng = np.random.default_rng(0)
    time = np.sort(rng.uniform(0, 12, 40))
    qc = np.where(np.arange(40) % 3 == 0, np.sin(time) + rng.normal(0, 0.2, 40), np.nan)
    seen = ~np.isnan(qc)
    ours = fit_curves(qc[:, None], np.zeros(40, int), time, np.array([[1e7, 1e7, 0, 0.5]]))
    theirs = make_smoothing_spline(time[seen], qc[seen], lam=1 / 0.5)(time) - qc[seen].mean()
    np.testing.assert_allclose(ours[:, 0], theirs, atol=1e-5)


def test_the_likeliest_shape_gives_its_gaussian_process():
    rng = np.random.default_rng(1)
    time, batch = np.tile(np.arange(30.0), 2), np.repeat([0, 1], 30)
    qc = np.cumsum(rng.normal(size=60)) + rng.normal(size=60)
    shapes = np.array([[3, 0, walk, 0] for walk in (1e-4, 1, 1e3)])
    kernel = (3 + np.minimum.outer(time, time)) * np.equal.outer(batch, batch)
    expected = kernel @ np.linalg.solve(kernel + np.eye(60), qc - qc.mean())
    np.testing.assert_allclose(fit_curves(qc[:, None], batch, time, shapes)[:, 0], expected)


@pytest.mark.parametrize("method", ["auto", "qc", "spline", "trend"])
def test_drift_goes(method):
    raw, truth = simulate_run(), simulate_run(**CLEAN)
    assert error(raw, truth) > 0.25
    assert error(correct_dataset(raw, method=method), truth) < (0.1 if method == "trend" else 0.07)


def test_features_tell_of_each_others_error():
    raw, truth = simulate_run(injection_noise=0.2), simulate_run(**CLEAN)
    corrected = correct_dataset(raw)
    assert corrected.correction.method == "correlated"
    assert error(corrected, truth) < error(correct_dataset(raw, method="qc"), truth) / 2


def test_an_error_that_a_block_of_features_shares_goes():
    raw, rng = simulate_run(samples=240), np.random.default_rng(0)
    x, qc = (
        part * np.exp(np.outer(rng.normal(0, 0.4, len(part)), np.arange(100) < 35))
        for part in (raw.x, raw.controls)
    )
    corrected = correct_dataset(replace(raw, x=x, controls=qc), method="correlated")
    assert "1 pattern of error" in corrected.correction.description
    assert np.log(corrected.x / simulate_run(samples=240, **CLEAN).x).std().iloc[:35].mean() < 0.2


def test_dilution_that_the_qcs_lack_is_not_taken_for_error():
    raw = simulate_run(injection_noise=0.08)
    dilution = np.random.default_rng(0).normal(0, 0.8, len(raw.x))
    corrected = correct_dataset(replace(raw, x=raw.x.mul(np.exp(dilution), axis=0)))
    assert np.log(corrected.x).mean(axis=1).std() > 0.7


@pytest.mark.parametrize("seed", range(4))
def test_a_clean_study_is_left_alone(seed):
    data = simulate_run(**CLEAN, signals=5, seed=seed)
    assert correct_by_qcs(data) is data
    assert correct_dataset(data).x.equals(data.x)
    assert correct_dataset(no_qcs(data)).x.equals(data.x)


def test_only_the_features_that_gain_are_changed():
    raw, clean = simulate_run(drift=1), simulate_run(**CLEAN)
    mixed = {
        name: getattr(raw, name).iloc[:, :10].join(getattr(clean, name).iloc[:, 10:])
        for name in ("x", "controls")
    }
    corrected = correct_dataset(replace(raw, **mixed))
    record = corrected.correction.features
    alone = (record["method"] == "none").to_numpy()
    assert not alone[:10].any()
    assert alone[10:].mean() > 0.9
    assert corrected.x.loc[:, alone].equals(mixed["x"].loc[:, alone])
    assert (record["rsd_after"] <= record["rsd_before"]).all()


@pytest.mark.parametrize("method", ["qc", "spline", "correlated"])
def test_reported_rsds_cannot_beat_the_noise(method):
    corrected = correct_dataset(simulate_run(noise=0.08), method=method)
    rsd = corrected.controls.std() / corrected.controls.mean()
    fitted = corrected.correction.fitted_controls
    np.testing.assert_allclose(corrected.correction.features["rsd_after"], rsd)
    assert (fitted.std() / fitted.mean()).median() < 0.07 < 0.08 < rsd.median()


@pytest.mark.parametrize("design", [{"injection_noise": 0.2}, {"qc_every": 30}])
def test_classes_and_the_order_of_rows_and_columns_have_no_say(design):
    data, rng = simulate_run(signals=10, aligned=0.75, **design), np.random.default_rng(0)
    rows, qcs = rng.permutation(data.x.index), rng.permutation(data.controls.index)
    shuffled = replace(
        data,
        x=data.x.loc[rows].iloc[:, ::-1],
        y=pd.Series(rng.permutation(data.y), rows),
        controls=data.controls.loc[qcs].iloc[:, ::-1],
        **{name: getattr(data, name)[rows] for name in ("batch", "order")},
        **{name: getattr(data, name)[qcs] for name in ("control_batch", "control_order")},
    )
    expected = correct_dataset(data).x
    np.testing.assert_allclose(correct_dataset(shuffled).x.reindex_like(expected), expected)


def test_no_study_sample_has_a_say_in_the_correction_before_splits():
    data = simulate_run(injection_noise=0.2)
    other = replace(data, x=data.x * np.random.default_rng(0).lognormal(size=data.x.shape))
    factors = correct_by_qcs(data).x / data.x
    assert np.log(factors).std().median() > 0.2
    np.testing.assert_allclose(correct_by_qcs(other).x / other.x, factors)


def test_uneven_classes_keep_their_difference():
    design = {"aligned": 0.75, "signals": 10, "effect": 0.6}
    raw, truth = simulate_run(**design), difference(simulate_run(**design, **CLEAN))
    assert difference(correct_dataset(raw)) == pytest.approx(truth, rel=0.05)
    centred = correct_dataset(no_qcs(raw))
    assert "about 25% of it" in centred.notes[-1]
    first = (raw.batch == "B1").to_numpy()
    assert difference(centred.take(first)) == pytest.approx(difference(raw.take(first)))


def test_centring_never_erases_a_class_that_is_a_batch():
    with pytest.raises(mr.InputError, match="Class and batch cannot be separated"):
        correct_dataset(no_qcs(simulate_run(aligned=1)))
    with pytest.raises(mr.InputError, match="Class and run order cannot be separated"):
        correct_dataset(simulate_run(blocked=True), method="trend")


def test_logs_are_corrected_as_their_intensities_are():
    data = simulate_run()
    logged = replace(data, x=np.log10(data.x), controls=np.log10(data.controls))
    expected = correct_dataset(data)
    declared = correct_dataset(replace(logged, log_base=10))
    np.testing.assert_allclose(10**declared.x, expected.x)
    assert declared.correction.description == expected.correction.description
    undeclared = correct_dataset(logged)
    assert np.median(np.abs(undeclared.x - declared.x)) < 1e-9
    assert undeclared.correction.features["rsd_after"].isna().all()


def test_gaps_zeros_and_odd_features_stay():
    data, rng = simulate_run(), np.random.default_rng(0)
    x, qc = (v.mask(rng.random(v.shape) < 0.15) for v in (data.x, data.controls))
    x.iloc[3, 5], qc.iloc[2, 5], qc["F1"], x["F2"], x["F3"], qc["F3"] = 0, 0, np.nan, np.nan, 7, 7
    corrected = correct_dataset(replace(data, x=x, controls=qc))
    assert corrected.x.isna().equals(x.isna())
    assert corrected.x.iloc[3, 5] == 0
    assert corrected.x[["F1", "F3"]].equals(x[["F1", "F3"]].astype(float))
    assert np.log((corrected.x / simulate_run(**CLEAN).x).iloc[:, 6:]).std().median() < 0.08


def test_failed_qcs_and_spikes_do_not_bend_the_curves():
    data, truth = simulate_run(), simulate_run(**CLEAN)
    qc, rng = data.controls.copy(), np.random.default_rng(0)
    qc.iloc[4] *= 0.1
    qc.iloc[15] *= rng.lognormal(size=100)
    qc.iloc[7, :10] *= 20
    corrected = correct_dataset(replace(data, controls=qc))
    assert set(uses(corrected).loc[lambda use: use == "outlying"].index) == set(qc.index[[4, 15]])
    assert np.log(corrected.x / truth.x).std().max() < 0.2


def test_conditioning_injections_are_not_fitted():
    data = simulate_run(batches=1)
    names = pd.Index([f"first{k}" for k in range(5)])
    early = pd.DataFrame(np.outer([0.2, 0.4, 0.6, 0.8, 0.9], data.controls.iloc[0]), names)
    longer = replace(
        data,
        controls=pd.concat([early.set_axis(data.x.columns, axis=1), data.controls]),
        control_kinds=pd.concat([pd.Series("qc", names), data.control_kinds]),
        control_batch=pd.concat([pd.Series("B1", names), data.control_batch]),
        control_order=pd.concat([pd.Series(np.arange(-4.0, 1), names), data.control_order]),
    )
    corrected = correct_dataset(longer)
    assert (uses(corrected)[names] == "conditioning").all()
    np.testing.assert_allclose(corrected.x, correct_dataset(data).x)


def test_the_curve_stays_level_beyond_the_qcs():
    data = simulate_run(batches=1)
    names = ("controls", "control_kinds", "control_batch", "control_order")
    short = replace(data, **{name: getattr(data, name).iloc[:-4] for name in names})
    factors = correct_dataset(short, method="spline").x / data.x
    beyond = factors[data.order > short.control_order.max()]
    assert len(beyond) == 24
    assert (beyond.std() < 1e-12).all()


def test_order_may_restart_or_run_on_and_qcs_may_lack_a_batch():
    data = simulate_run()
    running = replace(
        data,
        order=data.order + 500 * (data.batch == "B1"),
        control_order=data.control_order + 500 * (data.control_batch == "B1"),
    )
    expected = correct_dataset(data, method="qc").x
    np.testing.assert_allclose(correct_dataset(running, method="qc").x, expected)
    unnamed = correct_dataset(replace(running, control_batch=None), method="qc")
    assert error(unnamed, simulate_run(**CLEAN)) < 0.08


@pytest.mark.parametrize(
    ("change", "method", "message"),
    [
        (no_qcs, "spline", "needs 5 QC injections"),
        (lambda data: replace(data, order=None), "spline", "needs the injection order"),
        (lambda data: replace(data, batch=None), "batch", "needs two batches"),
        (lambda data: data.take(features=np.arange(100) < 5), "correlated", "20 features"),
        (correct_dataset, "auto", "corrected already"),
        (lambda data: data.x, "auto", "must be a Dataset"),
        (lambda data: data, "loess", "method must be one of"),
    ],
)
def test_what_cannot_be_done_is_refused(change, method, message):
    with pytest.raises(mr.InputError, match=message):
        correct_dataset(change(simulate_run()), method=method)


def test_the_record_is_saved(tmp_path):
    corrected = correct_dataset(simulate_run())
    loaded = mr.load_result(mr.save_result(corrected, tmp_path / "data.zip"))
    pd.testing.assert_frame_equal(loaded.correction.features, corrected.correction.features)
    assert "22 QC injections" in repr(loaded)


def test_a_new_cohort_is_aligned_by_its_own_qcs():
    trained = correct_by_qcs(simulate_run())
    record, design = trained.correction.features, {"batches": 1, "seed": 1}
    new, truth = simulate_run(**design), simulate_run(**design, **CLEAN)

    def offset(data):
        usual = np.log(trained.x / simulate_run(**CLEAN).x).mean()
        return np.sqrt(np.square(np.log(data.x / truth.x) - usual).mean(axis=None))

    aligned, sentence = correct_cohort(new, record)
    assert offset(aligned) < 0.08
    assert offset(new) > 0.4
    assert "aligned them" in sentence
    assert offset(correct_cohort(new, record, same_qc=False)[0]) > 0.3
    other = new.controls * np.random.default_rng(0).lognormal(size=100)
    unaligned, sentence = correct_cohort(replace(new, controls=other), record)
    assert offset(unaligned) < 0.45
    assert "do not look like" in sentence
    untouched, sentence = correct_cohort(no_qcs(new), record)
    assert untouched.x is new.x
    assert "used as measured" in sentence


def test_the_lipid_studys_validation_injections(real_data):
    data = mr.read_dataset(real_data / "tables/serrf/lipids.xlsx", target="sampleType")
    corrected = correct_dataset(data).x
    x = corrected[data.y == "validate"]
    low, high = x.quantile(0.25), x.quantile(0.75)
    x = x.where((x >= low - 1.5 * (high - low)) & (x <= high + 1.5 * (high - low)))
    assert (x.std() / x.mean()).median() <= 0.07
    case, marked = np.arange(len(data.x)) % 2 == 0, np.arange(268) % 8 == 5
    planted = correct_dataset(replace(data, x=data.x * np.where(np.outer(case, marked), 1.5, 1)))
    change = np.log(planted.x / corrected).loc[:, marked]
    np.testing.assert_allclose(change[case].mean() - change[~case].mean(), np.log(1.5), rtol=0.1)


@pytest.mark.parametrize("name", ["set2", "set3"])
def test_accessions_repeat_as_well_as_with_centring(real_data, name):
    path = real_data / f"tables/arabidopsis/{name}.csv"
    data = mr.read_dataset(path, target="accession", log_base=np.e)

    def repeatability(x):
        groups = x.groupby(data.y)
        degrees = (groups.count() - 1).clip(lower=0)
        between = groups.mean().var()
        return (between / (between + (groups.var() * degrees).sum() / degrees.sum())).mean()

    centred = data.x - data.x.groupby(data.batch).transform("mean")
    assert repeatability(correct_dataset(data).x) >= repeatability(centred)
