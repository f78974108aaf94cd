"""Simulated instrument runs, with QC injections, drift and batch effects of known size."""

import numpy as np
import pandas as pd

from metabo_r.data.dataset import Dataset


def simulate_run(
    *,
    samples: int = 120,
    features: int = 100,
    batches: int = 2,
    qc_every: int = 6,
    signals: int = 0,
    effect: float = 0.3,
    biology: float = 0.3,
    noise: float = 0.08,
    drift: float = 0.3,
    batch_effect: float = 0.3,
    injection_noise: float = 0.0,
    unmirrored_drift: float = 0.0,
    aligned: float = 0.5,
    blocked: bool = False,
    seed: int = 0,
) -> Dataset:
    """Two classes, with the first ``signals`` features raised in cases. Sizes are natural logs.

    ``aligned`` is the share of cases in odd batches and of controls in even ones. If ``blocked``,
    each batch runs its controls first. The order restarts in each batch. The QCs do not share
    ``unmirrored_drift``. Studies of one seed differ only in what their arguments say.
    """
    rng = np.random.default_rng(seed)
    size = samples // batches
    is_qc = np.insert(np.zeros(size, dtype=bool), [*range(0, size, qc_every), size], True)
    place = np.linspace(0, 1, len(is_qc))[:, None]
    logs, cases = [], []
    for batch in range(batches):
        share = aligned if batch % 2 else 1 - aligned
        case = np.arange(size) >= round(size * (1 - share))
        shuffled = rng.permutation(case)
        cases.append(case if blocked else shuffled)
        level, slope, wave, phase, missed = rng.standard_normal((5, features))
        own = batch_effect * level + noise * rng.standard_normal((len(place), features))
        own += drift * (slope * (2 * place - 1) + wave * np.sin(6 * place + 3 * phase) / 2)
        own += injection_noise * rng.standard_normal(place.shape)
        own[~is_qc] += biology * rng.standard_normal((size, features))
        own[~is_qc] += unmirrored_drift * missed * (2 * place[~is_qc] - 1)
        own[~is_qc, :signals] += effect * cases[-1][:, None]
        logs.append(own)
    qc = np.tile(is_qc, batches)
    names = pd.Index([f"{'QC' if own else 'S'}{k + 1}" for k, own in enumerate(qc)])
    columns = pd.Index([f"F{k + 1}" for k in range(features)])
    x = pd.DataFrame(np.exp(np.vstack(logs) + np.linspace(9, 14, features)), names, columns)
    batch_names = pd.Series(np.repeat([f"B{k + 1}" for k in range(batches)], len(is_qc)), names)
    order = pd.Series(np.tile(np.arange(1.0, len(is_qc) + 1), batches), names)
    return Dataset(
        x=x[~qc],
        y=pd.Series(np.where(np.concatenate(cases), "case", "control"), names[~qc]),
        classes=("control", "case"),
        samples=pd.DataFrame({"sample": names[~qc]}, names[~qc]),
        features=pd.DataFrame({"feature": columns}, columns),
        controls=x[qc],
        control_kinds=pd.Series("qc", names[qc]),
        batch=batch_names[~qc],
        control_batch=batch_names[qc],
        order=order[~qc],
        control_order=order[qc],
    )
