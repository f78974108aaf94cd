import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import metabo_r as mr

CLASSIFIERS = [getattr(mr, name) for name in mr.__all__ if name.endswith("Classifier")]


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks([classifier() for classifier in CLASSIFIERS])
def test_scikit_learn_conventions(estimator, check):
    if getattr(check, "func", check).__name__ == "check_array_api_input":
        assert not estimator.__sklearn_tags__().array_api_support
    else:
        check(estimator)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
@pytest.mark.parametrize("shape", [(12, 1), (12, 40)])
def test_constant_features_give_finite_decisions(classifier, shape):
    x = np.ones(shape)
    assert np.isfinite(classifier().fit(x, np.arange(12) % 2).decision_function(x)).all()


def test_a_bad_parameter_is_named():
    with pytest.raises(mr.InputError, match="max_features must be a number from 0 to 1, got 5"):
        mr.ForestClassifier(max_features=5).fit(np.eye(4), [0, 0, 1, 1])
