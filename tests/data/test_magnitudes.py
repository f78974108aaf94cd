from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from metabo_r import InputError, as_dataset, screen_features, simulate_dataset

RUN = {"seed": 1, "jobs": 1, "progress": False}


@pytest.fixture(scope="module")
def study():
    return simulate_dataset(subjects=12, features=10, signals=3, effect=2, seed=1)


def amounts(study):
    return pd.Series(study.x.iloc[:, 0].rank(na_option="top") / len(study.x), name="dose")


@pytest.mark.parametrize("factor", [1e160, -1e160, 1e-170])
def test_values_whose_squares_are_lost_are_refused_by_name(study, factor):
    name = study.x.columns[3]
    x = study.x.assign(**{name: study.x[name] * factor})
    with pytest.raises(InputError, match=r"Feature .* the limit") as refusal:
        screen_features(replace(study, x=x), **RUN)
    assert name in str(refusal.value)
    with pytest.raises(InputError, match=r"covariate 'dose' .* the limit"):
        screen_features(replace(study, covariates=amounts(study).to_frame() * factor), **RUN)
    numeric = as_dataset(study.x, amounts(study), outcome="numeric")
    with pytest.raises(InputError, match=r"outcome 'dose' .* the limit"):
        screen_features(replace(numeric, y=numeric.y * factor), **RUN)


def test_up_to_the_limits_the_unit_changes_nothing(study):
    def score(x, y, **options):
        return screen_features(as_dataset(x, y, **options), **RUN).univariate_score

    usual = score(study.x, study.y)
    assert usual > 0.7
    largest, smallest = np.log2([1e30 / study.x.max(axis=None), 1e-60 / study.x.max().min()])
    for factor in (2 ** np.floor(largest), 2 ** np.ceil(smallest)):  # which round nothing
        assert score(study.x * factor, study.y) == pytest.approx(usual)
    usual = score(study.x, amounts(study), outcome="numeric")
    assert usual > 0.5
    for factor in (1e16, 1e-16):
        assert score(study.x, amounts(study) * factor, outcome="numeric") == pytest.approx(usual)


def test_one_tiny_value_among_ordinary_ones_counts_as_it_is(study):
    x = study.x.copy()
    x.iloc[0, 0] = 1e-170
    assert np.isfinite(screen_features(as_dataset(x, study.y), **RUN).univariate_score)
