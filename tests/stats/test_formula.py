import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose

from metabo_r import InputError
from metabo_r.stats.contrasts import read_contrast
from metabo_r.stats.formula import read_formula

TABLE = pd.DataFrame(
    {
        "g": list("abc") * 8,
        "class": np.repeat(["no", "yes"], 12),
        "Factor Value[Drought stress]": ["dry", "wet"] * 12,
        "time.point": np.repeat([0.0, 2, 10, 12], 6),
        "age (y)": 20 + np.arange(24.0) ** 2 % 37,
        "gaps": [np.nan, *range(23)],
        "smoker": ["no", "no", "yes", "yes"] * 6,
    }
)


def read(text, table=TABLE):
    return read_formula(text, dict(table.items()))


@pytest.mark.parametrize(
    ("text", "names"),  # as R's model.matrix names them
    [
        ("~ g * class", "(Intercept) gb gc classyes gb:classyes gc:classyes"),
        ("value ~ 0 + g + class", "ga gb gc classyes"),
        ("class / g", "(Intercept) classyes classno:gb classyes:gb classno:gc classyes:gc"),
        ("~ (class + drought)^2 - 1", "classno classyes droughtwet classyes:droughtwet"),
        ("~ class:time.point", "(Intercept) classno:time.point classyes:time.point"),
        ("~ (1 | g) + I(time.point^2)", "(Intercept) I(time.point^2)"),
        ("~ factor(time.point) - 1", " ".join(f"factor(time.point){t}" for t in (0, 2, 10, 12))),
    ],
)
def test_columns_are_coded_as_in_r(text, names):
    assert read(text).names == names.split()


def test_functions_give_their_values():
    age = TABLE["age (y)"]
    matrix = read("~ log2(`age (y)` + 1) + I(`age (y)` >= 30) + relevel(g, ref = 'c')").matrix()
    expected = [np.ones(24), np.log2(age + 1), age >= 30, TABLE["g"] == "a", TABLE["g"] == "b"]
    assert_allclose(matrix, np.column_stack(expected))
    knots = list(age.quantile([1 / 3, 2 / 3]))
    for ours, theirs in (
        ("splines::ns(age, df = 3)", "cr(x, knots=k)"),
        ("poly(age, 2)", "x + I(x**2)"),
    ):
        matrix, other = read(f"~ {ours}").matrix(), patsy.dmatrix(theirs, {"x": age, "k": knots})
        assert_allclose(matrix @ np.linalg.pinv(matrix), other @ np.linalg.pinv(other), atol=1e-9)


def test_samples_that_lack_a_variable_are_left_out():
    assert read("~ g + gaps").complete.tolist() == [False] + [True] * 23


def test_names_and_values_stay_text(tmp_path):
    made = tmp_path / "made"
    code = f"open({str(made)!r}, 'w')"
    table = pd.DataFrame({code: [code, "{1/0}"] * 4, "v0": np.arange(8.0)})
    assert read(f"~ `{code}` * v0", table).matrix().shape == (8, 4)
    for text in (f"~ {code}", f"~ I({code})", "~ {v0.__class__}", "~ I([v0 for v0 in v0])"):
        with pytest.raises(InputError):
            read(text, table)
    assert not made.exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("~ g + weight", "no column 'weight'"),
        ("~ g +* class", "cannot be read"),
        ("~ g + (time.point | class)", "one random term"),
        ("~ 1", "no term to test"),
        ("smoker ~ g", "nothing goes left"),
        ("~ log(time.point)", "not a finite number"),
        ("~ log(g)", "as a number"),
        ("~ sin(gaps)", "cannot call sin"),
        ("~ poly(time.point, 4)", "from 1 to 3"),
        ("~ (g + class + smoker)^50", "too many terms"),
        ("~ factor(gaps) * factor(age) * g", "over 500 coefficients"),
        (3, "must be text"),
    ],
)
def test_a_bad_formula_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        read(text).matrix()


@pytest.mark.parametrize(
    ("asked", "weights"),  # on (Intercept) gb gc classyes gb:classyes gc:classyes
    [
        ("class", [[0, 0, 0, 1, 1 / 3, 1 / 3]]),
        ("c - b", [[0, -1, 1, 0, -0.5, 0.5]]),
        ("no vs yes", [[0, 0, 0, -1, -1 / 3, -1 / 3]]),
        ("class:g", [[0, 0, 0, 0, 1, 0], [0, 0, 0, 0, 0, 1], [0, 0, 0, 0, -1, 1]]),
        ("class | g", [[0, 0, 0, 1, 0, 0], [0, 0, 0, 1, 1, 0], [0, 0, 0, 1, 0, 1]]),
        ("gb", [[0, 1, 0, 0, 0, 0]]),
        ("g[T.c]:class[T.yes]", [[0, 0, 0, 0, 0, 1]]),
        ("gc:classyes - gb:classyes", [[0, 0, 0, 0, -1, 1]]),
    ],
)
def test_contrasts(asked, weights):
    assert_allclose(read_contrast(asked, read("~ g * class")).weights, weights, atol=1e-12)


def test_a_bad_contrast_is_explained():
    with pytest.raises(InputError, match="'classyes - classno', 'smokeryes - smokerno'"):
        read_contrast("yes - no", read("~ class + smoker"))
    with pytest.raises(InputError, match=r"a term of the model \('g'\).*'gb'"):
        read_contrast("d - a", read("~ g"))
