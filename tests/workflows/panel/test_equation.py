"""The equation, run as it is printed, is the predictor."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import metabo_r as mr

QUICK = {"permutations": 19, "splits": 3, "seed": 1, "jobs": 1, "progress": False}
NAMES = ["392.02331", "5'-AMP", 'PC "34:1" + H', *(f"m{k}" for k in range(8)), "standard"]


def study(log_base=None):
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    logs = rng.normal(8, 0.7, (60, len(NAMES)))
    logs[:, :3] += np.outer(y, [1.5, -1.5, 1.5])
    x = pd.DataFrame(logs / np.log(log_base) if log_base else np.exp(logs), columns=NAMES)
    return x.assign(mass=rng.uniform(20, 30, 60), group=np.array(["control", "case"])[y])


def by_hand(equation, table):
    arithmetic = re.sub(r'"(?:[^"\\]|\\.)*"', lambda name: f"t[{json.loads(name[0])!r}]", equation)
    names = {"t": table, "log2": np.log2, "min": np.minimum, "max": np.maximum}
    return eval(arithmetic.split(" = ")[1].replace("^", "**"), names).to_numpy()


@pytest.mark.parametrize("divisor", [None, "standard", "mass"])
@pytest.mark.parametrize(("log_base", "log"), [(None, True), (None, False), (2, True), (10, True)])
def test_the_equation_is_true_as_printed(log_base, log, divisor):
    table = study(log_base)
    data = mr.as_dataset(table, "group", measurements=NAMES, log_base=log_base)
    result = mr.recommend_panel(
        data, size=3, preparation={"normalize_by": divisor, "log": log}, **QUICK
    )
    assert set(result.panel) == set(NAMES[:3])
    expected = logit(mr.predict(result, data)["probability"].to_numpy())
    assert by_hand(result.equation, table) == pytest.approx(expected, abs=2e-3)
    assert ("logarithms" in repr(result)) == bool(log_base)


@pytest.mark.parametrize("divisor", [None, "standard"])
def test_a_missing_member_takes_its_fill(divisor):
    table = study()
    table.loc[0, NAMES[0]] = np.nan
    data = mr.as_dataset(table, "group", measurements=NAMES)
    result = mr.recommend_panel(data, size=3, preparation={"normalize_by": divisor}, **QUICK)
    assert "fill" in result.equation_needs[0]
    fill = result.coefficients.set_index("feature")["fill"][NAMES[0]]
    table.loc[0, NAMES[0]] = fill * (table[divisor][0] if divisor else 1)
    expected = logit(mr.predict(result, data)["probability"].to_numpy())
    assert by_hand(result.equation, table) == pytest.approx(expected, abs=2e-3)
    by_donors = mr.recommend_panel(data, preparation={"impute": "knn"}, **QUICK)
    assert "needs every member measured" in repr(by_donors)


@pytest.mark.parametrize("divisor", [None, "standard"])
def test_a_skewed_number_is_squared_as_printed_and_after_recalibration(divisor):
    table = study()
    table["intake"] = np.sqrt(table[NAMES[0]] * table[NAMES[2]]) / 100
    first, second = (
        mr.as_dataset(part, "intake", measurements=NAMES)
        for part in (table[:40], table[40:].assign(intake=lambda t: 2 * t["intake"] + 5))
    )
    result = mr.recommend_panel(first, size=2, preparation={"normalize_by": divisor}, **QUICK)
    for own in (result, mr.recalibrate(result, second, seed=1)):
        assert own.equation.endswith("))^2")
        expected = mr.predict(own, second)["prediction"].to_numpy()
        assert by_hand(own.equation, table[40:]) == pytest.approx(expected, rel=2e-3)
