"""One metabolite or several: the rules that decide, and their wording."""

from typing import Literal

from metabo_r.evaluate.scoring import Interval

Verdict = Literal["multivariate", "univariate", "equivalent", "inconclusive", "none"]

_NEGLIGIBLE_GAIN = 0.05
# Standard errors, set in simulation for a one-sided 95%. The error is that of fixed models, and
# it is smallest just where one feature was lucky, so the upper limit has to reach further.
_BELOW, _ABOVE = 2.3, 3.3

WORDING: dict[str, str] = {
    "multivariate": "several features together predict better than any one",
    "univariate": "one feature predicts better than the models",
    "equivalent": "one feature predicts about as well as the models",
    "inconclusive": "there is a signal, but too few samples to say if one feature is enough",
    "none": "there is no evidence that the classes differ",
}


def gain_interval(gain: float, error: float) -> Interval:
    """The gain lies above the first limit, or below the second, with about 95% confidence each."""
    return gain - _BELOW * error, gain + _ABOVE * error


def nested_verdict(gain: Interval) -> Verdict:
    """Given a signal, from the interval of the models' gain over one feature."""
    low, high = gain
    if low > 0:
        return "multivariate"
    if high < 0:
        return "univariate"
    return "equivalent" if high < _NEGLIGIBLE_GAIN else "inconclusive"


def published_verdict(univariate: float, multivariate: float) -> Verdict:
    """The benchmark paper's rule."""
    if max(univariate, multivariate) < 0.55:
        return "none"
    if abs(multivariate - univariate) < 0.02:
        return "equivalent"
    return "multivariate" if multivariate > univariate else "univariate"
