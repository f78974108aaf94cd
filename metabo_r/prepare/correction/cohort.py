"""New samples made comparable with the corrected samples that a model was trained on."""

from dataclasses import replace

import numpy as np
import pandas as pd

from metabo_r.core.errors import counted
from metabo_r.core.medians import column_medians
from metabo_r.data.dataset import Dataset
from metabo_r.prepare.correction.dataset import correct_by_qcs
from metabo_r.prepare.correction.injections import (
    FEWEST_QCS,
    Scale,
    allowing_gaps,
    injections_of,
)
from metabo_r.prepare.correction.screening import screen_qcs

_FURTHER = 1.1  # times as far from the training samples: the QCs are of another material


def correct_cohort(
    new: Dataset, trained: pd.DataFrame, *, same_qc: bool = True
) -> tuple[Dataset, str]:
    """The cohort as the model should see it, and a sentence that says what was done.

    ``trained`` is the training data's ``correction.features``, and ``new`` has its feature names
    and scale. No offset is fitted to the new samples, so the cohort's share of cases has no say.
    """
    qcs = int((new.control_kinds == "qc").sum())
    if qcs < FEWEST_QCS:
        return new, (
            "The model was trained on corrected data, but the new samples have "
            f"{counted(qcs, 'QC injection')}, too few to correct by. They were used as measured, "
            "so any drift or batch effect of their own run is in the predictions."
        )
    corrected = correct_by_qcs(new)
    drift = (
        "showed no drift or batch effect to correct"
        if corrected.correction is None or corrected.correction.method == "none"
        else "corrected their drift and batch effects"
    )
    done = f"The new samples' {qcs} QC injections {drift}"
    if not same_qc:
        return corrected, f"{done}. Their level was not aligned with the training run."
    with allowing_gaps():
        aligned = _aligned(corrected, trained.set_index("feature").reindex(new.x.columns))
    if aligned is None:
        return corrected, (
            f"{done}. They do not look like the training run's QC material, so the level was not "
            "aligned with that run."
        )
    return aligned, (
        f"{done}, and aligned them with the training run. That takes the QCs of both runs to be "
        "one material; give same_qc=False if they are not."
    )


def _aligned(new: Dataset, trained: pd.DataFrame) -> Dataset | None:
    """None if that would take the samples further from the training samples."""
    scale = Scale.of(new)
    run = injections_of(new, scale)
    qc = screen_qcs(run).logs
    shift = np.nanmean(qc, axis=0) - scale.logs(trained["qc_level"].to_numpy())
    # A shift that the QCs' own noise could give is shrunk away.
    noise = np.nanvar(qc, axis=0, ddof=1) / np.sum(~np.isnan(qc), axis=0)
    real = max(np.nanmean(shift**2 - noise), 0)
    shift = np.nan_to_num(shift * real / (real + noise))
    apart = column_medians(run.logs[run.is_sample]) - scale.logs(trained["sample_level"].to_numpy())
    if column_medians(np.abs(apart - shift)) > _FURTHER * column_medians(np.abs(apart)):
        return None

    def lowered(frame: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(scale.lowered(frame.to_numpy(), shift), frame.index, frame.columns)

    return replace(new, x=lowered(new.x), controls=lowered(new.controls))
