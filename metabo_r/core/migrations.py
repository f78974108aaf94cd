"""Brings the objects of an earlier saved format up to this one. See docs/saved-format.md."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from metabo_r.core.plain import from_plain, to_plain

Fields = dict[str, Any]  # of one object, as plain values


def _to_format_2(name: str, fields: Fields) -> None:
    if name == "Predictor":
        decision = {"slope": fields.pop("slope")}
        fields["decision"] = {"type": "object", "name": "Decision", "items": decision}
    if name in ("PanelResult", "MinimalPanelResult") and fields["predictor"]:
        decision = fields["predictor"]["items"]["decision"]["items"]
        decision["specificity_threshold"] = fields["specificity_threshold"]
    if name in (
        "ScreenResult",
        "BenchmarkResult",
        "ForestResult",
        "PanelResult",
        "MinimalPanelResult",
    ):
        for table, column in (("features", "dropped"), ("batches", "reason")):
            if table in fields:
                old = from_plain(fields[table])
                fields[table] = to_plain(
                    old.assign(**{column: pd.Series(index=old.index, dtype="str")})
                )


#: Entry ``k`` turns the fields of an object of format ``k + 1`` into those of the next, in place.
_STEPS: list[Callable[[str, Fields], None]] = [_to_format_2]
FORMAT = len(_STEPS) + 1


def migrate(plain: Any, saved_format: int) -> None:
    """Update a plain value in place, the objects within another first."""
    if saved_format == FORMAT or not (isinstance(plain, dict) and "items" in plain):
        return
    items = plain["items"]
    for item in items.values() if isinstance(items, dict) else items:
        migrate(item, saved_format)
    if plain["type"] == "object":
        for step in _STEPS[saved_format - 1 :]:
            step(plain["name"], items)
