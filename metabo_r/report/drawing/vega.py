"""A laid-out figure as Vega-Lite. R/figures.R is its twin for ggplot2.

Users' text is never a field name, and enters an expression only as a JSON string.
"""

import hashlib
import json
import textwrap
from typing import Any

from metabo_r.report.drawing.figure import INK, Figure
from metabo_r.report.drawing.labels import label_width
from metabo_r.report.drawing.layout import PHONE, laid_out

Spec = dict[str, Any]

_DASHES = {"solid": [1, 0], "dashed": [6, 3], "dotted": [2, 2]}
_SHAPES = {"triangle": "triangle-up", "ring": "circle"}
_TYPES = {"segment": "rule", "band": "area", "name": "text"}
_SYMBOLS = {"line": "stroke", "segment": "stroke", "rect": "square", "band": "square"}
_TIP_FORMATS = {"mz": ".4~f", "p_value": ".2~g", "q_value": ".2~g"}
_FINGER = 14  # pixels of invisible outline that make a small mark easy to tap
_CONFIG = {
    "font": "Arial, Helvetica, Liberation Sans, sans-serif",
    "aria": False,
    "view": {"stroke": None},
    "axis": {
        "grid": False,
        "labelFlush": False,
        "labelOverlap": False,
        "labelFontSize": 11,
        "labelLimit": 0,  # labels are short already, and Vega would cut a letter in half
        "maxExtent": 540,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titlePadding": 8,
        "domainColor": INK,
        "tickColor": INK,
    },
    "legend": {
        "orient": "bottom",
        "labelFontSize": 11,
        "labelLimit": 0,
        "titleFontSize": 11,
        "columnPadding": 16,
        "layout": {"expr": "{direction: 'vertical', offset: 16, margin: 8}"},
    },
    "title": {
        "anchor": "start",
        "fontSize": 14,
        "subtitleFontSize": 11,
        "subtitleColor": "#555555",
        "subtitlePadding": 5,
        "offset": 12,
    },
}


