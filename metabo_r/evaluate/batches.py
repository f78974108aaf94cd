"""How a procedure does on a batch that it did not see."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.core.errors import counted, listing
from metabo_r.core.results import table
from metabo_r.data.resampling import Split
from metabo_r.evaluate.cross_fit import Predictions
from metabo_r.prepare.study import Study


def batch_table(
    study: Study,
    predict: Callable[[list[Split]], Sequence[Predictions]],
    figures: Callable[..., Sequence[Any]],
    *columns: str,
) -> pd.DataFrame:
    """A row per batch, with the ``reason`` for any that cannot be scored.

    ``figures`` makes the ``columns`` from one batch's share of each of the predictions.
    """
    planned = study.design.batch_splits()
    splits = {batch: plan for batch, plan in planned.items() if not isinstance(plan, str)}
    predictions = predict(list(splits.values())) if splits else ()
    found = {
        batch: figures(*(own.of_splits(slice(k, k + 1)) for own in predictions))
        for k, batch in enumerate(splits)
    }
    rows = [
        (
            study.batches[batch],
            np.sum(study.design.batch == batch),
            *found.get(batch, [np.nan] * len(columns)),
            None if batch in found else plan,
        )
        for batch, plan in planned.items()
    ]
    rows.sort(key=lambda row: str(row[0]))
    return table(rows, batch=str, samples=int, **dict.fromkeys(columns, float), reason=str)


def batch_findings(batches: pd.DataFrame, column: str, what: str) -> list[str]:
    """One sentence on a column of `batch_table`, or none without batches."""
    if batches.empty:
        return []
    scores, of_all = batches[column].dropna(), counted(len(batches), "batch")
    said = f"None of the {of_all} could be scored when left out of training."
    if len(scores):
        spread = f" on average ({scores.min():.2f} to {scores.max():.2f})" * (len(scores) > 1)
        said = (
            f"On a batch left out of training, {what} {scores.mean():.2f}{spread}; {len(scores)} "
            f"of {of_all} could be scored."
        )
    others = batches.dropna(subset="reason").groupby("reason")["batch"]
    return [" ".join([said, *(f"Not {listing(names, 4)}: {why}." for why, names in others)])]
