import numpy as np
import pandas as pd
import pytest

from metabo_r import simulate_dataset
from metabo_r.prepare.neighbours import nearest_samples
from metabo_r.prepare.replicates import near_duplicates, subjects_in_ids


def groups(data, x=None):
    return near_duplicates(
        nearest_samples((data.x if x is None else x).to_numpy()), pd.factorize(data.y)[0]
    )


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize(
    "saved", [lambda x: x, np.log10, lambda x: x.fillna(0)], ids=["raw", "logged", "zeros"]
)
def test_repeated_injections_are_found(missing, saved):
    data = simulate_dataset(subjects=10, replicates=3, features=60, missing=missing, seed=1)
    assert (pd.factorize(groups(data, saved(data.x)))[0] == pd.factorize(data.subject)[0]).all()


@pytest.mark.parametrize("features", [3, 40, 300])
def test_strangers_are_left_alone(features):
    for seed in range(5):
        data = simulate_dataset(features=features, signals=1, missing=0.1, seed=seed)
        assert (groups(data) == np.arange(60)).all()


@pytest.mark.parametrize("replicates", [1, 3])
@pytest.mark.parametrize("spread", [0.3, 1.5])
def test_one_wild_sample_neither_hides_repeats_nor_invents_them(replicates, spread):
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(30), replicates)
    x = spread * (rng.normal(size=(30, 50))[subject] + rng.normal(0, 0.05, (len(subject), 50)))
    found = near_duplicates(nearest_samples(np.vstack([x, [-9999] * 50])), np.r_[subject % 2, 0])
    assert pd.factorize(found)[0].tolist() == [*subject, 30]


def test_a_tight_class_is_a_signal_not_a_group():
    data = simulate_dataset(subjects=6, features=40, ions=1, signals=40, effect=12, seed=1)
    assert (groups(data) == np.arange(12)).all()


def test_samples_with_almost_no_values_resemble_nobody():
    data = simulate_dataset(features=40, seed=1)
    x = data.x.copy()
    x.iloc[:2, 1:] = np.nan
    x.iloc[:2, 0] = 5.0
    assert (groups(data, x) == np.arange(60)).all()


def test_the_animals_of_mtbls79_are_given_away_by_their_ids(real_data):
    x = pd.read_csv(real_data / "tables/MTBLS79/peaks.txt", sep="\t", index_col=0).T
    x = x[~x.index.str.contains("QC")]
    y, batch = pd.factorize(x.index.str[-3])[0], np.zeros(len(x), dtype=int)
    found = subjects_in_ids(x.to_numpy(), y, batch, x.index.to_numpy(object))
    assert pd.factorize(found)[0].tolist() == pd.factorize(x.index.str[-3:])[0].tolist()