def specification(figure: Figure, phone: bool = False) -> Spec:
    """Rows are in ``datasets``, named by their content, so that two layouts can share them."""
    drawn = laid_out(figure, phone)
    whole = PHONE if phone else max(drawn["width"] + drawn["margin"], 480)
    layers = [spec for own in drawn["layers"] for spec in _layers(own, drawn, phone)]
    if drawn["keys"] and drawn["legend"] is not None:
        layers.append(_legend(drawn, whole - drawn["margin"]))
    datasets = {}
    for spec in layers:
        name = hashlib.sha256(json.dumps(spec["data"]).encode()).hexdigest()[:16]
        datasets[name], spec["data"] = spec["data"], {"name": name}
    title = textwrap.wrap(drawn["title"], whole // 9)
    return {
        "title": {
            "text": title if len(title) > 1 else drawn["title"],
            "subtitle": textwrap.wrap(drawn["subtitle"], int(whole / 5.9)) or "",
        },
        "description": drawn["caption"],
        "width": drawn["width"],
        "height": drawn["height"],
        "layer": layers,
        "datasets": datasets,
        "config": _CONFIG,
    }


def _layers(own: Spec, drawn: Spec, phone: bool) -> list[Spec]:
    kind, data, size = own["mark"], own["data"], own["size"]
    mark = {"type": _TYPES.get(kind, kind), "color": own["colour"], "opacity": own["opacity"]}
    encoding: Spec = {name: _position(name, drawn) for name in "xy"}
    encoding |= {name: {"field": name} for name in ("x2", "y2") if name in data}
    if "key" in data:
        encoding["color"] = _keyed(drawn, [key["colour"] for key in drawn["keys"]])
    elif "shade" in data:
        encoding["color"] = _shaded(drawn["shade"])
    if kind == "point":
        filled = own["shape"] != "ring"
        mark |= {"filled": filled, "size": size**2, "shape": _shape(own)}
        mark |= {"stroke": "transparent", "strokeWidth": _FINGER} if phone and filled else {}
        if "key" in data:
            encoding["shape"] = _keyed(drawn, list(map(_shape, drawn["keys"])))
    elif kind in ("line", "segment"):
        mark |= {"strokeWidth": size, "strokeDash": _DASHES[own["dash"]]}
        if "key" in data:
            encoding["strokeDash"] = _keyed(drawn, [_DASHES[key["dash"]] for key in drawn["keys"]])
    elif kind in ("text", "name"):
        mark |= {"fontSize": size, "align": own["align"], "dx": 4 * (own["align"] == "left")}
        encoding["text"] = {"field": "label", "type": "nominal"}
    if kind == "line":
        data = data | {"step": range(len(data["x"]))}
        encoding["order"] = {"field": "step", "type": "quantitative"}
        if apart := [{"field": n, "type": "nominal"} for n in ("key", "group") if n in data]:
            encoding["detail"] = apart
    rows = [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]
    tips = {"tooltip": [_tip(name, data[name]) for name in own["tips"]]} if own["tips"] else {}
    layers = [(mark, encoding | tips)]
    if kind == "name":
        halo = {"stroke": "white", "strokeWidth": 3, "strokeJoin": "round", "opacity": 0.85}
        layers.insert(0, (mark | halo, encoding))
    elif kind == "line" and tips:  # a line has one tooltip, so hidden points carry them
        hidden = {"type": "point", "filled": True, "size": _FINGER**2, "opacity": 0}
        layers = [(mark, encoding), (hidden, {"x": encoding["x"], "y": encoding["y"]} | tips)]
    return [{"data": rows, "mark": mark, "encoding": encoding} for mark, encoding in layers]


def _position(name: str, drawn: Spec) -> Spec:
    axis = drawn[name]
    look = {
        "values": axis["at"],
        "labelExpr": f"{json.dumps(axis['labels'])}[indexof({axis['at']}, datum.value)]",
        "title": textwrap.wrap(axis["title"], drawn["width" if name == "x" else "height"] // 5 + 4),
        "domain": bool(axis["at"]),
        "tickCount": 1000,  # or Vega drops some of those on a log scale
    }
    if axis.get("slanted"):
        look["labelAngle"] = -45 if drawn["width"] > 18 * len(axis["at"]) else -90
    kind = "log" if axis["log"] else "linear"
    scale = {"type": kind, "domain": axis["limits"], "nice": False}
    scale |= {} if axis["log"] else {"zero": False}
    look["title"] = look["title"] or None
    return {"field": name, "type": "quantitative", "scale": scale, "axis": look, "stack": None}


def _keyed(drawn: Spec, looks: list[Any]) -> Spec:
    """With no scale, which would split the legend."""
    tests = ({"field": "key", "equal": key["key"]} for key in drawn["keys"])
    cases = [{"test": test, "value": look} for test, look in zip(tests, looks, strict=True)]
    return {"condition": cases, "value": looks[0]}


def _shape(look: Spec) -> str:
    return str(_SHAPES.get(look["shape"], look["shape"]))


def _shaded(shade: Spec) -> Spec:
    (low, high), colours = shade["limits"], list(shade["colours"])
    stops = [low + (high - low) * k / (len(colours) - 1) for k in range(len(colours))]
    scale = {"domain": stops, "range": colours, "clamp": True, "interpolate": "rgb"}
    legend = {"title": shade["title"], "gradientLength": 110, "values": stops, "format": ",.3~r"}
    shown = legend if shade["title"] else None
    return {"field": "shade", "type": "quantitative", "scale": scale, "legend": shown}


def _legend(drawn: Spec, room: float) -> Spec:
    """A layer with no rows, which gives points, lines and areas one legend."""
    keys = drawn["keys"]
    across = max(int(room // (max(label_width(key["key"]) for key in keys) + 28)), 1)
    symbols = [_SYMBOLS.get(key["mark"], _shape(key)) for key in keys]
    dashes = [
        _DASHES[key["dash"] if symbol == "stroke" else "solid"]
        for key, symbol in zip(keys, symbols, strict=True)
    ]
    legend = {"title": drawn["legend"] or None, "columns": across, "symbolLimit": 60}
    legend |= {"symbolSize": 200 if "stroke" in symbols else 80, "symbolStrokeWidth": 2}
    colours = [key["colour"] for key in keys]
    looks = {"fill": colours, "stroke": colours, "shape": symbols, "strokeDash": dashes}
    field, domain = {"field": "key", "type": "nominal", "legend": legend}, [k["key"] for k in keys]
    encoding = {
        channel: field | {"scale": {"domain": domain, "range": own}}
        for channel, own in looks.items()
    }
    return {"data": [], "mark": {"type": "point", "opacity": 1}, "encoding": encoding}


def _tip(name: str, values: list[Any]) -> Spec:
    tip = {"field": name, "type": "nominal", "title": name.replace("_", " ")}
    if any(isinstance(value, float) for value in values):
        tip |= {"type": "quantitative", "format": _TIP_FORMATS.get(name, ",.3~r")}
    return tip
