"""From labels to classes: which are controls, which are chosen, and which is positive."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, listing
from metabo_r.core.text import NO_LABEL, as_text, name_key, texts, words_of
from metabo_r.io.columns import LABEL_NAME
from metabo_r.io.positive import chosen_levels, sounds_like_control, usual_order

REST = "rest"

# SQC is also squamous cell carcinoma.
_QC = re.compile(
    r"\b(?!sqc)[a-z]{0,2}qcs?\b|\bqc ?pool|\bpool(ed)?qc|\bquality control"
    r"|^qa$|^(study |total |master |sample )?pool(s|ed)?( samples?| pools?)?$"
)
_POOL = re.compile(r"\bpool(s|ed)?\b")
_REFERENCE_MATERIAL = re.compile(
    r"(nist|srm|nist srm|biorec|ltr)( plasma| serum)?|sst|system suitability|calibra\w+"
)
_BLANK = re.compile(r"\b(blanks?|[a-z]?blk)\b(?! (control|group))|^zero sample$")
_STANDARD = re.compile(r"(standard|std|calibra\w+|cal)\b")
_TYPE_COLUMN = re.compile(r"(characteristics|factorvalue)?(sample|file|injection|qc)?(type|role)")


def tidy_labels(values: Any) -> tuple[list[str], list[str]]:
    """Labels as text, empty where there is none, and notes on spellings that were merged."""
    labels = [_label(text) for text in texts(values)]
    commonest: dict[str, str] = {}
    merged = {}
    for label, _ in Counter(labels).most_common():
        # Case tells genotypes apart: A and a, AA and Aa.
        genotype = re.fullmatch(r".|((.)/?\2)+", label.casefold())
        key = (
            label if genotype else " ".join(normalize("NFKC", label).casefold().rstrip(".").split())
        )
        if commonest.setdefault(key, label) != label:
            merged[label] = commonest[key]
    notes = [f"The label {old!r} was read as {new!r}." for old, new in merged.items()]
    return [merged.get(label, label) for label in labels], notes


def control_kind(text: str) -> str:
    """``qc`` or ``blank`` if the text says so, else empty."""
    words = words_of(text)
    if re.match(r"(non|not|no)\b", words):
        return ""
    return "blank" if _BLANK.search(words) else "qc" if _QC.search(words) else ""


def control_kinds(samples: pd.DataFrame, y: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Per sample, ``qc``, ``blank``, ``standard`` or empty; and which only look like controls.

    A label or a column of sample types settles it. An id counts for unlabelled samples only.
    """
    labels = y.tolist()
    kinds, hints = _kinds(labels), _kinds(texts(samples["sample"]))
    for name in samples.columns:
        key = name_key(name)
        if key == "qc" and set(flags := texts(samples[name])) <= {"0", "1", "TRUE", "FALSE"}:
            flagged = np.isin(flags, ("1", "TRUE"))
            if flagged.mean() < 0.5:  # more often, it says that a sample passed
                kinds[flagged & (kinds == "")] = "qc"
        elif _TYPE_COLUMN.fullmatch(key) or LABEL_NAME.fullmatch(key):
            cells = texts(samples[name])
            # An experimental blank goes through the treatments, and studies count it in them.
            treated = np.array([cell.casefold() == "experimental blank" for cell in cells])
            hints[treated] = "blank"
            kinds = np.where((kinds == "") & ~treated, _kinds(cells), kinds)
            words = np.array([words_of(cell) for cell in cells])
            if "sample" in words and name != y.name:
                kinds[(kinds == "") & np.array([bool(_STANDARD.match(w)) for w in words])] = (
                    "standard"
                )
    for label, rows in y.groupby(y.to_numpy()).indices.items():
        # A few "kidney pools" are QCs, as is a label that only injections named QC have.
        if label and 3 * len(rows) <= len(y) and not sounds_like_control(label):
            own = set(hints[rows]) if len(set(hints[rows])) == 1 else {""}
            kind = "qc" if _POOL.search(words_of(label)) else own.pop()
            kind = "standard" if _REFERENCE_MATERIAL.fullmatch(words_of(label)) else kind
            kinds[rows] = np.where(kinds[rows] == "", kind, kinds[rows])
    pooled = np.array([bool(_POOL.search(words_of(name))) for name in texts(samples["sample"])])
    if 3 * pooled.sum() <= len(y):
        hints[pooled & (hints == "")] = "qc"
    named = [words_of(name).split() for name in texts(samples["sample"])]
    reference = np.array([any(map(_REFERENCE_MATERIAL.fullmatch, words)) for words in named])
    if 3 * reference.sum() <= len(y):
        hints[reference] = "standard"
    unlabelled = np.array([not label for label in labels])
    kinds = np.where((kinds == "") & unlabelled, hints, kinds)
    return kinds, (kinds == "") & (hints != "")


def factor_levels(column: pd.Series, labels: pd.Series) -> list[str] | None:
    """The ``labels`` that were made of a categorical, in its order, if someone chose that."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return None
    codes = column.cat.codes[labels.index]
    return chosen_levels(column, list(codes.groupby(labels).min().sort_values().index))


def choose_classes(
    labels: Sequence[str], classes: Any, positive: Any, target: str, levels: list[str] | None = None
) -> tuple[dict[str, str], tuple[str, ...]]:
    """The class of each label that is kept, and the classes with the positive one last."""
    sizes = Counter(labels)
    if classes is None:
        chosen = levels or usual_order(list(sizes))
    else:
        chosen = [_find_label(label, sizes, target) for label in texts(classes)]
        if len(set(chosen)) < max(2, len(chosen)):
            raise InputError(
                f"classes must be two or more different labels, got {listing(chosen) or 'none'}. "
                "For one class against the rest, use positive=."
            )
    if positive is None:
        return {label: label for label in chosen}, tuple(chosen)
    if len(texts(positive)) != 1:
        raise InputError(f"positive must be one label, got {positive!r}.")
    case = _find_label(texts(positive)[0], sizes, target)
    if case not in chosen:
        raise InputError(f"positive must be one of classes, {listing(chosen)}, got {case!r}.")
    others = [label for label in chosen if label != case]
    if len(others) < 2:
        return {label: label for label in chosen}, (*others, case)
    rest = REST if case != REST else "other"
    return dict.fromkeys(others, rest) | {case: case}, (rest, case)


def _label(text: str) -> str:
    if text in NO_LABEL:
        return ""
    if text.upper() in ("TRUE", "FALSE"):
        return text.upper()
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", text)


def _kinds(cells: Sequence[str]) -> np.ndarray:
    found = {cell: control_kind(cell) for cell in set(cells)}
    return np.array([found[cell] for cell in cells], dtype=object)


def _find_label(wanted: str, sizes: Counter[str], target: str) -> str:
    label = _label(as_text(wanted))
    found = [label] if label in sizes else [k for k in sizes if k.casefold() == label.casefold()]
    if len(found) == 1:
        return found[0]
    reason = " QC and blank injections belong to no class." if control_kind(label) else ""
    raise InputError(
        f"{target} has no class {wanted!r}.{reason} Its classes are {listing(sorted(sizes), 20)}."
    )
