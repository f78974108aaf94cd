import numpy as np
import pytest
from sklearn.impute import KNNImputer
from sklearn.preprocessing import StandardScaler, scale

from metabo_r import InputError, Preparation
from metabo_r.data.resampling import Design
from metabo_r.prepare.filters import control_failures, measured_enough, possibly_measured_enough
from metabo_r.prepare.preparation import (
    as_preparation,
    fit_preparation,
)

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def raw():
    return np.random.default_rng(0).lognormal(11, 0.6, (60, 40))


def fit(x, **options):
    return fit_preparation(Preparation(**options), x, np.ones(x.shape[1], dtype=bool))


@pytest.mark.parametrize("unit", [1e-12, 1, 1e9])
def test_raw_intensities_are_logged_and_scaled_in_any_unit(raw, unit):
    assert fit(raw * unit).scaled(raw * unit) == pytest.approx(scale(np.log(raw)))


@pytest.mark.parametrize(
    "done", [np.log2, np.log10, scale, lambda x: scale(np.log(x)), lambda x: np.log(x) - 10]
)
def test_logged_or_scaled_data_is_not_logged_again(raw, done):
    assert fit(done(raw)).scaled(done(raw)) == pytest.approx(scale(done(raw)))


def test_logs_cut_off_at_a_detection_limit_are_not_mistaken_for_intensities(raw):
    x = np.log2(np.where(raw > np.quantile(raw, 0.18), raw, np.nan))
    fitted = fit(x)
    assert not fitted.logged.any()
    assert (np.nanmin(x, axis=0) - fitted.fill < np.nanstd(x, axis=0)).all()


@pytest.mark.parametrize("form", [np.array, np.log2, scale])
def test_gaps_are_filled_just_below_the_range(raw, form):
    x = form(raw)
    x[0] = np.nan
    scaled = fit(x).scaled(x)
    assert (scaled[0] < scaled[1:].min(axis=0)).all()
    assert scaled.min() > -5


def test_other_fills_and_pareto_scaling(raw):
    assert fit(raw, log=False, scale="pareto").scaled(raw) == pytest.approx(
        (raw - raw.mean(axis=0)) / np.sqrt(raw.std(axis=0))
    )
    raw[0] = np.nan
    assert fit(raw, impute="median").filled(raw)[0] == pytest.approx(np.median(raw[1:], axis=0))
    assert not fit(raw, impute="zero").filled(raw)[0].any()


@pytest.mark.parametrize("normalize", ["sum", "pqn"])
def test_normalising_undoes_dilution(raw, normalize):
    fitted = fit(raw, normalize=normalize)
    assert fitted.filled(raw * np.linspace(0.1, 9, 60)[:, None]) == pytest.approx(
        fitted.filled(raw)
    )


def test_pqn_ignores_one_huge_peak(raw):
    fitted, spiked = fit(raw, normalize="pqn"), np.median(raw, axis=0, keepdims=True)
    spiked[0, 0] *= 1000
    assert fitted.filled(spiked) == pytest.approx(spiked)


def test_new_samples_are_prepared_one_by_one_and_stay_finite(raw):
    raw[:, 0], raw[:, 1], raw[0, 2] = 7.0, np.nan, 0
    fitted, new = fit(raw[:40], normalize="pqn"), raw[40:].copy()
    new[0, :10], new[1], new[2, 5] = 0, np.nan, -1
    before = new.copy()
    assert np.isfinite(fitted.scaled(new)).all()
    assert fitted.scaled(new[3:4]) == pytest.approx(fitted.scaled(new)[3:4])
    assert np.array_equal(new, before, equal_nan=True)
    assert fit(raw).kept.tolist() == list(range(2, 40))


def test_a_feature_that_one_class_shows_is_kept():
    y, x = np.repeat([0, 1], 10), np.ones((20, 3))
    x[:10, 0], x[::2, 1], x[3:, 2] = np.nan, np.nan, np.nan
    assert measured_enough(x, Design.independent(y), 0.2).tolist() == [True, False, False]
    assert possibly_measured_enough(x, Design.independent(y), 0.2).tolist() == [True, True, False]


