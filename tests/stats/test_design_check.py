from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.sandbox.stats.runs import runstest_1samp

from metabo_r import check_design, simulate_dataset

pytestmark = pytest.mark.filterwarnings("error")


def simulated(**options):
    return simulate_dataset(**{"features": 40, "seed": 1} | options)


def said(result, words):
    return any(words in warning for warning in result.warnings)


def test_sound_designs_seldom_get_a_warning():
    results = [check_design(simulated(batches=3, batch_effect=0, seed=seed)) for seed in range(20)]
    assert sum(bool(result.warnings) for result in results) <= 2
    assert "Not given, so not checked: covariates" in repr(results[0])


def test_empty_tables_keep_their_types():
    full = check_design(simulated(batches=2, replicates=2))
    empty = check_design(replace(simulated(), order=None))
    for name in ("duplicates", "batches", "confounding"):
        assert getattr(empty, name).empty
        assert getattr(empty, name).dtypes.equals(getattr(full, name).dtypes)


def test_a_partly_aligned_batch_is_reported():
    data = simulated(batches=2, confounding=0.6)
    result, counts = check_design(data), pd.crosstab(data.batch, data.y)
    batch = result.confounding.iloc[0]
    assert batch["association"] == pytest.approx(stats.contingency.association(counts))
    assert batch["separable"]
    assert said(result, "confounded with batch")
    assert (
        result.batches.set_index(["batch", "class"])["samples"].to_dict()
        == counts.stack().to_dict()
    )


def test_a_wholly_aligned_batch_cannot_be_separated():
    assert said(check_design(simulated(batches=2, confounding=1)), "batch cannot be separated")


def test_classes_injected_one_after_the_other_or_in_blocks():
    data = simulated()
    case, place = data.y == "case", data.y.groupby(data.y).cumcount()
    assert said(
        check_design(replace(data, order=100.0 * case + place)), "order cannot be separated"
    )
    around = place + np.where(case, 100.0, 200 * (place >= 15))  # no trend, but three blocks
    assert said(check_design(replace(data, order=around)), "order cannot be separated")
    assert not check_design(replace(data, order=2.0 * place + case)).warnings
    fives = 100.0 * (place // 5) + 10 * case + place % 5
    runs = runstest_1samp(case[fives.sort_values().index].astype(float), 0.5, correction=False)
    p_value = check_design(replace(data, order=fives)).confounding["p_value"][0]
    assert runs[1] < p_value < 2 * runs[1]  # ours corrects for continuity


def test_covariates_of_every_kind():
    data, rng = simulated(), np.random.default_rng(0)
    case = (data.y == "case").to_numpy()
    age = np.where(np.arange(60) < 5, np.nan, 50 + 10 * case + rng.normal(0, 8, 60))
    columns = {"age": age, "site": np.where(case, "A", "B"), "tube": data.x.index, "empty": np.nan}
    result = check_design(replace(data, covariates=pd.DataFrame(columns, data.x.index)))
    table = result.confounding.set_index("factor")
    test = stats.mannwhitneyu(age[case], age[~case], nan_policy="omit", use_continuity=False)
    pairs = np.isfinite(age[case]).sum() * np.isfinite(age[~case]).sum()
    assert table.loc["age", "p_value"] == pytest.approx(test.pvalue)
    assert table.loc["age", "association"] == pytest.approx(2 * test.statistic / pairs - 1)
    assert said(result, "confounded with the covariate 'age'")
    assert said(result, "'site' cannot be separated")
    assert len(result.warnings) == 2


def test_near_duplicates_are_listed_and_matter_unless_declared():
    data = simulated(subjects=10, replicates=3)
    result = check_design(replace(data, subject=None))
    truth = data.subject[result.duplicates["sample"]].to_numpy()
    assert len(set(zip(result.duplicates["group"], truth, strict=True))) == 20
    assert result.balance[["samples", "subjects"]].to_numpy().tolist() == [[30, 10], [30, 10]]
    assert said(result, "60 samples are near-duplicates")
    assert not said(check_design(data), "near-duplicates")
    assert said(check_design(replace(data, subject=data.samples["sample"])), "different subjects")


def test_a_sample_filed_under_both_classes():
    data = simulated()
    x = data.x.copy()
    x.loc[data.y.eq("case").idxmax()] = x.loc[data.y.eq("control").idxmax()]
    assert said(check_design(replace(data, x=x)), "wrong label")


def test_missingness_that_follows_the_class():
    data = simulated(missing=0)
    x = data.x.copy()
    x.loc[data.y == "case", x.columns[:8]] = np.nan
    result = check_design(replace(data, x=x))
    assert result.missingness["missing"].tolist() == pytest.approx([0, 0.2])
    assert result.missingness["absent_features"].tolist() == [0, 8]
    assert said(result, "'case' misses 20%")


@pytest.mark.parametrize(
    ("subjects", "words"), [([45, 9], "unequal"), ([20, 1], "Too small"), (1, "Too small")]
)
def test_poor_balance_is_reported_not_refused(subjects, words):
    assert said(check_design(simulated(subjects=subjects, batches=2)), words)


def test_one_class_is_reported_not_refused():
    data = simulated(batches=2)
    result = check_design(replace(data, y=data.y.replace("case", "control"), classes=("control",)))
    assert said(result, "one class only")


def test_repeats_too_noisy_to_be_near_duplicates_are_noticed_by_their_ids():
    data = simulated(subjects=10, replicates=3, features=100)
    ids = (data.subject + "_" + data.subject.groupby(data.subject).cumcount().astype(str)).to_list()
    x = (data.x * np.random.default_rng(0).lognormal(0, 0.8, data.x.shape)).set_axis(ids)
    result = check_design(replace(data, x=x, y=data.y.set_axis(ids), subject=None, order=None))
    assert result.duplicates.empty
    assert said(result, "subject_pattern=")
    unrelated = simulated(features=100).x.set_axis(ids)
    assert not check_design(replace(data, x=unrelated, subject=None, order=None)).warnings
