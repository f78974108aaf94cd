"""The description of a figure: marks on one plane with two numeric axes.

Categories are positions with named ticks. Everything is computed here, so a new figure needs no
code in Vega-Lite or in R.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

# Okabe and Ito's colours, which stay distinct under colour blindness.
BLUE, ORANGE, GREEN, PINK, SKY, RED, YELLOW, BLACK = COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000"),
)
GREY, PALE, INK = "#8C8C8C", "#D9D9D9", "#222222"
DIVERGING = ("#2166AC", "#F7F7F7", "#B2182B")
SHAPES = ("circle", "triangle", "square", "diamond", "cross")
DASHES = ("solid", "dashed", "dotted")

Mark = Literal["point", "line", "band", "segment", "rect", "text", "name"]


@dataclass(frozen=True)
class Look:
    """``shape`` is one of `SHAPES` or ``"ring"``, and ``dash`` one of `DASHES`."""

    colour: str = BLUE
    shape: str = "circle"
    dash: str = "solid"


GUIDE = Look(GREY, dash="dashed")


@dataclass(frozen=True)
class Axis:
    """By default the limits surround the data, and the ticks are round numbers in ``format``."""

    title: str = ""
    limits: Sequence[float] | None = None
    ticks: Mapping[float, str] | None = None
    log: bool = False
    format: str = ",g"

    def at(self, names: Iterable[str]) -> np.ndarray:
        """The positions of named ticks."""
        places = {name: place for place, name in (self.ticks or {}).items()}
        return np.array([places[name] for name in names], dtype=float)


@dataclass(frozen=True)
class Shade:
    """The colours that a layer's ``shade`` runs through. With no title it has no legend."""

    title: str
    limits: tuple[float, float]
    colours: tuple[str, ...]


@dataclass(frozen=True)
class Layer:
    mark: Mark
    data: pd.DataFrame
    look: Look
    size: float | None
    opacity: float
    align: str
    tips: tuple[str, ...]


@dataclass(frozen=True)
class Figure:
    """What a reader must know goes in ``subtitle``, which stays with a saved figure.

    ``keys`` give each ``key`` in the layers its look, under the title ``legend``; None hides them.
    ``equal`` keeps one scale on both axes. Sizes are in pixels; rows set the height themselves.
    """

    title: str
    subtitle: str
    caption: str
    layers: Sequence[Layer]
    x: Axis = Axis(ticks={})
    y: Axis = Axis(ticks={})
    keys: Mapping[str, Look] = field(default_factory=dict)
    legend: str | None = ""
    shade: Shade | None = None
    width: int = 480
    height: int = 260
    equal: bool = False


def layer(
    mark: Mark,
    look: Look | None = None,
    *,
    size: float | None = None,
    opacity: float = 1,
    align: Literal["left", "center"] = "center",
    tips: pd.DataFrame | None = None,
    **columns: Any,
) -> Layer:
    """Marks, from columns that are vectors or single values. A row with no position is left out.

    Parameters
    ----------
    mark
        A ``"point"`` or a ``"line"`` takes ``x`` and ``y``; a ``"band"`` also ``y2``. A
        ``"segment"`` or ``"rect"`` takes ``x2`` and ``y2`` too, and spans an axis that is not
        given. A ``"text"`` is a ``label`` at its place, and a ``"name"`` one that is moved clear
        of the others.
    size
        A point's diameter or a line's width.
    tips
        The columns of the tooltip, by row.
    columns
        The positions, and any of ``label``, ``key`` (see `Figure`), ``shade`` and a line's
        ``group``.
    """
    vectors = {name: np.asarray(v) if np.ndim(v) else v for name, v in columns.items()}
    data = pd.DataFrame(vectors, index=None if any(map(np.ndim, vectors.values())) else [0])
    if tips is not None:
        data = data.assign(**{str(name): tip.to_numpy() for name, tip in tips.items()})
    usual = Look(INK if mark in ("text", "name") else BLUE)
    return Layer(
        mark, data, look or usual, size, opacity, align, tuple(() if tips is None else tips)
    )


def rows(names: Iterable[str], title: str = "") -> Axis:
    """Names down the side, the first on top, at 0, -1, -2 and so on."""
    ticks = {-float(place): name for place, name in enumerate(dict.fromkeys(names))}
    return Axis(title, (0.4 - len(ticks), 0.6), ticks)


def columns(names: Iterable[str], title: str = "") -> Axis:
    """Names along the bottom, at 0, 1, 2 and so on."""
    ticks = {float(place): name for place, name in enumerate(dict.fromkeys(names))}
    return Axis(title, (-0.6, len(ticks) - 0.4), ticks)


def bars(lengths: Any, y: Any, look: Look | None = None, **more: Any) -> Layer:
    """Horizontal bars from zero, on `rows`."""
    return layer("rect", look, x=0, x2=lengths, y=y - 0.4, y2=y + 0.4, **more)


def tiles(x: Any, y: Any, **more: Any) -> Layer:
    return layer("rect", x=x - 0.5, x2=x + 0.5, y=y - 0.5, y2=y + 0.5, **more)


def looks(names: Iterable[str]) -> dict[str, Look]:
    """A look for each class or other category, in order."""
    return {
        name: Look(*(kinds[place % len(kinds)] for kinds in (COLOURS, SHAPES, DASHES)))
        for place, name in enumerate(names)
    }


def message(title: str, text: str) -> Figure:
    """Stands in for the only figure of a result that has nothing to draw."""
    return Figure(title, "", text, [layer("text", x=0, y=0, label=text)], height=60)
