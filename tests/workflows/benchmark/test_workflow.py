from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

import metabo_r as mr
from metabo_r.core.runtime import Run
from metabo_r.evaluate.tuning import tune_on_all
from metabo_r.models.catalogue import MODELS, resolve_models
from metabo_r.prepare.study import open_study
from metabo_r.workflows.benchmark.verdict import nested_verdict, published_verdict

QUICK = {"models": ["plsda"], "trials": 2, "permutations": 39, "seed": 1, "progress": False}
EVERY_MODEL = QUICK | {"models": None, "splits": 3}


def benchmark(data, **options):
    return mr.benchmark_models(data, **QUICK | options)


def assert_same(first, second):
    for field in fields(first):
        value, other = getattr(first, field.name), getattr(second, field.name)
        if field.name in ("held_out", "predictions"):
            assert sorted(value["probability"]) == sorted(other["probability"])
        elif isinstance(value, pd.DataFrame):
            pd.testing.assert_frame_equal(value, other, check_exact=True)
        elif field.name == "origin":
            assert_same(value, other)
        elif field.name != "predictor":
            assert value == other, field.name


def test_many_weak_features_are_multivariate():
    data = mr.simulate_dataset(subjects=75, features=100, signals=20, effect=0.6, ions=1, seed=1)
    result = benchmark(data)
    assert result.verdict == "multivariate"
    assert result.difference == pytest.approx(result.multivariate_score - result.univariate_score)
    assert result.difference_interval[0] < result.difference < result.difference_interval[1]
    assert (
        data.features["signal"][result.consensus["feature"].head(20)].mean() >= 0.6
    )  # 0.2 by chance
    assert 0 < result.gain_interval[0] < result.gain < result.gain_interval[1]
    assert f"could add at most {result.gain_interval[1]:.2f}" in repr(result)
    assert result.deletion["score"].iloc[0] > 0.7
    assert result.deletion["score"].iloc[-1] < 0.62


def test_one_overwhelming_feature_is_enough():
    data = mr.simulate_dataset(
        subjects=40, features=30, signals=1, effect=8, ions=1, missing=0, seed=2
    )
    assert benchmark(data, models=["tree"]).verdict == "equivalent"
    diluted = mr.simulate_dataset(subjects=40, features=900, signals=1, effect=5, ions=1, seed=2)
    found = benchmark(diluted)
    assert found.verdict == "equivalent"  # the blend is not diluted as the tuned models are
    assert found.multivariate_score > 0.95 > found.models.set_index("model")["score"]["plsda"]


def test_a_pair_that_matters_only_together_is_found():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(160, 6))).add_prefix("f")
    data = mr.as_dataset(x, x["f1"] * x["f4"] > 0)
    result = benchmark(data, models=["plsda", "svm_rbf", "forest"], trials=12, splits=4)
    assert result.verdict == "multivariate"
    assert result.champion != "plsda"
    assert set(result.cooccurrence.loc[0, ["feature_1", "feature_2"]]) == {"f1", "f4"}


@pytest.mark.parametrize(
    "design",
    [
        {"subjects": 20},
        {"subjects": [90, 10]},
        {"subjects": 10, "replicates": 3},
        {"subjects": 15, "paired": True},
        {"subjects": 30, "batches": 2, "confounding": 0.6, "batch_effect": 3},
    ],
    ids=["plain", "unequal", "replicates", "paired", "confounded batches"],
)
def test_noise_scores_at_chance(design):
    results = [
        benchmark(
            mr.simulate_dataset(signals=0, features=40, seed=seed, **design), seed=seed, splits=4
        )
        for seed in range(16)
    ]
    assert sum(result.verdict != "none" for result in results) <= 3
    assert np.mean([result.univariate_score for result in results]) == pytest.approx(0.5, abs=0.07)
    assert np.mean([result.multivariate_score for result in results]) == pytest.approx(
        0.5, abs=0.07
    )


def test_unnamed_replicates_are_kept_together():
    data = mr.simulate_dataset(subjects=10, replicates=3, signals=0, missing=0, seed=3)
    unnamed = benchmark(replace(data, subject=None))
    assert unnamed.multivariate_score == benchmark(data).multivariate_score
    apart = benchmark(replace(data, subject=data.samples["sample"]))
    assert unnamed.multivariate_score < apart.multivariate_score == pytest.approx(1)
    assert "near-duplicates" in unnamed.notes[0]


@pytest.mark.parametrize("protocol", ["nested", "published"])
def test_stored_predictors_repeat_the_fitted_models(protocol):
    study = open_study(mr.simulate_dataset(subjects=15, features=40, seed=5), protocol=protocol)
    learners = resolve_models(None, protocol == "published")
    for name, tuned in tune_on_all(study, learners, 2, Run(1, 1, False)).items():
        chances = tuned.predictor(study).probabilities(study.x)[:, 1]
        assert chances == pytest.approx(expit(tuned.scores(study.x)[:, 0])), name


def test_neither_jobs_nor_row_order_nor_ids_matter():
    data = mr.simulate_dataset(subjects=12, features=30, seed=6)
    data = mr.as_dataset(data.x, data.y.to_numpy())
    order = np.random.default_rng(0).permutation(len(data.x))
    shuffled = mr.as_dataset(data.x.iloc[order].reset_index(drop=True), data.y.to_numpy()[order])
    first = mr.benchmark_models(data, **EVERY_MODEL, jobs=1)
    assert sorted(first.models["model"]) == sorted(MODELS)
    assert_same(first, mr.benchmark_models(shuffled, **EVERY_MODEL, jobs=4))


