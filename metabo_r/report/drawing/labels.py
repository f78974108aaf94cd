"""Names that fit a figure, and places for them where they cover nothing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np

LETTER = 6.4  # pixels that a letter takes, on the safe side
_LINE, _POINT = 15, 12
_DETOUR = 40  # pixels that a label moves away to uncover one point
_GAPS = (8, 18, 30, 44, 60, 80, 105, 135, 170, 210)
_ANGLES = np.radians([0, 180, 90, 270, *(angle for angle in range(15, 360, 15) if angle % 90)])
_EMOJI = re.compile("[\U0001f000-\U0001faff]")
# Vega looks labels up in plain objects, and fails on those that every object already has.
_TAKEN_BY_JAVASCRIPT = re.compile(
    r"__\w+__|constructor|to(Locale)?String|valueOf|hasOwnProperty|isPrototypeOf"
    r"|propertyIsEnumerable"
)


def printable(text: str) -> str:
    """On one line, and with no control character, which would break an SVG file."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def drawable(text: str) -> str:
    """Printable, and with each emoji spelled out, as the fonts of a PDF have none."""
    text = re.sub("[\u200d\ufe0f]", "", text)  # these only join and colour emoji
    return printable(_EMOJI.sub(lambda found: f"[{unicodedata.name(found[0], '?').lower()}]", text))


def short(names: Iterable[str], limit: int = 36) -> list[str]:
    """Labels that fit. Names often differ at the end, so the middle goes; clashes are numbered."""
    names, tail = list(names), limit // 3
    seen: Counter[str] = Counter()
    labels = {}
    for name in dict.fromkeys(names):
        label = drawable(name)
        if len(label) > limit:
            label = f"{label[: limit - tail - 3]}...{label[-tail:]}"
        if _TAKEN_BY_JAVASCRIPT.fullmatch(label):
            label += " "
        seen[label] += 1
        labels[name] = label if seen[label] == 1 else f"{label} ({seen[label]})"
    return [labels[name] for name in names]


def pair_labels(cases: Iterable[str], controls: Iterable[str]) -> list[str]:
    """``a against b``, with each class shortened alone so that both can be read."""
    labels = short([*cases, *controls], 16)
    half = len(labels) // 2
    return [f"{labels[k]} against {labels[k + half]}" for k in range(half)]


def label_width(label: str) -> float:
    return LETTER * sum(1.3 if c.isupper() or c in "mw" or ord(c) > 0x2E7F else 1 for c in label)


def place_labels(
    points: np.ndarray, labels: list[str], size: np.ndarray, others: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The centre of each label and the end of its pointer, in pixels within a plane of ``size``.

    A label keeps off other labels at any cost, and goes some way to keep off the ``others``.
    """
    centres, halves = list(points), [np.full(2, _POINT / 2)] * len(points)
    directions = np.tile(np.c_[np.cos(_ANGLES), np.sin(_ANGLES)], (len(_GAPS), 1))
    gaps, ends = np.repeat(_GAPS, len(_ANGLES)), []
    for point, label in zip(points, labels, strict=True):
        half = np.array([label_width(label) + 4, _LINE]) / 2
        tips = point + directions * gaps[:, None]
        options = np.clip(tips + np.sign(directions.round(3)) * half, half, size - half)
        overlap = np.maximum(half + np.array(halves) - np.abs(options[:, None] - centres), 0)
        nearest = np.clip(point, options - half, options + half)
        reach = np.hypot(*(nearest - point).T)
        covered = (np.abs(options[:, None] - others) < half).all(axis=2).sum(axis=1)
        detour = reach + gaps / 10 + _DETOUR * np.sqrt(covered)
        best = int(np.argmin(overlap.prod(axis=2).sum(axis=1) + detour / 10_000))
        centres.append(options[best])
        halves.append(half)
        ends.append(nearest[best] if reach[best] > _GAPS[0] + 1 else point)
    return np.array(centres[len(points) :]), np.array(ends)
