"""What a metadata column is: a question to ask, part of the design, or a detail of acquisition."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from metabo_r.core.text import name_key
from metabo_r.io.cells import is_number
from metabo_r.io.classes import control_kind, tidy_labels
from metabo_r.io.columns import BATCH_NAME, ORDER_NAME
from metabo_r.io.matrix import GIVEN_ID, Matrix
from metabo_r.io.metadata import inner_key
from metabo_r.io.outcomes import is_quantity
from metabo_r.io.question import Question

_ISA_KIND = re.compile(r"(parametervalue|comment).*|label|date|performer|materialtype")
_ACQUISITION = re.compile(
    r".*(batch|replicate|instrument|polarity|ioni[sz]ation|ionmode|acquisition|operator"
    r"|datafile|rawfile|filename|assayname|assignmentfile|chromatogra).*"
    r"|(source|(labeled)?extract|normalization|datatransformation)name"
    r"|((bio|tech)?rep|run|well|vial|box|rack|column|position)(id|no|nr|num|number|type|model)?"
    r"|(run|analysis|extraction|measurement)(date|day|time)|injectionvolume|dilution(factor)?|qc"
)
_MOST_NUMERIC_LEVELS = 20
_STRAY_SHARE = 0.02
_COMMONEST = 4

#: The labels of the control and the case; a control of None stands for all other labels.
Contrast = tuple[str | None, str]


def labels_of(column: pd.Series) -> pd.Series:
    """A column as tidy text, empty where there is no label."""
    return pd.Series(tidy_labels(column)[0], column.index, name=column.name)


def variable_names(matrix: Matrix) -> list[str]:
    """The metadata columns, the declared factors first: of two that say the same, they stay."""
    names = matrix.samples.columns.drop(["sample", GIVEN_ID], errors="ignore")
    return sorted(names, key=lambda name: name not in matrix.factors)


def is_technical(matrix: Matrix, name: str) -> bool:
    """Whether a column describes the acquisition or the bookkeeping."""
    key = inner_key(name)
    if "Sample Name" in matrix.samples and _ISA_KIND.fullmatch(name_key(name)):
        return True
    if ORDER_NAME.fullmatch(key):  # an "Injection" of saline or of a drug is a treatment
        return any(map(is_number, set(labels_of(matrix.samples[name]))))
    return bool(_ACQUISITION.fullmatch(key) or BATCH_NAME.fullmatch(key))


def why_no_classes(labels: pd.Series) -> str | None:
    """Why these labels, none of them empty, make no classes, if they do not."""
    sizes = Counter(labels)
    if len(sizes) < 2:
        return "It has one value." if sizes else "It is empty."
    if len(sizes) == len(labels):
        return "Every sample has a value of its own."
    if len(sizes) > _MOST_NUMERIC_LEVELS and np.mean(list(map(is_number, sizes))) > 0.8:
        return f"It is continuous, with {len(sizes):,} different values."
    return None


def is_continuous(labels: pd.Series) -> bool:
    """A collection cannot ask, so a doubtful variable stays classes."""
    try:
        return is_quantity(labels, "The variable")
    except Question:
        return False


def contrasts(labels: pd.Series, smallest: int) -> list[Contrast]:
    """The paper's rule: all pairs of two or three values, else the commonest against the rest.

    A few stray labels, such as reference material or typing errors, do not count as values.
    """
    sizes = Counter(labels)
    values = sorted(sizes, key=lambda label: (-sizes[label], label))
    common = [label for label in values if sizes[label] >= smallest]
    if len(common) > 1 and sum(map(sizes.__getitem__, common)) > (1 - _STRAY_SHARE) * len(labels):
        values = common
    if len(values) >= _COMMONEST:
        return [(None, label) for label in values[:_COMMONEST]]
    return [(first, second) for k, first in enumerate(values) for second in values[k + 1 :]]


def control_injections(matrix: Matrix) -> np.ndarray:
    """Which injections any factor calls a QC or a blank. They belong to no task."""
    found = np.zeros(len(matrix.samples), dtype=bool)
    for name in matrix.factors:
        found |= names_control(labels_of(matrix.samples[name]))
    return found


def names_control(labels: pd.Series) -> np.ndarray:
    return labels.isin([label for label in set(labels) if control_kind(label)]).to_numpy()
