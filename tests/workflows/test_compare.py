from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn.metrics import roc_auc_score

import metabo_r as mr
from metabo_r.workflows.compare.workflow import compare_features


def study(x, y, **design):
    x = pd.DataFrame(x, columns=[f"m{k:04}" for k in range(x.shape[1])])
    labels = np.where(y, "case", "control") if y.dtype == bool else y
    return mr.as_dataset(x, labels, **design)


def by_name(result):
    return result.features.set_index("feature").sort_index()


@pytest.fixture(scope="module")
def intensities():
    rng = np.random.default_rng(0)
    case, age = np.arange(40) < 15, rng.uniform(20, 70, 40)
    logs = rng.normal(12, 1, (40, 30)) + 0.02 * age[:, None]
    logs[:, :3] += 2 * case[:, None]
    logs[:, 10:][rng.random((40, 20)) < 0.1] = np.nan
    logs[~case, 4] = logs[:, 5] = np.nan
    logs[:, 6] = 10
    samples = pd.DataFrame({"age": age, "site name": list("ab") * 20})
    return study(2**logs, case, samples=samples)


def test_the_table_equals_statsmodels(intensities):
    formula = "~ target + age + `site name`"
    table = by_name(compare_features(intensities, formula=formula, moderated=False))
    frame = intensities.samples.assign(case=(intensities.y == "case") * 1)
    for name, values in intensities.x.drop(columns=["m0004", "m0005", "m0006"]).items():
        own, ours = frame.assign(y=np.log2(values)).dropna(), table.loc[name]
        fit = smf.ols("y ~ case + age + Q('site name')", own).fit()
        expected = {
            "estimate": fit.params["case"],
            "low": fit.conf_int()[0]["case"],
            "high": fit.conf_int()[1]["case"],
            "fold_change": 2 ** fit.params["case"],
            "p_value": fit.pvalues["case"],
            "auc": roc_auc_score(own["case"], own["y"]),
            "n": len(own),
            "n_case": own["case"].sum(),
            "median_control": values[intensities.y == "control"].median(),
        }
        assert_allclose(ours[list(expected)].astype(float), list(expected.values()), rtol=1e-9)
    tested = table.dropna(subset="p_value")
    assert_allclose(tested["q_value"], stats.false_discovery_control(tested["p_value"]))


def test_features_that_cannot_be_compared_say_why(intensities):
    result = compare_features(intensities)
    table = by_name(result)
    assert set(result.significant["feature"]) == {"m0000", "m0001", "m0002", "m0004"}
    assert result.features["p_value"].dropna().is_monotonic_increasing
    assert table["note"].iloc[4:7].tolist() == [
        "detected in case only",
        "never measured",
        "constant",
    ]
    assert table[["estimate", "fold_change"]].iloc[4:7].isna().all(axis=None)
    assert table["p_value"].iloc[5:7].isna().all()
    assert "Detected in case only: 'm0004'" in repr(result)


def test_row_and_column_order_do_not_matter(intensities):
    flipped = mr.as_dataset(intensities.x.iloc[::-1, ::-1], intensities.y)
    assert_frame_equal(compare_features(flipped).features, compare_features(intensities).features)


def test_fold_changes_follow_the_scale_of_the_values():
    rng, case = np.random.default_rng(1), np.arange(20) < 10
    amounts = 1000 * rng.normal(1, 0.01, (20, 8)) * np.where(case, 1.1, 1)[:, None]
    for data in (study(amounts, case), study(np.log10(amounts), case, log_base=10)):
        assert_allclose(compare_features(data).features["fold_change"], 1.1, rtol=0.02)
    unknown = compare_features(study(rng.normal(size=(20, 8)), case))
    assert unknown.features["fold_change"].isna().all()
    assert "log_base=" in unknown.notes[-1]


def test_a_divisor_applies_to_the_medians_too_and_nothing_is_imputed():
    rng, case = np.random.default_rng(9), np.arange(20) < 10
    weight = np.where(case, 4.0, 1.0)
    x = rng.lognormal(5, 0.1, (20, 8)) * weight[:, None]
    x[0, 0] = np.nan
    data = study(x, case, samples=pd.DataFrame({"weight": weight}))
    options = {"normalize_by": "weight", "impute": "knn"}
    table = by_name(compare_features(data, preparation=options)).drop("weight")
    assert_allclose(table["median_case"] / table["median_control"], 1, atol=0.2)
    assert_allclose(table["fold_change"], 1, atol=0.2)
    assert table["df"].iloc[0] < table["df"].iloc[1]


def test_several_classes_get_an_overall_test_and_every_pair():
    y, x = np.repeat(list("abc"), 8), np.random.default_rng(2).normal(size=(24, 12))
    x[y == "c", 0] += 4
    result = compare_features(study(x, y), moderated=False, robust=False)
    assert_allclose(by_name(result)["p_value"], stats.f_oneway(*np.split(x, 3)).pvalue)
    assert result.contrasts["contrast"].unique().tolist() == ["b - a", "c - a", "c - b"]
    assert result.features["contrast"][0].startswith("c - ")
    pair = by_name(compare_features(study(x, y), contrast="a - c"))
    assert_allclose(pair["estimate"], x[:8].mean(axis=0) - x[16:].mean(axis=0))
    assert pair["auc"].iloc[0] < 0.05