def test_a_drawn_seed_is_recorded():
    data = mr.simulate_dataset(subjects=10, features=20, seed=7)
    first = benchmark(data, seed=None)
    assert_same(first, benchmark(data, seed=first.seed))


def test_features_that_are_constant_everywhere_or_in_one_fold():
    x = pd.DataFrame({"flat": np.ones(20), "blip": np.eye(20)[0], "empty": np.nan})
    result = mr.benchmark_models(mr.as_dataset(x, np.arange(20) % 2), **EVERY_MODEL)
    assert result.verdict == "none"
    assert np.isfinite(result.models["score"]).all()
    assert np.isfinite(result.features.set_index("feature")["score"]).to_dict() == {
        "blip": True,
        "empty": False,
        "flat": False,
    }
    assert "no evidence" in repr(result)


def test_batches_are_left_out_and_covariates_compared():
    data = mr.simulate_dataset(subjects=30, features=40, effect=2, batches=3, seed=8)
    age = pd.DataFrame({"age": np.random.default_rng(0).normal(size=60)}, index=data.x.index)
    result = benchmark(replace(data, covariates=age))
    assert sorted(result.batches["batch"]) == ["B1", "B2", "B3"]
    assert result.batches["multivariate_score"].min() > 0.8
    assert result.covariates["score"].diff().iloc[1] > 0.25


def test_rules_are_put_into_words():
    x = pd.DataFrame(np.random.default_rng(0).integers(0, 10, (120, 4)), columns=list("abcd")) * 1.0
    data = mr.as_dataset(x, np.where((x["a"] > 3) & (x["c"] <= 6), "case", "control"))
    words = benchmark(data, models="scm", trials=12, splits=3).rules_text
    assert set(words.removeprefix("case if ").split(" and ")) == {"a is above 3", "c is at most 6"}


def test_users_own_models_join_the_ranking():
    data = mr.simulate_dataset(subjects=15, features=10, effect=2, ions=1, seed=9)
    own = {"neighbours": (KNeighborsClassifier(), {"n_neighbors": (1, 5)})}
    assert len(resolve_models(own)) == 13
    result = benchmark(data, models=[own], trials=5, splits=3)
    assert result.models["model"].tolist() == ["neighbours"]
    assert result.multivariate_score > 0.8
    assert result.model == "blend"


def test_a_tuned_model_that_is_clearly_better_takes_the_blends_place():
    x = np.random.default_rng(0).uniform(-1, 1, (300, 6))
    data = mr.as_dataset(x, (x[:, 0] * x[:, 1] * x[:, 2] * x[:, 3] > 0).astype(int))
    knows = make_pipeline(FunctionTransformer(lambda v: np.sign(v[:, :4].prod(1))[:, None]), SVC())
    result = benchmark(data, models=[{"mine": (knows, {})}], splits=3)
    assert (result.model, result.verdict) == ("mine", "multivariate")
    assert result.multivariate_score == pytest.approx(result.models["score"][0])
    with pytest.raises(mr.InputError, match="your own model"):
        mr.predict(result, data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": ["svm"]}, "must be one of 'plsda'.*got 'svm'"),
        ({"models": []}, "at least one"),
        ({"models": {"mine": SVC()}}, "'mine' must be a pair"),
        ({"models": {"tree": (SVC(), {})}}, "both named 'tree'"),
        ({"models": [{"mine": (SVC(kernel="none"), {})}]}, "'mine' failed at every setting"),
        ({"trials": 0}, "trials must be a whole number"),
        ({"splits": 1}, "splits must be a whole number of at least 2"),
        ({"protocol": "paper"}, "protocol must be one of"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(mr.InputError, match=message):
        benchmark(mr.simulate_dataset(subjects=6, features=10, signals=0, seed=1), **options)


def test_three_classes_are_pointed_to_the_ways_out():
    with pytest.raises(mr.InputError, match=r"classes=.*positive=.*analyze"):
        benchmark(mr.simulate_dataset(classes=3, seed=1))


@pytest.mark.parametrize(
    ("interval", "verdict"),
    [
        ((0.01, 0.04), "multivariate"),
        ((-0.2, -0.01), "univariate"),
        ((-0.2, 0.049), "equivalent"),
        ((-0.01, 0.05), "inconclusive"),
    ],
)
def test_our_verdict(interval, verdict):
    assert nested_verdict(interval) == verdict


def test_the_published_rule_gives_the_papers_835_verdicts(real_data):
    paper = pd.read_csv(real_data / "reference/published_835.csv")
    scores = (paper[f"score of the best {kind}variate method"] for kind in ("uni", "multi"))
    ours = pd.Series(map(published_verdict, *scores))
    counts = {"multivariate": 375, "equivalent": 270, "univariate": 177, "none": 13}
    assert ours.value_counts().to_dict() == counts
    assert (paper["tendency"].groupby(ours).nunique() == 1).all()


def test_arabidopsis_needs_several_metabolites(real_data):
    data = mr.read_dataset(
        real_data / "isatab/MTBLS2289", target="Genotype", classes=["Col-0 WT", "35S:BRL3-GFP"]
    )
    result = benchmark(data, models=["plsda", "forest"], trials=15)
    leaders = {"4-hydroxyproline", "proline"}
    assert result.verdict == "multivariate"
    assert set(result.features["feature"].head(2).str.lower()) == leaders
    assert set(result.cooccurrence.loc[0, ["feature_1", "feature_2"]].str.lower()) == leaders
