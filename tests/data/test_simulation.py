import numpy as np
import pandas as pd
import pytest

from metabo_r import InputError, simulate_dataset


def test_a_seed_fixes_the_study():
    first, again, other = (simulate_dataset(seed=seed).x for seed in (1, 1, 2))
    assert first.equals(again)
    assert not np.array_equal(first, other, equal_nan=True)


def test_the_stated_truth_is_in_the_values():
    data = simulate_dataset(subjects=1500, features=30, signals=4, effect=1.5, missing=0, seed=1)
    logs, truth = np.log(data.x).groupby(data.y), data.features
    effect = (logs.mean().loc["case"] - logs.mean().loc["control"]) / logs.std().mean()
    assert effect.to_numpy() == pytest.approx(truth["effect"].to_numpy(), abs=0.15)
    assert truth["metabolite"][truth["signal"]].nunique() == 4
    together = np.log(data.x[data.y == "control"]).corr().to_numpy() > 0.8
    metabolite = pd.factorize(truth["metabolite"])[0]
    assert (together == (metabolite[:, None] == metabolite)).all()


def test_sizes_gaps_and_design():
    data = simulate_dataset(subjects=[12, 6], features=50, replicates=2, missing=0.1, seed=1)
    assert data.y.value_counts().to_dict() == {"control": 24, "case": 12}
    assert data.subject.nunique() == 18
    assert data.x.isna().to_numpy().mean() == pytest.approx(0.1, abs=0.005)
    paired = simulate_dataset(subjects=8, paired=True, classes=["before", "after"], seed=1)
    assert paired.positive == "after"
    assert (pd.crosstab(paired.subject, paired.y) == 1).all(axis=None)


@pytest.mark.parametrize(("confounding", "aligned"), [(0, 15), (0.6, 24), (1, 30)])
def test_confounding_aligns_batch_with_class(confounding, aligned):
    data = simulate_dataset(batches=2, confounding=confounding, seed=1)
    assert np.diag(pd.crosstab(data.batch, data.y)[["control", "case"]]).tolist() == [aligned] * 2


@pytest.mark.parametrize(
    "options", [{"subjects": [5, 5, 5]}, {"signals": 500}, {"classes": ["a", "a"]}, {"ions": 0}]
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        simulate_dataset(**options)
