"""A figure laid out for a page or a phone, as plain lists that JSON can hold."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.report.drawing.figure import INK, Axis, Figure, Layer, Look, layer
from metabo_r.report.drawing.labels import drawable, label_width, place_labels, printable, short

PHONE = 350  # pixels, for the whole figure
_PLACES = ["x", "y", "x2", "y2"]
_SIZES = {"point": 8, "text": 11}
_LEAST_ROW, _LEAST_COLUMN = 17, 11


def laid_out(figure: Figure, phone: bool = False) -> dict[str, Any]:
    """With all limits, ticks, labels and positions settled, so that a renderer decides nothing."""
    letters = 18 if phone else 40
    layers = [replace(own, data=_placed(own.data)) for own in figure.layers]
    y = _axis(figure.y, _limits(figure.y, layers, "y"), letters, 5)
    x = _axis(figure.x, _limits(figure.x, layers, "x"), 24 if phone else 40, 4 if phone else 6)
    margin = max(map(label_width, y["labels"]), default=0) + (36 if y["title"] else 14)
    width, height = figure.width, figure.height
    if phone:
        named = len(figure.x.ticks or ())
        width = max(min(width, int(PHONE - margin - 14)), _LEAST_COLUMN * named)
    if figure.y.ticks:
        height = max(height, _LEAST_ROW * len(figure.y.ticks))
    if figure.equal and phone:  # the height stays, which leaves room for names
        middle, span = np.mean(y["limits"]), np.ptp(x["limits"]) * height / width
        y = _axis(figure.y, [middle - span / 2, middle + span / 2], letters, 5)
    room = np.min(np.diff(sorted(x["at"])), initial=np.inf) / np.ptp(x["limits"]) * width
    x["slanted"] = bool(not x["log"] and max(map(label_width, x["labels"]), default=0) > room)
    dots = [own.data[["x", "y"]].to_numpy() for own in layers if own.mark == "point"]
    layers = [
        _spanning(drawn, x, y)
        for own in layers
        if len(own.data)
        for drawn in (_names(own, dots, x, y, width, height) if own.mark == "name" else [own])
    ]
    marks = {key: own.mark for own in layers for key in set(own.data.get("key", ()))}
    keys = [key for key in figure.keys if key in marks]
    labels = dict(zip(keys, short(keys, 40), strict=True))
    return {
        "title": drawable(figure.title),
        "subtitle": drawable(figure.subtitle).strip(),
        "caption": figure.caption,
        "width": width,
        "height": height,
        "margin": round(margin),
        "equal": figure.equal,
        "x": x,
        "y": y,
        "legend": figure.legend,
        "keys": [{"key": labels[k], "mark": marks[k], **asdict(figure.keys[k])} for k in keys],
        "shade": figure.shade and asdict(figure.shade),
        "layers": [_plain_layer(own, labels) for own in layers],
    }


def _placed(data: pd.DataFrame) -> pd.DataFrame:
    places = [name for name in _PLACES if name in data]
    data = data.astype(dict.fromkeys(places, float))
    return data[np.isfinite(data[places].to_numpy()).all(axis=1)]


def _limits(axis: Axis, layers: list[Layer], name: str) -> list[float]:
    if axis.limits is not None:
        return list(map(float, axis.limits))
    values = np.concatenate(
        [[], *(own.data.get(n, []) for own in layers for n in (name, f"{name}2"))]
    )
    values = np.log10(values[values > 0]) if axis.log else values
    low, high = (values.min(), values.max()) if len(values) else (0, 0)
    limits = np.array([low, high]) + np.array([-1, 1]) * ((high - low) * 0.06 or 0.5)
    return (10**limits if axis.log else limits).tolist()


def _axis(axis: Axis, limits: list[float], letters: int, count: int) -> dict[str, Any]:
    ticks = axis.ticks
    if ticks is None:
        places = _log_ticks(*limits) if axis.log else _round_ticks(limits, count, axis.format)
        ticks = {place: format(place, axis.format) for place in places}
    shown = {place: name for place, name in ticks.items() if limits[0] <= place <= limits[1]}
    return {
        "title": drawable(axis.title),
        "limits": list(map(float, limits)),
        "log": axis.log,
        "at": list(map(float, shown)),
        "labels": short(shown.values(), letters),
    }


def _round_ticks(limits: list[float], count: int, form: str) -> list[float]:
    low, high = limits
    least = max((high - low) / (count + 1), {",.0f": 1, ".0%": 0.01}.get(form, 0))
    steps = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
    step = steps[steps >= least * 0.999][0]
    return [round(k * step, 12) + 0.0 for k in range(int(low // step), int(high // step) + 2)]


def _log_ticks(low: float, high: float) -> list[float]:
    steps = (1, 2, 5) if high / low < 300 else (1,)
    return [step * 10.0**power for power in range(-12, 12) for step in steps]


def _spanning(own: Layer, x: dict[str, Any], y: dict[str, Any]) -> Layer:
    if own.mark not in ("segment", "rect"):
        return own
    ends: dict[str, Any] = {}
    for name, axis in (("x", x), ("y", y)):
        if name not in own.data:
            ends |= dict(zip((name, f"{name}2"), axis["limits"], strict=True))
        elif f"{name}2" not in own.data:
            ends[f"{name}2"] = own.data[name]
    return replace(own, data=own.data.assign(**ends))


def _names(
    own: Layer, dots: list[np.ndarray], x: dict[str, Any], y: dict[str, Any], *size: int
) -> list[Layer]:
    logged = np.array([x["log"], y["log"]])

    def linear(values: np.ndarray) -> np.ndarray:
        return np.log10(values, out=values.astype(float), where=logged)

    low, high = linear(np.array([x["limits"], y["limits"]]).T)
    scale, labels = np.array(size) / (high - low), short(own.data["label"], 16 + size[0] // 60)
    points = own.data[["x", "y"]].to_numpy()
    named, others = ((linear(at) - low) * scale for at in (points, np.vstack([points, *dots])))
    centres, ends = (
        np.power(10.0, values, out=values, where=logged)
        for pixels in place_labels(named, labels, np.array(size), others)
        for values in [pixels / scale + low]
    )
    pointers = dict(zip(_PLACES, np.c_[points, ends].T, strict=True))
    return [
        layer("segment", Look(INK), size=0.5, **pointers),
        replace(layer("text", x=centres[:, 0], y=centres[:, 1], label=labels), mark="name"),
    ]


def _plain_layer(own: Layer, keys: dict[str, str]) -> dict[str, Any]:
    data = own.data.assign(key=own.data["key"].map(keys)) if "key" in own.data else own.data
    return {
        "mark": own.mark,
        **asdict(own.look),
        "size": own.size or _SIZES.get("text" if own.mark == "name" else own.mark, 1.5),
        "opacity": own.opacity,
        "align": own.align,
        "tips": list(own.tips),
        "data": {name: list(map(_plain, column.tolist())) for name, column in data.items()},
    }


def _plain(value: Any) -> Any:
    """Rounded, to keep files small."""
    if isinstance(value, float):
        return float(f"{value:.7g}") if abs(value) < np.inf else None
    if isinstance(value, str):
        return printable(value)
    return None if value is pd.NA else value
