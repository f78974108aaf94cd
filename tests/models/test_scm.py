"""The Set Covering Machine against published rules and a brute-force reading of its definition."""

import numpy as np
import pandas as pd
import pytest

import metabo_r as mr


def brute_force(x, y, weights, p, most):
    alive, rules = np.ones(len(y), dtype=bool), []
    while len(rules) < most and (alive & (y == 0)).any():
        options = []
        for feature in range(x.shape[1]):
            for threshold in np.unique(x[alive, feature]):
                for place, operator in enumerate((">", "<=")):
                    rejected = alive & ((x[:, feature] > threshold) != (operator == ">"))
                    negatives, positives = (weights[rejected & (y == k)].sum() for k in (0, 1))
                    gains = np.round([negatives - p * positives, negatives - positives], 9)
                    rank = (*gains, -feature, -threshold, -place)
                    options.append((rank, (feature, operator, threshold), rejected))
        _, rule, rejected = max(options, key=lambda option: option[0])
        if not rejected.any():
            break
        rules.append(rule)
        alive &= ~rejected
    return rules, alive


@pytest.mark.parametrize("seed", range(20))
def test_rules_follow_the_definition_on_tied_data(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(0, 5, (30, 4)).astype(float), rng.permutation(np.arange(30) < 12) * 1
    p, balanced = rng.choice([0.3, 1.0, 2.5]), bool(seed % 2)
    weights = 15 / np.bincount(y)[y] if balanced else np.ones(30)
    settings = {"max_rules": 5, "p": p, "balanced": balanced}
    rules, accepted = brute_force(x, y, weights, p, 5)
    conjunction = mr.SCMClassifier(**settings).fit(x, y)
    assert conjunction.rules_ == rules
    assert (conjunction.predict(x) == accepted).all()
    disjunction = mr.SCMClassifier(**settings, model_type="disjunction").fit(x, 1 - y)
    assert disjunction.rules_ == [(f, "<=" if o == ">" else ">", t) for f, o, t in rules]
    assert (disjunction.predict(x) != accepted).all()


@pytest.mark.parametrize("p", [0.2, 0.6, 1.0, 5.0])
def test_long_lists_among_many_features_follow_the_definition(p):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(121, 25)).round(1), rng.permutation(np.arange(121) < 50) * 1
    fitted = mr.SCMClassifier(max_rules=30, p=p, balanced=False).fit(x, y)
    assert fitted.rules_ == brute_force(x, y, np.ones(121), p, 30)[0]


def test_reference_rules_on_cachexia(real_data):
    table = pd.read_csv(real_data / "tables/metaboanalyst/human_cachexia.csv", index_col=0)
    y, x = table.pop("Muscle loss") == "cachexic", table
    reference = pd.read_csv(real_data / "reference/cachexia_scm_rules.tsv", sep="\t")
    for (model_type, p), expected in reference.groupby(["model_type", "p"]):
        model = mr.SCMClassifier(max_rules=4, p=p, model_type=model_type, balanced=False).fit(x, y)
        found = [[x.columns[column], *rest] for column, *rest in model.rules_]
        assert found == expected[["feature", "operator", "threshold"]].to_numpy().tolist()
        assert (model.predict(x) == y).sum() == expected["correct_of_77"].iloc[0]


def test_the_unit_of_measurement_changes_nothing():
    rng = np.random.default_rng(0)
    x, y = rng.random((60, 5)), np.arange(60) % 2
    molar, nanomolar = (mr.SCMClassifier().fit(x * unit, y).rules_ for unit in (1e-9, 1))
    assert len(molar) > 1
    assert [rule[:2] for rule in molar] == [rule[:2] for rule in nanomolar]


def test_boosting_reweights_the_samples_that_each_machine_sees():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(40, 3))
    y = (x.sum(axis=1) > 0) * 1
    weights, expected = np.full(40, 1 / 40), np.zeros(40)
    for _ in range(4):
        accepted = brute_force(x, y, weights, 1.0, 1)[1]
        error = weights[accepted != y].sum()
        say = 0.7 * np.log((1 - error) / error)
        expected += say * (2 * accepted - 1)
        weights = weights * np.exp(say * (accepted != y))
        weights /= weights.sum()
    booster = mr.SCMBoostClassifier(max_rules=1, n_estimators=4, learning_rate=0.7, balanced=False)
    assert booster.fit(x, y).decision_function(x) == pytest.approx(expected)


def test_random_machines_vote_unweighted_and_one_class_draws_are_constant():
    rng = np.random.default_rng(2)
    x, y = rng.normal(size=(50, 8)), np.arange(50) % 2
    x[:, 3] += 4 * y
    whole = mr.RandomSCMClassifier(n_estimators=7, max_features=1, max_samples=1).fit(x, y)
    assert (
        whole.decision_function(x) == 7 * mr.SCMClassifier().fit(x, y).decision_function(x)
    ).all()
    single_rows = mr.RandomSCMClassifier(max_samples=0.01, random_state=0).fit(x, y)
    assert np.ptp(single_rows.decision_function(x)) == 0
    assert mr.RandomSCMClassifier(random_state=0).fit(x, y).feature_importances_.argmax() == 3
