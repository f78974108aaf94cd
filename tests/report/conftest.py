"""Small analyses, computed once for all tests of figures, pages and exports."""

from dataclasses import replace

import numpy as np
import pytest

import metabo_r

SMALL = {
    "models": ["plsda", "forest", "scm"],
    "splits": 3,
    "trials": 2,
    "trees": 60,
    "permutations": 39,
    "repeats": 20,
    "seed": 1,
    "jobs": 1,
    "progress": False,
}
AWKWARD_FEATURES = [
    "</script><script>document.title='ran'</script>",
    "=1+1",
    "🧪 PC(16:0/18:1) [M+H]+ a.b 'c' \"d\" \\",
    "constructor",
    "__proto__",
    "β-alanine + <b>water</b>\x0b",
    *(f"{'N-acetyl-glucosaminyl-' * 4}{middle}{'-phosphate' * 4}" for middle in "AB"),
]


@pytest.fixture(scope="session")
def small():
    return SMALL


@pytest.fixture(scope="session")
def signal():
    data = metabo_r.simulate_dataset(subjects=20, features=60, signals=4, effect=2, seed=1)
    return metabo_r.analyze(data, **SMALL)


@pytest.fixture(scope="session")
def validation(signal):
    """On new samples, made by shuffling each feature within each class, with some noise."""
    x, rng = signal.data.x, np.random.default_rng(0)
    x = x.groupby(signal.data.y).transform(lambda values: rng.permutation(values.to_numpy()))
    return metabo_r.validate_panel(
        signal.panel, replace(signal.data, x=x * rng.lognormal(0, 0.05, x.shape))
    )


@pytest.fixture(scope="session")
def noise():
    data = metabo_r.simulate_dataset(subjects=15, features=60, signals=0, seed=1)
    return metabo_r.analyze(data, **SMALL)


@pytest.fixture(scope="session")
def numeric():
    x = metabo_r.simulate_dataset(subjects=25, features=30, signals=0, ions=1, missing=0, seed=1).x
    age = 40 + 8 * np.log2(x.iloc[:, 0] / x.iloc[:, 1].median())
    data = metabo_r.as_dataset(x, age.rename("age") + np.arange(50) % 3)
    return metabo_r.analyze(
        data, **SMALL | {"models": None, "workflows": ["forest", "differences"]}
    )


@pytest.fixture(scope="session")
def awkward():
    """Three classes, where every feature that differs and every class has a troublesome name."""
    classes = ["<i>ctrl</i>", "@cmd.[x]", "toString"]
    data = metabo_r.simulate_dataset(
        subjects=12, features=24, signals=8, effect=2.5, ions=1, classes=classes, seed=1
    )
    names = dict(zip(data.x.columns[data.features["signal"]], AWKWARD_FEATURES, strict=True))
    x = data.x.rename(columns=names, index=lambda sample: f"+{sample}<img src=x>")
    return metabo_r.analyze(metabo_r.as_dataset(x, list(data.y), classes=classes), **SMALL)
