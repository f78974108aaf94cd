"""The order of the classes: the control first and the positive class last."""

import re
from collections.abc import Sequence

import pandas as pd

from metabo_r.core.text import name_key, natural_key, words_of

_CONTROL = (
    r"controls?|ctrls?|ctr|ctl|cntr?l|con|cont|hc|healthy|normal|wt|wild ?type|untreated|baseline"
    r"|reference|benign|unaffected|uninfected|unexposed|unstimulated|naive|normo\w+"
    r"|kontrollen?|contrôles?|controles?|témoins?|对照组?|正常组?|健康组?"
)
# What is given or done to controls, and the good outcome. Beside "control" these are the case.
_MILD = (
    r"vehicle|veh|placebo|sham|mock|saline|pbs|dmso|(corn|olive) oil|chow|lean|scrambled?"
    r"|empty vector|survivors?|survived|alive|never|term|water|well watered|sedentary|low"
    r"|un(vaccin|inocul|supplement|stress|challeng)\w+|cn|nc|ck|hv|nd|ngt|(sh|si|sg) nt"
)
_NEGATION = r"before|pre|preop|negative|neg|no|none|not|non|false|without|absent"
_FILLER = re.compile(r"\b(groups?|subjects?|samples?|volunteers?|donors?|treated|operated|only)\b")
_CASE = re.compile(
    r"\b(cases?|diseased?|patients?|treated|treatment|tumou?r|cancer|malignant|mutant|mut|ko"
    r"|knock ?out|affected|infected|exposed|sick|after|post|positive|pos|yes|dead|died|deceased"
    r"|high|model|病例组?|模型组?)\b"
)
# Conditions whose names only sound like a control.
_CONDITION = re.compile(
    r"\b(pre ?(eclamp|diabet|term|cancer|malignan)|non ?(alcoholic|small|hodgkin|surviv|ischa?emic)"
    r"|(triple|gram) negative|normal (pressure|tension))"
)


def sounds_like_control(label: str) -> bool:
    """Whether a label holds a usual word for the control class."""
    return _side(label, ()) < 0


def usual_order(labels: Sequence[str]) -> list[str]:
    """By the usual control and case words, then 1 or TRUE last, then in natural order."""
    two = len(labels) == 2
    return sorted(
        labels,
        key=lambda label: (
            _side(label, labels),
            two and label in ("1", "TRUE"),
            natural_key(label),
        ),
    )


def is_guess(classes: Sequence[str]) -> bool:
    """Whether nothing in two labels says which is the case."""
    coded = set(classes) in ({"0", "1"}, {"-1", "1"}, {"FALSE", "TRUE"})
    return len(classes) == 2 and not coded and len({_side(c, classes) for c in classes}) == 1


def chosen_levels(column: pd.Series, levels: list[str]) -> list[str] | None:
    """The ``levels`` in use of a categorical, if someone chose their order."""
    if column.cat.ordered:
        return levels
    # R sorts by the rules of the user's language, and pandas by code point or by number.
    sortings = (str, str.casefold, name_key, natural_key)
    return None if any(sorted(levels, key=key) == levels for key in sortings) else levels


def _side(label: str, labels: Sequence[str]) -> int:
    """Below zero for a control, and the lower the plainer; above zero for a case."""
    words, signs = words_of(label), label.replace("\u2212", "-").rstrip(")")
    if _CONDITION.search(words):
        return 1
    if signs.endswith(("+/+", "+/-", "-/-")):
        return {"+/+": -4, "+/-": 0, "-/-": 1}[signs[-3:]]
    bare = _FILLER.sub("", words).strip()
    for side, known in ((-6, _CONTROL), (-5, f"{_CONTROL}|{_MILD}"), (-4, _NEGATION)):
        if re.fullmatch(rf"({known})( ({known}))*", bare):
            return side
    if signs.endswith("-") and any(other.rstrip(")").endswith("+") for other in labels):
        return -4
    if re.search(rf"\b({_CONTROL})\b", words):
        return -3
    if re.search(rf"\b({_NEGATION})\b|^non", words):
        return -2
    if re.search(rf"\b(?!term|water|low)({_MILD})\b", words):
        return -1
    return 1 if _CASE.search(words) else 0
