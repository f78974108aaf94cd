"""What the answer counts, a reader must be able to find."""

import numpy as np

import metabo_r
from metabo_r.data.run_simulation import simulate_run
from metabo_r.workflows.analysis.answer import answer, other_warnings


def test_the_counts_are_of_the_tests_that_ran_and_the_warnings_that_show():
    data = simulate_run(samples=60, features=12, batches=1, signals=3, effect=1.5, noise=0.5)
    data.x.iloc[::3, -1] = np.nan  # too sparse for the models, but not for a test of its own
    parts = ["recommended", "differences"]
    result = metabo_r.analyze(data, workflows=parts, permutations=39, seed=1, progress=False)
    assert result.recommended.features["dropped"].count() == 1
    assert "of 12 tested features are" in answer(result)["Which ones?"].short
    assert result.design.warnings  # of poor precision, which the first reply has said already
    assert other_warnings(result) == []
    assert "warning" not in answer(result)["How sure?"].short