def passes_controls(options, x, qc, blanks):
    passes = ~control_failures(options, x, {"qc": qc, "blank": blanks}, None).astype(bool)
    as_logs = {"qc": np.log10(qc), "blank": np.log10(blanks)}
    assert (control_failures(options, np.log10(x), as_logs, 10).astype(bool) != passes).all()
    return passes


def test_a_share_given_as_a_percentage_is_refused():
    with pytest.raises(InputError, match=r"For 20%, give 0\.2"):
        Preparation(max_qc_rsd=20)


@pytest.mark.parametrize("normalize", ["sum", "pqn"])
def test_declared_logs_are_normalised_as_amounts_and_never_logged_again(raw, normalize):
    options, usable = Preparation(normalize=normalize, log=True), np.ones(40, dtype=bool)
    raw = raw[:59]  # an odd count has the same median on either scale
    of_logs = fit_preparation(options, np.log10(raw), usable, log_base=10).scaled(np.log10(raw))
    assert of_logs == pytest.approx(fit_preparation(options, raw, usable).scaled(raw))


def test_the_d_ratio_filter():
    x = np.array([[70, 70, 70], [100, 100, 100], [130, 130, 130.0]])
    qc = np.array([[90, 80, 90], [100, 100, 100], [110, 120, 110], [np.nan, np.nan, 0]])
    reasons = control_failures(Preparation(max_d_ratio=0.34), x, {"qc": qc}, None)
    assert reasons.tolist() == [None, "D-ratio over 34%", None]
    assert control_failures(Preparation(max_d_ratio=0.33), x, {"qc": qc}, None).all()
    with pytest.raises(InputError, match="two QC injections"):
        control_failures(Preparation(max_d_ratio=0.5), x, {"qc": qc[:1]}, None)


def test_gaps_are_filled_from_the_nearest_training_samples(raw):
    raw[np.random.default_rng(1).random(raw.shape) < 0.1] = np.nan
    train, new = raw[:45], raw[45:]
    scaler = StandardScaler().fit(np.log(train))
    imputer = KNNImputer().fit(scaler.transform(np.log(train)))
    expected = np.exp(scaler.inverse_transform(imputer.transform(scaler.transform(np.log(new)))))
    fitted = fit(train, impute="knn")
    assert fitted.filled(new) == pytest.approx(expected)
    assert fitted.restricted(np.array([7, 2])).filled(new[:4]) == pytest.approx(
        expected[:4, [7, 2]]
    )
    assert fitted.filled(np.full((1, 40), np.nan))[0] == pytest.approx(np.nanmedian(train, axis=0))


def test_qc_and_blank_filters():
    x, blanks = np.full((5, 3), 100.0), np.array([[10, np.nan, 50]])
    qc = np.array([[90, 50, 100], [100, 100, 100], [110, 150, 100.0]])  # 10%, 50% and 0%
    assert passes_controls(Preparation(max_qc_rsd=0.11), x, qc, blanks).tolist() == [1, 0, 1]
    assert passes_controls(Preparation(max_qc_rsd=0.09), x, qc, blanks).tolist() == [0, 0, 1]
    assert passes_controls(Preparation(min_blank_ratio=3), x, qc, blanks).tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"imptue": "zero"}, "imptue"),
        ({"max_missing": 20}, "0 to 1"),
        ({"log": 2}, "log"),
        ("pqn", "pqn"),
        ({"max_d_ratio": 50}, "give 0.5"),
        ({"normalize": "column"}, "normalize_by"),
        ({"normalize": "sum", "normalize_by": "weight"}, "not both"),
    ],
)
def test_bad_settings_are_named(given, words):
    with pytest.raises(InputError, match=words):
        as_preparation(given, {})


@pytest.mark.parametrize("level", [0.1, 0.3, 0.7, 1e5 / 3])
def test_one_value_with_gaps_is_no_constant(raw, level):
    raw[:, 0] = level
    raw[:7, 0] = np.nan
    scaled = fit(raw).scaled(raw)
    assert scaled.shape == raw.shape
    assert scaled[7, 0] - scaled[0, 0] == pytest.approx(60 / np.sqrt(7 * 53))
