"""Fewer points where many would be drawn on top of each other."""

import numpy as np
import pandas as pd

_GRID = np.array([70, 45])


def uncrowded(points: pd.DataFrame) -> pd.DataFrame:
    """Among many rows, the first in each cell of a grid over ``x`` and ``y``."""
    if len(points) <= _GRID.prod() / 2:
        return points
    places = points[["x", "y"]]
    return points[
        ~(places / np.ptp(places.to_numpy(), axis=0).clip(1e-9) * _GRID).round().duplicated()
    ]