def test_pairs_are_compared_within_subjects():
    rng = np.random.default_rng(3)
    subject, after = np.repeat(np.arange(11), 2)[:-1], np.arange(21) % 2 == 1
    x = 5 * rng.normal(size=(11, 6))[subject] + rng.normal(size=(21, 6))
    data, expected = study(x, after, subject=subject), stats.ttest_rel(x[1::2], x[:20:2]).pvalue
    for formula in (None, "~ subject + target"):
        result = compare_features(data, formula=formula, moderated=False)
        assert_allclose(by_name(result)["p_value"], expected)
    assert "'10'" in " ".join(compare_features(data).notes)
    assert compare_features(data, formula="~ target").formula == "~ target + (1 | subject)"


def nulls(rng, features):
    """Studies with no effect, each of a kind that misleads a t test."""
    case = np.arange(60) < 12
    yield "unequal variance", study(rng.normal(size=(60, features)) * (1 + 2 * case[:, None]), case)
    skewed = rng.exponential(size=(60, features)) - 5
    yield "skew and gaps", study(np.where(rng.random(skewed.shape) < 0.2, np.nan, skewed), case)
    half, place = np.arange(90) % 2 == 0, np.arange(90)
    age = rng.normal(50, np.where(half, 15, 5))
    x = rng.normal(size=(90, features)) + np.abs(age - 50)[:, None] / 10
    yield "curved covariate", study(x, half, covariates={"age": age})
    late = rng.random(90) < place / 90
    x = rng.normal(size=(90, features)) + (place // 45 + (place / 50) ** 2)[:, None]
    yield "batch and drift", study(x, late, batch=place // 45, order=place)
    x = rng.normal(size=(30, features))[place // 3] + 0.3 * rng.normal(size=(90, features))
    yield "repeats", study(x, place < 45, subject=place // 3)


def test_small_p_values_are_rare_under_hard_nulls():
    for name, data in nulls(np.random.default_rng(4), 2000):
        result = compare_features(data)
        assert np.mean(result.features["p_value"] < 0.01) < 0.018, name
        assert len(result.significant) <= 1, name
        plain = compare_features(
            replace(data, subject=pd.Series(data.x.index, data.x.index)), formula="~ target"
        )
        assert name == "skew and gaps" or len(plain.significant) > 20, name
        assert name != "unequal variance" or "robust=True" in plain.findings()[-1]


@pytest.mark.parametrize(
    ("shift", "formula"), [(0, "~ log2(target)"), (-1, "~ normal scores of target")]
)
def test_a_skewed_number_finds_what_is_there_and_no_more(shift, formula):
    rng = np.random.default_rng(7)
    logs, x = 1.5 * rng.normal(size=60), rng.standard_t(3, (60, 500))
    x[:, :5] += 2 * logs[:, None]
    result = compare_features(study(x, np.exp(logs) + shift))
    assert result.formula == formula
    assert set(result.significant["feature"]) == {f"m000{k}" for k in range(5)}


def test_a_large_even_study_keeps_the_plain_test():
    case = np.arange(300) < 130
    data = study(np.random.default_rng(6).normal(size=(300, 100)), case)
    expected = stats.ttest_ind(data.x[case], data.x[~case]).pvalue
    result = compare_features(data, moderated=False)
    assert_allclose(by_name(result)["p_value"], expected)
    assert not any("sandwich" in step for step in result.steps)
    assert not compare_features(data, formula="~ target").cautions


def test_a_design_that_cannot_answer_is_refused():
    x, case = np.random.default_rng(5).normal(size=(24, 5)), np.arange(24) < 12
    with pytest.raises(mr.InputError, match="target and batch cannot be separated"):
        compare_features(study(x, case, batch=case * 1))
    repeated = study(x, case, subject=np.arange(24) // 2, batch=np.arange(24) % 3)
    with pytest.raises(mr.InputError, match=r"needs \(1 \| subject\)"):
        compare_features(repeated, formula="~ target + subject")
    with pytest.raises(mr.InputError, match="count as independent"):
        compare_features(repeated, formula="~ target + (1 | batch)")
    with pytest.raises(mr.InputError, match="none to judge the noise"):
        compare_features(study(x[11:13], case[11:13]))


def test_classes_run_one_after_the_other_get_no_answer():
    case = np.arange(40) >= 20
    x = np.random.default_rng(8).normal(size=(40, 20)) + 6 * case[:, None]
    result = compare_features(study(x, case, order=np.arange(40)))
    assert result.features["q_value"].isna().all()
    assert result.findings()[0].startswith("No answer")


def test_genotype_by_drought(real_data):
    data = mr.read_dataset(real_data / "isatab/MTBLS2289", target="Genotype")
    result = compare_features(
        data, formula="~ genotype * drought + `Organism part`", moderated=False
    )
    frame = data.samples.filter(regex="Genotype|Drought|Organism part").set_axis(
        list("pgd"), axis=1
    )
    top = result.features.iloc[0]
    values = data.x[top["feature"]]
    frame["y"] = np.log2(values.clip(lower=values[values > 0].min() / 2))
    fits = [smf.ols(f"y ~ p + g {sign} d", frame[frame["p"] != "leaf"]).fit() for sign in "*+"]
    assert result.contrast == "genotype:drought"
    assert np.log(top["p_value"]) == pytest.approx(
        np.log(fits[0].compare_f_test(fits[1])[1]), rel=0.02
    )


def test_adjusting_for_sex_and_age_leaves_few_features_of_overweight(real_data):
    folder = real_data / "tables/w4m"
    data = mr.read_dataset(
        folder / "dataMatrix.tsv", samples=folder / "sampleMetadata.tsv", target="gender"
    )
    heavy = np.where(data.samples["bmi"] >= 25, "overweight", "normal")
    adjusted = compare_features(mr.as_dataset(data, heavy, covariates=["gender", "age"]))
    assert 1 <= len(adjusted.significant) <= 3
    assert len(compare_features(mr.as_dataset(data, heavy)).significant) > 5
