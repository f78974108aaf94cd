"""Which QC injections, and which of their values, a correction can rest on."""

from typing import NamedTuple

import numpy as np

from metabo_r.core.medians import column_medians
from metabo_r.data.dataset import Dataset
from metabo_r.prepare.correction.injections import (
    FEWEST_FEATURES,
    Injections,
    allowing_gaps,
    overall_level,
)

FEWEST_FOR_A_CURVE = 5  # QCs in a batch
_SPIKE = 4.0  # standard deviations
_OUTLYING = 3.0  # times the usual QC's distance from its neighbours
_FAILED = np.log(1.4)  # an injection's level is never outlying for less


class Screen(NamedTuple):
    use: np.ndarray  # per injection: "fitted", "conditioning", "outlying", "unplaced", or None
    logs: np.ndarray  # of the fitted QCs, less their spikes; NaN in all other rows

    @property
    def fitted(self) -> np.ndarray:
        return self.use == "fitted"


def screen_qcs(run: Injections) -> Screen:
    use = np.full(len(run.kind), None, dtype=object)
    use[run.is_qc] = np.where(run.placed[run.is_qc], "fitted", "unplaced")
    use[_conditioning(run, use == "fitted")] = "conditioning"
    logs = np.full(run.logs.shape, np.nan)
    with allowing_gaps():
        rows = np.flatnonzero(use == "fitted")
        use[rows[_outlying(run.logs[rows], run.batch[rows], run.ordered)]] = "outlying"
        rows = np.flatnonzero(use == "fitted")
        spikes = _spikes(run.logs[rows], run.batch[rows], run.ordered)
    logs[rows] = np.where(spikes, np.nan, run.logs[rows])
    return Screen(use, logs)


def recorded_use(data: Dataset, run: Injections) -> np.ndarray:
    """`Screen.use`, as it was found before any correction."""
    if data.correction is None:
        return screen_qcs(run).use
    use = data.correction.injections.query("kind == 'qc'").set_index("injection")["use"]
    return use.reindex(run.names).where(run.is_qc).to_numpy(dtype=object, na_value=None)


def _conditioning(run: Injections, qc: np.ndarray) -> np.ndarray:
    """Of the QCs that open a batch, the last tells what the first sample met.

    The others are kept only where the batch would be short of QCs.
    """
    found = np.zeros(len(qc), dtype=bool)
    for code in np.unique(run.batch[run.is_sample]) if run.ordered else ():
        own = np.flatnonzero(qc & (run.batch == code))
        opening = own[own < np.argmax(run.is_sample & (run.batch == code))]
        spare = min(len(opening) - 1, len(own) - (FEWEST_FOR_A_CURVE - 1))
        found[opening[: max(spare, 0)]] = True
    return found


def _jumps(logs: np.ndarray, batch: np.ndarray, ordered: bool) -> tuple[np.ndarray, np.ndarray]:
    """How far each value lies from the median of those around it, and each feature's usual step.

    A steady slope or a lasting step gives no jump. With no order, the batch is what is around.
    """
    jumps, steps = np.zeros(logs.shape), [np.full((1, logs.shape[1]), np.nan)]
    for code in np.unique(batch):
        own = logs[batch == code]
        steps.append(np.diff(own, axis=0))
        if len(own) < 3:
            continue
        if not ordered or len(own) < FEWEST_FOR_A_CURVE:
            jumps[batch == code] = own - column_medians(own)
            continue
        jumps[batch == code] = own - _running_median(own)
    return jumps, 1.4826 * column_medians(np.abs(np.vstack(steps))) / np.sqrt(2)


def _running_median(values: np.ndarray) -> np.ndarray:
    """Of five. An end may go on as its neighbours were heading (Tukey's end-point rule)."""
    around = values.copy()
    around[2:-2] = column_medians(np.stack([values[k : len(values) - 4 + k] for k in range(5)]))
    for own, smooth in ((values, around), (values[::-1], around[::-1])):
        smooth[1] = column_medians(own[:3])
        heading = 3 * smooth[1] - 2 * smooth[2]
        smooth[0] = column_medians(np.stack([own[0], smooth[1], heading]))
    return around


def _outlying(logs: np.ndarray, batch: np.ndarray, ordered: bool) -> np.ndarray:
    """Mask of the injections that failed: nearly empty, at another level, or of another make-up."""
    if len(logs) < FEWEST_FOR_A_CURVE or logs.shape[1] < FEWEST_FEATURES:
        return np.zeros(len(logs), dtype=bool)
    detected = np.sum(~np.isnan(logs), axis=1)
    level = overall_level(logs, column_medians(logs))[:, None]
    level_jump, level_step = _jumps(level, batch, ordered)
    jumps, step = _jumps(logs - level, batch, ordered)
    # Of pure noise, a jump's upper quartile is about 0.8 steps.
    distance = np.nanquantile(np.abs(jumps) / np.where(step > 0, step, np.nan), 0.75, axis=1)
    return (
        (detected < np.median(detected) / 2)
        | (np.abs(level_jump[:, 0]) > np.fmax(_SPIKE * level_step, _FAILED))
        | (distance > _OUTLYING * np.fmax(np.nanmedian(distance), 0.8))
    )


def _spikes(logs: np.ndarray, batch: np.ndarray, ordered: bool) -> np.ndarray:
    if logs.shape[1] >= FEWEST_FEATURES:
        logs = logs - overall_level(logs, column_medians(logs))[:, None]
    jumps, step = _jumps(logs, batch, ordered)
    # A step from a handful of QCs can be small by luck.
    margin = _SPIKE * (1 + 4 / np.sum(~np.isnan(logs), axis=0))
    return (np.abs(jumps) > margin * step) & (step > 0)
